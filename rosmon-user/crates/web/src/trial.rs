//! `/api/trial`: a scenario tried on the recent traffic or the recording, without being started.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use rosmon_engine::{ClockChoice, Misfit};
use rosmon_event::{Demand, Observation, Observer};
use rosmon_monitor::engine_set::{Memory, Output, ScenarioSet, Settings};
use rosmon_monitor::{Consumer, EngineSet};
use rosmon_record::Recent;
use rosmon_spec::{Scenario, Span, SpecError};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::api_error::{ApiError, Mistake};
use super::review::{run_parser, text_of};
use super::server_state::{ApiResult, ServerState};
use super::standing::Standing;

const LONGEST: Duration = Duration::from_secs(10);
const MAX_PLOTTED: usize = 8;

pub type Player = Arc<dyn Fn(&mut Trial) -> Result<()> + Send + Sync>;

/// What there is to try a scenario on.
pub enum Past {
    Nothing,
    /// With what the console itself watches.
    Recent(Box<Recent>, Demand),
    Recording(Player),
}

impl Past {
    pub fn want(&mut self) {
        if let Self::Recent(recent, _) = self {
            recent.want();
        }
    }

    fn player(&mut self, checked: &Demand) -> Option<Player> {
        self.want();
        match self {
            Self::Nothing => None,
            Self::Recording(player) => Some(Arc::clone(player)),
            Self::Recent(recent, own) => {
                let mut watched = own.clone();
                watched.append(checked);
                let excerpt = recent.excerpt(watched);
                Some(Arc::new(move |trial| excerpt.play(trial)))
            }
        }
    }
}

/// Its verdicts set nothing off.
pub struct Trial {
    engines: EngineSet,
    until: Instant,
    /// It lives while the client waits.
    client: Weak<()>,
}

impl Observer for Trial {
    fn observe(&mut self, observation: Observation<'_>) {
        self.engines.observe(observation);
        self.engines.output = Output::default();
    }
}

impl Consumer for Trial {
    fn demand(&self) -> &Demand {
        self.engines.demand()
    }

    fn output_closed(&self) -> bool {
        self.client.strong_count() == 0 || self.until < Instant::now()
    }

    fn start_over(&mut self) -> bool {
        self.engines.start_over();
        true
    }
}

/// Where the text first has the word, outside comments.
fn place_of(word: &str, text: &str) -> Option<Span> {
    let is_plain = |it: char| it.is_alphanumeric() || it == '_';
    let word = Some(word.trim_start_matches('/')).filter(|it| !it.is_empty())?;
    let mut line_start = 0;
    text.split_inclusive('\n').find_map(|line| {
        let (code, offset) = (line.split('#').next()?, line_start);
        line_start += line.len();
        let is_whole = |at: &usize| {
            !code[..*at].ends_with(is_plain) && !code[at + word.len()..].starts_with(is_plain)
        };
        let start = offset + code.match_indices(word).map(|it| it.0).find(is_whole)?;
        Some(Span {
            start,
            end: start + word.len(),
        })
    })
}

fn mismatches(engines: &EngineSet, text: &str) -> Vec<Mistake> {
    let mut told = HashSet::new();
    let certain = engines
        .misfits()
        .filter(|it| it.is_certain && told.insert(it.reason.clone()));
    let error = |Misfit {
                     property,
                     reason,
                     culprit,
                     ..
                 }| {
        let whole = || {
            Some(
                engines
                    .members()
                    .find(|it| it.property.name == property)?
                    .property
                    .span,
            )
        };
        let span = culprit.and_then(|it| place_of(&it, text)).or_else(whole);
        SpecError::new(span.unwrap_or_default(), reason)
    };
    // Only so many are listed, and each costs a search of the text.
    let mut errors = Vec::from_iter(certain.take(100).map(error));
    errors.sort_by_key(|it| it.span.start);
    Mistake::list(errors, text)
}

fn try_out(
    scenario: Scenario,
    text: String,
    clock: ClockChoice,
    play: &Player,
    client: Weak<()>,
) -> Result<Value> {
    let set = ScenarioSet {
        scenarios: vec![scenario],
        texts: vec![("trial".to_owned(), String::new())],
        outlets: Vec::new(),
    };
    let settings = Settings {
        clock,
        memory: Memory::Traces,
        exceptions: Vec::new(),
        requires_trigger: false,
    };
    let mut engines = EngineSet::new(&set, settings)?;
    engines
        .episodes
        .iter_mut()
        .for_each(|it| it.timeline.keeps_all = true);
    let until = Instant::now() + LONGEST;
    let mut trial = Trial {
        engines,
        until,
        client,
    };
    play(&mut trial)?;
    let (is_whole, mut engines) = (!trial.output_closed(), trial.engines);
    engines.end();

    let timeline = engines.episodes.as_ref().map(|it| &it.timeline);
    let standings = Vec::from_iter(engines.standings());
    let properties = standings
        .iter()
        .map(|(member, it)| Standing::new(member, it, timeline, None));
    let traces = engines.windows().take(MAX_PLOTTED).map(|it| it.trace());
    Ok(json!({
        "whole": is_whole,
        // The rest of the recording may have what is missing.
        "mismatches": if is_whole { mismatches(&engines, &text) } else { Vec::new() },
        "properties": Vec::from_iter(properties),
        "timeline": timeline,
        "traces": Vec::from_iter(traces),
    }))
}

pub async fn run(State(server): State<Arc<ServerState>>, body: Body) -> ApiResult {
    let text = text_of(body).await?;
    let (parsed, text) = run_parser(&server, move |it| (it.parse("", &text), text)).await?;
    let scenario = parsed.map_err(ApiError::of_scenario)?;
    let turn = Arc::clone(&server.trial_permit).acquire_owned().await;
    let asked = server.in_loop(|state| {
        let engines = &state.checker.engines;
        Some((state.past.player(engines.demand())?, engines.clock()))
    });
    let why = "standard input can't be read again, so nothing can be tried on it";
    let (player, clock) = (asked.await?).ok_or_else(|| ApiError::new(StatusCode::CONFLICT, why))?;
    let waiting = Arc::new(());
    let client = Arc::downgrade(&waiting);
    let tried = spawn_blocking(move || (try_out(scenario, text, clock, &player, client), turn).0);
    let answer = tried.await.map_err(ApiError::internal)?;
    Ok(Json(answer.map_err(|it| ApiError::internal(format!("{it:#}")))?).into_response())
}
