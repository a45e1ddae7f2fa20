//! `rosmon learn`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use rosmon_event::Glob;
use rosmon_learn::Learner;
use rosmon_output::Kind;
use rosmon_report::{Output, diagnose};

use super::gathering::Gathering;

const MAX_LISTED_REASONS: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "It watches until SIGINT, SIGTERM, SIGHUP or the end of --duration.")]
pub struct Arguments {
    /// Also learn the ranges of these topics' numeric fields; '*' is all
    #[arg(long = "topic", value_name = "GLOB")]
    topics: Vec<String>,
    /// Write the scenario into this file, not to standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How far a range reaches past what was seen, and a rate may fall (10 to 40 for rates)
    #[arg(long, value_name = "PERCENT", default_value = "25", value_parser = parse_percent)]
    margin: f64,
    #[command(flatten)]
    gathering: Gathering,
}

fn parse_percent(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent
        .filter(|percent| (0.0..=1000.0).contains(percent))
        .context("expected a percentage from 0 to 1000, such as 25")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut outputs = arguments.gathering.outputs();
    let draft = (arguments.output.as_ref())
        .map(|path| outputs.document(Kind::Draft, path))
        .transpose()?;
    let mut learner = Learner::new(arguments.topics.iter().map(|it| Glob::new(it)).collect());
    let ending = arguments
        .gathering
        .gather(learner.demand(), outputs, &mut learner)?;
    ensure!(
        !learner.is_empty(),
        "no topic was seen, so there is nothing to learn from"
    );
    let learned = learner
        .conclude(arguments.margin / 100.0)
        .map_err(|reasons| {
            reasons.iter().take(MAX_LISTED_REASONS).for_each(diagnose);
            let advice = match arguments.topics.is_empty() {
                true => ", or add --topic '*' to learn the ranges of fields",
                false => "",
            };
            anyhow!(
                "no rule can be learned, so nothing was written. A rate takes about 20 steady \
             messages over some seconds, and a range 10: give a longer recording{advice}"
            )
        })?;
    if let Some((draft, path)) = draft.zip(arguments.output) {
        draft.write(learned.scenario.into_bytes())?;
        diagnose(format_args!(
            "wrote {0}: edit it, then `sudo rosmon run {0}`",
            path.display()
        ));
    } else {
        let mut output = Output::new(io::stdout());
        output.write(|out| out.write_all(learned.scenario.as_bytes()));
        output.finish().context("can't write the scenario")?;
    }
    learned.warnings.iter().for_each(diagnose);
    Ok(ending.status())
}
