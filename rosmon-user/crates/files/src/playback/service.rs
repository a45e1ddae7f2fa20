//! Turns the recorded events of a ROS 2 service into `call` and `reply`.

use std::path::PathBuf;

use rosmon_event::{
    Actor, Demand, Event, EventKind, Key, NAMELESS, Name, Observation, Observer, Time, UNKNOWN,
    Value,
};
use rosmon_msg::{Decoding, Definition, Fit, Reader, ServiceEvent, ServiceEventType};

use super::calls::{Calls, Step};
use super::coverage;
use super::definitions::{self, Found};
use super::timeline::Timeline;
use crate::contents::MessageType;

/// A ROS 2 client keeps its link, as on a live graph.
const PERSISTENT: (Key, Value<'_>) = (Key::Persistent, Value::Bool(true));

pub struct Service {
    name: Name,
    /// A service's events name no node.
    node: Name,
    actor: Option<Actor>,
    calls: Calls,
    /// The error is why no request or response can be read.
    contents: Result<Contents, Decoding>,
    /// The request or the response in the latest event.
    extracted: Vec<u8>,
    has_malformed_event: bool,
}

struct Contents {
    /// Given if no hash vouches for it, so that each event must fit it.
    unproved: Option<Definition>,
    event_type: ServiceEventType,
    /// Of the request and of the response.
    decodings: [Decoding; 2],
}

impl Service {
    pub fn new(
        (name, kind): (&Name, &MessageType),
        actor: Option<Actor>,
        demand: &Demand,
        msg_paths: &[PathBuf],
        notify: &mut dyn FnMut(String),
    ) -> Self {
        let wanted = [EventKind::Call, EventKind::Reply]
            .map(|kind| demand.of(kind, name).unwrap_or_default());
        let contents = if wanted.iter().any(|it| it.needs_definition()) {
            event_type(kind, msg_paths).map_err(|cause| {
                let reason = format!("no definition for {name}: {cause}");
                notify(reason.clone());
                reason
            })
        } else {
            Err("no field was asked of this service".to_owned())
        };
        let contents = contents
            .map_err(Decoding::Undefined)
            .map(|(event_type, unproved)| {
                let halves = [
                    (&event_type.request, &wanted[0]),
                    (&event_type.response, &wanted[1]),
                ];
                let decodings = halves.map(|(definition, wanted)| {
                    let reader = Reader::compile(definition.clone(), wanted);
                    reader
                        .problems()
                        .for_each(|problem| notify(format!("{name}: {problem}")));
                    Decoding::Reader(reader)
                });
                Contents {
                    unproved,
                    event_type,
                    decodings,
                }
            });
        Self {
            name: name.clone(),
            node: Name::new(NAMELESS),
            actor,
            calls: Calls::default(),
            contents,
            extracted: Vec::new(),
            has_malformed_event: false,
        }
    }

    pub fn take(
        &mut self,
        time: Time,
        body: &[u8],
        timeline: &mut Timeline,
        observer: &mut impl Observer,
    ) {
        let Some(event) = ServiceEvent::parse(body) else {
            if !std::mem::replace(&mut self.has_malformed_event, true) {
                coverage::plan_malformed_service_event(&self.name, timeline);
                timeline.advance(time, observer);
            }
            return;
        };
        let Some(step) = self.calls.take(time, event) else {
            return;
        };
        let unknown = Value::Unknown(UNKNOWN);
        let (kind, details): (_, &[_]) = match step {
            Step::Call => (
                EventKind::Call,
                &[(Key::Sender, unknown), (Key::Server, unknown), PERSISTENT],
            ),
            Step::Reply(duration) => {
                let nanos = duration.and_then(|it| it.as_nanos().try_into().ok());
                let duration = (Key::Duration, nanos.map_or(unknown, Value::Nanos));
                let success = (Key::Success, Value::Bool(true));
                (
                    EventKind::Reply,
                    &[
                        (Key::Sender, unknown),
                        (Key::Client, unknown),
                        PERSISTENT,
                        success,
                        duration,
                    ],
                )
            }
        };
        let unreadable;
        let decoding = match &self.contents {
            Ok(contents) => match contents.extract(body, event.is_response, &mut self.extracted) {
                Ok(decoding) => decoding,
                Err(why) => {
                    unreadable = Decoding::Undefined(why);
                    &unreadable
                }
            },
            Err(undefined) => undefined,
        };
        decoding.with_message(self.extracted.len() as u32, &self.extracted, |message| {
            observer.observe(Observation::Event(Event {
                details,
                message: Some(message),
                actor: self.actor.as_ref(),
                ..Event::new(time, kind, &self.node, Some(&self.name))
            }));
        });
    }

    /// After its last event.
    pub fn finish(&self, timeline: &mut Timeline) {
        if !self.calls.has_server_events {
            coverage::plan_silent_server(&self.name, timeline);
        }
    }
}

impl Contents {
    fn extract(
        &self,
        body: &[u8],
        is_response: bool,
        out: &mut Vec<u8>,
    ) -> Result<&Decoding, String> {
        if let Some(unproved) = &self.unproved
            && unproved.fit(body.len() as u32, body) != Fit::Exact
        {
            return Err(definitions::fits_no_guess(unproved.type_name()));
        }
        self.event_type.extract(body, is_response, out)?;
        Ok(&self.decodings[usize::from(is_response)])
    }
}

/// With its definition, if that is only a guess.
fn event_type(
    kind: &MessageType,
    msg_paths: &[PathBuf],
) -> Result<(ServiceEventType, Option<Definition>), String> {
    let name = &kind.name;
    let (definition, is_sure) = match definitions::find(kind, msg_paths)? {
        Found::Sure(definition) => (definition, true),
        Found::Guesses(mut definitions) => (definitions.remove(0), false),
        Found::Doubtful(_) => {
            return Err(format!(
                "the recording's definition of {name} does not match its type hash (see --msg-path)"
            ));
        }
    };
    let event_type = ServiceEventType::of(&definition)
        .ok_or_else(|| format!("{name} is not a service's event"))?;
    Ok((event_type, (!is_sure).then_some(definition)))
}
