//! The search for what a link's definition lacks, for which the packets wait.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rosmon_capture::blocking;
use rosmon_event::Pid;
use rosmon_files::msg_files;
use rosmon_msg::Definition;
use rosmon_msg::PartialDefinition;
use rosmon_ros1::tcpros::Header;

use super::errands::{Errands, Settings};

const PATIENCE: Duration = Duration::from_secs(1);
/// Strangers can call for any number of searches, so these take one part in so many of the time.
const RESTRAINT: u32 = 20;

#[derive(Default)]
pub struct Completions {
    /// When the whole of `PATIENCE` is there again.
    rested_at: Option<Instant>,
}

impl Completions {
    pub fn search(
        &mut self,
        sketch: PartialDefinition,
        publisher: Option<Pid>,
        errands: &Errands,
    ) -> Option<Arc<Definition>> {
        let started = Instant::now();
        let rested_at = self.rested_at.map_or(started, |at| at.max(started));
        let patience = PATIENCE.checked_sub((rested_at - started) / RESTRAINT)?;
        let (settings, (sender, answer)) = (errands.settings.clone(), mpsc::channel());
        errands.spawn(async move {
            let fill_in = move || Ok(msg_files::fill_in(&sketch, &settings.msg_paths, publisher));
            // Nobody may be waiting any more.
            let _ = sender.send(blocking::search(fill_in).await);
            None
        });
        let found = answer.recv_timeout(patience);
        self.rested_at = Some(rested_at + started.elapsed() * RESTRAINT);
        found.ok()?.ok()?.map(Arc::new)
    }
}

/// The definition in a probed publisher's header, completed from the files if it must be.
pub async fn definition_in(
    header: &Header,
    publisher: Option<Pid>,
    settings: Arc<Settings>,
) -> Result<Definition, String> {
    let fault = match header.definition() {
        Ok(whole) => return Ok(whole),
        Err(fault) => fault,
    };
    let sketch = header.sketch();
    let fill_in = move || msg_files::fill_in(&sketch?, &settings.msg_paths, publisher);
    blocking::search(|| fill_in().ok_or(fault)).await
}
