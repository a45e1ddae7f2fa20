//! The part of the monitor loop's state that the API can reach, and its JSON.

use std::collections::BTreeMap;

use rosmon_gate::{Gate, GateState};
use rosmon_monitor::{Checker, command_line};
use rosmon_report::{Episode, LIMITS, PropertyJson, notice_line};
use rosmon_topology::Topology;
use serde::Serialize;

use super::relay::Relay;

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
    pub stage: Stage,
}

impl LoopState<'_> {
    pub fn properties(&self) -> Json {
        #[derive(Serialize)]
        struct Overview<'a> {
            state: Stage,
            command: String,
            packets_lost: u64,
            bytes_copied: u64,
            properties: Vec<Row<'a>>,
            /// Where it protects anything.
            #[serde(skip_serializing_if = "Option::is_none")]
            gate: Option<GateState>,
        }
        #[derive(Serialize)]
        struct Row<'a> {
            #[serde(flatten)]
            property: PropertyJson<'a>,
            /// `None` for a built-in guard.
            scenario: Option<&'a str>,
            /// How much longer, in seconds.
            #[serde(skip_serializing_if = "Option::is_none")]
            muted: Option<f64>,
        }
        let standings: Vec<_> = self.checker.engines.standings().collect();
        let rows = standings.iter().map(|(member, summary)| Row {
            property: PropertyJson::new(summary, &member.property.text),
            scenario: Some(member.scenario.as_str()).filter(|it| !it.is_empty()),
            muted: self
                .checker
                .mutes
                .time_left(&summary.name)
                .map(|it| it.as_secs_f64()),
        });
        serde_json::to_vec(&Overview {
            state: self.stage,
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
        serde_json::to_vec(&self.topology.view())
    }

    pub fn fields(&self) -> Json {
        let fields = self.relay.fields.iter();
        let fields: BTreeMap<_, _> = fields
            .map(|(topic, paths)| (topic.as_str(), paths))
            .collect();
        serde_json::to_vec(&fields)
    }
}
