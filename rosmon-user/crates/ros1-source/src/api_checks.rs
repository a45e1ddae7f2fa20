//! Whether anything listens at a node's API, which is the only sign of life from another host.

use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::BackgroundTasks;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::Answer;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::snapshot::is_listening;

/// Of each kind. A further one is dropped, which counts as no answer.
const MAX_AT_ONCE: usize = 256;
/// Before each try. A dying process closes its sockets one by one, and its API may be the last.
const WATCH_PAUSES_MILLISECONDS: [u64; 3] = [0, 100, 900];

pub struct ApiChecks {
    checks: Arc<Semaphore>,
    watches: Arc<Semaphore>,
}

impl Default for ApiChecks {
    fn default() -> Self {
        Self {
            checks: Arc::new(Semaphore::new(MAX_AT_ONCE)),
            watches: Arc::new(Semaphore::new(MAX_AT_ONCE)),
        }
    }
}

impl ApiChecks {
    pub fn check(&self, api: String, tasks: &BackgroundTasks<Answer>) {
        let permit = self.checks.clone().try_acquire_owned();
        tasks.spawn(async move {
            let _permit = permit.ok()?;
            let is_alive = is_listening(&Endpoint::parse(&api)?).await?;
            Some(Answer::Liveness { api, is_alive })
        });
    }

    /// Answers only if the API stops listening within about a second.
    pub fn watch(&self, api: String, tasks: &BackgroundTasks<Answer>) {
        let permit = self.watches.clone().try_acquire_owned();
        tasks.spawn(async move {
            let (_permit, endpoint) = (permit.ok()?, Endpoint::parse(&api)?);
            for pause in WATCH_PAUSES_MILLISECONDS {
                sleep(Duration::from_millis(pause)).await;
                if is_listening(&endpoint).await == Some(false) {
                    let is_alive = false;
                    return Some(Answer::Liveness { api, is_alive });
                }
            }
            None
        });
    }
}
