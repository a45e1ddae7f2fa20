//! Feeds a recording to a command, and reports the lines that it can't read.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::monitor::Consumer;
use crate::report::diagnose;
use crate::source::jsonl::{JsonLines, Progress};

const MAX_LISTED_BAD_LINES: u64 = 20;

/// Stops early if the consumer's output closes.
pub fn play(path: &Path, consumer: &mut impl Consumer) -> Result<()> {
    let (name, input): (String, Box<dyn Read>) = if path == "-" {
        ("standard input".to_owned(), Box::new(io::stdin()))
    } else {
        let name = path.display().to_string();
        ensure!(
            path.extension().is_none_or(|it| it != "rosmon"),
            "{name} is a scenario, not a recording; the order is `rosmon replay FILE SPEC`"
        );
        let file = File::open(path).with_context(|| format!("can't open {name}"))?;
        (name, Box::new(file))
    };
    let mut lines = JsonLines::new(input, consumer.demand().clone());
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
