//! `rosmon mute`, `rosmon unmute` and `rosmon release`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rosmon_event::printable;
use rosmon_monitor::control::{self, Order};

#[derive(clap::Args)]
pub struct Run {
    /// The process id of the `rosmon run` that is meant, if there are several
    #[arg(long = "run", value_name = "PID")]
    pid: Option<u32>,
}

#[derive(clap::Args)]
pub struct Mute {
    /// As the summary names it
    property: String,
    /// How long, as in 90s, 10min or 2h; 24 hours at most
    #[arg(value_name = "TIME", value_parser = parse_length)]
    length: Duration,
    #[command(flatten)]
    run: Run,
}

#[derive(clap::Args)]
pub struct Unmute {
    /// As the summary names it
    property: String,
    #[command(flatten)]
    run: Run,
}

#[derive(clap::Args)]
pub struct Release {
    /// The node to let in again [default: all that were cut off]
    node: Option<String>,
    #[command(flatten)]
    run: Run,
}

fn parse_length(text: &str) -> Result<Duration> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].to_ascii_lowercase().as_str() {
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    let seconds = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(unit)
        .map(|(count, unit)| count * unit);
    seconds
        .and_then(|it| Duration::try_from_secs_f64(it).ok())
        .context("expected a time such as 90s, 10min or 2h")
}

impl Run {
    fn give(self, order: &Order) -> Result<ExitCode> {
        let pid = match (self.pid, &control::running()[..]) {
            (Some(pid), _) | (None, &[pid]) => pid,
            (None, []) => bail!("no `rosmon run` was started in this network namespace"),
            (None, pids) => bail!(
                "several are running, with the process ids {pids:?}; choose one with --run PID"
            ),
        };
        writeln!(io::stdout(), "{}", printable(&control::give(order, pid)?))?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn mute(
    Mute {
        property,
        length,
        run,
    }: Mute,
) -> Result<ExitCode> {
    run.give(&Order::Mute { property, length })
}

pub fn unmute(Unmute { property, run }: Unmute) -> Result<ExitCode> {
    run.give(&Order::Unmute { property })
}

pub fn release(Release { node, run }: Release) -> Result<ExitCode> {
    run.give(&Order::Release { node })
}
