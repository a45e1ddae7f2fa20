//! The routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, delete, get, post, put};
use axum::{Json, Router};
use rosmon_event::EventKind;
use rosmon_spec::FUNCTIONS;

use super::api_error::ApiError;
use super::loop_state::LoopState;
use super::relay::VERDICT_TYPES;
use super::server_state::{ApiResult, STALL_TIMEOUT, ServerState};
use super::streams::StreamQuery;
use super::{access, assets, metrics, orders, review, scenarios, trial};

pub fn router(server: Arc<ServerState>) -> Router {
    let scenario = get(scenarios::read)
        .put(scenarios::put)
        .delete(scenarios::delete);
    let guarded = Router::new()
        .route("/api/events", get(events))
        .route("/api/verdicts", get(verdicts))
        .route("/api/properties", json_route(|state| state.properties()))
        .route("/api/graph", json_route(|state| state.graph()))
        .route("/api/fields", json_route(|state| state.fields()))
        .route(
            "/api/functions",
            get(async || Json(BTreeMap::from(FUNCTIONS))),
        )
        .route("/api/episodes", json_route(|state| state.episodes()))
        .route("/api/episodes/{id}", get(episode))
        .route(
            "/api/timeline",
            json_route(|state| serde_json::to_vec(&state.timeline())),
        )
        .route("/api/trial", post(trial::run))
        .route("/api/scenarios/{name}/versions", get(scenarios::versions))
        .route("/api/scenarios/{name}/name", put(scenarios::rename))
        .route("/api/scenarios", get(scenarios::list))
        .route("/api/scenarios/{name}", scenario)
        .route(
            "/api/mutes/{property}",
            put(orders::mute).delete(orders::unmute),
        )
        .route("/api/cuts", delete(orders::release))
        .route("/api/check", post(review::check))
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "there is nothing at this path"))
        .layer(from_fn_with_state(
            server.access.clone(),
            access::check_token,
        ));
    assets::routes()
        .route("/metrics", get(metrics::scrape))
        .route("/healthz", get(health))
        .merge(guarded)
        .layer(from_fn_with_state(
            server.access.clone(),
            access::check_origin,
        ))
        .with_state(server)
}

fn json_route(
    task: fn(&mut LoopState<'_>) -> serde_json::Result<Vec<u8>>,
) -> MethodRouter<Arc<ServerState>> {
    get(move |State(server): State<Arc<ServerState>>| async move {
        let json = server.in_loop(task).await?.map_err(ApiError::internal)?;
        ApiResult::Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
    })
}

async fn events(
    State(server): State<Arc<ServerState>>,
    query: Result<Query<StreamQuery>, QueryRejection>,
) -> ApiResult {
    server.stream(
        &server.events,
        &EventKind::ALL.map(EventKind::as_str),
        query?.0,
    )
}

async fn verdicts(
    State(server): State<Arc<ServerState>>,
    query: Result<Query<StreamQuery>, QueryRejection>,
) -> ApiResult {
    server.stream(&server.verdicts, &VERDICT_TYPES, query?.0)
}

async fn episode(State(server): State<Arc<ServerState>>, Path(id): Path<u64>) -> ApiResult {
    let kept = server.in_loop(move |state| state.kept_episodes().find(|it| it.id == id).cloned());
    let missing = || ApiError::new(StatusCode::NOT_FOUND, format!("episode {id} is not kept"));
    Ok(Json(kept.await?.ok_or_else(missing)?).into_response())
}

async fn health(State(server): State<Arc<ServerState>>) -> (StatusCode, String) {
    if let Some(store) = server.status.failing_stores.lock().first() {
        let why = format!("the {} can't be written\n", store.as_str());
        return (StatusCode::SERVICE_UNAVAILABLE, why);
    }
    match server.status.idle_time() {
        idle_time if idle_time < STALL_TIMEOUT => (StatusCode::OK, "ok\n".to_owned()),
        idle_time => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!(
                "the monitor loop has stalled for {} s\n",
                idle_time.as_secs()
            ),
        ),
    }
}
