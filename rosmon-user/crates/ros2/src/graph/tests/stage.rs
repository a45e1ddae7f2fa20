//! A talker and a listener on /n, whose messages hold one number.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{
    Demand, EventKind, FieldId, FieldPath, Glob, Observation, Observer, PathStep, Time, Value,
    WantedField,
};
use rosmon_msg::{Definition, Encoding};
use rosmon_protocol::Decoder;

use crate::graph::{Answer, Graph, Request, Settings};
use crate::rtps::builder::{Builder, Change, Writer};
use crate::rtps::names::NODES_TOPIC;
use crate::rtps::{EntityId, GuidPrefix, Number, Vendor, parameters as id};

pub const TALKER: GuidPrefix = GuidPrefix([1; 12]);
pub const LISTENER: GuidPrefix = GuidPrefix([2; 12]);
pub const TOPIC_WRITER: EntityId = EntityId([0, 0, 2, 3]);
const TOPIC_READER: EntityId = EntityId([0, 0, 2, 4]);
const LIST_WRITER: EntityId = EntityId([0, 0, 1, 3]);
const ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 7410);

/// Adds parameters to an endpoint's announcement.
type Policies = fn(&mut Writer) -> &mut Writer;

pub fn number_sample(number: Number) -> Change {
    Change::Value(Writer::sample().u32(number as u32).finish())
}

/// Each message's number, and each reported gap.
#[derive(Clone, Default)]
struct Log(Rc<RefCell<Vec<String>>>);

impl Observer for Log {
    fn observe(&mut self, observation: Observation<'_>) {
        self.0.borrow_mut().push(match observation {
            Observation::Event(event) => match event.message.map(|it| it.field(FieldId(0))) {
                Some(Value::Int(number)) => number.to_string(),
                Some(_) => "unknown".to_owned(),
                None => return,
            },
            Observation::GapOpened(_, gap) if !gap.is_quiet => format!("missed {}", gap.reason),
            Observation::SimulatedTime(true) => "simulated".to_owned(),
            _ => return,
        });
    }
}

pub struct Stage {
    graph: Graph<'static>,
    log: Log,
    now: Time,
    numbers: HashMap<(GuidPrefix, EntityId), Number>,
}

impl Stage {
    pub fn with_listener(policies: Policies) -> Self {
        let field = WantedField {
            kind: EventKind::Send,
            topic: Glob::new("/n"),
            path: FieldPath(vec![PathStep::Field("n".to_owned())]),
            needs_latched_value: false,
        };
        let demand = Demand {
            fields: vec![field],
            ..Demand::default()
        };
        let log = Log::default();
        let mut stage = Self {
            graph: Graph::offline(demand, Settings::default(), log.clone()),
            log,
            now: Time::default(),
            numbers: HashMap::new(),
        };
        stage.start(LISTENER);
        stage.announce(LISTENER, TOPIC_READER, "rt/n", policies);
        stage.list(LISTENER, "listener", &[TOPIC_READER]);
        stage
    }

    pub fn chatting(policies: Policies) -> Self {
        let mut stage = Self::with_listener(policies);
        stage.start(TALKER);
        stage.announce(TALKER, TOPIC_WRITER, "rt/n", |it| it);
        stage.list(TALKER, "talker", &[TOPIC_WRITER]);
        stage
    }

    fn write(&mut self, from: GuidPrefix, writer: EntityId, sample: Vec<u8>) {
        let number = self.numbers.entry((from, writer)).or_default();
        *number += 1;
        let to = if from == TALKER { LISTENER } else { TALKER };
        let message = Builder::new(Vendor::default(), from, to).between(EntityId::ANY, writer);
        let message = message
            .data(*number, &Change::Value(sample))
            .heartbeat(1..=*number, 1);
        self.send(message.finish());
    }

    pub fn start(&mut self, participant: GuidPrefix) {
        let mut list = Writer::parameter_list();
        list.parameter(id::PARTICIPANT_GUID, |it| {
            it.guid(participant.with(EntityId::PARTICIPANT))
        })
        .parameter(id::BUILTIN_ENDPOINTS, |it| it.u32(0x3f))
        .parameter(id::DISCOVERY_UNICAST_LOCATOR, |it| it.locator(ADDRESS))
        .parameter(id::DATA_UNICAST_LOCATOR, |it| it.locator(ADDRESS))
        .parameter(id::USER_DATA, |it| it.string("enclave=/;"));
        self.write(
            participant,
            EntityId::PARTICIPANTS_WRITER,
            list.sentinel().finish(),
        );
        self.announce(participant, LIST_WRITER, NODES_TOPIC, |it| it);
        self.announce(participant, EntityId([0, 0, 1, 4]), NODES_TOPIC, |it| it);
    }

    pub fn announce(
        &mut self,
        participant: GuidPrefix,
        entity: EntityId,
        topic: &str,
        policies: Policies,
    ) {
        let mut list = Writer::parameter_list();
        list.parameter(id::ENDPOINT_GUID, |it| it.guid(participant.with(entity)))
            .parameter(id::TOPIC, |it| it.string(topic))
            .parameter(id::TYPE, |it| it.string("p::msg::dds_::N_"))
            .parameter(id::RELIABILITY, |it| it.u32(2).words(0));
        let announcer = match entity.0[3] {
            3 => EntityId::PUBLICATIONS_WRITER,
            _ => EntityId::SUBSCRIPTIONS_WRITER,
        };
        self.write(
            participant,
            announcer,
            policies(&mut list).sentinel().finish(),
        );
    }

    /// With the long ids of Humble.
    pub fn list(&mut self, participant: GuidPrefix, name: &str, endpoints: &[EntityId]) {
        let mut list = Writer::sample();
        list.guid(participant.with(EntityId::PARTICIPANT))
            .bytes(&[0; 8]);
        list.u32(1)
            .string("/")
            .string(name)
            .u32(0)
            .u32(endpoints.len() as u32);
        for entity in endpoints {
            list.guid(participant.with(*entity)).bytes(&[0; 8]);
        }
        self.write(participant, LIST_WRITER, list.finish());
    }

    pub fn begin(&self) -> Builder {
        Builder::new(Vendor::default(), TALKER, LISTENER).between(TOPIC_READER, TOPIC_WRITER)
    }

    pub fn publish(&mut self, number: Number) {
        self.send(self.begin().data(number, &number_sample(number)).finish());
    }

    pub fn send(&mut self, datagram: Vec<u8>) {
        let (mut packet, host) = (Vec::new(), ADDRESS.ip().octets());
        let headers = etherparse::PacketBuilder::ipv4(host, host, 1).udp(1, ADDRESS.port());
        headers.write(&mut packet, &datagram).unwrap();
        self.graph
            .unfiltered_packet(self.now, &packet, packet.len());
        while let Some(request) = self.graph.next_request() {
            if let Request::Definition { type_id, .. } = request {
                let found = Definition::parse_recorded(
                    Encoding::Cdr,
                    "ros2msg",
                    &type_id.name,
                    "uint32 n",
                    None,
                );
                let found = Ok(Arc::new(found.unwrap()));
                self.graph
                    .answer(self.now, Answer::Definition { type_id, found });
            }
        }
        self.wait(1);
    }

    pub fn wait(&mut self, milliseconds: u64) {
        self.now = self.now + Duration::from_millis(milliseconds);
        self.graph.tick(self.now);
    }

    pub fn finish(self) -> Vec<String> {
        self.graph.finish();
        self.log.0.take()
    }
}
