//! The routes, and what their handlers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Sender, SyncSender};
use std::time::{Duration, Instant};

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use rosmon_event::EventKind;
use rosmon_report::{ApiChange, Store};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use super::hub::Hub;
use super::metrics::{self, LastScrape, TopicLabels};
use super::refusal::Refusal;
use super::relay::VERDICT_TYPES;
use super::streams::{self, Wishes};
use super::{Console, Folder, Gate, Input, assets, gate, review, scenarios};

/// A loop that has not come round for this long has stalled.
const STALL: Duration = Duration::from_secs(5);
const MAX_STREAMS: u32 = 32;

/// Work for the monitor loop, which alone can touch the engines.
pub type Errand = Box<dyn FnOnce(&mut Console<'_>) + Send>;
pub type Answer = Result<Response, Refusal>;

/// What the loop and the server know of each other without asking.
pub struct Pulse {
    start: Instant,
    /// When the loop last came round, in milliseconds from `start`.
    last_beat: AtomicU64,
    pub is_stopping: AtomicBool,
    /// One that can't be written at present.
    pub failing_store: Mutex<Option<Store>>,
}

impl Pulse {
    pub fn beat(&self, now: Instant) {
        let millis = now.duration_since(self.start).as_millis() as u64;
        self.last_beat.store(millis, Ordering::Relaxed);
    }

    fn silence(&self) -> Duration {
        let last = Duration::from_millis(self.last_beat.load(Ordering::Relaxed));
        self.start.elapsed().saturating_sub(last)
    }
}

pub struct Site {
    pub gate: Gate,
    pub folder: Option<Folder>,
    pub input: Input,
    pub pulse: Arc<Pulse>,
    pub topic_labels: TopicLabels,
    pub last_scrape: LastScrape,
    /// Each change is told by whatever makes it, so that a client can't hide one by hanging up.
    pub changes: Sender<ApiChange>,
    /// Scenarios are parsed and searched one at a time.
    pub workbench: Arc<Semaphore>,
    events: Arc<Hub>,
    verdicts: Arc<Hub>,
    stream_seats: Arc<Semaphore>,
    errands: SyncSender<Errand>,
}

fn stalled() -> Refusal {
    Refusal::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the monitor loop does not answer",
    )
}

impl Site {
    pub fn new(
        gate: Gate,
        folder: Option<Folder>,
        input: Input,
        [events, verdicts]: [Arc<Hub>; 2],
        errands: SyncSender<Errand>,
        changes: Sender<ApiChange>,
    ) -> Self {
        Self {
            gate,
            folder,
            input,
            pulse: Arc::new(Pulse {
                start: Instant::now(),
                last_beat: AtomicU64::new(0),
                is_stopping: AtomicBool::new(false),
                failing_store: Mutex::default(),
            }),
            topic_labels: TopicLabels::default(),
            last_scrape: LastScrape::default(),
            changes,
            workbench: Arc::new(Semaphore::new(1)),
            events,
            verdicts,
            stream_seats: Arc::new(Semaphore::new(MAX_STREAMS as usize)),
            errands,
        }
    }

    /// Has the monitor loop run `question`, unless the asker has given up by then.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Console<'_>) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, replied) = oneshot::channel();
        let errand: Errand = Box::new(move |console| {
            if !reply.is_closed() {
                let _ = reply.send(question(console));
            }
        });
        self.errands.try_send(errand).map_err(|_| stalled())?;
        let answer = timeout(STALL, replied).await;
        answer.ok().and_then(Result::ok).ok_or_else(stalled)
    }

    /// Returns once the streams have written their last lines.
    pub async fn end_streams(&self) {
        self.events.close();
        self.verdicts.close();
        if self.stream_seats.available_permits() < MAX_STREAMS as usize {
            let _all = self.stream_seats.acquire_many(MAX_STREAMS).await;
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn stream(&self, hub: &Arc<Hub>, types: &[&str], wishes: Wishes) -> Answer {
        let seat = Arc::clone(&self.stream_seats)
            .try_acquire_owned()
            .map_err(|_| {
                let why = format!("{MAX_STREAMS} streams are open already");
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why)
            })?;
        streams::stream(Arc::clone(hub), types, wishes, seat)
    }
}

pub fn router(site: Arc<Site>) -> Router {
    let scenario = get(scenarios::read)
        .put(scenarios::put)
        .delete(scenarios::delete);
    let guarded = Router::new()
        .route("/api/events", get(events))
        .route("/api/verdicts", get(verdicts))
        .route("/api/properties", asking(|console| console.properties()))
        .route("/api/graph", asking(|console| console.graph()))
        .route("/api/fields", asking(|console| console.fields()))
        .route("/api/episodes", asking(|console| console.episodes()))
        .route("/api/episodes/{id}", get(episode))
        .route("/api/scenarios", get(scenarios::list))
        .route("/api/scenarios/{name}", scenario)
        .route("/api/check", post(review::check))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this path"))
        .layer(from_fn_with_state(Arc::clone(&site), gate::check_token));
    assets::routes()
        .route("/metrics", get(metrics::scrape))
        .route("/healthz", get(health))
        .merge(guarded)
        .layer(from_fn_with_state(Arc::clone(&site), gate::check_place))
        .with_state(site)
}

fn asking(
    question: fn(&mut Console<'_>) -> serde_json::Result<Vec<u8>>,
) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>| async move {
        let json = site.ask(question).await?.map_err(Refusal::internal)?;
        Answer::Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
    })
}

async fn events(
    State(site): State<Arc<Site>>,
    wishes: Result<Query<Wishes>, QueryRejection>,
) -> Answer {
    site.stream(
        &site.events,
        &EventKind::ALL.map(EventKind::as_str),
        wishes?.0,
    )
}

async fn verdicts(
    State(site): State<Arc<Site>>,
    wishes: Result<Query<Wishes>, QueryRejection>,
) -> Answer {
    site.stream(&site.verdicts, &VERDICT_TYPES, wishes?.0)
}

async fn episode(State(site): State<Arc<Site>>, Path(id): Path<u64>) -> Answer {
    let kept = site.ask(move |console| console.kept_episodes().find(|it| it.id == id).cloned());
    let missing = || Refusal::new(StatusCode::NOT_FOUND, format!("episode {id} is not kept"));
    Ok(Json(kept.await?.ok_or_else(missing)?).into_response())
}

async fn health(State(site): State<Arc<Site>>) -> (StatusCode, String) {
    if let Some(store) = *site.pulse.failing_store.lock() {
        let why = format!("the {} can't be written\n", store.as_str());
        return (StatusCode::SERVICE_UNAVAILABLE, why);
    }
    match site.pulse.silence() {
        silence if silence < STALL => (StatusCode::OK, "ok\n".to_owned()),
        silence => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("the monitor loop has stalled for {} s\n", silence.as_secs()),
        ),
    }
}
