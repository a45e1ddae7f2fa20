//! Gives the decoder what the rings hold, in order of time.

use anyhow::{Context, Result};
use rosmon_capture::{LiveResponder, Next, Record, RecordRing, Ring, Rings};
use rosmon_common::batch::PacketRecord;
use rosmon_common::probe;
use rosmon_event::Time;
use rosmon_net::Segment;
use rosmon_protocol::Decoder;

use super::Monitor;
use super::pace::Batch;

type Packets = RecordRing<PacketRecord>;

#[inline]
fn next_of(ring: Option<&mut RecordRing<impl Record>>) -> Next {
    ring.map_or(Next::Nothing, RecordRing::peek)
}

impl<R: LiveResponder> Monitor<'_, R> {
    /// Takes the small ring's packets and the probe's samples, as far as they came by `until`.
    pub(super) fn read_records(&mut self, mut packets: Option<&mut Packets>, until: Time) -> Batch {
        let (mut samples, until) = (self.host.samples.take(), self.host.clock.monotonic(until));
        let (mut has_packets, mut has_samples) = (false, false);
        let last = loop {
            let next = [next_of(packets.as_deref_mut()), next_of(samples.as_mut())];
            let [packet, sample] = next.map(|it| match it {
                Next::At(time) => time,
                Next::Unfinished | Next::Nothing => u64::MAX,
            });
            match (&mut packets, &mut samples) {
                _ if packet.min(sample) > until => break next,
                (Some(packets), _) if packet <= sample => has_packets |= self.take_packet(packets),
                (_, Some(samples)) => has_samples |= self.take_sample(samples),
                _ => break next,
            }
        };
        let has_rung = self.end_reading(packets, last[0], has_packets)
            | self.end_reading(samples.as_mut(), last[1], has_samples);
        // An answer may have brought the probe's ring meanwhile.
        self.host.samples = samples.or(self.host.samples.take());
        Batch {
            is_all_read: !last.iter().any(|it| matches!(it, Next::Unfinished)),
            has_rest: last.iter().any(|it| matches!(it, Next::At(_))),
            has_rung,
        }
    }

    /// Of a small ring that nothing writes to any more.
    pub(super) fn read_rest(&mut self, packets: &mut Packets) {
        while let Next::At(time) = packets.peek() {
            self.read_records(Some(packets), self.host.clock.of_monotonic(time));
        }
    }

    /// Reports any loss that follows what has been read, before time moves past it. Says whether
    /// the bell has rung.
    fn end_reading(
        &mut self,
        ring: Option<&mut RecordRing<impl Record>>,
        next: Next,
        has_read: bool,
    ) -> bool {
        ring.is_some_and(|ring| {
            ring.release();
            let has_rung = ring.take_rung();
            let losses = match (next, ring.first().map(|(record, _)| record)) {
                (Next::At(_), Some(record)) => ring.take_losses_before(&record),
                // Records are lost only while there are others to read.
                (Next::Nothing, _) if has_read || has_rung => ring.take_losses(),
                _ => 0,
            };
            self.report_losses(losses);
            has_rung
        })
    }

    /// Reports what came before a ring's first record.
    #[inline]
    fn reach(&mut self, ring: &mut RecordRing<impl Record>) {
        if let Some((record, _)) = ring.first() {
            self.report_losses(ring.take_losses_before(&record));
            let time = self.host.clock.of_monotonic(record.time());
            self.latest = self.latest.max(self.reached).max(time);
            self.take_answers(self.latest);
        }
    }

    #[inline]
    fn take_packet(&mut self, packets: &mut Packets) -> bool {
        self.reach(packets);
        if let Some((record, bytes)) = packets.first() {
            self.decode(bytes, record.wire_length as usize);
        }
        packets.pass();
        true
    }

    fn take_sample(&mut self, samples: &mut RecordRing<probe::Record>) -> bool {
        self.reach(samples);
        if let Some((record, bytes)) = samples.first() {
            self.stats.bytes_copied += bytes.len() as u64;
            self.decoder.probed(self.latest, &record, bytes);
        }
        samples.pass();
        self.serve_requests();
        true
    }

    /// The large ring has one.
    pub(super) fn read_block(&mut self, ring: &mut Ring) -> Result<()> {
        // A gap must come before the packets that follow it.
        if ring.next_follows_drops() {
            self.report_large_drops(ring)?;
        }
        let now = self.host.clock.now();
        let mut latest = self.reached.max(self.latest);
        for packet in ring.next_block().iter().flat_map(|it| it.packets()) {
            latest = self.host.clock.steady(packet.unix_nanos, latest, now);
            if self.host.samples.is_some() {
                self.read_records(None, latest);
            }
            self.latest = latest;
            self.take_answers(latest);
            self.decode(packet.bytes, packet.wire_length);
        }
        self.tick(latest);
        Ok(())
    }

    /// A packet that came at the `latest` time.
    fn decode(&mut self, bytes: &[u8], wire_length: usize) {
        self.stats.bytes_copied += bytes.len() as u64;
        match Segment::parse(bytes, wire_length) {
            Some(segment) => self.take_segment(self.latest, segment),
            None => self.decoder.datagram(self.latest, bytes),
        }
        self.serve_requests();
    }

    #[inline]
    fn take_segment(&mut self, time: Time, segment: Segment<'_>) {
        let kernel = &self.host.kernel;
        let excerpt = kernel.excerpt(&segment);
        let halves = excerpt.as_ref().and_then(|excerpt| {
            self.stats.bytes_copied += size_of_val(excerpt) as u64;
            segment.split(
                excerpt.offset,
                excerpt.bytes.get(..excerpt.length as usize)?,
            )
        });
        let withheld = || kernel.withheld_before(&segment);
        match halves {
            Some(halves) => (halves.iter()).for_each(|it| self.decoder.segment(time, it, || None)),
            None => self.decoder.segment(time, &segment, withheld),
        }
    }

    /// At the end of the run.
    pub(super) fn report_drops(&mut self, rings: &mut Rings) -> Result<()> {
        self.report_losses(rings.small.as_mut().map_or(0, RecordRing::take_losses));
        (rings.large.iter()).try_for_each(|it| self.report_large_drops(it))
    }

    pub(super) fn report_large_drops(&mut self, ring: &Ring) -> Result<()> {
        let count = ring.take_drops();
        self.report_losses(count.context("can't read the ring's drop count")?);
        Ok(())
    }

    #[inline]
    fn report_losses(&mut self, count: u64) {
        if count > 0 {
            self.stats.packets_lost += count;
            self.decoder.packets_lost(self.host.clock.now());
        }
    }
}
