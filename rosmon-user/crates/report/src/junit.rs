//! The XML of `--junit`: a test case for each property, failing where the exit status does.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use rosmon_engine::{PropertySummary, Status};
use rosmon_event::printable;
use rosmon_spec::Severity;

use super::RunReport;
use super::terminal::{counted, describe_alert, remark};

const FAILURE: &str = "failure";
const ERROR: &str = "error";
const SKIPPED: &str = "skipped";

/// The element that a test case holds, unless it passes.
fn mark(property: &PropertySummary, is_strict: bool) -> Option<&'static str> {
    match property.status {
        Status::Violated if property.severity != Severity::Info => Some(FAILURE),
        _ if property.is_inconclusive(is_strict) => Some(ERROR),
        Status::Blind | Status::Unchecked => Some(SKIPPED),
        Status::Violated | Status::Pending | Status::Ok => None,
    }
}

/// XML can't hold control characters or these two, even as references.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub fn write_junit(report: &RunReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let count = |wanted| {
        let marks = report.properties.iter();
        let marks = marks.map(|it| mark(it, report.is_strict));
        marks.filter(|it| *it == Some(wanted)).count().to_string()
    };
    let seconds = report.span.map(|(start, end)| end.since(start));
    let totals = [
        ("name", "rosmon".to_owned()),
        ("tests", report.properties.len().to_string()),
        ("failures", count(FAILURE)),
        ("errors", count(ERROR)),
        ("skipped", count(SKIPPED)),
        (
            "time",
            format!("{:.3}", seconds.unwrap_or_default().as_secs_f64()),
        ),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = xml.create_element("testsuites").with_attributes(totals());
    suites.write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals());
        let mut cases = report.properties.iter().zip(report.formulas);
        suite.write_inner_content(|xml| {
            cases.try_for_each(|(property, formula)| write_case(report, property, formula, xml))
        })?;
        Ok(())
    })?;
    writeln!(out)
}

fn write_case(
    report: &RunReport<'_>,
    property: &PropertySummary,
    formula: &str,
    xml: &mut Writer<impl Write>,
) -> io::Result<()> {
    let (headline, details) = describe(report, property, formula);
    let name = legal(&property.name);
    let case = xml.create_element("testcase");
    let case = case.with_attributes([("classname", "rosmon"), ("name", &name), ("time", "0")]);
    case.write_inner_content(|xml| {
        let element = match mark(property, report.is_strict) {
            Some(mark) => xml
                .create_element(mark)
                .with_attributes([("type", property.status.as_str()), ("message", &headline)]),
            None => xml.create_element("system-out"),
        };
        element.write_text_content(BytesText::new(&details))?;
        Ok(())
    })?;
    Ok(())
}

/// A headline, and the lines that go under it.
fn describe(report: &RunReport<'_>, property: &PropertySummary, formula: &str) -> (String, String) {
    let episodes = report.episodes.kept.iter();
    let episodes: Vec<_> = episodes.filter(|it| it.property == property.name).collect();
    let alerts = || episodes.iter().flat_map(|it| it.alerts());
    let headline = match (property.status, alerts().next()) {
        (Status::Violated, Some((_, first))) => first.message.clone(),
        (status, _) => property.reason().unwrap_or(status.as_str()).to_owned(),
    };
    let mut lines = vec![
        formula.to_owned(),
        format!(
            "{}: {} in {}, over {}",
            property.status.as_str(),
            counted(property.violations, "violation"),
            counted(property.episodes, "episode"),
            counted(property.steps, "step"),
        ),
        remark(property, &|time| format!("{time} s")),
    ];
    for (time, alert) in alerts() {
        lines.push(format!("at {time} s: {}", describe_alert(alert)));
        let written = alert
            .explanation
            .iter()
            .map(|it| it.written(|time| format!("{time} s")));
        lines.extend(written.map(|text| format!("  because {text}")));
    }
    let left_out = property.episodes.saturating_sub(episodes.len() as u64);
    if left_out > 0 {
        lines.push(format!("left out: {}", counted(left_out, "episode")));
    }
    let lines = lines.iter().filter(|line| !line.is_empty());
    let lines: Vec<_> = lines.map(|line| legal(line)).collect();
    (legal(&headline), lines.join("\n"))
}
