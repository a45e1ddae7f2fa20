//! Who may use a name.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use rosmon_capture::processes::DELETED;
use rosmon_event::{Actor, Glob, Name, Pid, Usage};
use rosmon_spec::{MAX_PROTECTED_BYTES, Permit, Protection};
use serde::Serialize;

const MAX_BANS: usize = 1024;
const MAX_PINS: usize = 4096;

/// A sender that a `cut` keeps out, under this name and in this process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ban {
    #[serde(serialize_with = "as_word")]
    pub usage: Usage,
    pub name: Name,
    pub node: Name,
    pub pid: Option<u32>,
    pub property: String,
}

fn as_word<S: serde::Serializer>(usage: &Usage, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(usage.as_str())
}

/// One end of a link.
pub struct Party {
    /// Its own word.
    pub node: Name,
    pub actor: Arc<Actor>,
    /// For a process of this host, all of the host's.
    pub addresses: Vec<IpAddr>,
}

impl Party {
    /// Its executable, and then its script. A program that has been rebuilt is still the same.
    fn programs(&self) -> impl Iterator<Item = &str> {
        let process = self.actor.process.iter();
        process
            .flat_map(|it| it.exe.iter().chain(&it.script))
            .map(|it| it.trim_end_matches(DELETED))
    }

    /// What stays the same when a node is started again. `None` if it can't be told.
    fn likeness(&self) -> Option<String> {
        match &self.actor.process {
            Some(process) => process
                .exe
                .as_ref()
                .map(|_| Vec::from_iter(self.programs()).join(" ")),
            None => self
                .actor
                .peer
                .as_ref()
                .map(|it| format!("a program at {it}")),
        }
    }

    fn meets(&self, permit: &Permit) -> bool {
        let runs = |glob: &Glob| self.programs().any(|it| glob.matches(&Name::new(it)));
        let user = self.actor.process.as_ref().and_then(|it| it.user.as_ref());
        permit.node.as_ref().is_none_or(|it| it.matches(&self.node))
            && permit.program.as_ref().is_none_or(runs)
            && permit.user.as_ref().is_none_or(|it| Some(it) == user)
            && permit
                .network
                .is_none_or(|network| self.addresses.iter().any(|it| is_within(*it, network)))
    }
}

fn is_within(address: IpAddr, (network, bits): (IpAddr, u32)) -> bool {
    let difference = match (address, network) {
        (IpAddr::V4(one), IpAddr::V4(other)) => u128::from(one.to_bits() ^ other.to_bits()) << 96,
        (IpAddr::V6(one), IpAddr::V6(other)) => one.to_bits() ^ other.to_bits(),
        _ => return false,
    };
    difference.leading_zeros() >= bits
}

#[derive(Default)]
pub struct Policy {
    /// Each scenario that protects a name has a list, and each list must allow.
    lists: BTreeMap<(Usage, Name), Vec<Vec<Permit>>>,
    pub bans: Vec<Ban>,
    /// Anyone can take a node's name. Where nothing else is asked of it, it is tied to whatever first had it.
    pins: BTreeMap<Name, String>,
}

impl Policy {
    pub fn protect(&mut self, protections: Vec<Protection>) {
        self.lists.clear();
        for Protection {
            usage,
            name,
            permits,
        } in protections
        {
            self.lists.entry((usage, name)).or_default().push(permits);
        }
    }

    pub fn protected(&self) -> impl Iterator<Item = (Usage, &Name)> {
        self.lists.keys().map(|(usage, name)| (*usage, name))
    }

    /// Those too from which only a cut sender is kept.
    pub fn guarded(&self) -> impl Iterator<Item = (Usage, &Name)> {
        self.protected()
            .chain(self.bans.iter().map(|it| (it.usage, &it.name)))
    }

    pub fn guards(&self, usage: Usage, name: &Name) -> bool {
        self.lists.contains_key(&(usage, name.clone()))
            || self
                .bans
                .iter()
                .any(|it| (it.usage, &it.name) == (usage, name))
    }

    pub fn ban(&mut self, ban: Ban) -> Result<(), String> {
        if ban.pid == Some(std::process::id()) {
            return Err("rosmon itself sent the message".to_owned());
        }
        if ban.name.as_str().len() > MAX_PROTECTED_BYTES {
            return Err(format!(
                "the gate takes no name of more than {MAX_PROTECTED_BYTES} bytes"
            ));
        }
        if self.bans.len() == MAX_BANS {
            return Err(format!("{MAX_BANS} senders are cut off already"));
        }
        self.bans.push(ban);
        Ok(())
    }

    pub fn release(&mut self, node: Option<&Name>) -> Vec<Name> {
        let is_meant = |it: &Name| node.is_none_or(|node| node == it);
        let banned = self
            .bans
            .extract_if(.., |it| is_meant(&it.node))
            .map(|it| it.node);
        let mut released = BTreeSet::from_iter(banned);
        // To release all that were cut off is not to trust anyone with any name.
        released.extend(
            node.and_then(|it| self.pins.remove_entry(it))
                .map(|(node, _)| node),
        );
        released.into_iter().collect()
    }

    /// An error says why not.
    pub fn judge(&mut self, usage: Usage, name: &Name, party: &Party) -> Result<(), String> {
        let pid = Pid::of(&party.actor).map(|it| it.0);
        if pid == Some(std::process::id()) {
            return Ok(());
        }
        let is_its = |ban: &&Ban| ban.node == party.node || (ban.pid.is_some() && ban.pid == pid);
        if let Some(ban) = self
            .bans
            .iter()
            .filter(is_its)
            .find(|it| (it.usage, &it.name) == (usage, name))
        {
            return Err(format!(
                "{} has cut it off, until `rosmon release {}`",
                ban.property, ban.node
            ));
        }
        let is_by_name_alone =
            |it: &&Permit| it.program.is_none() && it.user.is_none() && it.network.is_none();
        let mut needs_pin = false;
        for list in self.lists.get(&(usage, name.clone())).into_iter().flatten() {
            let met = Vec::from_iter(list.iter().filter(|it| party.meets(it)));
            if met.is_empty() {
                return Err("no entry of the gate allows it".to_owned());
            }
            needs_pin |= met.iter().all(is_by_name_alone);
        }
        let Some(likeness) = party.likeness().filter(|_| needs_pin) else {
            return Ok(());
        };
        match self.pins.get(&party.node) {
            Some(first) if *first != likeness => Err(format!("its name was first used by {first}")),
            None if self.pins.len() < MAX_PINS => {
                self.pins.insert(party.node.clone(), likeness);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rosmon_event::Process;

    use super::*;

    fn policy(list: &str) -> Policy {
        let mut policy = Policy::default();
        policy.protect(
            rosmon_spec::parse(&format!("Gate: topic: /cmd_vel publish: {list}"))
                .unwrap()
                .gate,
        );
        policy
    }

    fn party(node: &str, address: &str, program: Option<(&str, &str)>) -> Party {
        let process = program.map(|(exe, user)| Process {
            pid: Some(7),
            exe: Some(exe.to_owned()),
            script: None,
            user: Some(user.to_owned()),
        });
        Party {
            node: Name::new(node),
            actor: Arc::new(Actor {
                peer: Some(address.to_owned()),
                process,
            }),
            addresses: vec![address.parse().unwrap()],
        }
    }

    fn admits(policy: &mut Policy, party: &Party) -> bool {
        policy
            .judge(Usage::Publish, &Name::new("/cmd_vel"), party)
            .is_ok()
    }

    #[test]
    fn an_entry_asks_for_all_that_it_has_and_a_list_for_any_entry() {
        let mut policy =
            policy(r#"node "/planner" program "planner" user "robot", address "10.0.1.0/24""#);
        for (node, address, program, is_admitted) in [
            (
                "/planner",
                "127.0.0.1",
                Some(("/opt/planner", "robot")),
                true,
            ),
            (
                "/planner",
                "127.0.0.1",
                Some(("/opt/planner (deleted)", "robot")),
                true,
            ),
            (
                "/planner",
                "127.0.0.1",
                Some(("/opt/not_planner", "robot")),
                false,
            ),
            (
                "/planner",
                "127.0.0.1",
                Some(("/opt/planner", "guest")),
                false,
            ),
            (
                "/other",
                "127.0.0.1",
                Some(("/opt/planner", "robot")),
                false,
            ),
            ("/planner", "10.0.0.255", None, false),
            ("/other", "10.0.1.255", None, true),
            ("/other", "a00:100::", None, false),
        ] {
            assert_eq!(
                admits(&mut policy, &party(node, address, program)),
                is_admitted,
                "{node} {address} {program:?}"
            );
        }
    }

    #[test]
    fn a_name_alone_is_tied_to_its_first_program_until_it_is_released() {
        let mut policy = policy(r#"node "/planner""#);
        let [own, thief] = ["/opt/planner", "/tmp/x"]
            .map(|it| party("/planner", "127.0.0.1", Some((it, "robot"))));

        assert!(admits(&mut policy, &own) && !admits(&mut policy, &thief));
        assert!(!admits(&mut policy, &party("/planner", "10.0.0.9", None)));
        assert!(policy.release(None).is_empty() && admits(&mut policy, &own));
        assert_eq!(policy.release(Some(&own.node)).len(), 1);
        assert!(admits(&mut policy, &thief));
    }
}
