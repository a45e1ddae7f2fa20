//! All that a case's nodes do, and all that this puts on the wire. rosmon has no part in it.

use std::ops::Range;

use rosmon_net::Flow;
use rosmon_ros1::api::Role;

use crate::case::{
    CLOCK, Case, MS, Micros, Protocol, SUBSCRIBERS, Step, Subscription, TOPICS, Topic, Transport,
};
use crate::rtps;
use crate::wire::{self, Packet, Side, Socket};

pub const NEVER: Micros = Micros::MAX / 2;
pub const MASTER_PORT: u16 = 11311;
/// From a master's end to its successor's start.
pub const MASTER_OUTAGE: Micros = 200 * MS;
/// From the later of two registrations to the link's handshake, and from then to its first message.
const CONNECTING: [Micros; 2] = [2 * MS, MS / 2];
const WINDOW_PROBE_PERIOD: Micros = 200 * MS;

#[derive(Default)]
pub struct World {
    /// The subscribers come first.
    pub nodes: Vec<Node>,
    pub registrations: Vec<Registration>,
    pub links: Vec<Link>,
    /// By topic, in the order of publication.
    pub messages: [Vec<Message>; 3],
    /// When each master but the last ended.
    pub master_ends: Vec<Micros>,
    /// In order of time.
    pub packets: Vec<Packet>,
    pub datagrams: Vec<rtps::Packet>,
    /// The node behind each client's port, from `FIRST_CLIENT_PORT` on.
    clients: Vec<usize>,
}

const FIRST_CLIENT_PORT: u16 = 50_000;

/// One process.
pub struct Node {
    pub name: String,
    pub api: String,
    pub pid: u32,
    pub life: Range<Micros>,
}

pub struct Registration {
    pub node: usize,
    pub role: Role,
    pub topic: usize,
    /// While a master lists it.
    pub listed: Range<Micros>,
}

pub struct Link {
    pub publisher: usize,
    pub subscription: Subscription,
    /// From the publisher to the subscriber.
    pub flow: Flow,
    pub open: Range<Micros>,
    pub transport: Transport,
    pub stalls: Vec<Range<Micros>>,
    /// When it carried messages.
    pub busy: Vec<Micros>,
    /// The side that hangs up first.
    closer: Side,
}

pub struct Message {
    pub publisher: usize,
    pub n: u32,
    pub x: i32,
    pub published: Micros,
    /// When each copy of it had gone by on the wire, earliest first.
    pub copies: Vec<Micros>,
    /// The latest moment at which a reader got it, if it had to wait for an earlier one.
    pub delivered: Option<Micros>,
    /// By some link's queue, or with a stalled link.
    pub was_dropped: bool,
}

impl Message {
    /// When it first reached a subscriber.
    pub fn sent(&self) -> Option<Micros> {
        self.copies.first().copied()
    }
}

pub fn topic_name(topic: usize) -> String {
    format!("/{}", TOPICS[topic])
}

/// What holds at one moment of the case.
#[derive(Default)]
struct Present {
    publishers: [Option<usize>; 3],
    subscriptions: Vec<(Subscription, Transport)>,
}

impl World {
    pub fn of(case: &Case) -> Self {
        let (mut world, mut present) = (Self::default(), Present::default());
        for node in 0..SUBSCRIBERS {
            world.start_node(format!("/sub{node}"), 0);
        }
        for (time, step) in &case.steps {
            world.take_step(case, *time, step, &mut present);
        }
        if case.protocol == Protocol::Rtps {
            world.datagrams = rtps::traffic(case, &mut world);
            return world;
        }
        // A short queue drops only what the others have carried.
        let mut order: Vec<_> = (0..world.links.len()).collect();
        order.sort_by_key(|&link| world.links[link].transport.has_short_queue);
        for link in order {
            world.write_link(case, link);
        }
        world.packets.sort_by_key(|packet| packet.time);
        world
    }

    pub fn client_at(&self, port: u16) -> Option<&Node> {
        let index = port.checked_sub(FIRST_CLIENT_PORT)?;
        Some(&self.nodes[*self.clients.get(usize::from(index))?])
    }

    /// Which master runs, counting from 0.
    pub fn master_at(&self, time: Micros) -> Option<usize> {
        let ended = self.master_ends.partition_point(|end| *end <= time);
        let last_end = self.master_ends[..ended].last();
        last_end
            .is_none_or(|end| time >= end + MASTER_OUTAGE)
            .then_some(ended)
    }

    fn start_node(&mut self, name: String, time: Micros) -> usize {
        let index = self.nodes.len();
        self.nodes.push(Node {
            name,
            api: format!("http://127.0.0.1:{}/", 30_000 + index),
            pid: 1000 + index as u32,
            life: time..NEVER,
        });
        index
    }

    fn take_step(&mut self, case: &Case, time: Micros, step: &Step, present: &mut Present) {
        let has_master = self.master_at(time).is_some();
        match *step {
            Step::Advertise(topic) if has_master && present.publishers[topic].is_none() => {
                self.advertise(case, time, topic, present);
            }
            Step::Exit(topic) | Step::Crash(topic) => {
                if let Some(node) = present.publishers[topic].take() {
                    let is_clean = matches!(step, Step::Exit(_)) && has_master;
                    self.end_publisher(time, node, topic, is_clean);
                }
            }
            Step::Publish { topic, x, skips } => {
                let (messages, repeats) = (&mut self.messages[topic], case.topics[topic].repeats);
                let next = messages.last().map_or(0, |last| last.n) + 1 + u32::from(skips);
                messages.extend(present.publishers[topic].map(|publisher| Message {
                    publisher,
                    n: if repeats { 0 } else { next },
                    x,
                    published: time,
                    copies: Vec::new(),
                    delivered: None,
                    was_dropped: false,
                }));
            }
            Step::Tick(told) => {
                self.messages[CLOCK].extend(present.publishers[CLOCK].map(|publisher| Message {
                    publisher,
                    n: (told / MS) as u32,
                    x: 0,
                    published: time,
                    copies: Vec::new(),
                    delivered: None,
                    was_dropped: false,
                }));
            }
            Step::Subscribe(subscription @ Subscription { node, topic }, transport)
                if has_master =>
            {
                self.register(case, time, node, Role::Subscriber, topic);
                present.subscriptions.push((subscription, transport));
                if let Some(publisher) = present.publishers[topic]
                    && self.listing(publisher, topic).is_some()
                {
                    self.connect(time, publisher, subscription, transport);
                }
            }
            Step::Unsubscribe(subscription @ Subscription { node, topic }) if has_master => {
                let is_it = |(own, _): &mut (Subscription, Transport)| *own == subscription;
                if present.subscriptions.extract_if(.., is_it).count() > 0 {
                    self.unregister(time, node, Role::Subscriber, topic);
                }
                for link in self.open_links(|link| link.subscription == subscription) {
                    (link.open.end, link.closer) = (time + MS, Side::Client);
                }
            }
            Step::Stall(subscription, span) => {
                for link in self.open_links(|link| link.subscription == subscription) {
                    let start = time.max(link.open.start + MS);
                    link.stalls.push(start..start + span);
                }
            }
            Step::RestartMaster if has_master => {
                self.master_ends.push(time + MS / 2);
                for registration in &mut self.registrations {
                    registration.listed.end = registration.listed.end.min(time + MS / 2);
                }
            }
            _ => {}
        }
    }

    fn advertise(&mut self, case: &Case, time: Micros, topic: usize, present: &mut Present) {
        let name = format!("/pub_{}", TOPICS[topic]);
        if (self.nodes.iter()).any(|node| node.name == name && time < node.life.end + 10 * MS) {
            return;
        }
        for earlier in &mut self.registrations {
            if self.nodes[earlier.node].name == name {
                earlier.listed.end = earlier.listed.end.min(time);
            }
        }
        let node = self.start_node(name, time);
        present.publishers[topic] = Some(node);
        self.register(case, time, node, Role::Publisher, topic);
        for &(subscription, transport) in &present.subscriptions {
            if subscription.topic == topic && self.listing(subscription.node, topic).is_some() {
                self.connect(time, node, subscription, transport);
            }
        }
    }

    fn end_publisher(&mut self, time: Micros, node: usize, topic: usize, is_clean: bool) {
        let mut end = time + MS;
        if is_clean {
            self.unregister(time, node, Role::Publisher, topic);
        }
        for link in self.open_links(|link| link.publisher == node) {
            link.open.end = time + MS;
            if is_clean {
                link.open.end = link.write_time(time) + MS;
            }
            end = end.max(link.open.end);
        }
        self.nodes[node].life.end = end + 5 * MS;
    }

    fn open_links(&mut self, is_it: impl Fn(&Link) -> bool) -> impl Iterator<Item = &mut Link> {
        let links = self.links.iter_mut();
        links.filter(move |link| link.open.end == NEVER && is_it(link))
    }

    fn listing(&mut self, node: usize, topic: usize) -> Option<&mut Registration> {
        let mut all = self.registrations.iter_mut();
        all.find(|it| (it.node, it.topic, it.listed.end) == (node, topic, NEVER))
    }

    fn register(&mut self, case: &Case, time: Micros, node: usize, role: Role, topic: usize) {
        let Node { name, api, .. } = &self.nodes[node];
        let type_name = wire::definition(&case.topics[topic]).type_name();
        let params = [name, &topic_name(topic), type_name, api];
        let call = wire::call(&format!("register{role:?}"), &params);
        let accepted = self.call_master(time, node, &call, "<array><data></data></array>");
        self.registrations.push(Registration {
            node,
            role,
            topic,
            listed: accepted..NEVER,
        });
    }

    fn unregister(&mut self, time: Micros, node: usize, role: Role, topic: usize) {
        let removed = u8::from(self.listing(node, topic).is_some());
        let Node { name, api, .. } = &self.nodes[node];
        let params: [&str; 3] = [name, &topic_name(topic), api];
        let call = wire::call(&format!("unregister{role:?}"), &params);
        let accepted = self.call_master(time, node, &call, &format!("<int>{removed}</int>"));
        if let Some(registration) = self.listing(node, topic) {
            registration.listed.end = accepted;
        }
    }

    /// Says when the master took the call.
    fn call_master(&mut self, time: Micros, node: usize, call: &[u8], value: &str) -> Micros {
        let flow = self.flow_from(node, MASTER_PORT);
        let mut socket = Socket::new(flow, Transport::default(), &mut self.packets);
        let accepted = socket.write(Side::Client, time, call);
        socket.write(Side::Server, time + 100, &wire::reply(value));
        socket.hang_up(Side::Client, time);
        socket.hang_up(Side::Server, time);
        accepted
    }

    fn flow_from(&mut self, node: usize, port: u16) -> Flow {
        self.clients.push(node);
        Flow {
            source: wire::address(FIRST_CLIENT_PORT + self.clients.len() as u16 - 1),
            destination: wire::address(port),
        }
    }

    fn connect(
        &mut self,
        time: Micros,
        publisher: usize,
        subscription: Subscription,
        transport: Transport,
    ) {
        let flow = self.flow_from(subscription.node, 40_000 + publisher as u16);
        self.links.push(Link {
            publisher,
            subscription,
            flow: flow.reversed(),
            open: time + CONNECTING[0]..NEVER,
            transport,
            stalls: Vec::new(),
            busy: Vec::new(),
            closer: Side::Server,
        });
    }

    fn write_link(&mut self, case: &Case, index: usize) {
        let link = &self.links[index];
        let topic = &case.topics[link.subscription.topic];
        let served = link.open.start + CONNECTING[1];
        if link.open.end <= served {
            return self.links[index].open = 0..0;
        }
        let headers = link.headers(topic, &self.nodes);
        let mut socket = Socket::new(link.flow.reversed(), link.transport, &mut self.packets);
        socket.write(Side::Client, link.open.start, &headers[0]);
        socket.write(Side::Server, link.open.start + 100, &headers[1]);

        let messages = &mut self.messages[link.subscription.topic];
        let mut writes = link.writes(topic, served, messages);
        for stall in &link.stalls {
            let probes = stall.clone().step_by(WINDOW_PROBE_PERIOD as usize);
            writes.extend(probes.map(|time| (time, Write::Window(false))));
            writes.push((stall.end, Write::Window(true)));
        }
        writes.retain(|(time, _)| *time < link.open.end);
        writes.sort_by_key(|(time, write)| (*time, matches!(write, Write::Message(..))));
        let mut busy = Vec::new();
        for batch in writes.chunk_by(|one, next| one.0 == next.0) {
            let (time, mut bytes, mut carried) = (batch[0].0, Vec::new(), Vec::new());
            for (_, write) in batch {
                match *write {
                    Write::Window(is_open) => socket.set_window(time, is_open),
                    Write::Message(index, seq) => {
                        let Message { n, x, .. } = messages[index];
                        bytes.extend(wire::counted(&wire::message(topic, seq, n, x)));
                        carried.push(index);
                    }
                }
            }
            if !bytes.is_empty() {
                let written = socket.write(Side::Server, time, &bytes);
                busy.push(written);
                for index in carried {
                    messages[index].copies.push(written);
                    messages[index].copies.sort_unstable();
                }
            }
        }
        if link.open.end < NEVER {
            if link.closer == Side::Client {
                socket.hang_up(Side::Client, link.open.end);
            }
            socket.hang_up(Side::Server, link.open.end);
            self.links[index].open.end = socket.time;
        }
        self.links[index].busy = busy;
    }
}

enum Write {
    /// Whether it is open.
    Window(bool),
    /// With the `seq` in its Header.
    Message(usize, u32),
}

impl Link {
    /// When a message that is queued at `time` goes out.
    fn write_time(&self, time: Micros) -> Micros {
        let due = time + self.transport.lag;
        let stall = self.stalls.iter().find(|stall| stall.contains(&due));
        stall.map_or(due, |stall| stall.end)
    }

    fn writes(
        &self,
        topic: &Topic,
        served: Micros,
        messages: &mut [Message],
    ) -> Vec<(Micros, Write)> {
        let own = (0..messages.len()).filter(|&index| messages[index].publisher == self.publisher);
        let (earlier, later): (Vec<_>, Vec<_>) =
            own.partition(|&index| messages[index].published < served);
        let replay = earlier.last().filter(|_| topic.is_latched);
        let replay = replay.map(|&index| (self.write_time(served), Write::Message(index, 9999)));
        let later = later.into_iter().filter_map(|index| {
            let message = &messages[index];
            let time = self.write_time(message.published);
            let is_dropped = self.transport.has_short_queue
                && message.sent().is_some_and(|sent| sent < time)
                && (messages.get(index + 1)).is_some_and(|next| {
                    next.publisher == self.publisher
                        && next.published > message.published
                        && self.write_time(next.published) == time
                })
                && index % 4 != 0;
            let is_cut_off =
                (message.published..=time).contains(&self.open.end) && !self.stalls.is_empty();
            messages[index].was_dropped |= is_dropped || is_cut_off;
            (!is_dropped).then_some((time, Write::Message(index, index as u32)))
        });
        replay.into_iter().chain(later).collect()
    }

    /// The subscriber's and the publisher's.
    fn headers(&self, topic: &Topic, nodes: &[Node]) -> [Vec<u8>; 2] {
        let (definition, name) = (wire::definition(topic), topic_name(self.subscription.topic));
        let common = [
            ("md5sum", definition.md5()),
            ("topic", &name),
            ("type", definition.type_name()),
        ];
        let request = [("callerid", nodes[self.subscription.node].name.as_str())];
        let answer = [
            ("callerid", nodes[self.publisher].name.as_str()),
            ("message_definition", definition.text()),
            ("latching", if topic.is_latched { "1" } else { "0" }),
        ];
        let answer = &answer[..answer.len() - usize::from(topic.omits_latching)];
        [&request, answer].map(|own| wire::header(&[own, &common].concat()))
    }
}
