//! A review, written as the records of `check --json`.

use std::io::{self, Write};

use serde::Serialize;

use super::{Mismatch, Review, TestResult};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Record<'a> {
    Test {
        file: &'a str,
        name: &'a str,
        passed: bool,
        failures: Vec<Failure<'a>>,
        bad_lines: &'a [String],
    },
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
    for record in review.tests.iter().map(|it| test(file, it)) {
        serde_json::to_writer(&mut *out, &record)?;
        writeln!(out)?;
    }
    Ok(())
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
