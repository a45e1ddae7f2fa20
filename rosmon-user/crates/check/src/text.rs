//! A review, written for people.

use std::io::{self, Write};

use rosmon_engine::Misfit;
use rosmon_event::printable;

use super::{Mismatch, PropertyReview, Review, TestResult, Violation};

pub fn write(file: &str, review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let mut lines = vec![file.to_owned()];
    lines.extend(review.properties.iter().flat_map(property_lines));
    lines.extend((!review.tests.is_empty()).then(String::new));
    lines.extend(review.tests.iter().flat_map(test_lines));
    lines.push(String::new());
    lines
        .iter()
        .try_for_each(|line| writeln!(out, "{}", printable(line)))
}

pub fn write_misfits(input: &str, misfits: &[Misfit], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "against {}", printable(input))?;
    for misfit in misfits {
        let label = if misfit.is_certain {
            "MISMATCH"
        } else {
            "not checked"
        };
        let line = format!("  {label}: {}: {}", misfit.property, misfit.reason);
        writeln!(out, "{}", printable(&line))?;
    }
    match misfits {
        [] => writeln!(out, "  every name, field and type fits"),
        _ => Ok(()),
    }
}

fn property_lines(property: &PropertyReview) -> Vec<String> {
    let steps = if property.steps.is_empty() {
        "nothing".to_owned()
    } else {
        property.steps.join(", ")
    };
    let mut lines = vec![
        String::new(),
        format!("{}: {}", property.name, property.text),
        format!("  reads as  {}", property.parenthesised),
        format!("  steps on  {steps}"),
        format!("  memory    {}", property.memory.join("; ")),
    ];
    match &property.violation {
        Violation::Shown(witness) => {
            let trace = if witness.is_shortest {
                "a shortest trace"
            } else {
                "a trace"
            };
            let nan = if witness.needs_nan {
                " (none was found without NaN)"
            } else {
                ""
            };
            lines.push(format!("  {trace} that violates it{nan}:"));
            lines.extend(witness.lines.iter().map(|line| format!("    {line}")));
        }
        Violation::NotFound { within } => lines.push(format!(
            "  a violation was not found within {}",
            counted(*within as u64, "step")
        )),
        Violation::Impossible => {}
    }
    lines.extend(property.warnings.iter().map(|it| match it.is_mistake() {
        true => format!("  mistake: {it}"),
        false => format!("  warning: {it}"),
    }));
    lines
}

fn test_lines(test: &TestResult) -> Vec<String> {
    let outcome = if test.has_passed() {
        "passed"
    } else {
        "FAILED"
    };
    let mut lines = vec![format!("test {}: {outcome}", test.name)];
    let faults = test
        .mismatches
        .iter()
        .map(mismatch)
        .chain(test.bad_lines.iter().cloned());
    lines.extend(faults.map(|fault| format!("  {fault}")));
    lines
}

fn mismatch(
    Mismatch {
        expected,
        got,
        first_alert,
    }: &Mismatch,
) -> String {
    let count = expected
        .violations
        .map_or(String::new(), |count| format!(" {count}"));
    let mut line = format!(
        "{}: expected {}{count}, got {}",
        got.name,
        expected.status,
        got.status.as_str()
    );
    if got.violations > 0 {
        line += &format!(" {}", got.violations);
    }
    line += &format!(" after {}", counted(got.steps, "step"));
    match (first_alert, got.reason().or(got.blind_reason.as_deref())) {
        (Some((time, message)), _) => format!("{line}; first at {time} s: {message}"),
        (None, Some(reason)) => format!("{line}; {reason}"),
        (None, None) => line,
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
