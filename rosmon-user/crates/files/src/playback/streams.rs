//! The wanted connections of all parts, which turn messages into events.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use rosmon_event::{
    Backoff, Cell, Demand, Event, EventKind, Key, Message, Name, Observation, Observer, Origin,
    Table, Time, UNKNOWN, Value,
};
use rosmon_msg::Decoding;

use super::codec::Codec;
use super::coverage::{self, CONNECT_TIMEOUT};
use super::latches::Latches;
use super::service::Service;
use super::timeline::Timeline;
use crate::contents::Connection;
use crate::damage::MAX_RECORD_BYTES;
use crate::part::Part;
use crate::zstd::{self, Unpacker};

/// For each of a part's connections, the index of its stream if it is wanted.
pub type Numbering = HashMap<u32, Option<u32>>;

pub struct Streams {
    streams: Vec<Stream>,
    services: Vec<Service>,
    /// For the messages that rosbag2 has compressed one by one.
    unpacker: Unpacker,
    unpacked: Vec<u8>,
    pub backoff: Backoff,
    table: Table,
}

struct Stream {
    part: usize,
    topic: Name,
    node: Option<Name>,
    codec: Rc<Codec>,
    is_ros2: bool,
    is_topic_wanted: bool,
    /// The index of the wanted service whose events it carries.
    service: Option<usize>,
    is_latched: bool,
    /// Its topic's, if that has a latched connection in any part.
    latches: Option<Rc<RefCell<Latches>>>,
    /// Until then, a latched message may be an old one.
    connected_by: Time,
    /// It has had no message yet.
    is_new: bool,
    /// It has had one that was no copy.
    has_sent: bool,
    sender: Sender,
}

/// How far a connection's node can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    Sure,
    /// Its writer merged the topic's publishers under the one that sent the first message.
    SureOfFirst(&'static str),
    Doubted,
}

impl Streams {
    pub fn new(
        parts: &[Part],
        demand: &Demand,
        msg_paths: &[PathBuf],
        notify: &mut dyn FnMut(&str),
    ) -> (Self, Vec<Numbering>) {
        let (mut streams, mut numberings) = (Vec::new(), Vec::new());
        let mut codecs = HashMap::default();
        let (mut services, mut service_indexes) = (Vec::new(), HashMap::default());
        let connections = parts.iter().flat_map(|it| it.contents.connections.values());
        let latched = connections.filter(|it| it.is_latched);
        let latches: HashMap<_, _> = latched.map(|it| (&it.topic, Rc::default())).collect();
        let mut reported = HashSet::default();
        let mut notify = |text: String| {
            if reported.insert(text.clone()) {
                notify(&text);
            }
        };
        for (index, part) in parts.iter().enumerate() {
            let (start, _) = part.contents.span.bounds.unwrap_or_default();
            let mut numbering = Numbering::default();
            for (id, connection) in &part.contents.connections {
                let Connection {
                    topic,
                    node,
                    kind,
                    is_latched,
                    is_wanted,
                    ..
                } = connection;
                numbering.insert(*id, is_wanted.then_some(streams.len() as u32));
                if *is_wanted {
                    let compile = || {
                        Rc::new(Codec::new(
                            connection,
                            part.visibility(),
                            demand,
                            msg_paths,
                            &mut notify,
                        ))
                    };
                    let codec = codecs.entry((topic, kind)).or_insert_with(compile).clone();
                    let service = connection
                        .service
                        .as_ref()
                        .filter(|_| connection.is_service_wanted);
                    let service = service.map(|name| {
                        *service_indexes.entry((name, kind)).or_insert_with(|| {
                            let actor = codec.actor.clone();
                            services.push(Service::new(
                                (name, kind),
                                actor,
                                demand,
                                msg_paths,
                                &mut notify,
                            ));
                            services.len() - 1
                        })
                    });
                    streams.push(Stream {
                        part: index,
                        topic: topic.clone(),
                        node: node.clone(),
                        codec,
                        is_ros2: kind.is_ros2(),
                        is_topic_wanted: connection.is_topic_wanted,
                        service,
                        is_latched: *is_latched,
                        latches: latches.get(topic).cloned(),
                        connected_by: start + CONNECT_TIMEOUT,
                        is_new: true,
                        has_sent: false,
                        sender: match part.contents.merged_by.filter(|_| node.is_some()) {
                            Some(cause) => Sender::SureOfFirst(cause),
                            None => Sender::Sure,
                        },
                    });
                }
            }
            numberings.push(numbering);
        }
        let all = Self {
            streams,
            services,
            unpacker: Unpacker::default(),
            unpacked: Vec::new(),
            backoff: Backoff::default(),
            table: Table::default(),
        };
        (all, numberings)
    }

    /// The index of the part that a stream is in.
    pub fn part_of(&self, stream: u32) -> usize {
        self.streams[stream as usize].part
    }

    pub fn deliver(
        &mut self,
        stream: u32,
        time: Time,
        message: &[u8],
        timeline: &mut Timeline,
        observer: &mut impl Observer,
    ) {
        let (stream, mut message, mut unreadable) =
            (&mut self.streams[stream as usize], message, None);
        // No CDR starts so.
        if stream.is_ros2 && message.starts_with(zstd::MAGIC) {
            self.unpacked.clear();
            match self
                .unpacker
                .unpack(message, MAX_RECORD_BYTES, &mut self.unpacked)
            {
                Ok(()) => message = &self.unpacked,
                Err(error) => {
                    unreadable = Some(Decoding::Undefined(format!(
                        "the message is damaged: {error}"
                    )))
                }
            }
        }
        if stream.is_topic_wanted {
            stream.send(time, message, unreadable.as_ref(), timeline, observer);
        }
        if let Some(service) = stream.service {
            self.services[service].take(time, message, timeline, observer);
        }
    }

    /// Offers in bulk the messages that follow one of the same stream. Says how many were taken.
    #[inline(never)]
    pub fn skim<'a>(
        &mut self,
        stream: u32,
        messages: impl Iterator<Item = (Time, &'a [u8])>,
        observer: &mut impl Observer,
    ) -> usize {
        let messages = messages.take(self.backoff.room());
        let taken = self.streams[stream as usize].skim(messages, &mut self.table, observer);
        self.backoff.note(taken.unwrap_or(0));
        taken.unwrap_or(0)
    }

    /// After the last message.
    pub fn finish(&self, timeline: &mut Timeline) {
        self.services
            .iter()
            .for_each(|service| service.finish(timeline));
    }
}

impl Stream {
    fn skim<'a>(
        &self,
        messages: impl Iterator<Item = (Time, &'a [u8])>,
        table: &mut Table,
        observer: &mut impl Observer,
    ) -> Option<usize> {
        let is_plain = self.is_topic_wanted && self.service.is_none() && self.latches.is_none();
        (is_plain && self.has_sent && self.sender == Sender::Sure).then_some(())?;
        let mut messages = messages.peekable();
        let (_, sample) = *messages.peek()?;
        let decoding = self.codec.decoding_for(sample);
        let Decoding::Reader(reader) = decoding else {
            return None;
        };
        table.reset(reader.fields().zip(0..));
        let places = reader.places(sample);
        let walk = |bytes: &[u8], table: &mut Table| {
            let message = reader.message(bytes.len() as u32, bytes);
            let mut cells = reader
                .fields()
                .map(|it| Cell::of(message.field(it)))
                .zip(0..);
            !(self.is_ros2 && bytes.starts_with(zstd::MAGIC))
                && std::ptr::eq(self.codec.decoding_for(bytes), decoding)
                && cells.all(|(cell, column)| cell.map(|it| table.set(column, it)).is_some())
        };
        for (time, bytes) in messages {
            let is_read = match &places {
                Some(places) => places.read(bytes, |column, cell| table.set(column, cell)),
                None => walk(bytes, table),
            };
            if !is_read {
                break;
            }
            table.times.push(time);
        }
        let event = Event {
            node: self.node.as_ref(),
            actor: self.codec.actor.as_ref(),
            ..Event::new(
                Time::default(),
                EventKind::Send,
                &self.topic,
                Some(&self.topic),
            )
        };
        Some(observer.skim(table.rows_from(0, &event)))
    }

    /// Emits the message, after any gaps that its arrival opens or closes.
    fn send(
        &mut self,
        time: Time,
        message: &[u8],
        unreadable: Option<&Decoding>,
        timeline: &mut Timeline,
        observer: &mut impl Observer,
    ) {
        let opens_the_file = std::mem::take(&mut self.is_new) && time <= self.connected_by;
        let origin = match &self.latches {
            Some(latches)
                if self.node.is_none()
                    && time <= self.connected_by
                    && latches.borrow().holds(message) =>
            {
                None
            }
            Some(latches) if self.is_latched => {
                latches
                    .borrow_mut()
                    .take(self.node.as_ref(), opens_the_file, message)
            }
            _ => Some(Origin::Seen),
        };
        let Some(origin) = origin else {
            return timeline.end_prelude(&self.topic, observer);
        };
        if let Sender::SureOfFirst(cause) = self.sender
            && self.has_sent
        {
            self.sender = Sender::Doubted;
            coverage::plan_merged_senders(&self.topic, cause, timeline);
            timeline.advance(time, observer);
        }
        let length = message.len() as u32;
        let details = [
            (Key::Bytes, Value::Int(length.into())),
            (Key::Sender, Value::Unknown(UNKNOWN)),
        ];
        let event = Event {
            node: self.node.as_ref(),
            actor: self.codec.actor.as_ref(),
            origin,
            details: &details[..1 + usize::from(self.sender == Sender::Doubted)],
            ..Event::new(time, EventKind::Send, &self.topic, Some(&self.topic))
        };
        if !std::mem::replace(&mut self.has_sent, true) {
            timeline.end_prelude(&self.topic, observer);
            if self.node.is_none() {
                coverage::plan_unnamed_sender(&self.topic, timeline);
                timeline.advance(time, observer);
            }
            if let Some(hash_name) = self.codec.mismatched_hash {
                coverage::plan_doubtful_definition(&self.topic, hash_name, timeline);
            }
            // It must have advertised, and this is how a picture of the graph learns the type.
            observer.observe(Observation::Event(Event {
                kind: EventKind::Publish,
                origin: Origin::Recap,
                details: &[(Key::Datatype, Value::Text(self.codec.type_name.as_bytes()))],
                ..event
            }));
        }
        let decoding = unreadable.unwrap_or_else(|| self.codec.decoding_for(message));
        decoding.with_message(length, message, |message| {
            let message = Some(message);
            observer.observe(Observation::Event(Event { message, ..event }));
        });
    }
}
