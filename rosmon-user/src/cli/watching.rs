//! What the commands that watch a live graph share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::monitor::{self, Consumer};
use crate::report::{CaptureStats, diagnose};
use crate::ros::api::Endpoint;
use crate::source::live::Options;

#[derive(clap::Args)]
#[command(next_help_heading = "Live graph")]
pub struct Watching {
    /// Stop this long after the attach is complete
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    duration: Option<Duration>,
    /// The master's URI [default: ROS_MASTER_URI, else the one that runs on this host]
    #[arg(long, value_name = "URI", value_parser = parse_master)]
    master: Option<Endpoint>,
    /// A folder to search for .msg files; may be repeated
    #[arg(long = "msg-path", value_name = "DIR", value_parser = parse_folder)]
    msg_paths: Vec<PathBuf>,
    /// Never connect to a publisher, not even to learn a definition or a latched value
    #[arg(long)]
    passive: bool,
    /// The packet ring's size; a larger one rides out longer bursts
    #[arg(long, value_name = "MIB", default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..=2048))]
    ring_size: u16,
    /// Log each of the kernel filter's copies on stderr (needs Linux 5.8)
    #[arg(long)]
    debug_bpf: bool,
}

pub fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.context("expected a number of seconds, such as 30 or 0.5")
}

fn parse_master(uri: &str) -> Result<Endpoint> {
    Endpoint::parse(uri).context("expected a host and a port, such as http://localhost:11311")
}

fn parse_folder(text: &str) -> Result<PathBuf> {
    Some(PathBuf::from(text))
        .filter(|path| path.is_dir())
        .context("there is no such folder")
}

impl Watching {
    pub fn watch(self, consumer: &mut impl Consumer) -> Result<CaptureStats> {
        let from_environment = std::env::var("ROS_MASTER_URI")
            .ok()
            .filter(|uri| !uri.is_empty());
        let master = match (self.master, from_environment) {
            (None, Some(uri)) => {
                Some(parse_master(&uri).with_context(|| format!("ROS_MASTER_URI is {uri}"))?)
            }
            (named, _) => named,
        };
        let options = Options {
            master,
            msg_paths: self.msg_paths,
            passive: self.passive,
            debug_bpf: self.debug_bpf,
            ring_bytes: usize::from(self.ring_size) << 20,
            notify: |text| diagnose(text),
        };
        monitor::watch(options, self.duration, consumer)
    }
}
