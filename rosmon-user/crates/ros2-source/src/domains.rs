//! Which of this host's domains is watched. Two are never merged, since each has its own /cmd_vel.

use std::collections::BTreeMap;

use crate::scan::Participant;

/// The ports of a higher one would not fit in 16 bits.
pub const MAX_DOMAIN: u32 = 232;
/// Of one domain's programs, in a sentence.
const MAX_NAMED: usize = 3;

#[derive(Clone)]
pub struct NamedDomain {
    pub id: u32,
    /// The flag or the variable that names it.
    pub source: String,
}

pub enum Choice {
    /// None is named, and no participant runs here.
    Open,
    One {
        domain: u32,
        /// The other domains in words, if there are any.
        others: Option<String>,
    },
    /// All of them, in words.
    Several(String),
}

/// How likely a participant is to be the robot's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Daemon,
    PlainDds,
    Node,
}

impl Rank {
    fn of(participant: &Participant) -> Self {
        match participant.program() {
            Some(program) if program.is_daemon() => Self::Daemon,
            Some(program) if !program.is_ros() => Self::PlainDds,
            _ => Self::Node,
        }
    }
}

pub fn choose(participants: &[Participant], named: Option<&NamedDomain>) -> Choice {
    let mut ranks = BTreeMap::new();
    for participant in participants {
        let rank = ranks.entry(participant.domain).or_insert(Rank::Daemon);
        *rank = Rank::of(participant).max(*rank);
    }
    let best = ranks.values().max();
    let likeliest = ranks.iter().filter(|(_, rank)| Some(*rank) == best);
    let likeliest: Vec<_> = likeliest.map(|(domain, _)| *domain).collect();
    let domain = match (named, &likeliest[..]) {
        (Some(named), _) => named.id,
        (None, []) => return Choice::Open,
        (None, [only]) => *only,
        (None, _) => return Choice::Several(describe(ranks.keys(), participants)),
    };
    ranks.remove(&domain);
    Choice::One {
        domain,
        others: (!ranks.is_empty()).then(|| describe(ranks.keys(), participants)),
    }
}

/// As in `domain 0 (talker, listener) and domain 7 (rviz2)`.
fn describe<'a>(domains: impl Iterator<Item = &'a u32>, participants: &[Participant]) -> String {
    let one = |domain: &u32| {
        let members = participants.iter().filter(|it| it.domain == *domain);
        let names = members.map(|it| it.program().map_or("an unseen process", |it| &it.name));
        let names: Vec<_> = names.collect();
        let listed = names[..names.len().min(MAX_NAMED)].join(", ");
        match names.len().saturating_sub(MAX_NAMED) {
            0 => format!("domain {domain} ({listed})"),
            more => format!("domain {domain} ({listed} and {more} more)"),
        }
    };
    Vec::from_iter(domains.map(one)).join(" and ")
}
