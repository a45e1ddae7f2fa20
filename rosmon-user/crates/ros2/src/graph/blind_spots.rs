//! What the probe may miss of a watched writer: its first samples, and those that never reach DDS.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{EventKind, Origin, Time};

use super::doubts::{Doubt, Doubts, Loss, Subject};
use super::emitter::Emitter;
use super::endpoints::Endpoint;
use super::links::Route;
use super::probes::{Probing, Sight};
use super::watches::Watch;
use crate::rtps::Guid;

/// Most writers have shown by then whether anything is missed.
const GRACE: Duration = Duration::from_secs(3);
/// A writer may count a reader that has crashed for this long.
const LONGEST_LEASE: Duration = Duration::from_secs(25);

pub const UNPROBED: &str = "it had published before the probe reached its library";

#[derive(Default)]
struct Spots {
    /// It may have published before the probe reached its library.
    may_have_begun: bool,
    /// It has been seen to use DDS while no other process listened, so rclcpp does not bypass that.
    always_uses_dds: bool,
    has_outside_reader: bool,
    /// Until then, its samples may go to DDS only for a reader that has left.
    outside_until: Option<Time>,
}

#[derive(Default)]
pub struct BlindSpots(BTreeMap<Guid, Spots>);

/// What discovery and the demand say of a writer.
#[derive(Clone, Copy)]
pub struct Watched<'a> {
    pub writer: &'a Endpoint,
    pub watch: &'a Watch,
    pub probing: &'a Probing,
    /// No rule is owed what it published before it was watched.
    pub is_older: bool,
}

impl BlindSpots {
    /// After a change in the writer's links or its sight.
    pub fn update(&mut self, watched: Watched<'_>, doubts: &mut Doubts, emitter: &mut Emitter<'_>) {
        let Watched {
            writer,
            watch,
            probing,
            is_older,
        } = watched;
        let (guid, is_pending) = (writer.data.guid, probing.sight == Sight::Pending);
        let spots = self.0.entry(guid).or_insert_with(|| Spots {
            may_have_begun: !is_older && writer.data.locators.has_shared_memory,
            ..Spots::default()
        });
        spots.may_have_begun &= !writer.is_born_probed;
        let (scope, what) = (
            watch.scope(writer.node.as_ref()),
            watch.describe(writer.node.as_ref()),
        );
        let unprobed = match is_pending && (is_older || writer.origin == Origin::Initial) {
            true => Some(Doubt::certain(
                scope.clone(),
                format!("{what} can't be seen: the probe has yet to reach its library"),
            )),
            false => spots.may_have_begun.then(|| Doubt {
                quiet_after: Some(Duration::ZERO),
                ..Doubt::after(
                    GRACE,
                    scope.clone(),
                    format!("{what} may have been published before the probe reached its library"),
                    Loss::IfUnresolved,
                )
            }),
        };
        doubts.set(Subject::Unprobed(guid), unprobed, emitter);

        let has_outside_reader = writer
            .live_links()
            .any(|it| it.route != Route::InsideProcess);
        if std::mem::replace(&mut spots.has_outside_reader, has_outside_reader) {
            spots.outside_until = Some(emitter.now + LONGEST_LEASE);
        }
        let may_bypass =
            watch.kind == EventKind::Send && probing.may_have_rclcpp && !spots.always_uses_dds;
        let has_inside_reader = writer
            .live_links()
            .any(|it| it.route == Route::InsideProcess);
        if may_bypass && has_outside_reader && has_inside_reader {
            // From now on it uses DDS, and so can't show whether it did before.
            return doubts.end(Subject::Bypass(guid), emitter);
        }
        let reason = format!(
            "{what} can't be seen: rclcpp may keep it from DDS while no other process subscribes; subscribe to it from another process"
        );
        let bypass = (may_bypass && !has_outside_reader).then_some(Doubt {
            quiet_after: Some(Duration::ZERO),
            ..Doubt::after(GRACE, scope, reason, Loss::IfUnresolved)
        });
        doubts.set(Subject::Bypass(guid), bypass, emitter);
    }

    /// The probe shows a sample. Says whether it is the first of a writer that may have begun before.
    #[inline]
    pub fn note_sample(
        &mut self,
        writer: Guid,
        doubts: &mut Doubts,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let Some(spots) = self.0.get_mut(&writer) else {
            return false;
        };
        if !spots.has_outside_reader
            && !spots.always_uses_dds
            && spots.outside_until < Some(emitter.now)
        {
            spots.always_uses_dds = true;
            doubts.set(Subject::Bypass(writer), None, emitter);
        }
        let is_first = std::mem::take(&mut spots.may_have_begun);
        if is_first {
            doubts.set(Subject::Unprobed(writer), None, emitter);
        }
        is_first
    }

    /// The writer has gone, or is no longer watched or probed.
    pub fn remove(&mut self, writer: Guid, doubts: &mut Doubts, emitter: &mut Emitter<'_>) {
        if self.0.remove(&writer).is_some() {
            doubts.end(Subject::Unprobed(writer), emitter);
            doubts.end(Subject::Bypass(writer), emitter);
        }
    }
}
