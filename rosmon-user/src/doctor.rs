//! `rosmon doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use rosmon_event::printable;
use rosmon_report::Output;
use rosmon_ros1_source::MASTER_VARIABLE;
use rosmon_ros1_source::doctor::{self, Check, Plan, Section, Status};
use serde::Serialize;

use super::COULD_NOT_RUN;
use super::watching::Setup;

/// In text; the JSON has them all.
const MAX_LISTED_ITEMS: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Live graph")]
    setup: Setup,
}

#[derive(Serialize)]
struct Report {
    can_run: bool,
    sections: Vec<Section>,
}

pub fn run(Arguments { json, setup }: Arguments) -> Result<ExitCode> {
    let container = setup.container();
    let entry = container.as_ref().map(|it| it.enter(MASTER_VARIABLE));
    let entered = entry.as_ref().and_then(|entry| entry.as_ref().ok());
    let plan = Plan {
        container: (container.as_ref().zip(entry.as_ref()))
            .map(|(container, entry)| entry.as_ref().map(|_| container)),
        master: setup.named_master(entered),
        msg_paths: &setup.msg_paths,
        ring_bytes: setup.ring_bytes(),
    };
    let sections = doctor::examine(plan).context("can't start the checks")?;
    let report = Report {
        can_run: count(&sections, Status::Failed) == 0,
        sections,
    };
    let mut output = Output::new(io::stdout());
    output.write(|out| {
        if json {
            writeln!(out, "{}", serde_json::to_string(&report)?)
        } else {
            report.write(out)
        }
    });
    output.finish().context("can't write the report")?;
    Ok(if report.can_run {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(COULD_NOT_RUN)
    })
}

fn count(sections: &[Section], status: Status) -> usize {
    let checks = sections.iter().flat_map(|section| &section.checks);
    checks.filter(|check| check.status == status).count()
}

fn label(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Failed => "FAILED",
        Status::Unchecked => "unchecked",
    }
}

impl Report {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for section in &self.sections {
            writeln!(out, "{}", section.name)?;
            for check in &section.checks {
                write_check(check, out)?;
            }
        }
        let verdict = if self.can_run { "can" } else { "can't" };
        let tallies = [
            (Status::Failed, "failed"),
            (Status::Warning, "with a warning"),
            (Status::Unchecked, "unchecked"),
            (Status::Ok, "ok"),
        ]
        .map(|(status, words)| (count(&self.sections, status), words));
        let tallies = tallies.iter().filter(|(count, _)| *count > 0);
        let tallies: Vec<_> = tallies.map(|(n, words)| format!("{n} {words}")).collect();
        let tallies = tallies.join(", ");
        writeln!(out, "\nrosmon {verdict} watch this graph: {tallies}")
    }
}

fn write_check(check: &Check, out: &mut dyn Write) -> io::Result<()> {
    let mut row = |status: &str, name: &str, text: &str| {
        writeln!(out, "  {status:<9}  {name:<19}  {}", printable(text))
    };
    row(label(check.status), check.name, &check.detail)?;
    for item in check.items.iter().take(MAX_LISTED_ITEMS) {
        row("", "", &format!("- {item}"))?;
    }
    if let unlisted @ 1.. = check.items.len().saturating_sub(MAX_LISTED_ITEMS) {
        row(
            "",
            "",
            &format!("- and {unlisted} more, which --json lists"),
        )?;
    }
    match &check.fix {
        Some(fix) => row("", "", &format!("fix: {fix}")),
        None => Ok(()),
    }
}
