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

use super::api::{Answer, Site};
use super::folder::ScenarioName;
use super::refusal::Refusal;
use super::{Folder, Input, review};

/// A change that is not in force by then, as behind a long recording, stays queued.
const START_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutWishes {
    start: Option<bool>,
    #[serde(default)]
    save: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeleteWishes {
    /// Remove the saved file too.
    #[serde(default)]
    file: bool,
}

fn named(text: &str) -> Result<ScenarioName, Refusal> {
    ScenarioName::new(text).map_err(|why| Refusal::new(StatusCode::BAD_REQUEST, why))
}

fn missing(name: &ScenarioName) -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        format!("there is no scenario `{}`", name.as_str()),
    )
}

async fn in_folder<T: Send + 'static>(
    site: &Site,
    work: impl FnOnce(Folder) -> io::Result<T> + Send + 'static,
) -> Result<io::Result<T>, Refusal> {
    let why = "rosmon has no scenario folder; start it with one, or with --scenario-dir";
    let folder = site
        .folder
        .clone()
        .ok_or_else(|| Refusal::new(StatusCode::CONFLICT, why))?;
    spawn_blocking(|| work(folder))
        .await
        .map_err(Refusal::internal)
}

async fn running_text(site: &Site, name: &ScenarioName) -> Result<Option<String>, Refusal> {
    let name = name.clone();
    site.ask(move |console| console.checker.engines.texts.get(name.as_str()).cloned())
        .await
}

/// What gives a change its record, once it has been made.
fn logger(
    site: &Site,
    name: &ScenarioName,
    action: &'static str,
    peer: SocketAddr,
) -> impl FnOnce() + Send + use<> {
    let (changes, scenario) = (site.changes.clone(), name.as_str().to_owned());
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
    site: &Site,
    name: &ScenarioName,
    peer: SocketAddr,
    scenario: Option<(Scenario, String)>,
) -> Result<StatusCode, Refusal> {
    let conflict = |why| Refusal::new(StatusCode::CONFLICT, why);
    if site.input == Input::Stdin {
        return Err(conflict(
            "standard input can't be read again, so its scenarios can't change".to_owned(),
        ));
    }
    let action = if scenario.is_some() {
        "started"
    } else {
        "stopped"
    };
    let log = logger(site, name, action, peer);
    let (name, (reply, replied)) = (name.as_str().to_owned(), oneshot::channel());
    let done = move |result: Result<(), String>| {
        let _ = reply.send(result.map(|()| log()));
    };
    site.ask(move |console| {
        let done = Box::new(done);
        let edit = Edit::One { name, scenario };
        console.checker.engines.propose(Change { edit, done });
    })
    .await?;
    match timeout(START_PATIENCE, replied).await {
        Ok(result) => result
            .map_err(Refusal::internal)?
            .map(|()| StatusCode::OK)
            .map_err(conflict),
        Err(_) => Ok(StatusCode::ACCEPTED),
    }
}

pub async fn list(State(site): State<Arc<Site>>) -> Answer {
    let running = site.ask(|console| Vec::from_iter(console.checker.engines.texts.keys().cloned()));
    let running = running.await?;
    let saved = match site.folder {
        Some(_) => in_folder(&site, |it| it.list())
            .await?
            .map_err(Refusal::internal)?,
        None => Vec::new(),
    };
    let names: BTreeSet<_> = running.iter().chain(&saved).collect();
    let entry = |name| json!({"name": name, "running": running.contains(name), "saved": saved.contains(name)});
    let folder = site.folder.as_ref().map(|it| it.0.display().to_string());
    let scenarios: Vec<_> = names.into_iter().map(entry).collect();
    Ok(Json(json!({"folder": folder, "scenarios": scenarios})).into_response())
}

pub async fn read(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Answer {
    let name = named(&name)?;
    if let Some(text) = running_text(&site, &name).await? {
        return Ok(text.into_response());
    }
    let file = name.clone();
    let saved = in_folder(&site, move |it| it.read(&file)).await;
    Ok(saved
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| missing(&name))?
        .into_response())
}

pub async fn put(
    State(site): State<Arc<Site>>,
    Path(name): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    wishes: Result<Query<PutWishes>, QueryRejection>,
    body: Body,
) -> Answer {
    let (name, Query(wishes), text) = (named(&name)?, wishes?, review::text_of(body).await?);
    let parsed = review::at_workbench(&site, text.clone(), review::parse).await?;
    let scenario = parsed.map_err(Refusal::of_scenario)?;
    if wishes.save {
        let (file, text) = (name.clone(), text.clone());
        let log = logger(&site, &name, "saved", peer);
        let saved = in_folder(&site, move |it| it.save(&file, &text).map(|()| log())).await?;
        saved.map_err(|error| Refusal::internal(format!("it can't be saved: {error}")))?;
    }
    let starts = wishes.start != Some(false);
    let status = match starts {
        true => change(&site, &name, peer, Some((scenario, text))).await?,
        false => StatusCode::OK,
    };
    let started = starts && status == StatusCode::OK;
    let answer = json!({"name": name.as_str(), "started": started, "saved": wishes.save});
    Ok((status, Json(answer)).into_response())
}

pub async fn delete(
    State(site): State<Arc<Site>>,
    Path(name): Path<String>,
    Extension(peer): Extension<SocketAddr>,
    wishes: Result<Query<DeleteWishes>, QueryRejection>,
) -> Answer {
    let (name, Query(wishes)) = (named(&name)?, wishes?);
    let (runs, file) = (running_text(&site, &name).await?.is_some(), name.clone());
    let log = logger(&site, &name, "removed", peer);
    let removed = wishes.file
        && match in_folder(&site, move |it| it.remove(&file).map(|()| log())).await? {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            result => result.map(|()| true).map_err(Refusal::internal)?,
        };
    let status = match (runs, removed) {
        (true, _) => change(&site, &name, peer, None).await?,
        (false, true) => StatusCode::OK,
        (false, false) => return Err(missing(&name)),
    };
    let stopped = runs && status == StatusCode::OK;
    let answer = json!({"name": name.as_str(), "stopped": stopped, "removed": removed});
    Ok((status, Json(answer)).into_response())
}
