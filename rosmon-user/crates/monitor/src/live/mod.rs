//! The loop over a live graph: packets, probed samples, answers and ticks, merged in order of time.

mod agenda;
mod pace;
mod reading;

use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::Result;
use rosmon_capture::{Host, LiveResponder, Rings};
use rosmon_event::{Demand, DemandChange, EventKind, Time};
use rosmon_protocol::Decoder;
use rosmon_report::{CaptureStats, diagnose};

use self::agenda::{Agenda, Secretary};
use self::pace::Pace;
use super::Consumer;

/// A packet is stamped a moment before it takes its place in the large ring.
const STAMP_LEAD: Duration = Duration::from_millis(1);
/// A run may go on for this long, to learn whose its last messages were.
const LONGEST_OVERTIME: Duration = Duration::from_secs(2);

/// Runs until a signal, the end of `duration` counted from `ready`, or a closed output.
pub fn watch(
    responder: impl LiveResponder,
    (host, mut rings): (Host, Rings),
    duration: Option<Duration>,
    demand_changes: Option<Receiver<DemandChange>>,
    consumer: &mut impl Consumer,
) -> Result<CaptureStats> {
    let (demand, agenda) = (consumer.demand().clone(), &Agenda::default());
    if wants_bulk(&demand) {
        rings = rings.grown()?;
    }
    rings.small.iter().try_for_each(|it| host.listen_to(it))?;
    let observer = Secretary {
        consumer,
        duration,
        agenda,
    };
    let mut monitor = Monitor {
        decoder: responder.decoder(demand, host.clock.now(), observer),
        responder,
        host,
        demand_changes,
        agenda,
        pace: Pace::default(),
        stats: CaptureStats::default(),
        reached: Time::default(),
        latest: Time::default(),
    };
    // The filter is told what is wanted before it sees a packet.
    monitor.serve_requests();
    monitor.responder.prepare()?;
    rings.start()?;
    for answer in monitor.responder.start(&mut monitor.host, false)?.answers {
        monitor.decoder.answer(monitor.reached, answer);
    }
    loop {
        monitor.serve_requests();
        let interrupted = monitor.host.interrupted_at();
        let mut end = interrupted.unwrap_or(Time::MAX).min(agenda.ends_at.get());
        if monitor.decoder.is_waiting() {
            end = end + LONGEST_OVERTIME;
        }
        if monitor.reached >= end {
            break;
        }
        monitor.step(&mut rings, end)?;
    }
    monitor.report_drops(&mut rings)?;
    monitor.decoder.finish();
    Ok(monitor.stats)
}

/// These are copied whole before their types are known, and any of them may be a map or an image.
fn wants_bulk(demand: &Demand) -> bool {
    !demand.whole.is_empty() || demand.wants(EventKind::Call) || demand.wants(EventKind::Reply)
}

struct Monitor<'o, R: LiveResponder> {
    responder: R,
    host: Host,
    decoder: R::Decoder<'o>,
    demand_changes: Option<Receiver<DemandChange>>,
    agenda: &'o Agenda,
    pace: Pace,
    stats: CaptureStats,
    /// All input up to here has been taken.
    reached: Time,
    /// Of the last packet or sample.
    latest: Time,
}

impl<R: LiveResponder> Monitor<'_, R> {
    /// Reads one block, or else reads a batch, moves time on and waits, at most until `end`.
    fn step(&mut self, rings: &mut Rings, end: Time) -> Result<()> {
        if let Some(offset) = self.host.clock.detect_step() {
            self.decoder.clock_stepped(offset);
        }
        self.collect_answers();
        if let Some(large) = rings.large.as_mut().filter(|it| it.has_block()) {
            return self.read_block(large);
        }
        // Time moves only past what has been read, or a busy monitor would invent silences.
        let present = self.host.clock.now();
        if rings.large.as_ref().is_some_and(|it| !it.is_empty()) {
            return (self.host).wait(rings.large.as_ref(), false, Duration::from_secs(1));
        }
        self.host.clock.forget_step();
        if let Some(large) = &rings.large {
            self.report_large_drops(large)?;
        }
        let lost = self.stats.packets_lost;
        let batch = self.read_records(rings.small.as_mut(), present);
        let now = match batch.is_all_read {
            true => (present - STAMP_LEAD).max(self.latest),
            false => self.latest,
        };
        self.take_answers(now);
        self.pace.note(batch, present);
        let has_sieves = rings.small.is_some() || self.host.samples.is_some();
        (self.agenda.wants_calm).set(has_sieves && self.pace.take_review(present));
        self.tick(now);
        self.collect_answers();
        if self.host.expects_bulk || self.stats.packets_lost > lost {
            rings.grow();
        }
        if self.follow_growth(rings) {
            return Ok(());
        }
        if rings.is_growing() {
            self.pace.look_again();
        }
        let due = (self.responder.next_answer_at())
            .min(self.decoder.next_deadline())
            .min(self.agenda.next_tick.get())
            .min(end);
        let (wants_bell, longest) = self.pace.take_sleep(due + STAMP_LEAD, present);
        self.host.wait(rings.large.as_ref(), wants_bell, longest)
    }

    /// Says whether the large ring has just taken over.
    fn follow_growth(&mut self, rings: &mut Rings) -> bool {
        let review = rings.review(self.reached).inspect_err(|error| {
            diagnose(format_args!(
                "the packet ring stays small, so packets may be lost: {error:#}"
            ));
        });
        let has_grown = review.unwrap_or(false);
        if let Some(mut small) = rings.small.take_if(|_| has_grown) {
            self.read_rest(&mut small);
        }
        has_grown
    }

    fn tick(&mut self, time: Time) {
        self.reached = self.reached.max(time);
        self.agenda.stats.set(self.stats);
        self.decoder.tick(self.reached);
        self.agenda.wants_calm.set(false);
        for change in self.demand_changes.iter().flat_map(Receiver::try_iter) {
            self.host.expects_bulk |= wants_bulk(&change.demand);
            self.decoder.set_calm(None);
            self.decoder.set_demand(change);
            self.pace.look_again();
        }
        if let Some(calm) = self.agenda.calm.take() {
            self.decoder.set_calm(Some(calm));
            // A message that the old sieves passed may have come meanwhile.
            self.pace.look_again();
        }
        self.serve_requests();
    }

    fn collect_answers(&mut self) {
        self.responder.collect(&self.host.exits.take_ended());
    }

    #[inline]
    fn take_answers(&mut self, until: Time) {
        while let time = self.responder.next_answer_at()
            && time <= until
            && let Some(answer) = self.responder.take_answer(&mut self.host)
        {
            self.decoder.answer(time, answer);
            self.serve_requests();
        }
    }

    #[inline]
    fn serve_requests(&mut self) {
        (self.responder).serve(&mut self.decoder, self.reached, &mut self.host);
    }
}
