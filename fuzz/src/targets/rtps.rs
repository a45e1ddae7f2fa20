//! RTPS packets and what else befalls a ROS 2 graph, live or from a capture.

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rosmon_common::probe::{Change, Record};
use rosmon_common::rtps::WriterKey;
use rosmon_event::{Actor, Caller, DemandChange, Pid, Process, Time};
use rosmon_files::msg_files::find_ros2;
use rosmon_monitor::Consumer;
use rosmon_msg::Definition;
use rosmon_protocol::Decoder;
use rosmon_ros2::graph::{
    Answer, DdsProcess, Graph, HostReport, Probed, Recalled, Request, Settings,
};
use rosmon_ros2::rtps::{Body, Content, GuidPrefix, Message};

use super::DIVIDER;
use crate::probe::Probe;

/// The flags in an input's first byte.
pub const LIVE: u8 = 1;
pub const LATE: u8 = 2;
const PASSIVE: u8 = 4;
const WHOLE: u8 = 8;
/// Each sample goes through the probe too.
pub const PROBED: u8 = 16;

/// What may come before a packet, by the high half of the byte that leads it.
const OVERFLOW: u8 = 1;
const EXIT: u8 = 2;
const RELOAD: u8 = 3;
const DEFINITIONS: u8 = 4;
/// The packet stands for a record of the probe, and then for what is found in memory.
const RECORD: u8 = 5;
const RECALL: u8 = 6;
const PROBES_LOST: u8 = 7;

const OWN_PORT: u16 = 7412;

/// Looking for others would take longer than the input does.
static KNOWN: LazyLock<HashMap<&str, Arc<Definition>>> = LazyLock::new(|| {
    let names = [
        "std_msgs/msg/String",
        "geometry_msgs/msg/Twist",
        "sensor_msgs/msg/Image",
        "std_srvs/srv/SetBool_Request",
        "std_srvs/srv/SetBool_Response",
    ];
    let find = |name| {
        (
            name,
            Arc::new(find_ros2(name, None, &[], None).expect(name)),
        )
    };
    names.map(find).into()
});

/// An input of these IP packets, 2 ms apart.
pub fn input<'a>(flags: u8, packets: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut input = vec![flags];
    for packet in packets {
        input.extend([&[DEFINITIONS << 4 | 1], packet, DIVIDER].concat());
    }
    input
}

#[derive(Default)]
struct Host {
    may_send: bool,
    processes: Vec<Pid>,
    /// They come late, as from a search of the disk.
    late_answers: Vec<Answer>,
    notices: HashSet<String>,
}

impl Host {
    fn respond(&mut self, graph: &mut Graph<'_>, now: Time) {
        while let Some(request) = graph.next_request() {
            let answer = match request {
                Request::LocalAddresses => Answer::LocalAddresses(vec![Ipv4Addr::LOCALHOST]),
                Request::Identify { participant, .. } => Answer::Identified {
                    participant,
                    caller: caller(participant),
                },
                Request::OpenSocket if self.may_send => Answer::Socket(Ok(OWN_PORT)),
                other => {
                    self.note(other);
                    continue;
                }
            };
            graph.answer(now, answer);
        }
    }

    fn note(&mut self, request: Request) {
        match request {
            Request::WatchProcess(pid) => self.processes.push(pid),
            Request::Definition { type_id, .. } => {
                let found = KNOWN.get(&*type_id.name).cloned();
                let found = found.ok_or_else(|| format!("{} is not known", type_id.name));
                self.late_answers
                    .push(Answer::Definition { type_id, found });
            }
            Request::Probe(pid) => {
                let has_rclcpp = pid.0 % 2 == 0;
                (self.late_answers).push(Answer::Probed(pid, Ok(Probed { has_rclcpp })));
            }
            Request::Send { to, bytes } => {
                assert!(self.may_send && to.port() >= 1024, "it sent to {to}");
                assert!(bytes.starts_with(b"RTPS") && bytes.len() < 65_000);
            }
            Request::OpenSocket | Request::Peers(..) | Request::SendAtExit { .. } => {
                assert!(self.may_send)
            }
            Request::Notice(text) => assert!(self.notices.insert(text), "a notice came twice"),
            _ => {}
        }
    }
}

fn caller(participant: GuidPrefix) -> Caller {
    let process = Some(Process {
        pid: Some(1 + u32::from(participant.0[4])),
        ..Process::default()
    });
    Caller {
        actor: Arc::new(Actor {
            peer: None,
            process,
        }),
        is_rosmon: false,
    }
}

/// What the probe would have copied of the samples in an IP packet.
fn records(packet: &[u8]) -> impl Iterator<Item = (Record, &[u8])> {
    let datagram = packet.get(28..).unwrap_or_default();
    let submessages = Message::parse(datagram, datagram.len())
        .into_iter()
        .flatten();
    submessages.filter_map(|it| {
        let Body::Data(data) = it.body else {
            return None;
        };
        let change = Change {
            kind: (data.content == Content::End).into(),
            writer: WriterKey::new(it.writer.to_bytes()),
            instance: WriterKey::new(data.key_hash.unwrap_or_default().to_bytes()),
            number: [(data.number >> 32) as u32, data.number as u32],
            length: data.length,
            data: 4096,
            ..Change::default()
        };
        let (offset, copied, end) = (data.offset, data.bytes.len() as u32, data.length);
        Some((
            Record {
                change,
                offset,
                copied,
                end,
                ..Record::default()
            },
            data.bytes,
        ))
    })
}

fn report(is_late: bool) -> HostReport {
    let process = DdsProcess {
        pid: None,
        is_ros: true,
        ports: vec![7410],
        discovery_server: None,
        can_be_recalled: true,
    };
    HostReport {
        local_addresses: vec![Ipv4Addr::LOCALHOST],
        domain: is_late.then_some(0),
        processes: Vec::from_iter(is_late.then_some(process)),
        ..HostReport::default()
    }
}

pub fn run(input: &[u8]) {
    if let Some((flags, rest)) = input.split_first() {
        play(*flags, rest, &mut Probe::new(flags & WHOLE != 0));
    }
}

/// The low half of the byte before each packet is the pause before it, as a power of two.
pub(crate) fn play(flags: u8, mut rest: &[u8], probe: &mut Probe) {
    let (is_live, demand) = (flags & LIVE != 0, probe.demand().clone());
    let settings = Settings {
        domain: None,
        is_passive: !is_live || flags & PASSIVE != 0,
        own_prefix: GuidPrefix(*b"rosmon's own"),
        has_probes: is_live && flags & PROBED != 0,
        reads_secured: false,
    };
    let mut host = Host {
        may_send: !settings.is_passive,
        ..Host::default()
    };
    let mut now = Time::default();
    let mut graph = match is_live {
        true => Graph::new(demand.clone(), settings, now, probe),
        false => Graph::offline(demand.clone(), settings, probe),
    };
    if is_live {
        graph.answer(now, Answer::Host(report(flags & LATE != 0)));
    }
    while let [[lead, packet @ ..], later] = super::parts(rest) {
        (rest, now) = (later, now + Duration::from_millis(1 << (lead & 0xf)));
        host.respond(&mut graph, now);
        let mut answers = Vec::new();
        match lead >> 4 {
            OVERFLOW if is_live => graph.packets_lost(now),
            EXIT => answers.extend(host.processes.pop().map(Answer::Exited)),
            RELOAD if is_live => graph.set_demand(DemandChange {
                demand: demand.clone(),
                newcomers: Some(demand.clone()),
            }),
            DEFINITIONS => answers.append(&mut host.late_answers),
            RECORD | RECALL
                if let Some((record, bytes)) = packet.split_at_checked(size_of::<Record>()) =>
            {
                let (record, bytes) = (
                    bytemuck::pod_read_unaligned::<Record>(record),
                    bytes.to_vec(),
                );
                match lead >> 4 {
                    RECORD => graph.probed(now, &record, &bytes),
                    _ if record.change.is_sound() => answers.push(Answer::Recalled(
                        Pid(record.pid),
                        vec![Recalled {
                            change: record.change,
                            bytes,
                        }],
                    )),
                    _ => {}
                }
            }
            PROBES_LOST => answers.push(Answer::ProbesLost("it was told so".to_owned())),
            _ => {}
        }
        answers.into_iter().for_each(|it| graph.answer(now, it));
        for (record, bytes) in records(packet).filter(|_| settings.has_probes) {
            graph.probed(now, &record, bytes);
            host.respond(&mut graph, now);
        }
        match is_live {
            true => graph.datagram(now, packet),
            false => graph.unfiltered_packet(now, packet, packet.len()),
        }
        host.respond(&mut graph, now);
    }
    graph.tick(now + Duration::from_secs(15));
    host.respond(&mut graph, now);
    graph.finish();
}
