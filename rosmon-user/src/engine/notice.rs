//! What the engine has to tell.

use super::explanation::{AlertCause, Explanation};
use crate::event::{Actor, Name, Subject, Time};
use crate::spec::{Scalar, Severity};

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
    /// For each `exec`, a program and its arguments.
    pub commands: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Violated,
    /// An obligation is still open.
    Pending,
    Blind,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Violated => "violated",
            Self::Pending => "pending",
            Self::Blind => "blind",
        }
    }
}

/// A property's account of the whole run.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// It can't see at present. The status tells of the whole run.
    pub is_blind: bool,
    /// Why it is blind, or else why it last was.
    pub blind_reason: Option<String>,
}

/// Notices that wait to be reported.
#[derive(Default)]
pub struct Notices(pub Vec<Notice>);

impl Notices {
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
                ) if reason == same => return properties.append(more),
                (News::Sighted { properties }, News::Sighted { properties: more }) => {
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
