//! Reading the scenarios again on SIGHUP, off the monitor's loop.

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::Result;
use rosmon_monitor::engine_set::ScenarioSet;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// A scenario is parsed here as deeply as on the main thread.
const STACK_BYTES: usize = 8 << 20;

pub struct Hangups {
    runtime: Runtime,
    signals: Signal,
}

impl Hangups {
    /// From now on a SIGHUP is kept for later. It starts no thread.
    pub fn catch() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().build()?;
        let signals = runtime.block_on(async { signal(SignalKind::hangup()) })?;
        Ok(Self { runtime, signals })
    }

    /// Signals that come during one reading lead to one more.
    pub fn answer_with(
        mut self,
        mut read: impl FnMut() -> Result<ScenarioSet> + Send + 'static,
    ) -> io::Result<Receiver<Result<ScenarioSet, String>>> {
        let (sender, readings) = mpsc::sync_channel(0);
        let work = move || {
            while self.runtime.block_on(self.signals.recv()).is_some() {
                let reading = read().map_err(|error| format!("{error:#}"));
                if sender.send(reading).is_err() {
                    break;
                }
            }
        };
        let thread = thread::Builder::new().name("reload".to_owned());
        thread.stack_size(STACK_BYTES).spawn(work)?;
        Ok(readings)
    }
}
