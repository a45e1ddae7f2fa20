//! The wanted connections of all parts, which turn messages into events.

use std::cell::RefCell;
use std::ops::{Index, IndexMut};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rosmon_event::{
    Actor, Demand, Event, EventKind, Key, Name, Observation, Observer, Origin, Time, UNKNOWN,
    Value, Visibility,
};
use rosmon_msg::Decoding;
use rosmon_msg::{Fit, Reader};

use super::coverage::{self, CONNECT_TIMEOUT};
use super::definitions::{self, Found};
use super::latches::Latches;
use super::timeline::Timeline;
use crate::contents::Connection;
use crate::part::Part;

/// For each of a part's connections, the index of its stream if it is wanted.
pub type Numbering = HashMap<u32, Option<u32>>;

pub struct Streams(Vec<Stream>);

pub struct Stream {
    pub part: usize,
    topic: Name,
    node: Option<Name>,
    codec: Rc<Codec>,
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

struct Codec {
    type_name: String,
    decoding: Decoding,
    /// All unknown, where a property would read none as blank.
    actor: Option<Actor>,
    /// For the messages that a doubtful definition does not fit.
    on_mismatch: Option<Decoding>,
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
                    streams.push(Stream {
                        part: index,
                        topic: topic.clone(),
                        node: node.clone(),
                        codec: codecs.entry((topic, kind)).or_insert_with(compile).clone(),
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
        (Self(streams), numberings)
    }
}

impl Index<u32> for Streams {
    type Output = Stream;

    fn index(&self, index: u32) -> &Stream {
        &self.0[index as usize]
    }
}

impl IndexMut<u32> for Streams {
    fn index_mut(&mut self, index: u32) -> &mut Stream {
        &mut self.0[index as usize]
    }
}

impl Codec {
    fn new(
        connection: &Connection,
        visibility: Visibility,
        demand: &Demand,
        msg_paths: &[PathBuf],
        notify: &mut dyn FnMut(String),
    ) -> Self {
        let Connection { topic, kind, .. } = connection;
        let wanted = demand.for_topic(topic).unwrap_or_default();
        let found = wanted
            .needs_definition()
            .then(|| definitions::find(kind, msg_paths));
        let on_mismatch = matches!(found, Some(Ok(Found::Doubtful(_)))).then(|| {
            let doubt = format!(
                "the recording's definition of {} does not match its MD5",
                kind.name
            );
            notify(format!(
                "{topic}: {doubt}; it is used for the messages that it fits"
            ));
            Decoding::Undefined(format!("{doubt}, nor the message (see --msg-path)"))
        });
        let decoding = match found {
            Some(Ok(Found::Sure(definition) | Found::Doubtful(definition))) => {
                let reader = Reader::compile(Arc::new(definition), &wanted);
                reader
                    .problems()
                    .for_each(|problem| notify(format!("{topic}: {problem}")));
                Decoding::Reader(reader)
            }
            Some(Err(cause)) => {
                let reason = format!("no definition for {topic}: {cause}");
                notify(reason.clone());
                Decoding::Undefined(reason)
            }
            None => Decoding::Undefined("no field was asked of this topic".to_owned()),
        };
        Self {
            type_name: kind.name.clone(),
            actor: visibility.unknown_actor(demand),
            decoding,
            on_mismatch,
        }
    }

    fn decoding_for(&self, message: &[u8]) -> &Decoding {
        match (&self.on_mismatch, self.decoding.definition()) {
            (Some(on_mismatch), Some(doubtful))
                if doubtful.fit(message.len() as u32, message) != Fit::Exact =>
            {
                on_mismatch
            }
            _ => &self.decoding,
        }
    }
}

impl Stream {
    /// Emits the message, after any gaps that its arrival opens or closes.
    pub fn send(
        &mut self,
        time: Time,
        message: &[u8],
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
            if self.codec.on_mismatch.is_some() {
                coverage::plan_doubtful_definition(&self.topic, timeline);
            }
            // It must have advertised, and this is how a picture of the graph learns the type.
            observer.observe(Observation::Event(Event {
                kind: EventKind::Publish,
                origin: Origin::Recap,
                details: &[(Key::Datatype, Value::Text(self.codec.type_name.as_bytes()))],
                ..event
            }));
        }
        let decoding = self.codec.decoding_for(message);
        decoding.with_message(length, message, |message| {
            let message = Some(message);
            observer.observe(Observation::Event(Event { message, ..event }));
        });
    }
}
