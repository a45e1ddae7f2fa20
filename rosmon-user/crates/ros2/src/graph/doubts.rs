//! The gaps that last as long as their cause does.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{EventKind, GapId, Scope, Time};

use super::emitter::Emitter;
use crate::rtps::{Guid, GuidPrefix};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Participant(GuidPrefix),
    /// By its place in the host's report.
    Process(usize),
    /// A writer's samples or, with a reader, their copies for that one.
    Writer(Guid, Option<Guid>),
    /// The way from a writer to its readers on other hosts.
    Reach(Guid),
    /// A writer's samples from before the probe, and those that rclcpp keeps from DDS.
    Unprobed(Guid),
    Bypass(Guid),
    UnknownWriters,
    Backlog,
    Limit,
    Params(EventKind),
    Gate,
}

/// When a reported doubt has hidden something for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Never,
    /// If its subject ends while it lasts.
    IfUnresolved,
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub scope: Scope,
    pub reason: String,
    /// From then on a silence does not count.
    pub quiet_after: Option<Duration>,
    pub reported_after: Duration,
    pub loss: Loss,
}

impl Doubt {
    /// It is hidden from the start.
    pub fn certain(scope: Scope, reason: String) -> Self {
        Self::after(Duration::ZERO, scope, reason, Loss::Always)
    }

    /// Nothing is lost, but a silence means nothing once `grace` has passed.
    pub fn quiet(grace: Duration, scope: Scope, reason: String) -> Self {
        Self {
            quiet_after: Some(grace),
            ..Self::after(Duration::MAX, scope, reason, Loss::Never)
        }
    }

    pub fn after(grace: Duration, scope: Scope, reason: String, loss: Loss) -> Self {
        Self {
            scope,
            reason,
            quiet_after: None,
            reported_after: grace,
            loss,
        }
    }
}

struct Open {
    doubt: Doubt,
    since: Time,
    quiet: Option<GapId>,
    reported: Option<GapId>,
}

impl Open {
    /// Opens the gaps that are due, and says when the next is.
    fn review(&mut self, emitter: &mut Emitter<'_>) -> Time {
        let Doubt { scope, reason, .. } = &self.doubt;
        let reported_at = self.since + self.doubt.reported_after;
        let quiet_at = (self.doubt.quiet_after).map_or(Time::MAX, |it| self.since + it);
        if self.reported.is_none() && reported_at <= emitter.now {
            self.reported = Some(emitter.open_gap(scope.clone(), reason.clone(), false));
        }
        if self.reported.or(self.quiet).is_none() && quiet_at <= emitter.now {
            self.quiet = Some(emitter.open_gap(scope.clone(), reason.clone(), true));
        }
        match (self.reported, self.quiet) {
            (Some(_), _) => Time::MAX,
            (None, Some(_)) => reported_at,
            (None, None) => reported_at.min(quiet_at),
        }
    }

    /// Whether any gap was open.
    fn close(self, missed: bool, emitter: &mut Emitter<'_>) -> bool {
        self.quiet.inspect(|&it| emitter.close_gap(it, false));
        self.reported.inspect(|&it| emitter.close_gap(it, missed));
        self.quiet.or(self.reported).is_some()
    }

    fn report_unresolved(&mut self, emitter: &mut Emitter<'_>) {
        if self.doubt.loss != Loss::Never {
            self.doubt.reported_after = Duration::ZERO;
            self.review(emitter);
        }
    }
}

#[derive(Default)]
pub struct Doubts(BTreeMap<Subject, Open>);

impl Doubts {
    /// Replaces the subject's doubt. Says whether that has closed a gap.
    pub fn set(
        &mut self,
        subject: Subject,
        doubt: Option<Doubt>,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        if self.0.get(&subject).map(|it| &it.doubt) == doubt.as_ref() {
            return false;
        }
        let earlier = self.0.remove(&subject);
        if let Some(doubt) = doubt {
            let mut open = Open {
                doubt,
                since: earlier.as_ref().map_or(emitter.now, |it| it.since),
                quiet: None,
                reported: None,
            };
            let next = open.review(emitter);
            emitter.review_at(next);
            self.0.insert(subject, open);
        }
        earlier.is_some_and(|it| {
            let missed = it.doubt.loss == Loss::Always;
            it.close(missed, emitter)
        })
    }

    /// The subject has gone, and its doubt can't be resolved any more.
    pub fn end(&mut self, subject: Subject, emitter: &mut Emitter<'_>) {
        if let Some(mut open) = self.0.remove(&subject) {
            open.report_unresolved(emitter);
            let missed = open.doubt.loss != Loss::Never;
            open.close(missed, emitter);
        }
    }

    /// The readers of this writer about which there is a doubt.
    pub fn readers_of(&self, writer: Guid) -> Vec<Guid> {
        let from = self
            .0
            .range(Subject::Writer(writer, Some(Guid::default()))..);
        let own = from.map_while(|(subject, _)| match subject {
            Subject::Writer(own, reader) if *own == writer => *reader,
            _ => None,
        });
        own.collect()
    }

    pub fn review(&mut self, emitter: &mut Emitter<'_>) -> Time {
        (self.0.values_mut().map(|it| it.review(emitter))).fold(Time::MAX, Time::min)
    }

    /// A loss is named, however short the run.
    pub fn finish(&mut self, emitter: &mut Emitter<'_>) {
        (self.0.values_mut()).for_each(|it| it.report_unresolved(emitter));
    }
}
