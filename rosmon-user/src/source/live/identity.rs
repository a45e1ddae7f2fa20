//! Which process is behind a connection.

use std::sync::Arc;

use super::kernel::Kernel;
use crate::event::{Actor, Process};
use crate::graph::{Caller, Pid};
use crate::net::Flow;

#[derive(Default)]
pub struct Identities {}

impl Identities {
    /// Who held the flow's source end at `at`, in monotonic nanoseconds.
    pub fn caller(&mut self, flow: Flow, _at: u64, _: &Kernel) -> Caller {
        let peer = Some(flow.source.ip().to_string());
        Caller {
            actor: Arc::new(Actor {
                peer,
                process: None,
            }),
            is_rosmon: false,
        }
    }

    pub fn process(&mut self, pid: Pid, _: &Kernel) -> Process {
        Process {
            pid: Some(pid.0),
            ..Process::default()
        }
    }
}
