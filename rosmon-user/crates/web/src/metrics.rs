//! `/metrics`, for Prometheus.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use flate2::Compression;
use flate2::write::GzEncoder;
use procfs::process::Process;
use prometheus::{CounterVec, GaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};
use rosmon_engine::{PropertySummary, Status};
use rosmon_event::{Name, printable};
use rosmon_monitor::Health;
use rosmon_report::{CaptureStats, Store};

use super::api_error::ApiError;
use super::loop_state::{LoopState, Stage};
use super::server_state::{ApiResult, ServerState, TopicLabels};

/// Over rosmon's whole life, so that names that come and go can't fill a server with series.
const MAX_TOPIC_LABELS: usize = 500;
const MAX_LABEL_BYTES: usize = 200;

struct Readings {
    health: Health,
    is_ready: bool,
    properties: Vec<PropertySummary>,
    /// For each of them.
    muted: Vec<bool>,
    /// What handlers send to: an action, a name, and whether it would reach nobody.
    targets: Vec<(&'static str, Name, bool)>,
    cut_senders: usize,
    stats: CaptureStats,
    nodes: usize,
    /// Each with its rate and bandwidth.
    topics: Vec<(String, [Option<f64>; 2])>,
}

fn read(state: &mut LoopState<'_>) -> Readings {
    let view = state.topology.view();
    let topics = view.topics.iter();
    let (actors, mutes) = (&state.checker.actors, &state.checker.mutes);
    let properties = Vec::from_iter(state.checker.engines.standings().map(|(_, it)| it));
    let targets = actors.unheard.iter();
    Readings {
        muted: properties
            .iter()
            .map(|it| mutes.contains(&it.name))
            .collect(),
        targets: targets
            .map(|(it, is_unheard)| (it.action(), it.name.clone(), *is_unheard))
            .collect(),
        cut_senders: actors.gate.as_ref().map_or(0, |it| it.state().cut.len()),
        health: state.checker.health.clone(),
        is_ready: state.stage != Stage::Attaching,
        properties,
        stats: state.checker.losses,
        nodes: view.nodes.len(),
        topics: topics
            .map(|it| (it.name.to_owned(), [it.rate, it.bandwidth]))
            .collect(),
    }
}

struct Page(Registry);

impl Page {
    fn gauge(&self, name: &str, labels: &[&str], help: &str) -> Result<GaugeVec> {
        let gauge = GaugeVec::new(Opts::new(name, help).namespace("rosmon"), labels)?;
        self.0.register(Box::new(gauge.clone()))?;
        Ok(gauge)
    }

    fn counter(&self, name: &str, labels: &[&str], help: &str) -> Result<CounterVec> {
        let counter = CounterVec::new(Opts::new(name, help).namespace("rosmon"), labels)?;
        self.0.register(Box::new(counter.clone()))?;
        Ok(counter)
    }

    fn level(&self, name: &str, value: f64, help: &str) -> Result<()> {
        self.gauge(name, &[], help)?
            .with_label_values::<&str>(&[])
            .set(value);
        Ok(())
    }

    fn total(&self, name: &str, value: f64, help: &str) -> Result<()> {
        self.counter(name, &[], help)?
            .with_label_values::<&str>(&[])
            .inc_by(value);
        Ok(())
    }

    fn add_properties(&self, properties: &[PropertySummary]) -> Result<()> {
        let help = "1 for the status that the property would have if the run ended now.";
        let status = self.gauge("property_status", &["property", "status"], help)?;
        let help = "1, with the worst severity of its violations, or else its usual one.";
        let info = self.gauge("property_info", &["property", "severity"], help)?;
        let help = "1 while the property can't see.";
        let blind = self.gauge("property_blind", &["property"], help)?;
        let help = "1 while a name, a field or a filter's match that it needs has not appeared.";
        let missing = self.gauge("property_missing", &["property"], help)?;
        let help = "1 once its verdict was final, so that it no longer watches.";
        let finished = self.gauge("property_finished", &["property"], help)?;
        let help = "Instances of a rule with parameters that no longer watch.";
        let finished_instances = self.gauge("finished_instances", &["property"], help)?;
        let help = "Episodes from which the property has yet to recover.";
        let open = self.gauge("open_episodes", &["property"], help)?;
        let help = "Its least robustness so far: how close it came, or how far it went past.";
        let margin = self.gauge("property_margin", &["property"], help)?;
        let help = "When it had that margin, by the clock that it is judged by.";
        let margin_time = self.gauge("property_margin_time_seconds", &["property"], help)?;
        let help = "Steps at which the property's premise held.";
        let triggers = self.counter("triggers_total", &["property"], help)?;
        let counter = |name, help| self.counter(name, &["property"], help);
        let counters = [
            counter("steps_total", "Steps that the property has judged.")?,
            counter("violations_total", "Violations of the property.")?,
            counter("episodes_total", "Runs of violations, each with one alert.")?,
            counter("blind_spells_total", "Times that the property went blind.")?,
        ];
        for property in properties {
            let name = &*printable(&property.name);
            for each in Status::ALL {
                let series = status.with_label_values(&[name, each.as_str()]);
                series.set((property.status == each).into());
            }
            info.with_label_values(&[name, property.severity.as_str()])
                .set(1.0);
            blind
                .with_label_values(&[name])
                .set(property.is_blind.into());
            missing
                .with_label_values(&[name])
                .set(property.has_absence.into());
            finished
                .with_label_values(&[name])
                .set(property.is_finished.into());
            finished_instances
                .with_label_values(&[name])
                .set(property.finished_instances as f64);
            open.with_label_values(&[name])
                .set(property.open_episodes as f64);
            if let Some(least) = property.margin {
                margin.with_label_values(&[name]).set(least.value);
            }
            if let Some(time) = property.margin.and_then(|it| it.time) {
                let seconds = time.as_nanos() as f64 / 1e9;
                margin_time.with_label_values(&[name]).set(seconds);
            }
            if let Some(count) = property.triggers {
                triggers.with_label_values(&[name]).inc_by(count as f64);
            }
            let counts = [
                property.steps,
                property.violations,
                property.episodes,
                property.blind_spells,
            ];
            for (counter, count) in counters.iter().zip(counts) {
                counter.with_label_values(&[name]).inc_by(count as f64);
            }
        }
        Ok(())
    }

    fn add_topics(
        &self,
        topics: &[(String, [Option<f64>; 2])],
        labels: &TopicLabels,
    ) -> Result<()> {
        let gauges = [
            self.gauge(
                "topic_rate_hertz",
                &["topic"],
                "Messages a second, where that is known.",
            )?,
            self.gauge(
                "topic_bandwidth_bytes_per_second",
                &["topic"],
                "The same in bytes.",
            )?,
        ];
        let (mut labelled, mut omitted) = (labels.0.lock(), 0_u32);
        for (topic, values) in topics.iter().filter(|(_, [rate, _])| rate.is_some()) {
            let name = printable(topic);
            if name.len() <= MAX_LABEL_BYTES && labelled.len() < MAX_TOPIC_LABELS {
                labelled.insert(topic.clone());
            }
            if !labelled.contains(topic) {
                omitted += 1;
                continue;
            }
            for (gauge, value) in gauges.iter().zip(values) {
                value
                    .iter()
                    .for_each(|it| gauge.with_label_values(&[&name]).set(*it));
            }
        }
        self.level("topics", topics.len() as f64, "Topics in the graph.")?;
        self.level(
            "topics_omitted",
            omitted.into(),
            "Topics whose rates found no room here.",
        )
    }

    fn add_acting(&self, readings: &Readings) -> Result<()> {
        let muted = self.gauge(
            "property_muted",
            &["property"],
            "1 while its alerts and handlers are held back.",
        )?;
        // Most robots have no mute and no cut, and need no series for them.
        for (property, _) in (readings.properties.iter().zip(&readings.muted)).filter(|it| *it.1) {
            muted
                .with_label_values(&[printable(&property.name)])
                .set(1.0);
        }
        let help = "1 while what a handler would send there would reach nobody.";
        let unheard = self.gauge("target_unheard", &["action", "name"], help)?;
        for (action, name, is_unheard) in &readings.targets {
            unheard
                .with_label_values(&[action, name.as_str()])
                .set((*is_unheard).into());
        }
        if readings.cut_senders == 0 {
            return Ok(());
        }
        self.level(
            "cut_senders",
            readings.cut_senders as f64,
            "Senders that a `cut` keeps out.",
        )
    }

    fn add_health(&self, health: &Health) -> Result<()> {
        let help = "1 while the recording or the evidence can't be written.";
        let failing = self.gauge("storage_failing", &["output"], help)?;
        for store in Store::ALL {
            let series = failing.with_label_values(&[store.as_str()]);
            series.set(health.failing.contains_key(&store).into());
        }
        let (lost, help) = (health.lost_handlers, "Handlers that were never started.");
        self.total("handlers_dropped_total", lost.dropped as f64, help)?;
        let help = "Handlers that could not be started, ended with an error, were killed or reached nobody.";
        self.total("handlers_failed_total", lost.failed as f64, help)
    }

    fn add_own_cost(&self, stats: CaptureStats) -> Result<()> {
        let own = Process::myself()?.stat()?;
        let seconds = (own.utime + own.stime) as f64 / procfs::ticks_per_second() as f64;
        let resident = (own.rss * procfs::page_size()) as f64;
        self.total(
            "cpu_seconds_total",
            seconds,
            "CPU time of the process, without the filter's.",
        )?;
        self.level(
            "resident_memory_bytes",
            resident,
            "Resident memory, with the packet ring.",
        )?;
        let (lost, copied) = (stats.packets_lost as f64, stats.bytes_copied as f64);
        self.total(
            "packets_lost_total",
            lost,
            "Packets for which the ring had no room.",
        )?;
        self.total(
            "copied_bytes_total",
            copied,
            "Bytes copied out of the kernel.",
        )
    }
}

fn write(readings: &Readings, labels: &TopicLabels) -> Result<String> {
    let page = Page(Registry::new());
    let build = page.gauge("build_info", &["version"], "1, with rosmon's version.")?;
    build
        .with_label_values(&[env!("CARGO_PKG_VERSION")])
        .set(1.0);
    page.level(
        "ready",
        readings.is_ready.into(),
        "1 once rosmon has attached.",
    )?;
    page.level("nodes", readings.nodes as f64, "Nodes in the graph.")?;
    page.add_properties(&readings.properties)?;
    page.add_topics(&readings.topics, labels)?;
    page.add_acting(readings)?;
    page.add_health(&readings.health)?;
    page.add_own_cost(readings.stats)?;
    Ok(TextEncoder::new().encode_to_string(&page.0.gather())?)
}

fn gzip(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

pub async fn scrape(State(server): State<Arc<ServerState>>, headers: HeaderMap) -> ApiResult {
    let arrival = Instant::now();
    let mut last = server.last_scrape.0.lock().await;
    let text = match &*last {
        Some((asked, text)) if *asked >= arrival => text.clone(),
        _ => {
            let (asked, readings) = (Instant::now(), server.in_loop(read).await?);
            let text = write(&readings, &server.topic_labels).map_err(ApiError::internal)?;
            last.insert((asked, text)).1.clone()
        }
    };
    drop(last);
    let kind = [(
        header::CONTENT_TYPE,
        format!("{TEXT_FORMAT}; charset=utf-8"),
    )];
    // A robot's link may be paid for by the byte.
    let accepted = headers.get(header::ACCEPT_ENCODING);
    let accepted = accepted.and_then(|it| it.to_str().ok()).unwrap_or_default();
    if !accepted.split(',').any(|it| it.trim() == "gzip") {
        return Ok((kind, text).into_response());
    }
    let packed = gzip(&text).map_err(ApiError::internal)?;
    Ok((kind, [(header::CONTENT_ENCODING, "gzip")], packed).into_response())
}
