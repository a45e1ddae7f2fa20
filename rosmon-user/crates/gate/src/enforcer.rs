//! The keeper's hold on the kernel's gate: its names, its lease and the segments that it drops.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use anyhow::{Context, Result};
use aya::maps::perf::{PerfEvent, PerfEventArrayBuffer};
use aya::maps::{Array, HashMap, MapData, PerfEventArray};
use rosmon_capture::kernel::{key, take_map};
use rosmon_common::flow::FlowKey;
use rosmon_common::gate::{
    ADMITTED, Dropped, Field, HELD, Half, JUDGES_CLIENT, JUDGES_SERVER, Lease,
};
use rosmon_event::{Name, Subject, Usage};
use rosmon_net::{Flow, Segment};
use rosmon_ros1::api::wire_name;

use crate::hook::Hook;
use crate::injector::Injector;
use crate::parties::monotonic_now;

/// With a client's next try at a held header, it stays well under a second.
const LEASE: Duration = Duration::from_millis(500);
/// For each CPU.
const BUFFER_PAGES: usize = 64;

pub struct Enforcer {
    pub hook: Hook,
    injector: Injector,
    lease: (Array<MapData, Lease>, Lease),
    names: HashMap<MapData, Field, u32>,
    halves: HashMap<MapData, FlowKey, Half>,
    refused: HashMap<MapData, FlowKey, u32>,
    buffers: Vec<PerfEventArrayBuffer<MapData>>,
}

/// A header that waits for a verdict.
pub struct Held {
    /// From the client to the server.
    pub link: Flow,
    pub usage: Usage,
    /// `None` for a header that may hide what it asks for.
    pub name: Option<Name>,
    pub node: Name,
    half: Half,
}

fn value_of(field: &Field) -> Option<Name> {
    Some(wire_name(&String::from_utf8_lossy(field.split()?.1)))
}

/// An odd header that is all there, and has no MD5, is some other protocol's.
fn is_foreign(half: &Half, segment: &Segment<'_>) -> bool {
    let split = segment
        .payload
        .split_first_chunk()
        .filter(|_| segment.sequence == half.first);
    let whole = split.and_then(|(length, rest)| rest.get(..u32::from_le_bytes(*length) as usize));
    half.judged == 0 && whole.is_some_and(|it| !it.windows(6).any(|it| it == b"md5sum"))
}

impl Enforcer {
    /// It is attached to nothing yet.
    pub fn load() -> Result<Self> {
        let mut hook = Hook::load()?;
        let mut dropped: PerfEventArray<_> = take_map(&mut hook.programs, "DROPPED")?;
        let cpus = aya::util::online_cpus().map_err(|(_, error)| error)?;
        let buffers = cpus
            .into_iter()
            .map(|cpu| dropped.open(cpu, Some(BUFFER_PAGES)));
        Ok(Self {
            buffers: buffers
                .collect::<Result<_, _>>()
                .context("can't open its buffers")?,
            injector: Injector::open().context("can't open a raw socket")?,
            lease: (take_map(&mut hook.programs, "LEASE")?, Lease::default()),
            names: take_map(&mut hook.programs, "NAMES")?,
            halves: take_map(&mut hook.programs, "HALVES")?,
            refused: take_map(&mut hook.programs, "REFUSED")?,
            hook,
        })
    }

    /// Readable when a segment has been dropped.
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.buffers.iter().map(AsFd::as_fd)
    }

    /// Says whether it had run out.
    pub fn renew_lease(&mut self) -> bool {
        let ((map, lease), now) = (&mut self.lease, monotonic_now());
        let earlier = std::mem::replace(&mut lease.until, now + LEASE.as_nanos() as u64);
        map.set(0, *lease, 0).is_err() || (1..monotonic_now()).contains(&earlier)
    }

    /// A name that stays is never out of the kernel's table.
    pub fn set_names(&mut self, guarded: &[(Usage, Name)]) -> Result<()> {
        let mut wanted = foldhash::HashMap::<_, u32>::default();
        for (usage, name) in guarded {
            let field = Field::new(usage.subject().as_str(), name.as_str());
            let field =
                field.with_context(|| format!("the name {name} is too long for the gate"))?;
            *wanted.entry(field.0).or_default() |= match usage {
                Usage::Publish => JUDGES_SERVER,
                Usage::Subscribe | Usage::Call => JUDGES_CLIENT,
            };
        }
        for stale in Vec::from_iter(
            self.names
                .keys()
                .flatten()
                .filter(|it| !wanted.contains_key(&it.0)),
        ) {
            self.names.remove(&stale)?;
        }
        self.lease.1.judges_clients = wanted.values().any(|it| it & JUDGES_CLIENT != 0).into();
        let inserted = wanted
            .into_iter()
            .try_for_each(|(field, judged)| self.names.insert(Field(field), judged, 0));
        inserted.context("the gate has no room for more names")
    }

    /// Each from its IP header on, with its length on the wire. TCP repeats any that found no room.
    pub fn take_dropped(&mut self) -> Vec<(Vec<u8>, usize)> {
        let mut packets = Vec::new();
        let read = |record: &[u8]| {
            let (head, packet) = record.split_at_checked(size_of::<Dropped>())?;
            let Dropped {
                start,
                copied,
                length,
            } = bytemuck::pod_read_unaligned(head);
            Some((
                packet.get(start as usize..copied as usize)?.to_vec(),
                (length - start) as usize,
            ))
        };
        for buffer in &mut self.buffers {
            buffer.for_each(|event| {
                if let PerfEvent::Sample { head, tail } = event {
                    packets.extend(read(&[head, tail].concat()));
                }
            });
        }
        packets
    }

    /// Deals with a dropped segment, unless that takes a verdict.
    pub fn take(&mut self, segment: &Segment<'_>) -> Option<Held> {
        let flow = segment.flow;
        if self.refused.get(&key(flow), 0).is_ok() {
            self.injector.reset(flow.reversed(), segment.acknowledged?);
            return None;
        }
        let Some(half) = self
            .halves
            .get(&key(flow), 0)
            .ok()
            .filter(|it| it.stage == HELD)
        else {
            // It came before the verdict on an earlier one.
            self.injector.pass_on(segment);
            return None;
        };
        let (link, asked) = match half.is_server {
            0 => (flow, Some(half)),
            _ => (
                flow.reversed(),
                self.halves.get(&key(flow.reversed()), 0).ok(),
            ),
        };
        let is_call = |it: &Half| {
            it.name
                .split()
                .is_some_and(|(key, _)| key == Subject::Service.as_str().as_bytes())
        };
        let held = Held {
            link,
            usage: match asked {
                _ if half.is_server != 0 => Usage::Publish,
                Some(asked) if is_call(&asked) => Usage::Call,
                _ => Usage::Subscribe,
            },
            name: asked
                .filter(|it| it.is_odd == 0 || half.is_server != 0)
                .and_then(|it| value_of(&it.name)),
            node: value_of(&half.node).unwrap_or_else(|| Name::new(rosmon_event::NAMELESS)),
            half,
        };
        if half.is_server == 0 && is_foreign(&half, segment) {
            self.admit(&held, segment);
            return None;
        }
        Some(held)
    }

    pub fn admit(&mut self, held: &Held, segment: &Segment<'_>) {
        let mut half = held.half;
        if half.is_server == 0 && half.judged & JUDGES_SERVER != 0 {
            half.stage = ADMITTED;
            let _ = self.halves.insert(key(held.link), half, 0);
        } else {
            self.forget(held.link);
        }
        self.injector.pass_on(segment);
    }

    pub fn refuse(&mut self, held: &Held, segment: &Segment<'_>) {
        self.bar(held.link);
        self.injector.reset(segment.flow, held.half.boundary);
        segment
            .acknowledged
            .inspect(|it| self.injector.reset(segment.flow.reversed(), *it));
    }

    /// For a link that is open. Nothing more passes, and each end is reset when it next speaks.
    pub fn close(&mut self, link: Flow) {
        self.bar(link);
        [link, link.reversed()]
            .into_iter()
            .for_each(|it| self.injector.provoke(it));
    }

    pub fn has_refused(&self, link: Flow) -> bool {
        self.refused.get(&key(link), 0).is_ok()
    }

    /// Both maps make room for a new entry, and an old one may be gone.
    fn bar(&mut self, link: Flow) {
        [link, link.reversed()]
            .into_iter()
            .for_each(|it| drop(self.refused.insert(key(it), 0, 0)));
        self.forget(link);
    }

    fn forget(&mut self, link: Flow) {
        [link, link.reversed()]
            .into_iter()
            .for_each(|it| drop(self.halves.remove(&key(it))));
    }
}
