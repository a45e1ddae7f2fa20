//! Feeds a packet capture to a protocol's decoder, as the live loop would.

use std::io::Read;

use rosmon_event::{Demand, Observer, Time};
use rosmon_protocol::{Decoder, Responder};

use super::Captured;
use crate::Damage;

/// Results are flushed on ticks.
const PACKETS_PER_TICK: u64 = 256;

/// One capture, which may be in several files.
pub struct Capture<'o, R: Responder> {
    decoder: R::Decoder<'o>,
    responder: R,
    notify: fn(&str),
    packets: u64,
    has_noted_cut: bool,
    /// The type of a link whose frames were passed over, though they may hold IP packets.
    foreign_link: Option<i32>,
    pub packets_lost: u64,
}

impl<'o, R: Responder> Capture<'o, R> {
    pub fn new(
        responder: R,
        demand: Demand,
        notify: fn(&str),
        observer: impl Observer + 'o,
    ) -> Self {
        Self {
            decoder: responder.decoder(demand, observer),
            responder,
            notify,
            packets: 0,
            has_noted_cut: false,
            foreign_link: None,
            packets_lost: 0,
        }
    }

    /// Reads on while `is_wanted`.
    pub fn read(&mut self, input: impl Read, is_wanted: impl Fn() -> bool) -> Result<(), Damage> {
        super::read(input, |captured| {
            match captured {
                Captured::Packet {
                    time,
                    bytes,
                    wire_length,
                } => self.take_packet(time, bytes, wire_length),
                Captured::Dropped(count) => {
                    self.packets_lost = self.packets_lost.saturating_add(count);
                    self.decoder.packets_missing(format!(
                        "the program that captured it dropped {count} packets"
                    ));
                }
                Captured::Foreign(link) => self.foreign_link = Some(link),
            }
            is_wanted()
        })
    }

    /// `damage` says why the capture ended early.
    pub fn finish(mut self, damage: Option<String>) {
        let unread = self.foreign_link.map(|link| {
            format!("the capture has packets of the link type {link}, which rosmon can't read")
        });
        (damage.into_iter().chain(unread)).for_each(|reason| self.decoder.packets_missing(reason));
        self.decoder.finish();
    }

    fn take_packet(&mut self, time: Time, bytes: &[u8], wire_length: usize) {
        if bytes.len() < wire_length && !std::mem::replace(&mut self.has_noted_cut, true) {
            (self.notify)("the capture has a short snap length: what it cut off is unknown");
        }
        self.decoder.unfiltered_packet(time, bytes, wire_length);
        if self.packets.is_multiple_of(PACKETS_PER_TICK) {
            self.decoder.tick(time);
        }
        self.packets += 1;
        self.responder.serve(&mut self.decoder, time);
    }
}
