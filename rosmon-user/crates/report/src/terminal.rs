//! Records for a person: a line for each, then a summary table.

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rosmon_engine::{Alert, Margin, News, PropertySummary, Status};
use rosmon_event::Time;
use rosmon_event::printable;
use rosmon_spec::{Scalar, Severity};
use unicode_width::UnicodeWidthStr;

use super::{ApiChange, CaptureStats, Format, Record};

const NO_LONGER_WATCHES: &str = "its verdict was final, so it no longer watches";

pub struct Terminal {
    zone: TimeZone,
}

impl Terminal {
    pub fn in_local_time() -> Self {
        Self {
            zone: TimeZone::system(),
        }
    }

    fn clock(&self, time: Time) -> String {
        match Timestamp::from_nanosecond(time.as_nanos().into()) {
            Ok(instant) if time >= Time::EARLIEST_UNIX => {
                let local = self.zone.to_datetime(instant);
                local.strftime("%H:%M:%S%.3f").to_string()
            }
            _ => format!("{time} s"),
        }
    }
}

impl Format for Terminal {
    fn write(&self, record: Record<'_>, out: &mut dyn Write) -> io::Result<()> {
        let clock = match record {
            Record::Ready(time)
            | Record::Reload(time, _)
            | Record::Storage(time, _)
            | Record::LostHandlers(time, _)
            | Record::Act(time, _)
            | Record::Change(time, _) => self.clock(time),
            Record::Notice(notice) => self.clock(notice.time),
            Record::Dropped(_) => String::new(),
            Record::Summary(properties, stats) => {
                return write_summary(properties, stats, &|time| self.clock(time), out);
            }
        };
        let (label, text) = headline(record);
        let text = printable(&text);
        writeln!(out, "{clock:>12}  {label:<9}  {text}")?;
        if let Record::Notice(notice) = record
            && let News::Violation(alert) = &notice.news
            && let Some(explanation) = &alert.explanation
        {
            let text = explanation.written(|time| self.clock(time));
            writeln!(out, "{:>12}  {:<9}  {}", "", "because", printable(&text))?;
        }
        Ok(())
    }
}

/// A label and its text, which may quote the wire.
pub fn headline(record: Record<'_>) -> (&'static str, String) {
    match record {
        Record::Ready(_) => ("ready", "monitoring".to_owned()),
        Record::Notice(notice) => describe(&notice.news),
        Record::Reload(_, Ok(())) => ("reloaded", "the scenarios were read again".to_owned()),
        Record::Reload(_, Err(why)) => (
            "REFUSED",
            format!("the reload, so the earlier scenarios still run: {why}"),
        ),
        Record::Storage(_, storage) => match (storage.store.as_str(), &storage.fault) {
            (store, Some(why)) => ("UNSAVED", format!("the {store} can't be written: {why}")),
            (store, None) => ("saving", format!("the {store} is written again")),
        },
        Record::LostHandlers(_, lost) => (
            "HANDLERS",
            format!("{} dropped, {} failed", lost.dropped, lost.failed),
        ),
        Record::Change(
            _,
            ApiChange {
                scenario,
                action,
                peer,
            },
        ) => (
            "changed",
            format!("the scenario {scenario} was {action} over HTTP, from {peer}"),
        ),
        Record::Act(_, act) => act.headline(),
        Record::Dropped(count) => (
            "DROPPED",
            format!("{} while the output was blocked", counted(count, "record")),
        ),
        Record::Summary(properties, stats) => {
            let count = |status| properties.iter().filter(|it| it.status == status).count();
            let (violated, blind) = (count(Status::Violated), count(Status::Blind));
            let (all, lost) = (properties.len(), counted(stats.packets_lost, "packet"));
            let unchecked = count(Status::Unchecked);
            let text = format!(
                "{violated} violated, {blind} blind and {unchecked} unchecked of {all}; {lost} lost"
            );
            ("summary", text)
        }
    }
}

fn describe(news: &News) -> (&'static str, String) {
    match news {
        News::Violation(alert) => ("VIOLATION", describe_alert(alert)),
        News::Recovered {
            property,
            violations,
            binding,
        } => {
            let violations = counted(*violations, "violation");
            let binding = describe_binding(binding);
            (
                "recovered",
                format!("{property}{binding}  after {violations}"),
            )
        }
        News::Blind { properties, reason } => {
            ("BLIND", format!("{}  {reason}", properties.join(", ")))
        }
        News::Sighted { properties } => ("sighted", properties.join(", ")),
        News::Unchecked { properties, reason } => {
            ("UNCHECKED", format!("{}  {reason}", properties.join(", ")))
        }
        News::Checked { properties } => ("checked", properties.join(", ")),
        News::Finished { property, binding } => {
            let binding = describe_binding(binding);
            (
                "finished",
                format!("{property}{binding}  {NO_LONGER_WATCHES}"),
            )
        }
    }
}

fn describe_binding(binding: &[(String, Scalar)]) -> String {
    let values = binding.iter();
    values
        .map(|(name, value)| format!("  ${name}={value}"))
        .collect()
}

pub fn describe_alert(alert: &Alert) -> String {
    let mut parts = vec![format!("{} ({})", alert.property, alert.severity.as_str())];
    parts.extend(alert.node.iter().map(ToString::to_string));
    parts.extend(
        alert
            .binding
            .iter()
            .map(|(name, value)| format!("${name}={value}")),
    );
    parts.extend(alert.values.iter().map(|(name, value)| match value {
        Some(text @ Scalar::Text(_)) => format!("{name}=\"{text}\""),
        Some(value) => format!("{name}={value}"),
        None => format!("{name}=unknown"),
    }));
    parts.push(alert.message.replace('\n', " | "));
    parts.extend(alert.actor.iter().map(|actor| format!("[{actor}]")));
    parts.join("  ")
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn remark(property: &PropertySummary, clock: &dyn Fn(Time) -> String) -> String {
    if property.status == Status::Unchecked {
        return property.reason().unwrap_or_default().to_owned();
    }
    let mut remarks = Vec::new();
    // For a guard, that is good news.
    if property.steps == 0 && !property.is_built_in {
        remarks.push("never took a step: nothing that it mentions was seen".to_owned());
    }
    if property.was_never_triggered() {
        remarks.push("never triggered".to_owned());
    }
    if let Some(Margin { value, time }) = property.margin.filter(|_| !property.is_built_in) {
        let at = time.map(|time| format!(" at {}", clock(time)));
        remarks.push(format!(
            "margin {}{}",
            Scalar::Float(value),
            at.unwrap_or_default()
        ));
    }
    if (property.status, property.severity) == (Status::Violated, Severity::Info) {
        remarks.push("only info".to_owned());
    }
    remarks.extend((property.judged_after).map(|time| format!("judged after {}", clock(time))));
    if property.is_finished {
        remarks.push(NO_LONGER_WATCHES.to_owned());
    } else if property.finished_instances > 0 {
        let instances = counted(property.finished_instances as u64, "instance");
        remarks.push(format!("{NO_LONGER_WATCHES} {instances}"));
    }
    remarks.extend(property.blind_reason.iter().map(|reason| {
        if property.status == Status::Blind {
            reason.clone()
        } else {
            let spells = counted(property.blind_spells, "blind spell");
            format!("{spells}: {reason}")
        }
    }));
    remarks.extend((property.unchecked_reason.clone()).filter(|_| property.has_absence));
    remarks.join("; ")
}

fn write_summary(
    properties: &[PropertySummary],
    stats: CaptureStats,
    clock: &dyn Fn(Time) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let headings = ["property", "status", "steps", "violations", "episodes", ""];
    let mut rows = vec![headings.map(str::to_owned)];
    rows.extend(properties.iter().map(|property| {
        [
            printable(&property.name).into_owned(),
            property.status.as_str().to_owned(),
            property.steps.to_string(),
            property.violations.to_string(),
            property.episodes.to_string(),
            printable(&remark(property, clock)).into_owned(),
        ]
    }));
    let widest = rows.iter().map(|[name, ..]| name.width()).max();
    let status_width = rows.iter().map(|row| row[1].len()).fold(8, usize::max);
    writeln!(out)?;
    for [name, status, steps, violations, episodes, remark] in &rows {
        let padding = " ".repeat(widest.unwrap_or_default() - name.width());
        let counts = format!("{steps:>10}  {violations:>10}  {episodes:>8}");
        let row = format!("{name}{padding}  {status:<status_width$}  {counts}  {remark}");
        writeln!(out, "{}", row.trim_end())?;
    }
    if stats != CaptureStats::default() {
        let lost = counted(stats.packets_lost, "packet");
        let copied = counted(stats.bytes_copied, "byte");
        writeln!(out, "\n{lost} lost, {copied} copied from the kernel")?;
    }
    Ok(())
}
