//! The TCP reassembler, given packets.

use arbitrary::{Result, Unstructured};
use etherparse::{PacketBuilder, TcpHeader};
use rosmon_net::{Chunk, Connection, Segment, Side};

const STREAM_BYTES: u32 = 2000;

/// Calls `take` with the segment as rosmon reads it from a packet that lacks its last `trimmed` bytes.
fn on_the_wire(tcp: TcpHeader, payload: &[u8], trimmed: usize, take: impl FnOnce(&Segment<'_>)) {
    let builder = match tcp.sequence_number % 2 {
        0 => PacketBuilder::ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64),
        _ => PacketBuilder::ipv6([1; 16], [2; 16], 64),
    };
    let mut packet = Vec::new();
    let written = builder.tcp_header(tcp).write(&mut packet, payload);
    written.expect("the payload is small");
    let copied = &packet[..packet.len() - trimmed];
    take(&Segment::parse(copied, packet.len()).expect("its headers are whole"));
}

fn header(sequence: u32, acknowledged: Option<u32>) -> TcpHeader {
    let mut tcp = TcpHeader::new(5, 6, sequence, 512);
    (tcp.ack, tcp.acknowledgment_number) = (acknowledged.is_some(), acknowledged.unwrap_or(0));
    tcp
}

/// What has been delivered of a stream, checked against what was sent.
struct Receiver<'a> {
    sent: &'a [u8],
    position: usize,
    acknowledged: usize,
    has_ended: bool,
}

impl Receiver<'_> {
    fn take(&mut self, from: Side, chunk: Chunk<'_>) {
        assert!(from == Side::Server && !self.has_ended);
        match chunk {
            Chunk::Data { bytes, trimmed } => {
                assert_eq!(bytes, &self.sent[self.position..][..bytes.len()]);
                self.position += bytes.len() + trimmed as usize;
            }
            Chunk::Lost(count) => {
                self.position += count as usize;
                assert!(self.position <= self.acknowledged, "it may yet be resent");
            }
            Chunk::Conflict => panic!("all segments agree"),
            Chunk::End => self.has_ended = true,
        }
    }
}

/// However a sender's segments are cut, trimmed, lost, doubled and reordered, its bytes come out.
pub fn honest(dice: u8, input: &[u8]) -> Result<()> {
    let input = &mut Unstructured::new(input);
    // Most streams cross a point where sequence numbers wrap, signed or not.
    let first = (u32::from(dice) << 31).wrapping_sub(u32::from(dice) * 9);
    let sent: Vec<_> = (0..STREAM_BYTES).map(|at| (at % 251) as u8).collect();
    let mut connection = Connection::default();
    on_the_wire(header(0, Some(first)), &[], 0, |it| {
        connection = Connection::opened_by(it);
    });
    let mut receiver = Receiver {
        sent: &sent,
        position: 0,
        acknowledged: 0,
        has_ended: false,
    };
    loop {
        let is_last = input.is_empty();
        let mut bytes = 0..STREAM_BYTES;
        if !is_last {
            bytes.start = input.int_in_range(0..=STREAM_BYTES)?;
            bytes.end = STREAM_BYTES.min(bytes.start + input.int_in_range(0..=255)?);
        }
        let sequence = first.wrapping_add(bytes.start);
        let payload = &sent[bytes.start as usize..bytes.end as usize];
        let (from, mut tcp, payload, trimmed) = match input.int_in_range(0..=7_u8)? {
            7 => (Side::Client, header(0, Some(sequence)), &[][..], 0),
            6 => (
                Side::Server,
                header(sequence, None),
                payload,
                payload.len() / 2,
            ),
            _ => (Side::Server, header(sequence, None), payload, 0),
        };
        match from {
            Side::Client => receiver.acknowledged = receiver.acknowledged.max(bytes.start as usize),
            Side::Server => tcp.fin = bytes.end == STREAM_BYTES,
        }
        on_the_wire(tcp, payload, trimmed, |segment| {
            connection.push(from, segment, |from, chunk| receiver.take(from, chunk));
        });
        if is_last {
            assert_eq!((receiver.position, receiver.has_ended), (sent.len(), true));
            assert!(connection.is_over());
            return Ok(());
        }
    }
}

/// Whatever comes, nothing follows the end, and no more is held than came.
pub fn hostile(_: u8, input: &[u8]) -> Result<()> {
    let input = &mut Unstructured::new(input);
    let (mut connection, mut has_ended, size) = (Connection::default(), [false; 2], input.len());
    while !input.is_empty() {
        let [is_client, acknowledges, fin, rst, may_have_lost] = {
            let flags: u8 = input.arbitrary()?;
            [0, 1, 2, 3, 4].map(|bit| flags >> bit & 1 == 1)
        };
        let mut number = || -> Result<u32> {
            let (far, near): (u8, u8) = input.arbitrary()?;
            Ok(u32::from(far) << 24 | u32::from(near))
        };
        let mut tcp = header(number()?, Some(number()?).filter(|_| acknowledges));
        (tcp.fin, tcp.rst) = (fin, rst);
        let length = input.int_in_range(0..=40)?;
        let (payload, trimmed) = (input.bytes(length)?, input.int_in_range(0..=length)?);
        if may_have_lost {
            connection.allow_for_loss();
        }
        let from = if is_client {
            Side::Client
        } else {
            Side::Server
        };
        on_the_wire(tcp, payload, trimmed, |segment| {
            connection.push(from, segment, |from, chunk| {
                let has_ended = &mut has_ended[from as usize];
                assert!(!*has_ended, "{chunk:?} follows the end");
                *has_ended = chunk == Chunk::End;
            });
        });
        connection.is_backlogged();
        assert!(connection.buffered() <= size);
    }
    Ok(())
}
