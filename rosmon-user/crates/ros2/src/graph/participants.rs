//! The participants of the watched domain. A ROS 2 process has one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::Ipv4Addr;
use std::sync::Arc;

use rosmon_event::{Actor, Name, Origin, Pid, Time};

use super::own::Contact;
use crate::rtps::announcements::{ListedNode, ParticipantData};
use crate::rtps::{EntityId, Guid, GuidPrefix, Number, Vendor};

pub const MAX_PARTICIPANTS: usize = 4096;
const MAX_PAIRS: usize = 1 << 18;
const MAX_REMEMBERED: usize = 256;

fn remember<T>(latest: &mut VecDeque<T>, new: T) {
    latest.truncate(MAX_REMEMBERED - 1);
    latest.push_front(new);
}

pub struct Participant {
    pub data: ParticipantData,
    pub vendor: Vendor,
    /// Where its packets come from.
    pub address: Ipv4Addr,
    pub is_local: bool,
    pub actor: Arc<Actor>,
    /// Of what is learnt of it now. It is `Initial` while that may be old news.
    pub origin: Origin,
    pub found: Time,
    pub heard: Time,
    /// Its discovery data has once been complete.
    pub was_known: bool,
    /// Packets were lost since it was last heard, and its goodbye may be among them.
    pub may_have_left: bool,
    /// Its lease has all but run out. Its process may live on, as under a debugger.
    pub has_lapsed: bool,
    pub is_leaving: bool,
    /// The probe shows its samples, whatever carries them.
    pub is_probed: bool,
    /// Its writer of `ros_discovery_info`, and the number of the latest list from it.
    pub list_writer: Option<Guid>,
    pub list_number: Number,
    /// The nodes that have been registered for it, and the owner of each listed endpoint.
    pub nodes: Vec<Name>,
    pub owners: BTreeMap<EntityId, Name>,
    /// The node that has been registered for its endpoints that have none.
    pub stand_in: Option<Name>,
    /// The endpoints that have left lately, whose announcements may yet be repaired.
    pub removed: VecDeque<EntityId>,
}

impl Participant {
    pub fn new(data: ParticipantData, vendor: Vendor, address: Ipv4Addr, now: Time) -> Self {
        Self {
            data,
            vendor,
            address,
            is_local: false,
            actor: Arc::new(Actor {
                peer: Some(address.to_string()),
                process: None,
            }),
            origin: Origin::Seen,
            found: now,
            heard: now,
            was_known: false,
            may_have_left: false,
            has_lapsed: false,
            is_leaving: false,
            is_probed: false,
            list_writer: None,
            list_number: 0,
            nodes: Vec::new(),
            owners: BTreeMap::new(),
            stand_in: None,
            removed: VecDeque::new(),
        }
    }

    pub fn note_removal(&mut self, endpoint: EntityId) {
        remember(&mut self.removed, endpoint);
    }

    /// What comes after all was known is news, and what comes very late may be old.
    pub fn note_progress(&mut self, is_known: bool, is_overdue: bool) {
        self.was_known |= is_known;
        if self.was_known {
            self.origin = Origin::Seen;
        } else if is_overdue {
            self.origin = Origin::Initial;
        }
    }

    pub fn contact(&self) -> Option<Contact> {
        Contact::of(&self.data, self.vendor, self.address)
    }

    pub fn pid(&self) -> Option<Pid> {
        Pid::of(&self.actor)
    }

    /// For endpoints that belong to no node, as in a plain DDS program.
    pub fn stand_in_name(&self) -> Name {
        Name::new(&format!("_dds_{}", self.data.prefix))
    }

    /// As a reason names it.
    pub fn describe(&self) -> String {
        match self.pid() {
            Some(Pid(pid)) => format!("process {pid}"),
            None => format!("a DDS participant at {}", self.address),
        }
    }

    /// Takes its new list, and gives the nodes that have come and those that have gone.
    pub fn replace_nodes(&mut self, listed: Vec<ListedNode>) -> (Vec<Name>, Vec<Name>) {
        let mut changes = BTreeMap::<Name, isize>::new();
        for name in self.nodes.drain(..) {
            *changes.entry(name).or_default() -= 1;
        }
        self.owners.clear();
        for ListedNode { name, endpoints } in listed {
            *changes.entry(name.clone()).or_default() += 1;
            (self.owners).extend(endpoints.into_iter().map(|it| (it, name.clone())));
            self.nodes.push(name);
        }
        let by = |sign: isize| {
            let copies = |change: isize| usize::try_from(change * sign).unwrap_or(0);
            let names = changes.iter();
            Vec::from_iter(
                names.flat_map(|(name, it)| std::iter::repeat_n(name.clone(), copies(*it))),
            )
        };
        (by(1), by(-1))
    }
}

#[derive(Default)]
pub struct Participants {
    pub all: BTreeMap<GuidPrefix, Participant>,
    /// Pairs on other hosts whose packets pass here all the same, the lesser first.
    overheard: BTreeSet<(GuidPrefix, GuidPrefix)>,
    /// Those that have said goodbye lately. A last announcement may come after that, by another way.
    left: VecDeque<GuidPrefix>,
}

impl Participants {
    /// Whether that is news.
    pub fn overhear(&mut self, one: GuidPrefix, other: GuidPrefix) -> bool {
        let is_remote = |it| self.all.get(it).is_some_and(|it| !it.is_local);
        is_remote(&one)
            && is_remote(&other)
            && self.overheard.len() < MAX_PAIRS
            && self.overheard.insert((one.min(other), one.max(other)))
    }

    pub fn are_overheard(&self, one: GuidPrefix, other: GuidPrefix) -> bool {
        self.overheard.contains(&(one.min(other), one.max(other)))
    }

    pub fn has_left(&self, prefix: GuidPrefix) -> bool {
        self.left.contains(&prefix)
    }

    pub fn remove(&mut self, prefix: GuidPrefix, is_for_good: bool) -> Option<Participant> {
        if is_for_good {
            remember(&mut self.left, prefix);
        }
        (self.overheard).retain(|(one, other)| ![*one, *other].contains(&prefix));
        self.all.remove(&prefix)
    }

    pub fn has_local(&self) -> bool {
        self.all.values().any(|it| it.is_local && !it.is_leaving)
    }
}
