//! Naming the watched writers and their readers whose samples can't be seen.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{EventKind, Scope, Time};

use super::doubts::{Doubt, Doubts, Loss, Subject};
use super::emitter::Emitter;
use super::endpoints::{Endpoint, Endpoints};
use super::links::Route;
use super::probes::Sight;
use super::watches::Watch;
use crate::rtps::Guid;

/// Nodes take a moment to find each other, and rarely leave at the same instant.
const GRACE: Duration = Duration::from_secs(1);
/// A publisher that dies is known dead this soon after its last reader.
const EXIT_DELAY: Duration = Duration::from_millis(50);
/// rosmon may know of a match this long before its ends do.
const MATCH_TIMEOUT: Duration = Duration::from_secs(4);

pub const BYPASSED: &str = "its first samples may have gone only over a link that can't be seen";

#[derive(Clone, Copy)]
struct WriterState {
    has_visible_link: bool,
    was_visible: bool,
    /// It ran before it was watched, so a silence may be counted against it at once.
    is_older: bool,
    /// While its visible link was yet to match, samples may have reached a reader on a hidden one.
    may_have_bypassed: bool,
}

/// What is known of a writer when it is first covered.
#[derive(Clone, Copy)]
pub struct Past {
    pub is_older: bool,
    pub has_sent: bool,
}

#[derive(Default)]
pub struct Coverage {
    writers: BTreeMap<Guid, WriterState>,
    /// Those whose first link has yet to show a packet, and how long that may take.
    matching: BTreeMap<Guid, Time>,
}

fn hidden(scope: Scope, what: &str, route: Route) -> Option<Doubt> {
    let (place, fix) = route.hiding_place()?;
    let reason = format!("{what} can't be seen: its link runs {place}; {fix}");
    Some(match route {
        // The first packets between the two may yet pass here.
        Route::BetweenOtherHosts => Doubt {
            quiet_after: Some(Duration::ZERO),
            ..Doubt::after(GRACE, scope, reason, Loss::Always)
        },
        _ => Doubt::certain(scope, reason),
    })
}

/// A span in which no sample reached anyone has hidden nothing, unless it was all of the writer's life.
fn unread(state: WriterState, scope: Scope, what: &str) -> Doubt {
    let reason = format!("{what} can't be seen: it has no subscriber, so nothing reaches the wire");
    match (state.was_visible, state.is_older) {
        (true, _) => Doubt {
            quiet_after: Some(EXIT_DELAY),
            ..Doubt::after(GRACE, scope, reason, Loss::Never)
        },
        (false, true) => Doubt::after(Duration::ZERO, scope, reason, Loss::IfUnresolved),
        (false, false) => Doubt::after(GRACE, scope, reason, Loss::IfUnresolved),
    }
}

impl Coverage {
    /// After a change in the writer's links. Its `past` counts only the first time.
    pub fn update(
        &mut self,
        (writer, watch): (&Endpoint, &Watch),
        (past, sight): (Past, Option<&Sight>),
        endpoints: &Endpoints,
        doubts: &mut Doubts,
        emitter: &mut Emitter<'_>,
    ) {
        let guid = writer.data.guid;
        let best = writer.live_links().map(|it| it.route).min();
        let is_probed = writer.is_probed(sight);
        let has_visible_link = best == Some(Route::Udp);
        let state = self.writers.entry(guid).or_insert(WriterState {
            has_visible_link: has_visible_link && past.has_sent,
            was_visible: false,
            is_older: past.is_older,
            may_have_bypassed: false,
        });
        if !has_visible_link || is_probed {
            self.matching.remove(&guid);
        } else if !state.has_visible_link {
            self.matching.insert(guid, emitter.now + MATCH_TIMEOUT);
            emitter.review_at(emitter.now + MATCH_TIMEOUT);
        }
        state.has_visible_link = has_visible_link;
        let is_matching = self.matching.contains_key(&guid);
        state.may_have_bypassed |= is_matching
            && !(state.is_older || state.was_visible || watch.kind == EventKind::Reply)
            && writer.live_links().any(|it| it.route != Route::Udp);
        let what = watch.describe(writer.node.as_ref());
        let scope = watch.scope(writer.node.as_ref());
        let doubt = match best {
            _ if is_probed => None,
            Some(Route::Udp) | None if watch.kind == EventKind::Reply => None,
            Some(Route::Udp) if !is_matching => {
                state.was_visible = true;
                None
            }
            Some(Route::Udp) | None if watch.kind == EventKind::Call => None,
            Some(Route::Udp) => (state.is_older || state.was_visible).then(|| {
                Doubt::quiet(
                    Duration::ZERO,
                    watch.delay_scope(),
                    format!("{what} may have yet to find its subscriber"),
                )
            }),
            None => Some(unread(*state, scope, &what)),
            Some(route) => hidden(scope, &what, route),
        };
        let doubt = doubt.map(|doubt| match sight {
            Some(Sight::Failed(why)) if best != Some(Route::Udp) => Doubt {
                reason: format!("{} (the probe can't help: {why})", doubt.reason),
                ..doubt
            },
            _ => doubt,
        });
        doubts.set(Subject::Writer(guid, None), doubt, emitter);
        if watch.kind == EventKind::Send {
            update_readers(
                (writer, watch),
                has_visible_link || is_probed,
                endpoints,
                doubts,
                emitter,
            );
        }
    }

    /// The writer has sent something to a reader. `Some` if it needs an update, with whether any
    /// earlier samples of it went unseen.
    #[inline]
    pub fn note_packet(&mut self, writer: Guid) -> Option<bool> {
        self.matching.remove(&writer)?;
        Some(std::mem::take(
            &mut self.writers.get_mut(&writer)?.may_have_bypassed,
        ))
    }

    /// Whether its samples may have reached a reader, though it has never been seen to send.
    pub fn may_have_bypassed(&self, writer: Guid) -> bool {
        self.matching.contains_key(&writer)
            && self
                .writers
                .get(&writer)
                .is_some_and(|it| it.may_have_bypassed)
    }

    /// The writers that must have matched by `time`, and so need an update.
    pub fn take_matched(&mut self, time: Time) -> Vec<Guid> {
        let matched = self.matching.extract_if(.., |_, due| *due <= time);
        matched.map(|(writer, _)| writer).collect()
    }

    pub fn next_deadline(&self) -> Time {
        self.matching.values().copied().fold(Time::MAX, Time::min)
    }

    /// The writer has gone, or is no longer watched.
    pub fn remove(&mut self, writer: Guid, doubts: &mut Doubts, emitter: &mut Emitter<'_>) {
        self.matching.remove(&writer);
        self.writers.remove(&writer);
        for reader in doubts
            .readers_of(writer)
            .into_iter()
            .map(Some)
            .chain([None])
        {
            doubts.end(Subject::Writer(writer, reader), emitter);
        }
    }
}

/// A hidden writer's own gap covers all its readers.
fn update_readers(
    (writer, watch): (&Endpoint, &Watch),
    is_visible: bool,
    endpoints: &Endpoints,
    doubts: &mut Doubts,
    emitter: &mut Emitter<'_>,
) {
    let guid = writer.data.guid;
    let mut readers = BTreeMap::from_iter(doubts.readers_of(guid).into_iter().map(|it| (it, None)));
    for link in writer
        .live_links()
        .filter(|it| is_visible && it.route != Route::Udp)
    {
        if let Some(node) = endpoints.get(link.reader).and_then(|it| it.node.clone()) {
            let (what, topic) = (
                format!("{} to {node}", watch.subject),
                watch.subject.clone(),
            );
            readers.insert(
                link.reader,
                hidden(Scope::Subscriber { node, topic }, &what, link.route),
            );
        }
    }
    for (reader, doubt) in readers {
        doubts.set(Subject::Writer(guid, Some(reader)), doubt, emitter);
    }
}
