//! The part of the monitor loop's state that the API can reach, and its JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use rosmon_gate::{Gate, GateState};
use rosmon_monitor::{Checker, command_line};
use rosmon_report::{Episode, LIMITS, Seconds, Timeline, notice_line};
use rosmon_topology::Topology;
use serde::Serialize;

use super::relay::Relay;
use super::standing::Standing;
use super::trial::Past;

/// Tells this run from any other.
static RUN: LazyLock<String> =
    LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(())));

type Json = serde_json::Result<Vec<u8>>;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Attaching,
    Live,
    Replaying,
    Finished,
}

pub struct LoopState<'a> {
    pub checker: &'a mut Checker,
    pub topology: &'a Topology,
    pub relay: &'a Relay,
    pub past: &'a mut Past,
    pub stage: Stage,
}

impl LoopState<'_> {
    pub fn properties(&mut self) -> Json {
        #[derive(Serialize)]
        struct Overview<'a> {
            state: Stage,
            run: &'a str,
            time: Option<Seconds>,
            outages: Vec<&'a str>,
            command: String,
            packets_lost: u64,
            bytes_copied: u64,
            properties: Vec<Standing<'a>>,
            /// Where it protects anything.
            #[serde(skip_serializing_if = "Option::is_none")]
            gate: Option<GateState>,
        }
        self.past.want();
        let Checker { engines, mutes, .. } = &*self.checker;
        let standings: Vec<_> = engines.standings().collect();
        let rows = (standings.iter()).map(|(member, it)| {
            Standing::new(member, it, self.timeline(), mutes.time_left(&it.name))
        });
        serde_json::to_vec(&Overview {
            state: self.stage,
            run: &RUN,
            time: engines.now().map(Seconds),
            outages: self.topology.outages().collect(),
            command: command_line(),
            packets_lost: self.checker.losses.packets_lost,
            bytes_copied: self.checker.losses.bytes_copied,
            properties: rows.collect(),
            gate: self
                .checker
                .actors
                .gate
                .as_ref()
                .map(Gate::state)
                .filter(|it| !it.protected.is_empty() || !it.cut.is_empty()),
        })
    }

    pub fn timeline(&self) -> Option<&Timeline> {
        Some(&self.checker.engines.episodes.as_ref()?.timeline)
    }

    pub fn kept_episodes(&self) -> impl Iterator<Item = &Episode> {
        self.checker.engines.episodes.iter().flat_map(|it| &it.kept)
    }

    pub fn episodes(&self) -> Json {
        #[derive(Serialize)]
        struct List<Entry, Limits> {
            episodes: Vec<Entry>,
            limits: Limits,
        }
        #[derive(Serialize)]
        struct Entry<Alert> {
            id: u64,
            alerts: Vec<Alert>,
            is_open: bool,
        }
        let entries = self.kept_episodes().map(|episode| Entry {
            id: episode.id,
            alerts: episode.alerts.iter().map(notice_line).collect(),
            is_open: episode.end.is_none(),
        });
        serde_json::to_vec(&List {
            episodes: entries.collect(),
            limits: LIMITS,
        })
    }

    pub fn graph(&self) -> Json {
        #[derive(Serialize)]
        struct Graph<'a, View> {
            #[serde(flatten)]
            view: View,
            dead: BTreeSet<&'a str>,
        }
        serde_json::to_vec(&Graph {
            view: self.topology.view(),
            dead: self.topology.dead().map(|it| it.as_str()).collect(),
        })
    }

    pub fn fields(&self) -> Json {
        let fields = self.relay.fields.iter();
        let fields: BTreeMap<_, _> = fields
            .map(|(topic, paths)| (topic.as_str(), paths))
            .collect();
        serde_json::to_vec(&fields)
    }
}
