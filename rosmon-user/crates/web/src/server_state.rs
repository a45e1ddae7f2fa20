//! What the server's handlers share, and their way to the monitor loop.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Sender, SyncSender};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::Response;
use parking_lot::Mutex;
use rosmon_report::{ApiChange, Storage, Store};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use super::access::AccessControl;
use super::api_error::ApiError;
use super::hub::Hub;
use super::loop_state::LoopState;
use super::review::Parser;
use super::streams::{self, StreamQuery};

/// A loop that has not run for this long has stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_STREAMS: u32 = 32;

/// Work for the monitor loop, which alone can touch the engines.
pub type Task = Box<dyn FnOnce(&mut LoopState<'_>) + Send>;
pub type ApiResult = Result<Response, ApiError>;

/// The flags that the monitor loop and the server share.
pub struct LoopStatus {
    start: Instant,
    /// When the loop last ran, in milliseconds from `start`.
    last_alive: AtomicU64,
    pub is_stopping: AtomicBool,
    /// Those that can't be written at present.
    pub failing_stores: Mutex<BTreeSet<Store>>,
}

impl LoopStatus {
    pub fn mark_alive(&self, now: Instant) {
        let millis = now.duration_since(self.start).as_millis() as u64;
        self.last_alive.store(millis, Ordering::Relaxed);
    }

    pub fn note_storage(&self, change: &Storage) {
        let mut failing = self.failing_stores.lock();
        match change.fault {
            Some(_) => failing.insert(change.store),
            None => failing.remove(&change.store),
        };
    }

    pub fn idle_time(&self) -> Duration {
        let last = Duration::from_millis(self.last_alive.load(Ordering::Relaxed));
        self.start.elapsed().saturating_sub(last)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Live,
    Files,
    /// It can be read only once.
    Stdin,
}

/// The topics that have had a series.
#[derive(Default)]
pub struct TopicLabels(pub Mutex<HashSet<String>>);

/// When its readings were asked for, and its text. Scrapes that wait together share one, so a
/// flood of them can't fill the loop's queue.
#[derive(Default)]
pub struct LastScrape(pub tokio::sync::Mutex<Option<(Instant, String)>>);

pub struct ServerState {
    pub access: Arc<AccessControl>,
    pub parser: Parser,
    pub input: Input,
    pub status: Arc<LoopStatus>,
    pub topic_labels: TopicLabels,
    pub last_scrape: LastScrape,
    /// The code that makes a change also logs it, so that a client can't hide one by disconnecting.
    pub changes: Sender<ApiChange>,
    /// Scenarios are parsed and searched one at a time.
    pub parser_permit: Arc<Semaphore>,
    /// They are tried one at a time too.
    pub trial_permit: Arc<Semaphore>,
    pub events: Arc<Hub>,
    pub verdicts: Arc<Hub>,
    stream_permits: Arc<Semaphore>,
    tasks: SyncSender<Task>,
}

fn stalled() -> ApiError {
    ApiError::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the monitor loop does not answer",
    )
}

impl ServerState {
    pub fn new(
        access: AccessControl,
        parser: Parser,
        input: Input,
        [events, verdicts]: [Arc<Hub>; 2],
        tasks: SyncSender<Task>,
        changes: Sender<ApiChange>,
    ) -> Self {
        Self {
            access: access.into(),
            parser,
            input,
            status: Arc::new(LoopStatus {
                start: Instant::now(),
                last_alive: AtomicU64::new(0),
                is_stopping: AtomicBool::new(false),
                failing_stores: Mutex::default(),
            }),
            topic_labels: TopicLabels::default(),
            last_scrape: LastScrape::default(),
            changes,
            parser_permit: Arc::new(Semaphore::new(1)),
            trial_permit: Arc::new(Semaphore::new(1)),
            events,
            verdicts,
            stream_permits: Arc::new(Semaphore::new(MAX_STREAMS as usize)),
            tasks,
        }
    }

    /// Has the monitor loop run `task`, unless the client has gone by then.
    pub async fn in_loop<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut LoopState<'_>) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let (reply, replied) = oneshot::channel();
        let task: Task = Box::new(move |state| {
            if !reply.is_closed() {
                let _ = reply.send(task(state));
            }
        });
        self.tasks.try_send(task).map_err(|_| stalled())?;
        let answer = timeout(STALL_TIMEOUT, replied).await;
        answer.ok().and_then(Result::ok).ok_or_else(stalled)
    }

    /// Returns once the streams have written their last lines.
    pub async fn end_streams(&self) {
        self.events.close();
        self.verdicts.close();
        if self.stream_permits.available_permits() < MAX_STREAMS as usize {
            let _all = self.stream_permits.acquire_many(MAX_STREAMS).await;
            sleep(Duration::from_millis(20)).await;
        }
    }

    pub fn stream(&self, hub: &Arc<Hub>, types: &[&str], query: StreamQuery) -> ApiResult {
        let permit = Arc::clone(&self.stream_permits)
            .try_acquire_owned()
            .map_err(|_| {
                let why = format!("{MAX_STREAMS} streams are open already");
                ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why)
            })?;
        streams::stream(Arc::clone(hub), types, query, permit)
    }
}
