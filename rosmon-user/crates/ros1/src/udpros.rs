//! UDPROS: how a link is agreed on, and its datagrams as the stream of messages that TCPROS would carry.

use rosmon_common::datagram::{HEADER, starts_message};
use rosmon_event::Name;

use super::api::wire_name;
use super::tcpros::Header;
use super::xmlrpc::{Call, Reply, Value};

pub const PROTOCOL: &str = "UDPROS";
const FIRST: u8 = 0;
const CONTINUATION: u8 = 1;
/// Message ids come round again after this many.
pub const IDS: u32 = 255;

/// The subscriber's part of a `requestTopic`.
pub struct Offer {
    pub header: Header,
    pub port: u16,
}

/// The publisher's part.
pub struct Acceptance {
    /// Its fields, without the total length.
    pub header: Vec<u8>,
    pub connection: u32,
}

/// The parameters, if the list is of this protocol's.
fn parameters(protocol: &Value) -> Option<&[Value]> {
    let (name, parameters) = protocol.as_array()?.split_first()?;
    (name.as_str()? == PROTOCOL).then_some(parameters)
}

impl Offer {
    pub fn subscriber(&self) -> Name {
        wire_name(&self.header.get("callerid").unwrap_or_default())
    }

    pub fn topic(&self) -> Name {
        wire_name(&self.header.get("topic").unwrap_or_default())
    }

    pub fn parse(call: &Call) -> Option<Self> {
        let protocols = call
            .params
            .get(2)
            .filter(|_| call.method == "requestTopic")?;
        match protocols.as_array()?.iter().find_map(parameters)? {
            // roscpp keeps the low bits of a port that is out of range.
            [Value::Binary(header), _host, Value::Int(port), ..] if *port as u16 != 0 => {
                Some(Self {
                    header: Header::new(header.clone()),
                    port: *port as u16,
                })
            }
            _ => None,
        }
    }
}

impl Acceptance {
    pub fn parse(reply: &Reply) -> Option<Self> {
        match parameters(&reply.value).filter(|_| reply.code == 1)? {
            [
                _host,
                _port,
                Value::Int(connection),
                _size,
                Value::Binary(header),
            ] => Some(Self {
                header: header.clone(),
                connection: *connection as u32,
            }),
            _ => None,
        }
    }
}

pub fn connection_of(datagram: &[u8]) -> Option<u32> {
    datagram.first_chunk().copied().map(u32::from_le_bytes)
}

/// Whether it looks like a message's first block. A fragment is taken to be of roscpp's usual datagram.
pub fn opens_message(datagram: &[u8], is_whole: bool) -> bool {
    const USUAL_LENGTH: u32 = 1500;
    let length = if is_whole {
        datagram.len() as u32
    } else {
        USUAL_LENGTH
    };
    match datagram.as_chunks().0 {
        &[_, counts, message_length, ..] => starts_message(
            length,
            u32::from_le_bytes(counts),
            u32::from_le_bytes(message_length),
        ),
        _ => false,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// The stream's next bytes. A message's first piece starts with its length.
    Data(&'a [u8]),
    /// One message or more is missing, and these many bytes of one that had begun.
    Loss { cause: Loss, rest: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Loss {
    #[error("a UDPROS datagram was lost")]
    Lost,
    #[error("a UDPROS datagram is malformed")]
    Malformed,
}

/// Like a subscriber, it takes a message's blocks in order only.
#[derive(Clone, Copy)]
pub struct Reassembler {
    /// The id of the latest message of which anything came. `None` on a link joined late.
    latest: Option<u8>,
    /// Of the messages that came or were found missing. It wraps.
    count: u32,
    next_block: u16,
    /// What is left of that message, unless it has been given up.
    rest: u64,
}

impl Reassembler {
    pub fn at_start() -> Self {
        Self {
            latest: Some(u8::MAX),
            ..Self::joining()
        }
    }

    pub fn joining() -> Self {
        Self {
            latest: None,
            count: 0,
            next_block: 0,
            rest: 0,
        }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn is_inside_message(&self) -> bool {
        self.rest > 0
    }

    pub fn give_up(&mut self, cause: Loss) -> Piece<'static> {
        let rest = std::mem::take(&mut self.rest);
        Piece::Loss { cause, rest }
    }

    pub fn push<'a>(&mut self, datagram: &'a [u8], emit: &mut impl FnMut(Piece<'a>)) {
        let Some((&[_, _, _, _, opcode, id, low, high], data)) =
            datagram.split_first_chunk::<{ HEADER as usize }>()
        else {
            return emit(self.give_up(Loss::Malformed));
        };
        if opcode != FIRST && opcode != CONTINUATION {
            return;
        }
        let before = self.latest.replace(id);
        let step = before.map_or(1, |it| (u32::from(id) + IDS - u32::from(it)) % IDS);
        self.count = self.count.wrapping_add(step);
        if opcode == CONTINUATION {
            let is_next = self.next_block == u16::from_le_bytes([low, high]);
            match (before == Some(id), self.rest) {
                // Its message has been given up already, or began before the link was joined.
                (true, 0) => {}
                _ if before.is_none() => {}
                (true, rest) if is_next && data.len() as u64 > rest => {
                    emit(self.give_up(Loss::Malformed))
                }
                (true, _) if is_next => emit(self.take(data)),
                _ => emit(self.give_up(Loss::Lost)),
            }
            return;
        }
        // roscpp counts from 1 and skips 0.
        let follows = |before: u8| id == before.wrapping_add(1) || (before, id) == (u8::MAX, 1);
        if self.is_inside_message() || !before.is_none_or(follows) {
            emit(self.give_up(Loss::Lost));
        }
        let counts = u32::from_le_bytes([opcode, id, low, high]);
        match data.first_chunk().copied().map(u32::from_le_bytes) {
            Some(length) if starts_message(datagram.len() as u32, counts, length) => {
                (self.next_block, self.rest) = (0, u64::from(length) + 4);
                emit(self.take(data));
            }
            _ => emit(self.give_up(Loss::Malformed)),
        }
    }

    fn take<'a>(&mut self, data: &'a [u8]) -> Piece<'a> {
        self.next_block = self.next_block.wrapping_add(1);
        self.rest -= data.len() as u64;
        Piece::Data(data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn datagrams(id: u8, framed: &[u8], room: usize) -> Vec<Vec<u8>> {
        let datagram = |(index, piece)| {
            let (opcode, block) = match index {
                0 => (FIRST, framed.len().div_ceil(room)),
                _ => (CONTINUATION, index),
            };
            [
                &[9, 0, 0, 0, opcode, id][..],
                &(block as u16).to_le_bytes(),
                piece,
            ]
            .concat()
        };
        framed.chunks(room).enumerate().map(datagram).collect()
    }

    #[test]
    fn whole_messages_come_through_and_each_loss_is_told_before_the_next() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut reassembler, room) = (Reassembler::at_start(), random.usize(4..40));
            let (mut is_damaged, mut is_told) = (false, false);
            for id in (1..=u8::MAX).cycle().take(600) {
                let length = random.u32(..100);
                let body = (0..length).map(|_| random.u8(..));
                let framed: Vec<u8> = length.to_le_bytes().into_iter().chain(body).collect();
                let mut sent = datagrams(id, &framed, room);
                let count = sent.len();
                sent.retain(|_| random.u8(..20) > 0);
                let mut stream = Vec::new();
                for datagram in &sent {
                    reassembler.push(datagram, &mut |piece| match piece {
                        Piece::Data(bytes) => stream.extend_from_slice(bytes),
                        Piece::Loss { .. } => is_told = true,
                    });
                }
                if sent.len() < count {
                    assert!(
                        stream.len() < framed.len() && framed.starts_with(&stream),
                        "seed {seed}"
                    );
                    is_damaged = true;
                } else {
                    assert_eq!((stream, is_told), (framed, is_damaged), "seed {seed}");
                    (is_damaged, is_told) = (false, false);
                }
            }
        }
    }

    #[test]
    fn garbage_never_takes_the_stream_off_a_message_boundary() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut reassembler, mut owed) = (Reassembler::joining(), 0);
        for _ in 0..20_000 {
            let framed = [&[20, 0, 0, 0][..], &[0; 20]].concat();
            for mut datagram in datagrams(random.u8(..4), &framed, random.usize(4..30)) {
                let at = random.usize(..3 * datagram.len());
                datagram
                    .iter_mut()
                    .skip(at)
                    .take(1)
                    .for_each(|byte| *byte = random.u8(..4));
                datagram.resize(
                    if random.u8(..9) == 0 {
                        random.usize(..40)
                    } else {
                        datagram.len()
                    },
                    0,
                );
                reassembler.push(&datagram, &mut |piece| match piece {
                    Piece::Data(bytes) if owed == 0 => {
                        owed = u64::from(connection_of(bytes).unwrap()) + 4 - bytes.len() as u64;
                    }
                    Piece::Data(bytes) => owed -= bytes.len() as u64,
                    Piece::Loss { rest, .. } => assert_eq!(rest, std::mem::take(&mut owed)),
                });
            }
        }
    }
}
