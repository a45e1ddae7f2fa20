//! Scenarios that come over HTTP: reading them, checking them, and `/api/check`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use rosmon_check::{self, Automaton};
use rosmon_spec::{self, MAX_FILE_BYTES, Property, Scenario, SpecError};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::api_error::{ApiError, Mistake};
use super::server_state::{ApiResult, ServerState};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DRAWN: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckQuery {
    /// Search for traces and automata too, which takes longer.
    #[serde(default)]
    explain: bool,
}

pub async fn text_of(body: Body) -> Result<String, ApiError> {
    let bytes = timeout(BODY_TIMEOUT, to_bytes(body, MAX_FILE_BYTES)).await;
    let bytes = bytes
        .map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
    let bytes = bytes.map_err(|_| {
        let why = format!("a scenario is at most {MAX_FILE_BYTES} bytes");
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    })?;
    String::from_utf8(bytes.into())
        .map_err(|_| ApiError::new(StatusCode::BAD_REQUEST, "a scenario is UTF-8 text"))
}

/// Does the work on a thread of its own, when its turn has come.
pub async fn run_parser<T: Send + 'static>(
    server: &ServerState,
    text: String,
    work: fn(&str) -> T,
) -> Result<T, ApiError> {
    let turn = Arc::clone(&server.parser_permit).acquire_owned().await;
    let done = spawn_blocking(move || (work(&text), turn).0).await;
    done.map_err(ApiError::internal)
}

/// The only way by which a client's text becomes a scenario.
pub fn parse(text: &str) -> Result<Scenario, Vec<Mistake>> {
    let scenario = rosmon_spec::parse_within(text, rosmon_engine::fits)
        .map_err(|it| Mistake::list(it, text))?;
    let runs_program = |it: &&Property| it.handlers.iter().any(|it| !it.commands.is_empty());
    let refused = scenario
        .properties
        .iter()
        .filter(runs_program)
        .map(|property| SpecError {
            span: property.span,
            message: format!(
                "{} has an `exec`, which a scenario sent over HTTP may not",
                property.name
            ),
            help: Some(
                "name the file on rosmon's command line, or follow /api/verdicts".to_owned(),
            ),
        });
    match Mistake::list(refused.collect(), text) {
        mistakes if mistakes.is_empty() => Ok(scenario),
        mistakes => Err(mistakes),
    }
}

fn explain(text: &str) -> Result<Value> {
    let scenario = match parse(text) {
        Ok(scenario) => scenario,
        Err(mistakes) => return Ok(json!({"mistakes": mistakes})),
    };
    let mut lines = Vec::new();
    rosmon_check::json::write("", &rosmon_check::review(&scenario, |_| true)?, &mut lines)?;
    let records = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>();
    let mut records = records.collect::<Result<Vec<_>, _>>()?;
    for (record, property) in records.iter_mut().zip(&scenario.properties).take(MAX_DRAWN) {
        record["automaton"] = automaton_json(&rosmon_check::automaton(property)?);
    }
    Ok(json!({"mistakes": [], "records": records}))
}

fn automaton_json(automaton: &Automaton) -> Value {
    let states = automaton.states.iter();
    let states = states
        .map(|it| json!({"label": it.label, "role": format!("{:?}", it.role).to_lowercase()}));
    let edges = automaton.edges.iter();
    let edges = edges.map(|it| json!({"from": it.from, "to": it.to, "conditions": it.conditions}));
    json!({"states": Vec::from_iter(states), "edges": Vec::from_iter(edges)})
}

/// A scenario's mistakes are what is asked for here, so they are no error.
pub async fn check(
    State(server): State<Arc<ServerState>>,
    query: Result<Query<CheckQuery>, QueryRejection>,
    body: Body,
) -> ApiResult {
    let work = match query?.explain {
        true => explain,
        false => |text: &str| Ok(json!({"mistakes": parse(text).err().unwrap_or_default()})),
    };
    let answer = run_parser(&server, text_of(body).await?, work).await?;
    Ok(Json(answer.map_err(ApiError::internal)?).into_response())
}
