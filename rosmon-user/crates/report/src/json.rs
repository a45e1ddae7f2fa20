//! The records of `--json`.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use rosmon_engine::{AlertCause, News, Notice, PropertySummary};
use rosmon_event::Name;
use rosmon_spec::Scalar;
use serde::{Serialize, Serializer};

use super::keys::{Scores, Seconds, Shown, SubjectAndActor};
use super::{Act, Format, Record};

pub struct Json;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Line<'a> {
    Ready,
    Violation {
        property: &'a str,
        time: Seconds,
        severity: &'a str,
        message: &'a str,
        node: Option<&'a str>,
        #[serde(flatten)]
        subject_and_actor: SubjectAndActor<'a>,
        values: Values<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        verdict: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        explanation: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        causes: Option<Vec<Cause<'a>>>,
        #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "as_map")]
        binding: &'a [(String, Scalar)],
    },
    Recovered {
        property: &'a str,
        time: Seconds,
        violations: u64,
        #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "as_map")]
        binding: &'a [(String, Scalar)],
    },
    Blind {
        properties: &'a [String],
        reason: &'a str,
        time: Seconds,
    },
    Sighted {
        properties: &'a [String],
        time: Seconds,
    },
    Unchecked {
        properties: &'a [String],
        reason: &'a str,
        time: Seconds,
    },
    Checked {
        properties: &'a [String],
        time: Seconds,
    },
    Finished {
        property: &'a str,
        time: Seconds,
        #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "as_map")]
        binding: &'a [(String, Scalar)],
    },
    Reload {
        time: Seconds,
        ok: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    },
    Storage {
        time: Seconds,
        output: &'a str,
        ok: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    },
    Handlers {
        time: Seconds,
        dropped: u64,
        failed: u64,
    },
    Change {
        time: Seconds,
        scenario: &'a str,
        action: &'a str,
        peer: std::net::SocketAddr,
    },
    Dropped {
        records: u64,
    },
    Summary {
        packets_lost: u64,
        bytes_copied: u64,
        properties: Vec<Entry<'a>>,
    },
}

#[derive(Serialize)]
struct Timed<'a> {
    #[serde(flatten)]
    act: &'a Act,
    time: Seconds,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    name: &'a str,
    status: &'a str,
    steps: u64,
    violations: u64,
    episodes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    finished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    finished_instances: Option<NonZeroUsize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judged_after: Option<Seconds>,
    #[serde(flatten)]
    scores: Scores<'a>,
}

#[derive(Serialize)]
pub struct Cause<'a> {
    time: Seconds,
    event: &'a str,
    node: Option<&'a str>,
}

fn cause(cause: &AlertCause) -> Cause<'_> {
    Cause {
        time: Seconds(cause.time),
        event: &cause.event,
        node: cause.node.as_ref().map(Name::as_str),
    }
}

pub struct Values<'a>(&'a [(String, Option<Scalar>)]);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = self.0.iter();
        serializer.collect_map(
            values.map(|(name, value)| (name, value.as_ref().map(|it| Shown(it.as_value())))),
        )
    }
}

fn as_map<S: Serializer>(binding: &[(String, Scalar)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        binding
            .iter()
            .map(|(name, value)| (name, Shown(value.as_value()))),
    )
}

pub fn notice_line(notice: &Notice) -> Line<'_> {
    let time = Seconds(notice.time);
    match &notice.news {
        News::Violation(alert) => Line::Violation {
            property: &alert.property,
            time,
            severity: alert.severity.as_str(),
            message: &alert.message,
            node: alert.node.as_ref().map(Name::as_str),
            subject_and_actor: SubjectAndActor {
                subject: alert
                    .subject
                    .as_ref()
                    .map(|(subject, name)| (*subject, name)),
                actor: alert.actor.as_ref(),
            },
            values: Values(&alert.values),
            verdict: alert.verdict.as_deref(),
            explanation: alert.explanation.as_ref().map(ToString::to_string),
            causes: alert
                .explanation
                .as_ref()
                .map(|_| alert.causes.iter().map(cause).collect()),
            binding: &alert.binding,
        },
        News::Recovered {
            property,
            violations,
            binding,
        } => Line::Recovered {
            binding,
            property,
            time,
            violations: *violations,
        },
        News::Blind { properties, reason } => Line::Blind {
            properties,
            reason,
            time,
        },
        News::Sighted { properties } => Line::Sighted { properties, time },
        News::Unchecked { properties, reason } => Line::Unchecked {
            properties,
            reason,
            time,
        },
        News::Checked { properties } => Line::Checked { properties, time },
        News::Finished { property, binding } => Line::Finished {
            property,
            time,
            binding,
        },
    }
}

fn entry(summary: &PropertySummary) -> Entry<'_> {
    Entry {
        name: &summary.name,
        status: summary.status.as_str(),
        steps: summary.steps,
        violations: summary.violations,
        episodes: summary.episodes,
        reason: summary.reason(),
        finished: summary.is_finished,
        finished_instances: NonZeroUsize::new(summary.finished_instances),
        judged_after: summary.judged_after.map(Seconds),
        scores: Scores(summary),
    }
}

impl Format for Json {
    fn write(&self, record: Record<'_>, out: &mut dyn Write) -> io::Result<()> {
        let line = match record {
            Record::Ready(_) => Line::Ready,
            Record::Notice(notice) => notice_line(notice),
            Record::Reload(time, outcome) => Line::Reload {
                time: Seconds(time),
                ok: outcome.is_ok(),
                reason: outcome.err(),
            },
            Record::Storage(time, storage) => Line::Storage {
                time: Seconds(time),
                output: storage.store.as_str(),
                ok: storage.fault.is_none(),
                reason: storage.fault.as_deref(),
            },
            Record::LostHandlers(time, lost) => Line::Handlers {
                time: Seconds(time),
                dropped: lost.dropped,
                failed: lost.failed,
            },
            Record::Change(time, change) => Line::Change {
                time: Seconds(time),
                scenario: &change.scenario,
                action: change.action,
                peer: change.peer,
            },
            Record::Act(time, act) => {
                serde_json::to_writer(
                    &mut *out,
                    &Timed {
                        act,
                        time: Seconds(time),
                    },
                )?;
                return writeln!(out);
            }
            Record::Dropped(records) => Line::Dropped { records },
            Record::Summary(properties, stats) => Line::Summary {
                packets_lost: stats.packets_lost,
                bytes_copied: stats.bytes_copied,
                properties: properties.iter().map(entry).collect(),
            },
        };
        serde_json::to_writer(&mut *out, &line)?;
        writeln!(out)
    }
}
