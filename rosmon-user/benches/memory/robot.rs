//! The real engine on a cookbook rule, fed serialised ROS messages on a made-up clock.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rosmon_bed::in_checkout;
use rosmon_engine::{Engine, PropertySummary, Status};
use rosmon_event::{Event, EventKind, Name, Observation, Observer, Time};
use rosmon_msg::{Definition, Reader};

use crate::messages::{self, Body};

/// A topic's name and its type.
pub type Topic = (&'static str, &'static str);

pub struct Robot {
    engine: Engine,
    /// Below, a topic is an index into this.
    topics: Vec<(Name, Reader)>,
    driver: Name,
    now: Time,
    body: Body,
    events: u64,
}

impl Robot {
    pub fn new(rule: &str, topics: &[Topic]) -> Result<Self> {
        let path = in_checkout(&format!("specs/{rule}.rosmon"));
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let scenario = rosmon_spec::parse(&text).map_err(|errors| anyhow!("{rule}: {errors:?}"))?;
        let mut engine = Engine::new(&[scenario])?;
        let open = |&(name, type_name): &Topic| {
            let name = Name::new(name);
            let definition = Arc::new(Definition::assemble(type_name, messages::definition)?);
            let demand = engine.demand().for_topic(&name).unwrap_or_default();
            Ok((name, Reader::compile(definition, &demand)))
        };
        let topics = topics.iter().map(open).collect::<Result<_>>()?;
        let now = Time::from_nanos(1_000_000_000_000);
        engine.observe(Observation::Tick(now));
        Ok(Self {
            engine,
            topics,
            driver: Name::new("driver"),
            now,
            body: Body::default(),
            events: 0,
        })
    }

    pub fn events(&self) -> u64 {
        self.events
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn wait(&mut self, milliseconds: u64) {
        self.now = self.now + Duration::from_millis(milliseconds);
    }

    pub fn send(&mut self, topic: usize, write: impl FnOnce(&mut Body)) {
        self.send_as(None, topic, write);
    }

    pub fn send_as(&mut self, node: Option<&Name>, topic: usize, write: impl FnOnce(&mut Body)) {
        self.body.begin(self.now);
        write(&mut self.body);
        let (name, reader) = &self.topics[topic];
        let bytes = self.body.bytes();
        let message = reader.message(bytes.len() as u32, bytes);
        self.engine.observe(Observation::Event(Event {
            message: Some(&message),
            ..Event::new(
                self.now,
                EventKind::Send,
                node.unwrap_or(&self.driver),
                Some(name),
            )
        }));
        self.events += 1;
        self.engine.take_notices();
    }

    /// An event without a message.
    pub fn act(&mut self, node: &Name, kind: EventKind, subject: Option<&Name>) {
        self.engine.observe(Observation::Event(Event::new(
            self.now, kind, node, subject,
        )));
        self.events += 1;
        self.engine.take_notices();
    }

    /// An error unless the engine found just the violations that were `staged`, and could judge to the end.
    pub fn finish(mut self, staged: u64) -> Result<PropertySummary> {
        self.engine.observe(Observation::Tick(self.now));
        let summary = self
            .engine
            .finish()
            .pop()
            .context("the rule has no property")?;
        ensure!(
            summary.violations == staged
                && summary.status != Status::Blind
                && summary.blind_spells <= 1,
            "{staged} violations were staged, but the engine says {summary:?}"
        );
        Ok(summary)
    }
}
