//! The one place that chooses a protocol for the loops.

use std::path::PathBuf;

use anyhow::Result;
use rosmon_capture::{LiveCapture, LiveResponder, Ring};
use rosmon_event::Transport;
use rosmon_protocol::Responder;
use rosmon_report::diagnose;
use rosmon_ros1_source::{Captured, Live, Options, TRANSPORTS};

/// Before any scenario is read.
pub fn declare() {
    Transport::declare_all(&TRANSPORTS);
}

pub fn for_host(capture: LiveCapture, options: Options) -> Result<(impl LiveResponder, Ring)> {
    Live::open(capture, options)
}

pub fn for_capture(msg_paths: &[PathBuf]) -> impl Responder {
    Captured {
        msg_paths,
        notify: |text| diagnose(text),
    }
}
