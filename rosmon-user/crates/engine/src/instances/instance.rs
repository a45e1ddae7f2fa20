//! One instance of a property: a monitor for one combination of the parameters' values.

use rosmon_event::{Event, Time};
use rosmon_spec::Scalar;

use crate::attribution::Attribution;
use crate::binding::Binding;
use crate::episode::Episodes;
use crate::first_values::{Failure, Replay};
use crate::logic::{Letter, Monitor, MonitorStatus};
use crate::truth::{Cause, Truth};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceId(pub(super) usize);

impl InstanceId {
    /// The one that binds nothing. It is never dropped.
    pub const FIRST: Self = Self(0);
}

pub struct Instance {
    pub binding: Binding,
    /// The same, as expressions read it.
    pub values: Vec<Option<Scalar>>,
    pub monitor: Box<dyn Monitor>,
    pub episodes: Episodes,
    /// Absent until an event with an actor steps a timed property.
    pub attribution: Option<Box<Attribution>>,
    /// At its last step, of the clock-driven tests that read a parameter.
    pub clocked_results: Vec<Truth>,
    /// While steps that lacked a first value still bear on its verdicts.
    pub replay: Option<Box<Replay>>,
}

impl Instance {
    pub fn new(binding: Binding, parameters: usize, monitor: Box<dyn Monitor>) -> Self {
        Self {
            values: (0..parameters).map(|it| binding.value(it)).collect(),
            binding,
            monitor,
            episodes: Episodes::default(),
            attribution: None,
            clocked_results: Vec::new(),
            replay: None,
        }
    }

    /// Whether it holds nothing that a new instance does not.
    pub fn is_idle(&self) -> bool {
        !self.episodes.is_open()
            && self.replay.is_none()
            && self.monitor.status() == MonitorStatus::Fresh
    }

    pub fn is_unmoved_by(&self, letter: Letter<'_>) -> bool {
        !self.episodes.is_open() && self.replay.is_none() && self.monitor.is_unmoved_by(letter)
    }

    pub fn has_deadline(&self) -> bool {
        self.monitor.next_clock_step().is_some()
            || self.monitor.status() == MonitorStatus::Pending && self.monitor.deadline().is_some()
    }

    pub fn is_pending(&self) -> bool {
        self.monitor.status() == MonitorStatus::Pending && !self.is_excused_by_first_values()
    }

    /// Why an open obligation may not be owed at all, or may have failed already.
    pub fn doubt_of_obligation(&self) -> Option<Cause> {
        (self.monitor.doubt_of_obligation()).filter(|_| !self.is_excused_by_first_values())
    }

    /// Whether its obligations are open only for lack of first values, and would not be with them.
    fn is_excused_by_first_values(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| {
            matches!(
                self.monitor.doubt_of_obligation(),
                Some(Cause::NoValueYet(_))
            ) && !replay.is_waiting()
                && replay.monitor.status() != MonitorStatus::Pending
        })
    }

    /// Judges the steps that are held back with the values that have come by now.
    pub fn end_wait_for_values(&mut self, now: Time) -> Option<Failure> {
        let (failure, _) = self.replay.as_mut()?.catch_up(false);
        (self.replay).take_if(|it| it.agrees_with(&*self.monitor, now));
        failure
    }

    /// `event` has just stepped it. `before` was its earliest deadline until then.
    #[inline]
    pub fn note_actor(
        &mut self,
        now: Time,
        event: &Event<'_>,
        before: Option<Time>,
        is_only_trigger: bool,
    ) {
        if event.actor.is_none() && self.attribution.is_none() {
            return;
        }
        let attribution = self.attribution.get_or_insert_default();
        match self.monitor.deadline() {
            Some(after) if Some(after) != before => {
                attribution.deadline_moved(now, event, before, after)
            }
            None if is_only_trigger => attribution.heard_from(event),
            _ => {}
        }
    }
}
