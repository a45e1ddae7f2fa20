//! The loop over a live graph: packets, facts and ticks, merged in order of time.

use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_capture::{Ring, Tap};
use rosmon_event::{DemandChange, Observation, Observer, Time};
use rosmon_net::Segment;
use rosmon_report::CaptureStats;
use rosmon_ros1::graph::{Fact, Graph};
use rosmon_ros1_source::{Live, Options};

use super::Consumer;

/// A packet is stamped a moment before it takes its place in the ring.
const STAMP_LEAD: Duration = Duration::from_millis(1);

/// Runs until a signal, the end of `duration` counted from `ready`, or a closed output.
pub fn watch(
    tap: Tap,
    options: Options,
    duration: Option<Duration>,
    consumer: &mut impl Consumer,
) -> Result<CaptureStats> {
    let (live, mut ring) = Live::open(tap, options)?;
    let demand = consumer.demand().clone();
    let ends_at = std::cell::Cell::new(Time::MAX);
    let stats = std::cell::Cell::default();
    let mut observer = Deadline {
        stats: &stats,
        consumer,
        duration,
        ends_at: &ends_at,
    };
    let graph = Graph::new(
        demand,
        live.own_name.clone(),
        live.clock.now(),
        &mut observer,
    );
    let mut monitor = Monitor {
        live,
        graph,
        stats: CaptureStats::default(),
        reached: Time::default(),
    };
    monitor.serve_requests();
    for fact in monitor.live.start(&ring)? {
        monitor.graph.fact(monitor.reached, fact);
    }
    loop {
        monitor.serve_requests();
        let end = monitor
            .live
            .errands
            .interrupted_at()
            .unwrap_or(Time::MAX)
            .min(ends_at.get());
        if monitor.reached >= end {
            break;
        }
        monitor.step(&mut ring, end)?;
        stats.set(monitor.stats);
    }
    monitor.report_drops(&ring)?;
    monitor.graph.finish();
    Ok(monitor.stats)
}

/// Passes observations on, and works out from them when the run ends.
struct Deadline<'a, C> {
    consumer: &'a mut C,
    duration: Option<Duration>,
    ends_at: &'a std::cell::Cell<Time>,
    stats: &'a std::cell::Cell<CaptureStats>,
}

impl<C: Consumer> Observer for Deadline<'_, C> {
    fn observe(&mut self, observation: Observation<'_>) {
        if matches!(observation, Observation::Tick(_)) {
            self.consumer.note_losses(self.stats.get());
        }
        self.consumer.observe(observation);
        match (observation, self.duration) {
            (Observation::Ready(time), Some(duration)) => self.ends_at.set(time + duration),
            (Observation::Tick(time), _) if self.consumer.output_closed() => self.ends_at.set(time),
            _ => {}
        }
    }

    fn take_change(&mut self) -> Option<DemandChange> {
        self.consumer.take_change()
    }

    fn greet(&mut self, observation: Observation<'_>) {
        self.consumer.greet(observation);
    }
}

struct Monitor<'o> {
    live: Live,
    graph: Graph<'o>,
    stats: CaptureStats,
    /// All input up to here has been taken.
    reached: Time,
}

impl Monitor<'_> {
    /// Reads one block, or else moves time on and waits.
    fn step(&mut self, ring: &mut Ring, end: Time) -> Result<()> {
        if let Some(offset) = self.live.clock.detect_step() {
            self.graph.clock_stepped(offset);
        }
        self.live.errands.collect();
        if ring.has_block() {
            // A gap must come before the packets that follow it.
            if ring.next_follows_drops() {
                self.report_drops(ring)?;
            }
            self.read_block(ring);
            return Ok(());
        }
        // Time moves only past what has been read, or a busy monitor would invent silences.
        let now = self.live.clock.now() - STAMP_LEAD;
        let mut wake = Time::MAX;
        if ring.is_empty() {
            self.live.clock.forget_step();
            self.report_drops(ring)?;
            self.take_facts(now);
            self.tick(now);
            wake = self
                .live
                .errands
                .collect()
                .unwrap_or(Time::MAX)
                .min(self.graph.next_deadline())
                .min(end);
        }
        self.live
            .wait(ring, wake.since(now).min(Duration::from_secs(1)))
    }

    fn read_block(&mut self, ring: &mut Ring) {
        let now = self.live.clock.now();
        let mut latest = self.reached;
        if let Some(block) = ring.next_block() {
            for packet in block.packets() {
                self.stats.bytes_copied += packet.bytes.len() as u64;
                latest = self.live.clock.steady(packet.unix_nanos, latest, now);
                self.take_facts(latest);
                if let Some(segment) = Segment::parse(packet.bytes, packet.wire_length) {
                    self.take_segment(latest, segment);
                } else {
                    self.graph.other_packet(latest, packet.bytes);
                    self.serve_requests();
                }
            }
        }
        self.tick(latest);
    }

    fn take_segment(&mut self, time: Time, segment: Segment<'_>) {
        let excerpt = self.live.kernel.excerpt(&segment);
        let halves = excerpt.as_ref().and_then(|excerpt| {
            self.stats.bytes_copied += size_of_val(excerpt) as u64;
            segment.split(
                excerpt.offset,
                excerpt.bytes.get(..excerpt.length as usize)?,
            )
        });
        match halves {
            Some(halves) => halves
                .iter()
                .for_each(|half| self.graph.segment(time, half)),
            None => self.graph.segment(time, &segment),
        }
        if self.graph.take_lack_of_first_bytes()
            && let Some(earlier) = self.live.kernel.withheld_before(&segment)
        {
            self.graph.segment_after(time, &earlier, &segment);
        }
        self.serve_requests();
    }

    fn tick(&mut self, time: Time) {
        self.reached = self.reached.max(time);
        self.graph.tick(self.reached);
        self.serve_requests();
    }

    fn take_facts(&mut self, until: Time) {
        while let Some((time, fact)) = self.live.next_fact(until) {
            let is_survey = matches!(fact, Fact::Survey(_));
            self.graph.fact(time, fact);
            self.serve_requests();
            if is_survey {
                self.graph.survey_took_effect(self.live.clock.now());
            }
        }
    }

    fn serve_requests(&mut self) {
        while let Some(request) = self.graph.next_request() {
            if let Some(fact) = self.live.serve(request) {
                self.graph.fact(self.reached, fact);
            }
        }
    }

    fn report_drops(&mut self, ring: &Ring) -> Result<()> {
        let count = ring
            .take_drops()
            .context("can't read the ring's drop count")?;
        if count > 0 {
            self.stats.packets_lost += count;
            self.graph.packets_lost(self.live.clock.now());
        }
        Ok(())
    }
}
