//! What the engine reports.

use std::sync::Arc;

use rosmon_event::{Actor, Content, Name, Pid, Subject, Time, Usage};
use rosmon_spec::{Scalar, Severity, Target};

use crate::explanation::{AlertCause, Explanation};

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub time: Time,
    pub news: News,
}

#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// The first violation of an episode.
    Violation(Box<Alert>),
    Recovered {
        property: String,
        violations: u64,
        binding: Vec<(String, Scalar)>,
    },
    Blind {
        properties: Vec<String>,
        reason: String,
    },
    Sighted {
        properties: Vec<String>,
    },
    /// Live only: something that they use has not appeared, matched or been read.
    Unchecked {
        properties: Vec<String>,
        reason: String,
    },
    Checked {
        properties: Vec<String>,
    },
    /// Live only: its verdict was final, so it no longer watches.
    Finished {
        property: String,
        binding: Vec<(String, Scalar)>,
    },
}

/// Live only: a verdict whose handler has `cut`, also in an open episode. It is no record.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub property: String,
    /// `None` if no node's message or call brought the verdict.
    pub offender: Option<Offender>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offender {
    pub usage: Usage,
    pub name: Name,
    pub node: Name,
    pub pid: Option<Pid>,
}

/// What a handler does outside rosmon.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Actions {
    /// For each `exec`, a program and its arguments.
    pub commands: Vec<Vec<String>>,
    /// For each `publish` and `call`, its fields or why they can't be given.
    pub messages: Vec<(Arc<Target>, Filled)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub property: String,
    pub severity: Severity,
    /// What was reached, unless it is a plain violation: `match`, `fail`, `validation` or a state's name.
    pub verdict: Option<String>,
    pub message: String,
    pub node: Option<Name>,
    /// The topic, service or parameter.
    pub subject: Option<(Subject, Name)>,
    pub actor: Option<Actor>,
    /// The variables that the property reads; `None` where unknown.
    pub values: Vec<(String, Option<Scalar>)>,
    /// The value of each parameter, named without its `$`.
    pub binding: Vec<(String, Scalar)>,
    /// What led to it. `None` where that would only repeat the `values`.
    pub explanation: Option<Explanation>,
    /// The events that the explanation names, oldest first.
    pub causes: Vec<AlertCause>,
    pub actions: Actions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Violated,
    /// An obligation is still open.
    Pending,
    Blind,
    /// Something that it uses never appeared, matched or was read.
    Unchecked,
}

impl Status {
    pub const ALL: [Self; 5] = [
        Self::Ok,
        Self::Violated,
        Self::Pending,
        Self::Blind,
        Self::Unchecked,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Violated => "violated",
            Self::Pending => "pending",
            Self::Blind => "blind",
            Self::Unchecked => "unchecked",
        }
    }
}

/// How close a run came to a violation or, if it is negative, how far it went past.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    pub value: f64,
    /// Of the step that gave it, unless that is the lack of a step.
    pub time: Option<Time>,
}

/// A property's account of the whole run.
#[derive(Clone, Debug, PartialEq)]
pub struct PropertySummary {
    pub name: String,
    /// The worst among its violations or, unless it is `Violated`, its usual one.
    pub severity: Severity,
    pub status: Status,
    pub steps: u64,
    pub violations: u64,
    pub episodes: u64,
    /// Those that have had an alert, and no recovery yet.
    pub open_episodes: usize,
    pub blind_spells: u64,
    /// It can't see at present. The status is of the whole run.
    pub is_blind: bool,
    /// Why it is blind, or else why it last was.
    pub blind_reason: Option<String>,
    /// What it lacks to be `ok`, whatever its status.
    pub unchecked_reason: Option<String>,
    /// That is a name, a field or a match that is not there, and no mere silence.
    pub has_absence: bool,
    /// One is open, whatever its status.
    pub has_obligation: bool,
    /// Its verdict was final, so it no longer watches.
    pub is_finished: bool,
    /// Of a rule with parameters, the instances of which that is so.
    pub finished_instances: usize,
    /// If it passes, the time of the last step at the start of the run that could not be judged for certain.
    pub judged_after: Option<Time>,
    /// The status if it lacked nothing.
    pub verdict: Status,
    /// It is one of the guards.
    pub is_built_in: bool,
    pub margin: Option<Margin>,
    /// At how many steps its premise held, if it has one.
    pub triggers: Option<u64>,
}

impl PropertySummary {
    /// As for one property, a mere `info` does not hide that a graver violation could have passed unseen.
    pub fn gravity(&self) -> impl Ord + use<> {
        let rank = match self.status {
            Status::Violated => 4,
            Status::Unchecked => 3,
            Status::Blind => 2,
            Status::Pending => 1,
            Status::Ok => 0,
        };
        (
            rank > 1 && self.severity != Severity::Info,
            rank,
            self.severity,
        )
    }

    /// Adds the counts of another part of its run, and takes the lesser margin.
    pub fn add_counts(&mut self, other: &Self) {
        self.steps += other.steps;
        self.violations = self.violations.saturating_add(other.violations);
        self.episodes += other.episodes;
        self.blind_spells += other.blind_spells;
        self.triggers = self
            .triggers
            .map(|own| own + other.triggers.unwrap_or_default());
        let margins = self.margin.into_iter().chain(other.margin);
        self.margin = margins.min_by(|one, other| one.value.total_cmp(&other.value));
    }

    /// For a guard, that is good news.
    pub fn was_never_triggered(&self) -> bool {
        self.triggers == Some(0) && !self.is_built_in
    }

    /// Why it is blind or unchecked, if it is.
    pub fn reason(&self) -> Option<&str> {
        match self.status {
            Status::Blind => self.blind_reason.as_deref(),
            Status::Unchecked => self.unchecked_reason.as_deref(),
            Status::Ok | Status::Violated | Status::Pending => None,
        }
    }

    /// Whether it keeps a run from passing, with no violation. Guards are blind wherever the
    /// master is on another host, so they count only for a strict run, or where there is no graph.
    pub fn is_inconclusive(&self, is_strict: bool) -> bool {
        self.severity != Severity::Info
            && match self.status {
                Status::Unchecked => true,
                Status::Blind => is_strict || !self.is_built_in,
                Status::Ok | Status::Violated | Status::Pending => false,
            }
    }
}

/// Something that a property uses, and that an input does not bear out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    pub property: String,
    pub reason: String,
    /// The name or the value that it is about, if it is about one.
    pub culprit: Option<String>,
    /// Otherwise the input only lacks the messages that would tell.
    pub is_certain: bool,
}

/// Notices that wait to be reported.
#[derive(Default)]
pub struct Notices(pub Vec<Notice>, pub Vec<Cut>);

impl Notices {
    /// An engine that only follows another is never asked for them.
    pub fn push_cut(&mut self, cut: Cut) {
        const MAX_WAITING: usize = 256;
        if self.1.len() < MAX_WAITING && !self.1.contains(&cut) {
            self.1.push(cut);
        }
    }

    /// Properties that go blind for one reason, or see again together, share a notice.
    pub fn push(&mut self, time: Time, mut news: News) {
        let recent = self.0.iter_mut().rev();
        for earlier in recent.take_while(|earlier| earlier.time == time) {
            match (&mut earlier.news, &mut news) {
                (
                    News::Blind { properties, reason },
                    News::Blind {
                        properties: more,
                        reason: same,
                    },
                )
                | (
                    News::Unchecked { properties, reason },
                    News::Unchecked {
                        properties: more,
                        reason: same,
                    },
                ) if reason == same => return properties.append(more),
                (News::Sighted { properties }, News::Sighted { properties: more })
                | (News::Checked { properties }, News::Checked { properties: more }) => {
                    return properties.append(more);
                }
                (News::Blind { .. }, News::Sighted { .. })
                | (News::Sighted { .. }, News::Blind { .. }) => break,
                _ => {}
            }
        }
        self.0.push(Notice { time, news });
    }
}

/// A message with the values of its expressions, or why one has none.
type Filled = Result<Content<Scalar>, String>;
