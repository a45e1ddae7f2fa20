//! The model's rules: their text for rosmon, and their meaning, worked out naively from
//! the true trace.

use std::fmt;
use std::ops::Range;

use rosmon_ros1::api::Role;

use crate::case::{CLOCK, Case, MS, Micros, TOPICS};
use crate::clock::Clock;
use crate::world::{Message, NEVER, World};

/// The `x` that `Bounded`, `BoundedTail` and `Guarded` forbid.
pub const FORBIDDEN: i32 = 9;
/// The `x` that asks for an answer on the other topic.
pub const TRIGGER: i32 = 1;
const LONGEST_SILENCE: Micros = 400 * MS;
const LONGEST_ANSWER: Micros = 300 * MS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bounded,
    /// Its field follows the array, so the filter may trim nothing.
    BoundedTail,
    Numbered,
    Alive,
    Answered,
    /// It reads the other topic's latest value, which may have been latched before the attach.
    Guarded,
    /// It always holds, since no publisher of the model publishes after it has unregistered.
    NoZombie,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Bounded,
        Self::BoundedTail,
        Self::Numbered,
        Self::Alive,
        Self::Answered,
        Self::Guarded,
        Self::NoZombie,
    ];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    pub kind: Kind,
    pub topic: usize,
}

pub fn scenario(rules: &[Rule]) -> String {
    let properties: String = rules.iter().map(|rule| format!("    {rule}\n")).collect();
    format!("Source:\n    topic: a, b\n    node: pub_a, pub_b\nProperty:\n{properties}")
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (own, other) = (TOPICS[self.topic], TOPICS[1 - self.topic]);
        let [silence, answer] = [LONGEST_SILENCE, LONGEST_ANSWER].map(|span| span / MS);
        write!(f, "ltl {}: [] ", self.name())?;
        match self.kind {
            Kind::Bounded => write!(f, "{own}.x != {FORBIDDEN}"),
            Kind::BoundedTail => write!(f, "{own}.tail != {FORBIDDEN}"),
            Kind::Numbered => write!(f, "{own}.n == prev({own}.n) + 1"),
            Kind::Alive => write!(f, "age({own}) <= {silence}ms"),
            Kind::Answered => write!(
                f,
                "{own}.send and {own}.x == {TRIGGER} => <>[0,{answer}ms] {other}.send"
            ),
            Kind::Guarded => write!(f, "{own}.send => {other}.x != {FORBIDDEN}"),
            Kind::NoZombie => write!(
                f,
                "pub_{own}.send({own}) => (not pub_{own}.unregister S pub_{own}.register)"
            ),
        }
    }
}

/// The true trace is the messages that reached a subscriber, in the order of their publication.
///
/// A message has no one time, since its copies pass at different times. So a rule has a lenient
/// and a strict reading: an alert must be a violation by some choice of times, and `ok` is
/// wrong only if there is a violation by every choice.
pub struct Truth<'a> {
    world: &'a World,
    clock: Clock,
    attach: Micros,
    /// From the rule's `ready` to the end of the run.
    watched: Range<Micros>,
}

/// From the moment that a message is published until its last copy has gone by.
fn span(message: &Message) -> Range<Micros> {
    let last = message.copies.last().copied().max(message.delivered);
    message.published..last.map_or(0, |last| last + SLACK)
}

/// For ACKs, ticks and the order of events within an instant.
const SLACK: Micros = 10 * MS;

impl<'a> Truth<'a> {
    pub fn new(case: &Case, world: &'a World, watched: Range<Micros>) -> Self {
        let clock = match case.is_time_simulated() {
            true => Clock::simulated(&world.messages[CLOCK]),
            false => Clock::Wall,
        };
        Self {
            world,
            clock,
            attach: case.attach,
            watched,
        }
    }

    fn sent(&self, topic: usize) -> impl DoubleEndedIterator<Item = &Message> + Clone {
        (self.world.messages[topic].iter()).filter(|it| it.sent().is_some())
    }

    /// Those that rosmon must have checked.
    fn is_due(&self, message: &Message) -> bool {
        message.published > self.watched.start
            && (message.sent()).is_some_and(|sent| sent + SLACK < self.watched.end)
    }

    /// Else the robot may be booting, and a silence counts only from the topic's first message.
    fn was_under_way(&self, topic: usize) -> bool {
        self.world.registrations.iter().any(|it| {
            (it.role, it.topic) == (Role::Publisher, topic)
                && it.listed.start < self.attach
                && it.listed.end.min(self.world.nodes[it.node].life.end) > self.watched.start
        })
    }

    /// For each violation that there may be, when it may be raised.
    pub fn possible(&self, rule: Rule) -> Vec<Range<Micros>> {
        let (own, other) = (self.sent(rule.topic), self.sent(1 - rule.topic));
        let from_then_on = |message: &Message| message.published..NEVER;
        match rule.kind {
            Kind::Bounded | Kind::BoundedTail => {
                let all = self.world.messages[rule.topic].iter();
                all.filter(|it| it.x == FORBIDDEN)
                    .map(from_then_on)
                    .collect()
            }
            Kind::Numbered => {
                let pairs = own.clone().zip(own.skip(1));
                // A backlog from before the watch may have holes that no other link will fill.
                let is_hole = |it: &Message| it.was_dropped && it.published < self.watched.start;
                let skips = pairs.filter(|(last, next)| next.n != last.n + 1 || is_hole(last));
                skips.map(|(_, next)| from_then_on(next)).collect()
            }
            Kind::Alive => {
                let starts = [0].into_iter().chain(own.clone().map(|it| it.published));
                let ends = own.map(|it| span(it).end).chain([NEVER]);
                let silences = starts.zip(ends);
                let overdue = silences
                    .map(|(start, end)| self.clock.earliest_after(start, LONGEST_SILENCE)..end);
                overdue.filter(|it| !it.is_empty()).collect()
            }
            Kind::Answered => {
                let is_surely_answered = |asked: Range<Micros>| {
                    let due = self.clock.earliest_after(asked.start, LONGEST_ANSWER);
                    let mut answers = other.clone().map(span);
                    answers.any(|answer| answer.start > asked.end && answer.end <= due)
                };
                let asked = own.filter(|it| it.x == TRIGGER && !is_surely_answered(span(it)));
                let overdue =
                    |it: &Message| self.clock.earliest_after(it.published, LONGEST_ANSWER)..NEVER;
                asked.map(overdue).collect()
            }
            Kind::Guarded => {
                // While each forbidden value may be the latest.
                let all = &self.world.messages[1 - rule.topic];
                let forbidden = all.iter().enumerate().filter(|(_, it)| it.x == FORBIDDEN);
                let in_force = forbidden.map(|(index, it)| {
                    let next = all[index + 1..].iter().find(|it| it.sent().is_some());
                    it.published..next.map_or(NEVER, |next| span(next).end)
                });
                let in_force: Vec<_> = in_force.collect();
                let may_meet = |it: &&Message| in_force.iter().any(|own| overlap(own, &span(it)));
                let all = self.world.messages[rule.topic].iter();
                all.filter(may_meet).map(from_then_on).collect()
            }
            Kind::NoZombie => Vec::new(),
        }
    }

    /// When a violation came that there is by every choice of times.
    pub fn certain(&self, rule: Rule) -> Option<Micros> {
        let (own, other) = (self.sent(rule.topic), self.sent(1 - rule.topic));
        let mut due = own.clone().filter(|it| self.is_due(it));
        let culprit = match rule.kind {
            Kind::Bounded | Kind::BoundedTail => due.find(|it| it.x == FORBIDDEN),
            Kind::Numbered => {
                // Messages that reached nobody have used up numbers, and nothing says how many.
                let all = self.world.messages[rule.topic].windows(2);
                let mut pairs = all.filter(|pair| pair.iter().all(|it| self.is_due(it)));
                let skip = pairs.find(|pair| {
                    let between = pair[0].published..span(&pair[1]).end;
                    pair[1].n != pair[0].n + 1
                        && !self.clock.starts_afresh_in(&between, self.watched.start)
                });
                skip.map(|pair| &pair[1])
            }
            Kind::Alive => {
                let (all, mut heard) = (&self.world.messages[rule.topic], self.watched.start);
                if !self.was_under_way(rule.topic) {
                    heard = span(due.next()?).end;
                }
                let spans = all.iter().map(span);
                for next in spans.chain(std::iter::once(self.watched.end..NEVER)) {
                    let due = self.clock.latest_after(heard, LONGEST_SILENCE);
                    if next.start.min(self.watched.end) > due + SLACK {
                        return Some(due);
                    }
                    heard = heard.max(next.start).max(next.end);
                }
                None
            }
            Kind::Answered => due.find(|asked| {
                let due = self.clock.latest_after(span(asked).end, LONGEST_ANSWER);
                let window = asked.published..due + SLACK;
                let mut answers = self.world.messages[1 - rule.topic].iter();
                let may_answer =
                    |it: &Message| window.contains(&it.published) || overlap(&window, &span(it));
                asked.x == TRIGGER && window.end < self.watched.end && !answers.any(may_answer)
            }),
            Kind::Guarded => due.find(|sent| {
                let mut earlier = other.clone().rev();
                let latest = earlier.find(|it| it.published < span(sent).end);
                latest.is_some_and(|it| {
                    it.x == FORBIDDEN && self.is_due(it) && span(it).end < sent.published
                })
            }),
            Kind::NoZombie => None,
        };
        culprit.map(|it| it.published)
    }
}

pub fn overlap(one: &Range<Micros>, other: &Range<Micros>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

impl Rule {
    pub fn name(self) -> String {
        format!("{:?}_{}", self.kind, TOPICS[self.topic]).to_lowercase()
    }

    pub fn reads(self, topic: usize) -> bool {
        self.topic == topic || matches!(self.kind, Kind::Answered | Kind::Guarded)
    }

    /// Each message brings one violation at most.
    pub fn is_counted(self) -> bool {
        !matches!(self.kind, Kind::Alive | Kind::NoZombie)
    }
}
