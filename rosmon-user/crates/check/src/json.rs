//! A review, written as the records of `check --json`.

use std::io::{self, Write};

use rosmon_engine::Misfit;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Mismatch, PropertyReview, Review, TestResult, Violation};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Record<'a> {
    Property {
        file: &'a str,
        name: &'a str,
        formula: &'a str,
        parenthesised: &'a str,
        steps: &'a [String],
        memory: &'a [String],
        #[serde(flatten)]
        search: Search<'a>,
        warnings: Vec<Warning>,
    },
    Test {
        file: &'a str,
        name: &'a str,
        passed: bool,
        failures: Vec<Failure<'a>>,
        bad_lines: &'a [String],
    },
    Mismatch {
        against: &'a str,
        property: &'a str,
        reason: &'a str,
        certain: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "search", rename_all = "snake_case")]
enum Search<'a> {
    Found {
        witness: Vec<&'a RawValue>,
        shortest: bool,
        needs_nan: bool,
    },
    Impossible {
        witness: (),
    },
    NotFound {
        witness: (),
        within: usize,
    },
}

#[derive(Serialize)]
struct Warning {
    kind: &'static str,
    message: String,
}

#[derive(Serialize)]
struct Failure<'a> {
    property: &'a str,
    expected: Verdicts<'a>,
    got: Verdicts<'a>,
}

#[derive(Serialize)]
struct Verdicts<'a> {
    status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    violations: Option<u64>,
}

pub fn write(file: &str, review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let properties = review.properties.iter().map(|it| property(file, it));
    for record in properties.chain(review.tests.iter().map(|it| test(file, it))) {
        serde_json::to_writer(&mut *out, &record)?;
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_misfits(against: &str, misfits: &[Misfit], out: &mut dyn Write) -> io::Result<()> {
    for misfit in misfits {
        let record = Record::Mismatch {
            against,
            property: &misfit.property,
            reason: &misfit.reason,
            certain: misfit.is_certain,
        };
        serde_json::to_writer(&mut *out, &record)?;
        writeln!(out)?;
    }
    Ok(())
}

fn property<'a>(file: &'a str, property: &'a PropertyReview) -> Record<'a> {
    let warning = |it: &super::Warning| Warning {
        kind: it.kind(),
        message: it.to_string(),
    };
    Record::Property {
        file,
        name: &property.name,
        formula: &property.text,
        parenthesised: &property.parenthesised,
        steps: &property.steps,
        memory: &property.memory,
        search: match &property.violation {
            Violation::Shown(witness) => Search::Found {
                witness: witness
                    .lines
                    .iter()
                    .flat_map(|line| serde_json::from_str(line))
                    .collect(),
                shortest: witness.is_shortest,
                needs_nan: witness.needs_nan,
            },
            Violation::Impossible => Search::Impossible { witness: () },
            Violation::NotFound { within } => Search::NotFound {
                witness: (),
                within: *within,
            },
        },
        warnings: property.warnings.iter().map(warning).collect(),
    }
}

fn test<'a>(file: &'a str, test: &'a TestResult) -> Record<'a> {
    let failure = |Mismatch { expected, got, .. }: &'a Mismatch| Failure {
        property: &got.name,
        expected: Verdicts {
            status: expected.status,
            violations: expected.violations,
        },
        got: Verdicts {
            status: got.status.as_str(),
            violations: Some(got.violations),
        },
    };
    Record::Test {
        file,
        name: &test.name,
        passed: test.has_passed(),
        failures: test.mismatches.iter().map(failure).collect(),
        bad_lines: &test.bad_lines,
    }
}
