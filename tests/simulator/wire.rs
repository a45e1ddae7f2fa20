//! The bytes that the model's nodes write, and the packets that carry them.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use rosmon_msg::Definition;
use rosmon_net::{Flow, Segment};

use crate::case::{Cuts, Micros, Topic, Transport};

const FIELDS: &str = "uint32 n\nint32 x\nuint8[] data\nint32 tail\n";
const ETHERNET_SEGMENT: usize = 1448;
const LARGEST_SEGMENT: usize = 65_483;
const OPEN_WINDOW: u16 = 512;

pub fn definition(topic: &Topic) -> &'static Arc<Definition> {
    static BY_STAMP: LazyLock<[Arc<Definition>; 2]> = LazyLock::new(|| {
        let rule = "=".repeat(80);
        let stamped = format!(
            "Header header\n{FIELDS}{rule}\nMSG: std_msgs/Header\nuint32 seq\ntime stamp\nstring frame_id\n"
        );
        [("model/Plain", FIELDS), ("model/Stamped", &stamped)]
            .map(|(name, text)| Arc::new(Definition::parse(name, text).unwrap()))
    });
    static CLOCK: LazyLock<Arc<Definition>> =
        LazyLock::new(|| Arc::new(Definition::parse("rosgraph_msgs/Clock", "time clock").unwrap()));
    match topic.is_clock {
        true => &CLOCK,
        false => &BY_STAMP[usize::from(topic.is_stamped)],
    }
}

pub fn address(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

pub fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// Its `tail` repeats its `x`. On /clock, `n` is the time in milliseconds.
pub fn message(topic: &Topic, seq: u32, n: u32, x: i32) -> Vec<u8> {
    if topic.is_clock {
        return [n / 1000, n % 1000 * 1_000_000]
            .map(u32::to_le_bytes)
            .concat();
    }
    let mut body = Vec::with_capacity(topic.size + 40);
    if topic.is_stamped {
        body.extend([seq, 7, 0].map(u32::to_le_bytes).as_flattened());
        body.extend(counted(b"map"));
    }
    body.extend([n.to_le_bytes(), x.to_le_bytes()].as_flattened());
    body.extend((topic.size as u32).to_le_bytes());
    body.resize(body.len() + topic.size, (n % 3 * 100) as u8);
    body.extend(x.to_le_bytes());
    body
}

pub fn header(fields: &[(&str, &str)]) -> Vec<u8> {
    let field = |(key, value): &(&str, &str)| counted(format!("{key}={value}").as_bytes());
    counted(&fields.iter().map(field).collect::<Vec<_>>().concat())
}

pub fn call(method: &str, params: &[&str]) -> Vec<u8> {
    let param = |text: &&str| format!("<param><value>{text}</value></param>");
    let params: String = params.iter().map(param).collect();
    let body = format!(
        "<methodCall><methodName>{method}</methodName><params>{params}</params></methodCall>"
    );
    http("POST / HTTP/1.1", &body)
}

/// A success, with this value as XML.
pub fn reply(value: &str) -> Vec<u8> {
    let body = format!(
        "<methodResponse><params><param><value><array><data><value><int>1</int></value>\
         <value></value><value>{value}</value></data></array></value></param></params></methodResponse>"
    );
    http("HTTP/1.1 200 OK", &body)
}

fn http(first_line: &str, body: &str) -> Vec<u8> {
    let length = body.len();
    format!("{first_line}\r\nContent-Length: {length}\r\n\r\n{body}").into_bytes()
}

#[derive(Clone)]
pub struct Packet {
    pub time: Micros,
    pub flow: Flow,
    sequence: u32,
    acknowledged: u32,
    window: u16,
    fin: bool,
    payload: Vec<u8>,
}

impl Packet {
    pub fn segment(&self) -> Segment<'_> {
        Segment {
            flow: self.flow,
            sequence: self.sequence,
            acknowledged: Some(self.acknowledged),
            window: self.window,
            syn: false,
            fin: self.fin,
            rst: false,
            payload: &self.payload,
            trimmed: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Server,
}

/// One TCP connection, written from its start to its end.
pub struct Socket<'a> {
    /// From the client to the server.
    flow: Flow,
    /// Each side's next sequence number.
    next: [u32; 2],
    transport: Transport,
    random: Rng,
    /// Of its latest packet.
    pub time: Micros,
    packets: &'a mut Vec<Packet>,
}

impl<'a> Socket<'a> {
    pub fn new(flow: Flow, transport: Transport, packets: &'a mut Vec<Packet>) -> Self {
        let port = u32::from(flow.source.port());
        let seed = match transport.cuts {
            Cuts::Random(seed) => seed,
            Cuts::AtWrites | Cuts::Ethernet => port.into(),
        };
        Self {
            flow,
            // The server's soon wrap around.
            next: [port << 16, u32::MAX - port % 2000],
            transport,
            random: Rng::with_seed(seed),
            time: 0,
            packets,
        }
    }

    /// Sends the bytes from `time` on, has them acknowledged, and says when the last went by.
    pub fn write(&mut self, from: Side, time: Micros, mut bytes: &[u8]) -> Micros {
        self.time = self.time.max(time);
        let first = self.packets.len();
        while !bytes.is_empty() {
            let most = match self.transport.cuts {
                Cuts::Random(_) if self.random.bool() => {
                    let limit = [6, bytes.len()][self.random.usize(..2)];
                    self.random.usize(1..=limit)
                }
                Cuts::Ethernet => ETHERNET_SEGMENT,
                Cuts::AtWrites | Cuts::Random(_) => LARGEST_SEGMENT,
            };
            let (payload, rest) = bytes.split_at(most.min(bytes.len()));
            self.push(from, payload, OPEN_WINDOW, false);
            bytes = rest;
        }
        if self.transport.is_unruly && from == Side::Server {
            self.disorder(first);
        }
        let written = self.time;
        let to = [Side::Server, Side::Client][from as usize];
        self.push(to, &[], OPEN_WINDOW, false);
        written
    }

    fn disorder(&mut self, first: usize) {
        let written = &mut self.packets[first..];
        let index = self.random.usize(..written.len());
        if let [one, other, ..] = &mut written[index..] {
            std::mem::swap(&mut one.time, &mut other.time);
        }
        self.time += 1;
        let (time, again) = (self.time, written[index].clone());
        self.packets.push(Packet { time, ..again });
    }

    pub fn set_window(&mut self, time: Micros, is_open: bool) {
        self.time = self.time.max(time);
        let window = if is_open { OPEN_WINDOW } else { 0 };
        self.push(Side::Client, &[], window, false);
    }

    pub fn hang_up(&mut self, from: Side, time: Micros) {
        self.time = self.time.max(time);
        self.push(from, &[], OPEN_WINDOW, true);
    }

    fn push(&mut self, from: Side, payload: &[u8], window: u16, fin: bool) {
        self.time += 5;
        self.packets.push(Packet {
            time: self.time,
            flow: [self.flow, self.flow.reversed()][from as usize],
            sequence: self.next[from as usize],
            acknowledged: self.next[1 - from as usize],
            window,
            fin,
            payload: payload.to_vec(),
        });
        let next = &mut self.next[from as usize];
        *next = next.wrapping_add(payload.len() as u32 + u32::from(fin));
    }
}
