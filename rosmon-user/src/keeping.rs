//! The flags for recordings and evidence.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rosmon_event::Glob;
use rosmon_output::Outputs;

use super::watching::parse_seconds;

pub const UNRECORDED: &str = "part of the recording or the evidence could not be written";

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Recording")]
pub struct Recording {
    /// Record all that is watched, as MCAP that replays to the same verdicts
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Record these topics too, and whole, which adds to their publishers' latency; may be repeated
    #[arg(long, value_name = "GLOB")]
    record_full: Vec<String>,
    /// What all parts may take, those of earlier runs included; the oldest make room
    #[arg(long, value_name = "MIB", default_value_t = 1024, requires = "record", value_parser = clap::value_parser!(u32).range(1..))]
    record_size: u32,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Evidence")]
pub struct Evidence {
    /// Save what led up to each episode in this folder, in files that replay alone
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// How far back evidence goes
    #[arg(long, value_name = "SECONDS", default_value = "10", requires = "evidence", value_parser = parse_seconds)]
    evidence_before: Duration,
    /// What the folder's evidence may take; the least grave and oldest makes room
    #[arg(long, value_name = "MIB", default_value_t = 512, requires = "evidence", value_parser = clap::value_parser!(u32).range(1..))]
    evidence_quota: u32,
}

impl Recording {
    /// Adds to what the command keeps of its own.
    pub fn settings(
        self,
        own: rosmon_record::Settings,
        outputs: &mut Outputs,
    ) -> Result<rosmon_record::Settings> {
        let max_bytes = u64::from(self.record_size) << 20;
        let claim = |path: PathBuf| {
            let place = outputs.claim("--record", &path);
            place.map(|place| rosmon_record::Rotation {
                path,
                place,
                max_bytes,
            })
        };
        Ok(rosmon_record::Settings {
            rotation: self.record.map(claim).transpose()?,
            whole: self
                .record_full
                .iter()
                .map(|glob| Glob::new(glob))
                .collect(),
            ..own
        })
    }
}

impl Evidence {
    pub fn settings(
        self,
        choices: rosmon_record::Choices,
        outputs: &Outputs,
    ) -> rosmon_record::Settings {
        let (before, quota) = (self.evidence_before, u64::from(self.evidence_quota) << 20);
        let evidence = self.evidence.map(|folder| rosmon_record::Evidence {
            folder,
            before,
            quota,
            outputs: outputs.clone(),
        });
        rosmon_record::Settings {
            evidence,
            choices,
            ..Default::default()
        }
    }
}
