//! What each participant of the model announces, and when.

use rosmon_ros1::api::Role;
use rosmon_ros2::rtps::builder::{Change, Writer};
use rosmon_ros2::rtps::names::{NODES_TOPIC, NODES_TYPE};
use rosmon_ros2::rtps::{EntityId, Guid, parameters as id};

use super::wire;
use crate::case::{CLOCK, Case, Micros, SUBSCRIBERS, Step};
use crate::world::{Link, NEVER, Registration, World, topic_name};

pub const LIST_WRITER: EntityId = EntityId([0, 0, 1, 3]);
pub const TOPIC_WRITER: EntityId = EntityId([0, 0, 2, 3]);

pub struct Announcement {
    pub time: Micros,
    pub writer: EntityId,
    pub change: Change,
}

/// A node subscribes to each topic once at most.
pub fn reader(node: usize, topic: usize) -> Guid {
    wire::prefix(node).with(EntityId([0, 1, topic as u8, 4]))
}

pub fn is_reliable(link: &Link) -> bool {
    !link.transport.has_short_queue
}

pub fn participant(node: usize) -> Change {
    let mut list = Writer::parameter_list();
    list.parameter(id::PARTICIPANT_GUID, |it| {
        it.guid(wire::prefix(node).with(EntityId::PARTICIPANT))
    })
    .parameter(id::BUILTIN_ENDPOINTS, |it| it.u32(0x3f))
    .parameter(id::DISCOVERY_UNICAST_LOCATOR, |it| {
        it.locator(wire::address(node))
    })
    .parameter(id::DATA_UNICAST_LOCATOR, |it| {
        it.locator(wire::address(node))
    })
    .parameter(id::USER_DATA, |it| it.string("enclave=/;"));
    Change::Value(list.sentinel().finish())
}

fn endpoint(
    guid: Guid,
    [topic, dds_type]: [&str; 2],
    is_reliable: bool,
    is_durable: bool,
) -> Change {
    let mut list = Writer::parameter_list();
    list.parameter(id::ENDPOINT_GUID, |it| it.guid(guid))
        .parameter(id::TOPIC, |it| it.string(topic))
        .parameter(id::TYPE, |it| it.string(dds_type))
        .parameter(id::RELIABILITY, |it| {
            it.u32(1 + u32::from(is_reliable)).words(0)
        })
        .parameter(id::DURABILITY, |it| it.u32(is_durable.into()));
    Change::Value(list.sentinel().finish())
}

fn node_list(name: &str, node: usize, endpoints: &[Guid]) -> Change {
    let mut list = Writer::sample();
    list.guid(wire::prefix(node).with(EntityId::PARTICIPANT));
    list.u32(1)
        .string("/")
        .string(&name[1..])
        .u32(0)
        .u32(endpoints.len() as u32);
    Change::Value(
        endpoints
            .iter()
            .fold(&mut list, |list, it| list.guid(*it))
            .finish(),
    )
}

/// When the node said goodbye, if it did.
pub fn goodbye(case: &Case, world: &World, node: usize) -> Option<Micros> {
    let end = world.nodes[node].life.end;
    let own = world.registrations.iter().find(|it| it.node == node)?;
    let exits = case
        .steps
        .iter()
        .filter(|(_, step)| *step == Step::Exit(own.topic));
    let mut exits = exits.map(|(at, _)| *at);
    (end < NEVER && exits.any(|at| (at..at + 1000).contains(&own.listed.end))).then_some(end - 1)
}

/// In order of time.
pub fn announcements(case: &Case, world: &World, node: usize) -> Vec<Announcement> {
    let (name, start) = (&world.nodes[node].name, world.nodes[node].life.start);
    let own = || world.registrations.iter().filter(move |it| it.node == node);
    let guid = |it: &Registration| match it.role {
        Role::Publisher => wire::prefix(node).with(TOPIC_WRITER),
        _ => reader(node, it.topic),
    };
    // A publisher goes by /clock too, though the model gives it no copies.
    let clock_reader =
        (node >= SUBSCRIBERS && case.is_time_simulated()).then(|| reader(node, CLOCK));
    let list_at = |time| Announcement {
        time,
        writer: LIST_WRITER,
        change: node_list(
            name,
            node,
            &Vec::from_iter(
                own()
                    .filter(|it| it.listed.start <= time)
                    .map(guid)
                    .chain(clock_reader),
            ),
        ),
    };
    let list_writer = endpoint(
        wire::prefix(node).with(LIST_WRITER),
        [NODES_TOPIC, NODES_TYPE],
        true,
        true,
    );
    let mut all = vec![
        Announcement {
            time: start,
            writer: EntityId::PUBLICATIONS_WRITER,
            change: list_writer,
        },
        list_at(start),
    ];
    all.extend(clock_reader.map(|it| Announcement {
        time: start,
        writer: EntityId::SUBSCRIPTIONS_WRITER,
        change: endpoint(
            it,
            ["rt/clock", wire::type_name(&case.topics[CLOCK])[1]],
            false,
            false,
        ),
    }));
    for registration in own() {
        let (topic, listed) = (&case.topics[registration.topic], &registration.listed);
        let is_writer = registration.role == Role::Publisher;
        let is_reliable = is_writer
            || (case.steps.iter()).any(|(_, step)| {
                matches!(step, Step::Subscribe(it, transport)
                    if (it.node, it.topic) == (node, registration.topic) && !transport.has_short_queue)
            });
        let names = [
            &format!("rt{}", topic_name(registration.topic)),
            wire::type_name(topic)[1],
        ];
        let writer = match is_writer {
            true => EntityId::PUBLICATIONS_WRITER,
            false => EntityId::SUBSCRIPTIONS_WRITER,
        };
        let change = endpoint(guid(registration), names, is_reliable, topic.is_latched);
        all.extend([
            Announcement {
                time: listed.start,
                writer,
                change,
            },
            list_at(listed.start),
        ]);
        // A writer goes with its process.
        if !is_writer && listed.end < NEVER {
            let change = Change::End(guid(registration));
            all.push(Announcement {
                time: listed.end,
                writer,
                change,
            });
        }
    }
    all.sort_by_key(|it| it.time);
    all
}
