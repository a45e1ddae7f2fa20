//! `/api/mutes` and `/api/cuts`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use rosmon_monitor::control::Order;
use serde::Deserialize;
use serde_json::json;

use super::api_error::ApiError;
use super::server_state::{ApiResult, ServerState};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MuteQuery {
    seconds: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReleaseQuery {
    node: Option<String>,
}

async fn give(server: &ServerState, peer: SocketAddr, order: Order) -> ApiResult {
    let answer =
        server.in_loop(move |state| state.checker.obey(&order, &format!("{peer} over HTTP")));
    let done = answer
        .await?
        .map_err(|why| ApiError::new(StatusCode::CONFLICT, why))?;
    Ok(Json(json!({"done": done})).into_response())
}

pub async fn mute(
    State(server): State<Arc<ServerState>>,
    Path(property): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    query: Result<Query<MuteQuery>, QueryRejection>,
) -> ApiResult {
    let length = Duration::try_from_secs_f64(query?.seconds)
        .map_err(|_| ApiError::new(StatusCode::BAD_REQUEST, "`seconds` is no length of time"))?;
    give(&server, peer, Order::Mute { property, length }).await
}

pub async fn unmute(
    State(server): State<Arc<ServerState>>,
    Path(property): Path<String>,
    Extension(peer): Extension<SocketAddr>,
) -> ApiResult {
    give(&server, peer, Order::Unmute { property }).await
}

pub async fn release(
    State(server): State<Arc<ServerState>>,
    Extension(peer): Extension<SocketAddr>,
    query: Result<Query<ReleaseQuery>, QueryRejection>,
) -> ApiResult {
    give(
        &server,
        peer,
        Order::Release {
            node: query?.0.node,
        },
    )
    .await
}
