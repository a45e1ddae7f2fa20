//! `rosmon check`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::{VIOLATED, scenarios};
use crate::check::{self, TestResult};
use crate::report::Output;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 all is well; 1 a test failed or, with --strict, a warning; 2 a scenario has a mistake."
)]
pub struct Arguments {
    /// Scenario files, or folders of .rosmon files
    #[arg(value_name = "SPEC", required = true)]
    specs: Vec<PathBuf>,
    /// Print a JSON record for each property and each test
    #[arg(long)]
    json: bool,
    /// Exit with status 1 on a warning, too
    #[arg(long)]
    strict: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let files = scenarios::find(&arguments.specs)?;
    let scenarios = scenarios::load(&files)?;
    let write = if arguments.json {
        check::json::write
    } else {
        check::text::write
    };
    let (mut output, mut is_well) = (Output::new(io::stdout()), true);
    for (file, scenario) in files.iter().zip(&scenarios) {
        let file = file.display().to_string();
        let review = check::review(scenario).with_context(|| file.clone())?;
        is_well &= review.tests.iter().all(TestResult::has_passed);
        output.write(|out| write(&file, &review, out));
        output.flush();
    }
    output.finish().context("can't write the results")?;
    Ok(if is_well {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(VIOLATED)
    })
}
