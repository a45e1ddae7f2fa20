//! `rosmon doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use rosmon_capture::doctor::{self, Check, Privileges, Section, Status};
use rosmon_event::printable;
use rosmon_report::Output;
use rosmon_ros1_source::{MASTER_VARIABLE, doctor as ros1};
use rosmon_ros2_source::doctor as ros2;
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
    let sections = examine(&setup).context("can't start the checks")?;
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

fn examine(setup: &Setup) -> io::Result<Vec<Section>> {
    let container = setup.container();
    let entry = container.as_ref().map(|it| it.enter(MASTER_VARIABLE));
    let entered = entry.as_ref().and_then(|entry| entry.as_ref().ok());
    let outcome = (container.as_ref().zip(entry.as_ref()))
        .map(|(container, entry)| entry.as_ref().map(|_| container));
    let is_in_place = outcome.is_none_or(|it| it.is_ok());
    let (privileges, msg_paths) = (Privileges::ours()?, &setup.msg_paths[..]);
    let mut sections = doctor::examine(&privileges, outcome, setup.ring_bytes());
    let of_kernel = sections.iter_mut().find(|it| it.name == "kernel");
    of_kernel
        .into_iter()
        .for_each(|it| it.checks.push(rosmon_gate::doctor::examine()));

    let domain = setup.named_domain();
    let is_misnamed = domain.is_err();
    let of_ros2 = is_in_place.then(|| ros2::examine(ros2::Plan { domain, msg_paths }, &privileges));
    let mut of_ros2 = of_ros2.flatten();
    let plan = ros1::Plan {
        is_in_place,
        needs_master: of_ros2.is_none(),
        master: setup.named_master(entered),
        msg_paths,
    };
    let of_ros1 = ros1::examine(plan, &privileges)?;
    // A run goes on with its ROS 1 graph, whatever ROS 2 programs there are.
    if let Some(section) = of_ros2
        .as_mut()
        .filter(|_| !of_ros1.is_empty() && !is_misnamed)
    {
        section.checks.iter_mut().for_each(Check::excuse);
    }
    sections.extend(of_ros1.into_iter().chain(of_ros2));
    Ok(sections)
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
