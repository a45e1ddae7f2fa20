//! Asks one node for parameters that it had before rosmon listened, by its `get_parameters` service.

use std::collections::BTreeMap;

use rosmon_event::Name;

use super::value::{ParamValue, Setting};
use crate::graph::assemblies::Sample;
use crate::graph::endpoints::{Endpoint, Endpoints};
use crate::graph::feeds::Feeds;
use crate::graph::own::{OwnParticipant, Terms, Wanted, port_at};
use crate::rtps::builder::Writer;
use crate::rtps::{Cursor, EntityId, Guid, Number};

pub struct Query {
    pub node: Name,
    writer: EntityId,
    reader: EntityId,
    /// Each has a call of its own, since one that is not declared fails the whole call.
    unsent: Vec<Name>,
    unanswered: BTreeMap<Number, Name>,
}

fn wanted(peer: &Endpoint) -> Wanted<'_> {
    Wanted {
        topic: &peer.data.topic,
        dds_type: &peer.data.dds_type,
        is_reliable: true,
        is_durable: false,
        type_hash: None,
    }
}

impl Query {
    /// Gives the server's writer of replies too. `None` while the node has no such service.
    pub fn start(
        (node, names): (&Name, Vec<Name>),
        endpoints: &Endpoints,
        own: &mut OwnParticipant,
        feeds: &mut Feeds,
    ) -> Option<(Guid, Self)> {
        let is_its = |it: &&Endpoint| it.is_registered && it.node.as_ref() == Some(node);
        let find = |topic: String, is_writer| {
            endpoints
                .on_topic(&topic)
                .filter(is_its)
                .find(|it| it.is_writer == is_writer)
        };
        let requests = find(format!("rq{node}/get_parametersRequest"), false)?;
        let replies = find(format!("rr{node}/get_parametersReply"), true)?;
        if feeds.contains(replies.data.guid) {
            return None;
        }
        let port = |it: &Endpoint| port_at(&it.data.locators, std::net::Ipv4Addr::LOCALHOST);
        let query = Self {
            node: node.clone(),
            reader: own.add_reader(wanted(replies)),
            writer: own.add_writer(wanted(requests)),
            unsent: names,
            unanswered: BTreeMap::new(),
        };
        (own.history(query.writer))
            .add_reader(requests.data.guid, Terms::everything(port(requests)));
        feeds.add(replies.data.guid, query.reader, port(replies));
        Some((replies.data.guid, query))
    }

    /// A request that came before both ends had matched would be dropped.
    pub fn send_if_matched(&mut self, replies: Guid, own: &mut OwnParticipant, feeds: &Feeds) {
        if !feeds.is_complete(replies) || !own.is_acknowledged(self.writer, replies.prefix) {
            return;
        }
        for name in std::mem::take(&mut self.unsent) {
            let own_name = name.as_str()[self.node.as_str().len() + 1..].replace('/', ".");
            let request = Writer::sample().u32(1).string(&own_name).finish();
            let number = own.call((self.writer, self.reader), replies.prefix, request);
            self.unanswered.insert(number, name);
        }
    }

    /// `None` for a reply to another client, or one that can't be read.
    pub fn take_reply(
        &mut self,
        replies: Guid,
        mut sample: Sample<'_>,
        own: &OwnParticipant,
    ) -> Option<(Name, Setting)> {
        let number = own.answered_call(replies.prefix, &mut sample)?;
        let values = Cursor::of_sample(&sample.known)?.sequence(ParamValue::read)?;
        Some((
            self.unanswered.remove(&number)?,
            values.into_iter().next().flatten(),
        ))
    }

    pub fn is_answered(&self) -> bool {
        self.unsent.is_empty() && self.unanswered.is_empty()
    }

    pub fn end(self, replies: Guid, own: &mut OwnParticipant, feeds: &mut Feeds) {
        feeds.remove(replies);
        [self.writer, self.reader]
            .into_iter()
            .for_each(|it| own.remove_endpoint(it));
    }
}
