//! The loop over a live graph: packets, probed samples, answers and ticks, merged in order of time.

use std::cell::Cell;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_capture::{Host, LiveResponder, Next, Ring};
use rosmon_event::{DemandChange, Observation, Observer, Time};
use rosmon_net::Segment;
use rosmon_protocol::Decoder;
use rosmon_report::CaptureStats;

use super::Consumer;

/// A packet is stamped a moment before it takes its place in the ring.
const STAMP_LEAD: Duration = Duration::from_millis(1);
/// While samples come faster than this, they are read in batches, as packets are.
const BATCH_TIME: Duration = Duration::from_millis(4);
/// A run may go on for this long, to learn whose its last messages were.
const LONGEST_OVERTIME: Duration = Duration::from_secs(2);

/// Runs until a signal, the end of `duration` counted from `ready`, or a closed output.
pub fn watch(
    responder: impl LiveResponder,
    (host, mut ring): (Host, Ring),
    duration: Option<Duration>,
    demand_changes: Option<Receiver<DemandChange>>,
    consumer: &mut impl Consumer,
) -> Result<CaptureStats> {
    let demand = consumer.demand().clone();
    let (ends_at, next_tick, stats) = (Cell::new(Time::MAX), Cell::new(Time::MAX), Cell::default());
    let observer = Deadline {
        stats: &stats,
        consumer,
        duration,
        ends_at: &ends_at,
        next_tick: &next_tick,
    };
    let mut monitor = Monitor {
        decoder: responder.decoder(demand, host.clock.now(), observer),
        responder,
        host,
        demand_changes,
        stats: CaptureStats::default(),
        reached: Time::default(),
        latest: Time::default(),
        samples_read_at: Time::default(),
        next_batch: Time::default(),
    };
    // The filter is told what is wanted before it sees a packet.
    monitor.serve_requests();
    monitor.responder.prepare()?;
    ring.start().context("can't start the capture")?;
    for answer in monitor.responder.start(&mut monitor.host, false)?.answers {
        monitor.decoder.answer(monitor.reached, answer);
    }
    loop {
        monitor.serve_requests();
        let interrupted = monitor.host.interrupted_at();
        let mut end = interrupted.unwrap_or(Time::MAX).min(ends_at.get());
        if monitor.decoder.is_waiting() {
            end = end + LONGEST_OVERTIME;
        }
        if monitor.reached >= end {
            break;
        }
        monitor.step(&mut ring, || end.min(next_tick.get()))?;
        stats.set(monitor.stats);
    }
    monitor.report_drops(&ring)?;
    monitor.decoder.finish();
    Ok(monitor.stats)
}

/// Passes observations on, and works out from them when the run ends, and when it needs a tick.
struct Deadline<'a, C> {
    consumer: &'a mut C,
    duration: Option<Duration>,
    ends_at: &'a Cell<Time>,
    next_tick: &'a Cell<Time>,
    stats: &'a Cell<CaptureStats>,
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
            (Observation::Tick(time), _) => self
                .next_tick
                .set(time + self.consumer.patience().max(STAMP_LEAD)),
            _ => {}
        }
    }
}

struct Monitor<'o, R: LiveResponder> {
    responder: R,
    host: Host,
    decoder: R::Decoder<'o>,
    demand_changes: Option<Receiver<DemandChange>>,
    stats: CaptureStats,
    /// All input up to here has been taken.
    reached: Time,
    /// Of the last packet or sample.
    latest: Time,
    samples_read_at: Time,
    /// Samples wake nobody before this.
    next_batch: Time,
}

impl<R: LiveResponder> Monitor<'_, R> {
    /// Reads one block, or else moves time on and waits, at most until `wake_by`.
    fn step(&mut self, ring: &mut Ring, wake_by: impl Fn() -> Time) -> Result<()> {
        if let Some(offset) = self.host.clock.detect_step() {
            self.decoder.clock_stepped(offset);
        }
        self.collect_answers();
        if ring.has_block() {
            // A gap must come before the packets that follow it.
            if ring.next_follows_drops() {
                self.report_drops(ring)?;
            }
            self.read_block(ring);
            return Ok(());
        }
        // Time moves only past what has been read, or a busy monitor would invent silences.
        let now = self.host.clock.now() - STAMP_LEAD;
        let mut wake = Time::MAX;
        let is_empty = ring.is_empty();
        if is_empty {
            self.host.clock.forget_step();
            self.report_drops(ring)?;
            let now = self.take_batch(now);
            self.take_answers(now);
            self.tick(now);
            self.collect_answers();
            wake = (self.responder.next_answer_at())
                .min(self.decoder.next_deadline())
                .min(wake_by());
        }
        let is_batching = self.next_batch > now + STAMP_LEAD;
        if is_empty && is_batching {
            wake = wake.min(self.next_batch - STAMP_LEAD);
        }
        let longest = wake.since(now).min(Duration::from_secs(1));
        self.host.wait(ring, is_empty && !is_batching, longest)
    }

    /// Takes the samples that have come, and says how far time may move.
    fn take_batch(&mut self, now: Time) -> Time {
        let (present, before) = (now + STAMP_LEAD, self.latest);
        let is_all_read = self.take_samples(present);
        if self.latest > before || !is_all_read {
            let earlier = std::mem::replace(&mut self.samples_read_at, present);
            if present <= earlier + 2 * BATCH_TIME {
                self.next_batch = present + BATCH_TIME;
            }
        }
        if is_all_read {
            now.max(self.latest)
        } else {
            self.latest
        }
    }

    /// Says whether none up to `until` can be left.
    #[inline]
    fn take_samples(&mut self, until: Time) -> bool {
        let Some(mut samples) = self.host.samples.take() else {
            return true;
        };
        let mut has_read = false;
        let is_all_read = loop {
            let record = match samples.next() {
                Next::Piece(record, _) => record,
                Next::Unfinished => break false,
                Next::Nothing => {
                    // Samples are lost only while there are others to read.
                    let losses = if has_read { samples.take_losses() } else { 0 };
                    self.report_losses(losses);
                    break true;
                }
            };
            let time = self.host.clock.of_monotonic(record.time);
            if time > until {
                break true;
            }
            self.report_losses(samples.take_losses_before(&record));
            self.latest = self.latest.max(self.reached).max(time);
            self.take_answers(self.latest);
            if let Next::Piece(_, bytes) = samples.next() {
                self.stats.bytes_copied += bytes.len() as u64;
                self.decoder.probed(self.latest, &record, bytes);
            }
            samples.pass();
            self.serve_requests();
            has_read = true;
        };
        self.host.samples = Some(samples);
        is_all_read
    }

    fn read_block(&mut self, ring: &mut Ring) {
        let now = self.host.clock.now();
        let mut latest = self.reached.max(self.latest);
        if let Some(block) = ring.next_block() {
            for packet in block.packets() {
                self.stats.bytes_copied += packet.bytes.len() as u64;
                latest = self.host.clock.steady(packet.unix_nanos, latest, now);
                self.take_samples(latest);
                self.latest = latest;
                self.take_answers(latest);
                if let Some(segment) = Segment::parse(packet.bytes, packet.wire_length) {
                    self.take_segment(latest, segment);
                } else {
                    self.decoder.datagram(latest, packet.bytes);
                    self.serve_requests();
                }
            }
        }
        self.tick(latest);
    }

    fn take_segment(&mut self, time: Time, segment: Segment<'_>) {
        let excerpt = self.host.kernel.excerpt(&segment);
        let halves = excerpt.as_ref().and_then(|excerpt| {
            self.stats.bytes_copied += size_of_val(excerpt) as u64;
            segment.split(
                excerpt.offset,
                excerpt.bytes.get(..excerpt.length as usize)?,
            )
        });
        let kernel = &self.host.kernel;
        let withheld = || kernel.withheld_before(&segment);
        match halves {
            Some(halves) => (halves.iter()).for_each(|it| self.decoder.segment(time, it, || None)),
            None => self.decoder.segment(time, &segment, withheld),
        }
        self.serve_requests();
    }

    fn tick(&mut self, time: Time) {
        self.reached = self.reached.max(time);
        self.decoder.tick(self.reached);
        for change in self.demand_changes.iter().flat_map(Receiver::try_iter) {
            self.decoder.set_demand(change);
        }
        self.serve_requests();
    }

    fn collect_answers(&mut self) {
        self.responder.collect(&self.host.exits.take_ended());
    }

    fn take_answers(&mut self, until: Time) {
        while let time = self.responder.next_answer_at()
            && time <= until
            && let Some(answer) = self.responder.take_answer(&mut self.host)
        {
            self.decoder.answer(time, answer);
            self.serve_requests();
        }
    }

    fn serve_requests(&mut self) {
        (self.responder).serve(&mut self.decoder, self.reached, &mut self.host);
    }

    fn report_drops(&mut self, ring: &Ring) -> Result<()> {
        let count = ring
            .take_drops()
            .context("can't read the ring's drop count")?;
        self.report_losses(count);
        Ok(())
    }

    fn report_losses(&mut self, count: u64) {
        if count > 0 {
            self.stats.packets_lost += count;
            self.decoder.packets_lost(self.host.clock.now());
        }
    }
}
