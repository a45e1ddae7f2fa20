//! What comes to the node's socket: discovery data, acknowledgements and replies.

use std::net::Ipv4Addr;

use rosmon_event::Time;

use super::{Node, Reply};
use crate::graph::Contact;
use crate::graph::assemblies::Whole;
use crate::graph::domains;
use crate::rtps::announcements::{EndpointData, ParticipantData, leaver};
use crate::rtps::{Body, Content, Data, EntityId, Guid, Message, Submessage, Vendor};

const MAX_ENDPOINTS: usize = 1 << 16;
/// Of those that it finds by itself.
const MAX_PEERS: usize = 4096;

impl Node {
    pub fn receive(&mut self, now: Time, sender: Ipv4Addr, datagram: &[u8]) {
        let Some(mut message) = Message::parse(datagram, datagram.len()) else {
            return;
        };
        while let Some(Submessage {
            writer,
            reader,
            body,
        }) = message.next()
        {
            let is_from_peer = (self.own.contact(message.source)).is_some();
            match body {
                Body::Data(data) if writer.entity == EntityId::PARTICIPANTS_WRITER => {
                    self.take_participant(&data, message.vendor, sender);
                }
                _ if !is_from_peer => {}
                Body::Data(data) => _ = self.take_data(writer, &data, now),
                Body::AckNack(asked) => self.own.note_acknack(writer.entity, reader, asked.base),
                Body::Heartbeat {
                    first,
                    last,
                    wants_reply,
                } => {
                    self.feeds
                        .note_heartbeat(writer, (first, last), wants_reply);
                }
                Body::Gap { start, further } => self.feeds.note_gap(writer, start, further),
                Body::Secure | Body::Malformed => {}
            }
        }
    }

    fn take_participant(&mut self, data: &Data<'_>, vendor: Vendor, sender: Ipv4Addr) {
        if !self.is_alone {
            return;
        }
        if data.content == Content::End {
            leaver(data).inspect(|it| self.part(it.prefix));
        } else if let Some(announced) = ParticipantData::parse(data.bytes)
            && domains::of_participant(&announced) == Some(self.own.domain)
            && self.own.contacts().count() < MAX_PEERS
        {
            Contact::of(&announced, vendor, sender).inspect(|it| self.meet(*it));
        }
    }

    fn take_data(&mut self, writer: Guid, data: &Data<'_>, now: Time) -> Option<()> {
        let mut sample = self.feeds.take(writer, data, &Whole, now)?;
        if writer.entity.is_users() {
            let (replies, _) = self.endpoints.get(&writer)?;
            let (&outlet, _) = self
                .outlets
                .iter()
                .find(|(_, it)| it.reader_of(replies).is_some())?;
            let call = self.own.answered_call(writer.prefix, &mut sample)?;
            let sample = sample.known.into_owned();
            self.replies.push(Reply {
                outlet,
                call,
                sample,
            });
        } else if data.content == Content::End {
            let gone = leaver(data).filter(|it| it.prefix == writer.prefix)?;
            self.endpoints.remove(&gone)?;
            self.own.remove_readers(|it| it == gone);
            self.feeds.remove(gone);
        } else {
            let is_writer = writer.entity == EntityId::PUBLICATIONS_WRITER;
            let announced = EndpointData::parse(&sample.known, is_writer)?;
            let guid = announced.guid;
            let is_its_own = guid.prefix == writer.prefix && guid.entity.is_users();
            if is_its_own && self.endpoints.len() < MAX_ENDPOINTS {
                self.endpoints.insert(guid, (announced, is_writer));
                self.link(guid);
            }
        }
        Some(())
    }
}
