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
use rosmon_spec::{self, Handler, MAX_FILE_BYTES, Scenario, Span, SpecError, Surroundings};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::api_error::{ApiError, Mistake};
use super::folder::{Folder, ScenarioName};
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

/// What a client's text is read with.
#[derive(Clone)]
pub struct Parser {
    /// It can include the files in here, and no others.
    pub folder: Option<Folder>,
    pub constants: Vec<(String, String)>,
}

/// Does the work on a thread of its own, when its turn has come.
pub async fn run_parser<T: Send + 'static>(
    server: &ServerState,
    work: impl FnOnce(&Parser) -> T + Send + 'static,
) -> Result<T, ApiError> {
    let turn = Arc::clone(&server.parser_permit).acquire_owned().await;
    let parser = server.parser.clone();
    let done = spawn_blocking(move || (work(&parser), turn).0).await;
    done.map_err(ApiError::internal)
}

impl Parser {
    fn read_included(&self, written: &str) -> Result<(String, String), String> {
        let folder = self
            .folder
            .as_ref()
            .ok_or("rosmon has no scenario folder")?;
        let name = (ScenarioName::new(written.trim_start_matches("./")).ok())
            .filter(|name| written.ends_with(&name.file()))
            .ok_or("over HTTP, only a .rosmon file in the scenario folder can")?;
        let text = folder.read(&name).map_err(|error| error.to_string())?;
        Ok((name.file(), text))
    }

    /// The only way by which a client's text becomes a scenario. `file` is where it would be saved.
    pub fn parse(&self, file: &str, text: &str) -> Result<Scenario, Vec<Mistake>> {
        let surroundings = Surroundings {
            name: file,
            read: &|_, written| self.read_included(written),
            settings: &self.constants,
        };
        let scenario = rosmon_spec::parse_within(text, &surroundings, rosmon_engine::fits)
            .map_err(|it| Mistake::list(it, text))?;
        let acting = scenario.properties.iter().filter_map(|it| {
            let action = it.handlers.iter().find_map(Handler::outward_action)?;
            let article = if action == "exec" { "an" } else { "a" };
            Some((it.span, format!("{} has {article} `{action}`", it.name)))
        });
        let gate = scenario
            .gate
            .first()
            .map(|_| (Span::default(), "this has a `Gate:`".to_owned()));
        let refused = acting.chain(gate).map(|(span, what)| {
            SpecError::new(
                span,
                format!("{what}, which a scenario sent over HTTP may not"),
            )
            .help("name the file on rosmon's command line, or follow /api/verdicts")
        });
        match Mistake::list(refused.collect(), text) {
            mistakes if mistakes.is_empty() => Ok(scenario),
            mistakes => Err(mistakes),
        }
    }
}

fn explain(scenario: &Scenario) -> Result<Value> {
    let mut lines = Vec::new();
    rosmon_check::json::write("", &rosmon_check::review(scenario, |_| true)?, &mut lines)?;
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
    let (explains, text) = (query?.explain, text_of(body).await?);
    let work = move |parser: &Parser| match parser.parse("", &text) {
        Ok(scenario) if explains => explain(&scenario),
        parsed => Ok(json!({"mistakes": parsed.err().unwrap_or_default()})),
    };
    let answer = run_parser(&server, work).await?;
    Ok(Json(answer.map_err(ApiError::internal)?).into_response())
}
