//! Plays JSON Lines, and reports the lines that can't be read.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use rosmon_files::Input;
use rosmon_files::jsonl::{JsonLines, Progress};
use rosmon_monitor::Consumer;
use rosmon_report::diagnose;

use super::{Ending, stream};

const MAX_LISTED_BAD_LINES: u64 = 20;

/// One file after another, in the order given.
pub fn play(inputs: Vec<Input>, consumer: &mut impl Consumer) -> Result<Ending> {
    let mut parts = inputs.into_iter().map(|it| (it.name.clone(), stream(it)));
    let (name, first) = parts.next().context("no recording was given")?;
    let mut lines = JsonLines::new(first, consumer.demand().clone());
    play_one(&name, &mut lines, consumer)?;
    for (name, part) in parts {
        lines.begin_next(part);
        play_one(&name, &mut lines, consumer)?;
    }
    lines.finish(consumer);
    if let Some(key) = lines.other_time_key() {
        diagnose(format_args!(
            "{name} has no `time`, so its `{key}` was read as the time, in seconds"
        ));
    }
    Ok(Ending::Read)
}

fn play_one(
    name: &str,
    lines: &mut JsonLines<impl Read>,
    consumer: &mut impl Consumer,
) -> Result<()> {
    let (mut good, mut bad, mut out_of_order) = (0_u64, 0_u64, false);
    while !consumer.output_closed()
        && let Some(progress) = lines
            .read_line(consumer)
            .with_context(|| format!("can't read {name}"))?
    {
        let number = lines.line_number();
        match progress {
            Progress::Blank => {}
            Progress::ReadOutOfOrder if !out_of_order => {
                (good, out_of_order) = (good + 1, true);
                diagnose(format_args!(
                    "{name}, line {number}: time goes backwards; this line and any like it \
                     take the time of the line before"
                ));
            }
            Progress::Read | Progress::ReadOutOfOrder => good += 1,
            Progress::Bad(error) => {
                bad += 1;
                if bad <= MAX_LISTED_BAD_LINES {
                    diagnose(format_args!("{name}, line {number}: {error}"));
                }
            }
        }
    }
    ensure!(
        good > 0 || bad == 0 || consumer.output_closed(),
        "{name} is not JSON Lines: none of its lines can be read"
    );
    if good + bad == 0 {
        diagnose(format_args!("{name} is empty"));
    } else if bad > MAX_LISTED_BAD_LINES {
        diagnose(format_args!("{name}: in all, {bad} lines can't be read"));
    }
    Ok(())
}
