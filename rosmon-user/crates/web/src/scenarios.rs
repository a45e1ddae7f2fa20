//! `/api/scenarios`.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use rosmon_monitor::engine_set::{Change, Edit};
use rosmon_report::ApiChange;
use rosmon_spec::Scenario;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::api_error::ApiError;
use super::folder::ScenarioName;
use super::server_state::{ApiResult, ServerState};
use super::{Folder, Input, review};

/// A change that is not in force by then, as behind a long recording, stays queued.
const START_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutQuery {
    start: Option<bool>,
    #[serde(default)]
    save: bool,
    /// Save only if the file still has this tag.
    over: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeleteQuery {
    /// Remove the saved file too.
    #[serde(default)]
    file: bool,
}

fn named(text: &str) -> Result<ScenarioName, ApiError> {
    ScenarioName::new(text).map_err(|why| ApiError::new(StatusCode::BAD_REQUEST, why))
}

fn missing(name: &ScenarioName) -> ApiError {
    ApiError::new(
        StatusCode::NOT_FOUND,
        format!("there is no scenario `{}`", name.as_str()),
    )
}

async fn in_folder<T: Send + 'static>(
    server: &ServerState,
    work: impl FnOnce(Folder) -> io::Result<T> + Send + 'static,
) -> Result<io::Result<T>, ApiError> {
    let why = "rosmon has no scenario folder; start it with one, or with --scenario-dir";
    let folder = server
        .parser
        .folder
        .clone()
        .ok_or_else(|| ApiError::new(StatusCode::CONFLICT, why))?;
    spawn_blocking(|| work(folder))
        .await
        .map_err(ApiError::internal)
}

async fn running_text(
    server: &ServerState,
    name: &ScenarioName,
) -> Result<Option<String>, ApiError> {
    let name = name.clone();
    server
        .in_loop(move |state| state.checker.engines.texts.get(name.as_str()).cloned())
        .await
}

/// What gives a change its record, once it has been made.
fn logger(
    server: &ServerState,
    name: &ScenarioName,
    action: &'static str,
    peer: SocketAddr,
) -> impl FnOnce() + Send + use<> {
    let (changes, scenario) = (server.changes.clone(), name.as_str().to_owned());
    move || {
        drop(changes.send(ApiChange {
            scenario,
            action,
            peer,
        }))
    }
}

/// 200 once the change is in force, or else 202.
async fn change(
    server: &ServerState,
    name: &ScenarioName,
    peer: SocketAddr,
    scenario: Option<(Scenario, String)>,
) -> Result<StatusCode, ApiError> {
    let conflict = |why| ApiError::new(StatusCode::CONFLICT, why);
    if server.input == Input::Stdin {
        return Err(conflict(
            "standard input can't be read again, so its scenarios can't change".to_owned(),
        ));
    }
    let action = if scenario.is_some() {
        "started"
    } else {
        "stopped"
    };
    let log = logger(server, name, action, peer);
    let (name, (reply, replied)) = (name.as_str().to_owned(), oneshot::channel());
    let done = move |result: Result<(), String>| {
        let _ = reply.send(result.map(|()| log()));
    };
    server
        .in_loop(move |state| {
            let done = Box::new(done);
            let edit = Edit::One { name, scenario };
            state.checker.engines.propose(Change { edit, done });
        })
        .await?;
    match timeout(START_TIMEOUT, replied).await {
        Ok(result) => result
            .map_err(ApiError::internal)?
            .map(|()| StatusCode::OK)
            .map_err(conflict),
        Err(_) => Ok(StatusCode::ACCEPTED),
    }
}

pub async fn list(State(server): State<Arc<ServerState>>) -> ApiResult {
    let running =
        server.in_loop(|state| Vec::from_iter(state.checker.engines.texts.keys().cloned()));
    let running = running.await?;
    let saved = match server.parser.folder {
        Some(_) => in_folder(&server, |it| it.list())
            .await?
            .map_err(ApiError::internal)?,
        None => Vec::new(),
    };
    let names: BTreeSet<_> = running.iter().chain(&saved).collect();
    let entry = |name| json!({"name": name, "running": running.contains(name), "saved": saved.contains(name)});
    let folder = server
        .parser
        .folder
        .as_ref()
        .map(|it| it.0.display().to_string());
    let scenarios: Vec<_> = names.into_iter().map(entry).collect();
    Ok(Json(json!({"folder": folder, "scenarios": scenarios})).into_response())
}

pub async fn read(State(server): State<Arc<ServerState>>, Path(name): Path<String>) -> ApiResult {
    let name = named(&name)?;
    if let Some(text) = running_text(&server, &name).await? {
        return Ok(text.into_response());
    }
    let file = name.clone();
    let saved = in_folder(&server, move |it| it.read(&file)).await;
    Ok(saved
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| missing(&name))?
        .into_response())
}

pub async fn versions(
    State(server): State<Arc<ServerState>>,
    Path(name): Path<String>,
) -> ApiResult {
    let name = named(&name)?;
    let running = running_text(&server, &name).await?;
    // The tag comes first, so that a change between the two is a conflict.
    let file = in_folder(&server, move |it| Ok((it.tag(&name), it.read(&name).ok()))).await;
    let (tag, saved) = file.ok().and_then(Result::ok).unzip();
    Ok(Json(json!({"running": running, "saved": saved.flatten(), "tag": tag})).into_response())
}

/// Both its file and its running rules get the name that is the body.
pub async fn rename(
    State(server): State<Arc<ServerState>>,
    Path(name): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    body: Body,
) -> ApiResult {
    let names = [named(&name)?, named(review::text_of(body).await?.trim())?];
    // In a task of its own, so that a client that leaves does not stop it halfway.
    let renamed = tokio::spawn(async move { rename_both(&server, names, peer).await });
    renamed.await.map_err(ApiError::internal)?
}

async fn rename_both(
    server: &ServerState,
    [from, to]: [ScenarioName; 2],
    peer: SocketAddr,
) -> ApiResult {
    let conflict = |why| ApiError::new(StatusCode::CONFLICT, why);
    let rename_running = async |from: &ScenarioName, to: &ScenarioName| {
        let (from, to) = (from.clone(), to.clone());
        let renamed =
            server.in_loop(move |state| state.checker.engines.rename(from.as_str(), to.as_str()));
        renamed.await?.map_err(conflict)
    };
    let runs = running_text(server, &from).await?.is_some();
    rename_running(&from, &to).await?;
    let (old, new) = (from.clone(), to.clone());
    let moved = in_folder(server, move |it| match it.tag(&new).as_str() {
        "none" => it.rename(&old, &new),
        _ => Err(ErrorKind::AlreadyExists.into()),
    });
    match moved
        .await
        .unwrap_or_else(|_| Err(ErrorKind::NotFound.into()))
    {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            rename_running(&to, &from).await?;
            return Err(conflict(format!("it can't become {}: {error}", to.file())));
        }
        Err(_) if !runs => return Err(missing(&from)),
        _ => {}
    }
    logger(server, &from, "renamed", peer)();
    logger(server, &to, "named", peer)();
    Ok(Json(json!({"name": to.as_str()})).into_response())
}

pub async fn put(
    State(server): State<Arc<ServerState>>,
    Path(name): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    query: Result<Query<PutQuery>, QueryRejection>,
    body: Body,
) -> ApiResult {
    let (name, Query(query), text) = (named(&name)?, query?, review::text_of(body).await?);
    let (file, copy) = (name.file(), text.clone());
    let parsed = review::run_parser(&server, move |it| it.parse(&file, &copy)).await?;
    let scenario = parsed.map_err(ApiError::of_scenario)?;
    if query.save {
        let (file, text) = (name.clone(), text.clone());
        let log = logger(&server, &name, "saved", peer);
        let saved = in_folder(&server, move |it| match query.over {
            Some(tag) if tag != it.tag(&file) => Ok(None),
            _ => it.save(&file, &text).map(|()| log()).map(Some),
        });
        let saved = saved
            .await?
            .map_err(|error| ApiError::internal(format!("it can't be saved: {error}")))?;
        saved.ok_or_else(|| {
            ApiError::new(
                StatusCode::PRECONDITION_FAILED,
                "the file has changed meanwhile",
            )
        })?;
    }
    let starts = query.start != Some(false);
    let status = match starts {
        true => change(&server, &name, peer, Some((scenario, text))).await?,
        false => StatusCode::OK,
    };
    let started = starts && status == StatusCode::OK;
    let answer = json!({"name": name.as_str(), "started": started, "saved": query.save});
    Ok((status, Json(answer)).into_response())
}

pub async fn delete(
    State(server): State<Arc<ServerState>>,
    Path(name): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    query: Result<Query<DeleteQuery>, QueryRejection>,
) -> ApiResult {
    let (name, Query(query)) = (named(&name)?, query?);
    let (runs, file) = (running_text(&server, &name).await?.is_some(), name.clone());
    let log = logger(&server, &name, "removed", peer);
    let removed = query.file
        && match in_folder(&server, move |it| it.remove(&file).map(|()| log())).await? {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            result => result.map(|()| true).map_err(ApiError::internal)?,
        };
    let status = match (runs, removed) {
        (true, _) => change(&server, &name, peer, None).await?,
        (false, true) => StatusCode::OK,
        (false, false) => return Err(missing(&name)),
    };
    let stopped = runs && status == StatusCode::OK;
    let answer = json!({"name": name.as_str(), "stopped": stopped, "removed": removed});
    Ok((status, Json(answer)).into_response())
}
