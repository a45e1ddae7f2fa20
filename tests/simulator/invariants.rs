//! What must hold between the true trace and rosmon's account of it.

use std::fmt;
use std::ops::Range;

use rosmon_engine::Status;
use rosmon_event::Scope;

use crate::case::{CLOCK, Case, Cuts, MS, Micros, Millis, Protocol, Step, TOPICS};
use crate::rules::{Rule, Truth, overlap};
use crate::run::{Outcome, Send, hides};
use crate::world::{Link, Message, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    NoPanic,
    Once,
    InOrder,
    NoneMissed,
    RealViolations,
    EarnedOk,
    OneNoticeForEachLoss,
}

impl fmt::Display for Invariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoPanic => "rosmon does not panic",
            Self::Once => "no message counts twice",
            Self::InOrder => "messages count in order",
            Self::NoneMissed => "with nothing lost, every message counts",
            Self::RealViolations => "every violation is real",
            Self::EarnedOk => "`ok` means that the true trace satisfies the rule",
            Self::OneNoticeForEachLoss => "an overflow of the ring is told once",
        })
    }
}

pub struct Breach {
    pub invariant: Invariant,
    pub details: String,
}

fn ensure(holds: bool, invariant: Invariant, details: impl Fn() -> String) -> Result<(), Breach> {
    holds.then_some(()).ok_or_else(|| Breach {
        invariant,
        details: details(),
    })
}

/// How much the invariants had to judge.
#[derive(Default)]
pub struct Tally {
    cases: u64,
    with_loss: u64,
    properties: u64,
    ok: u64,
    violated: u64,
    /// Those that were known to count once, in order and with none missing.
    exact_messages: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.cases += other.cases;
        self.with_loss += other.with_loss;
        self.properties += other.properties;
        self.ok += other.ok;
        self.violated += other.violated;
        self.exact_messages += other.exact_messages;
    }

    /// A monitor that is always blind would keep the invariants on verdicts.
    pub fn assert_not_vacuous(&self) {
        assert!(self.ok * 4 > self.properties, "too few ended ok");
        assert!(self.violated * 5 > self.properties, "too few were violated");
        assert!(self.with_loss * 10 > self.cases, "too few lost packets");
        assert!(self.exact_messages > self.cases * 15, "too few messages");
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |part: u64, whole: u64| 100 * part / whole.max(1);
        write!(
            f,
            "  {} properties, {}% ok and {}% violated; {} messages counted exactly; \
             {}% of the seeds lost packets",
            self.properties,
            percent(self.ok, self.properties),
            percent(self.violated, self.properties),
            self.exact_messages,
            percent(self.with_loss, self.cases),
        )
    }
}

pub fn check(case: &Case, world: &World, outcome: &Outcome) -> Result<Tally, Breach> {
    let mut tally = Tally {
        cases: 1,
        with_loss: (outcome.packets_lost > 0).into(),
        ..Tally::default()
    };
    for topic in 0..CLOCK {
        tally.exact_messages += check_sends(case, world, outcome, topic)?;
    }
    check_alerts(case, world, outcome)?;
    check_summaries(case, world, outcome, &mut tally)?;
    check_notices(case, outcome)?;
    Ok(tally)
}

/// Since when the rules that were in force have all been such.
fn in_force_since(outcome: &Outcome, is_such: impl Fn(&[Rule]) -> bool) -> Option<Micros> {
    let lineups = outcome.lineups.iter().rev();
    let such = lineups.take_while(|(_, rules)| is_such(rules));
    such.last().map(|(ready, _)| *ready)
}

/// The spans in which no verdict relied on the topic's messages being all seen.
fn gaps_on(outcome: &Outcome, topic: usize) -> impl Iterator<Item = &Range<Micros>> {
    let gaps = outcome.gaps.iter();
    gaps.filter_map(move |(gap, span)| hides(&gap.scope, topic).then_some(span))
}

/// It came in a gap or at its very end, so no verdict relied on what came before it.
fn follows_gap(outcome: &Outcome, topic: usize, send: &Send) -> bool {
    gaps_on(outcome, topic).any(|gap| gap.contains(&send.time))
}

/// Says how many messages were held to an exact count.
fn check_sends(case: &Case, world: &World, outcome: &Outcome, topic: usize) -> Result<u64, Breach> {
    let (sends, messages) = (&outcome.sends[topic], &world.messages[topic]);
    let account = |what: String| {
        let sends = sends.iter().map(|send| {
            let (n, x) = send.content.unwrap_or_default();
            let gap = if send.is_in_gap { " in a gap" } else { "" };
            format!("\n  {:>12}  send n = {n}, x = {x}{gap}", Millis(send.time))
        });
        let sends: String = sends.collect();
        format!("On /{}, {what}. rosmon gave:{sends}", TOPICS[topic])
    };
    let seen: Vec<_> = sends.iter().filter_map(|send| send.content).collect();
    let has_missed = outcome.misses.iter().any(|(scope, _)| hides(scope, topic));
    let is_lossless = outcome.packets_lost == 0;
    let since = in_force_since(outcome, |rules| rules.iter().any(|it| it.reads(topic)));
    let since = since.filter(|_| is_lossless).unwrap_or(case.end);

    if case.topics[topic].repeats {
        let passed = messages
            .iter()
            .filter(|it| it.copies.last() > Some(&case.attach));
        let passed = passed.count();
        let trusted = sends
            .iter()
            .filter(|it| it.content.is_some() && !follows_gap(outcome, topic, it));
        ensure(
            !is_lossless || trusted.count() <= passed,
            Invariant::Once,
            || account(format!("only {passed} messages went by")),
        )?;
    } else {
        let mut latest = 0;
        for (index, send) in sends.iter().enumerate() {
            let Some(content @ (n, _)) = send.content else {
                continue;
            };
            let is_repeat = sends[..index].iter().any(|it| it.content == Some(content));
            ensure(
                !is_repeat || (send.is_in_gap && has_missed),
                Invariant::Once,
                || account(format!("n = {n} counts twice")),
            )?;
            ensure(n > latest || send.is_in_gap, Invariant::InOrder, || {
                account(format!("n = {n} comes after {latest}"))
            })?;
            latest = latest.max(n);
        }
    }

    // rosmon may have to report a miss where a link is joined at a segment that has overtaken
    // another or that the filter takes for a message's start, where no master lists the link,
    // or where a link closes among messages that repeat.
    let is_unlisted = world.master_ends.iter().any(|end| *end < since);
    let is_unruly = |link: &Link| {
        link.subscription.topic == topic
            && (link.transport.is_unruly || matches!(link.transport.cuts, Cuts::Random(_)))
    };
    let misses = outcome
        .misses
        .iter()
        .filter(|(scope, _)| hides(scope, topic));
    let may_miss = is_unlisted || case.topics[topic].repeats || world.links.iter().any(is_unruly);
    let excused = misses.filter(|_| may_miss);
    let since = excused.map(|(_, end)| *end).fold(since, Micros::max);
    // Only a gap excuses a message that was taken for a copy of one with the same bytes.
    let is_in_gap = |it: &Message| {
        let passage = it.published..it.copies.last().map_or(0, |last| last + 1);
        case.topics[topic].repeats && gaps_on(outcome, topic).any(|gap| overlap(gap, &passage))
    };
    // One that first passes as a replay to a new reader may pass for a value from before the attach.
    let may_be_initial = |it: &Message| {
        let unsent = it.published..it.sent().map_or(0, |sent| sent + 1);
        let is_replay =
            |link: &Link| link.publisher == it.publisher && unsent.contains(&link.open.start);
        case.protocol == Protocol::Rtps
            && case.topics[topic].is_latched
            && (it.was_dropped || world.links.iter().any(is_replay))
    };
    let due = messages.iter().filter(|it| {
        it.published > since
            && !may_be_initial(it)
            && !is_in_gap(it)
            && it.sent().is_some_and(|sent| sent + 100 * MS < case.end)
    });
    let mut unreadable = sends
        .iter()
        .filter(|it| it.content.is_none() && world.links.iter().any(is_unruly));
    let mut unmatched = seen.clone();
    for message in due.clone() {
        let place = unmatched
            .iter()
            .position(|it| *it == (message.n, message.x));
        // The filter may have cut one short, which counts with its fields unknown.
        if place.is_none() && unreadable.next().is_some() {
            continue;
        }
        ensure(place.is_some(), Invariant::NoneMissed, || {
            account(format!(
                "the one of {} is missing",
                Millis(message.published)
            ))
        })?;
        unmatched.swap_remove(place.unwrap_or_default());
    }
    Ok(due.count() as u64)
}

fn all_rules(case: &Case) -> impl Iterator<Item = Rule> {
    let reloaded = case.steps.iter().flat_map(|(_, step)| match step {
        Step::Reload(rules) => &rules[..],
        _ => &[],
    });
    case.rules.iter().chain(reloaded).copied()
}

fn rule_named(case: &Case, name: &str) -> Rule {
    let rule = all_rules(case).find(|rule| rule.name() == name);
    rule.expect("rosmon names only the case's rules")
}

fn check_alerts(case: &Case, world: &World, outcome: &Outcome) -> Result<(), Breach> {
    let watched = outcome.lineups.last().map_or(case.end, |(ready, _)| *ready)..case.end;
    let truth = Truth::new(case, world, watched);
    for alert in &outcome.alerts {
        let [after, by] = alert.between;
        // Samples that have waited for discovery data are judged when the wait ends.
        let waits = outcome
            .gaps
            .iter()
            .filter(|(gap, _)| gap.scope == Scope::Time);
        let waits = waits.filter(|(_, span)| span.contains(&by));
        let after = waits.map(|(_, span)| span.start).fold(after, Micros::min);
        let possible = truth.possible(rule_named(case, &alert.property));
        let is_real = possible.iter().any(|it| overlap(it, &(after..by + 1)));
        ensure(is_real, Invariant::RealViolations, || {
            let (after, by) = (Millis(after), Millis(by));
            let (name, account) = (&alert.property, outcome.timeline());
            format!("{name} fired between {after} and {by}. rosmon gave:{account}")
        })?;
    }
    for summary in &outcome.summaries {
        let rule = rule_named(case, &summary.name);
        if rule.is_counted() && summary.violations > 0 {
            let (counted, most) = (summary.violations, truth.possible(rule).len() as u64);
            // A latched value may be judged as such, and then go by on a link that lags.
            let is_latched = case.topics[rule.topic].is_latched;
            // In a gap, a copy of a message that repeats may pass for a new one.
            let doubtful = (outcome.sends[rule.topic].iter()).filter(|it| {
                case.topics[rule.topic].repeats && follows_gap(outcome, rule.topic, it)
            });
            let spare = u64::from(is_latched) + doubtful.count() as u64;
            ensure(
                counted <= most + if most > 0 { spare } else { 0 },
                Invariant::RealViolations,
                || {
                    format!(
                        "{} has {counted} violations, of {most} at most",
                        summary.name
                    )
                },
            )?;
        }
    }
    Ok(())
}

fn check_summaries(
    case: &Case,
    world: &World,
    outcome: &Outcome,
    tally: &mut Tally,
) -> Result<(), Breach> {
    for summary in &outcome.summaries {
        let rule = rule_named(case, &summary.name);
        tally.properties += 1;
        tally.violated += u64::from(summary.status == Status::Violated);
        tally.ok += u64::from(summary.status == Status::Ok);
        // `pending` passes too, so it must hide no violation either.
        if matches!(summary.status, Status::Ok | Status::Pending)
            && let Some(since) = in_force_since(outcome, |rules| rules.contains(&rule))
        {
            let watched = since..case.end;
            let violation = Truth::new(case, world, watched).certain(rule);
            ensure(violation.is_none(), Invariant::EarnedOk, || {
                let (since, at) = (Millis(since), Millis(violation.unwrap_or_default()));
                let (name, misses) = (&summary.name, &outcome.misses);
                let told = (outcome.blind_notices.iter()).map(|it| &it.reason);
                format!(
                    "{name}, ready at {since}, was violated at {at}.\nBlind: {:?}\nMissed: {misses:?}",
                    Vec::from_iter(told)
                )
            })?;
        }
    }
    Ok(())
}

fn check_notices(case: &Case, outcome: &Outcome) -> Result<(), Breach> {
    let count = |is_it: fn(&Step) -> bool| case.steps.iter().filter(|(_, it)| is_it(it)).count();
    let overflows = count(|step| matches!(step, Step::Pause(_, Some(_))));
    // Properties that start during an overflow, and each set that started apart, are told apart.
    let lineups = 1 + count(|step| matches!(step, Step::Reload(_)));
    let mut times: Vec<_> = (outcome.blind_notices.iter())
        .filter(|it| it.reason.starts_with("packets were lost"))
        .map(|it| it.time)
        .collect();
    times.dedup();
    let is_once = times.len() <= overflows * lineups;
    ensure(is_once, Invariant::OneNoticeForEachLoss, || {
        let notices = outcome.blind_notices.iter();
        let lines = notices.map(|it| format!("  {:>12}  {}", Millis(it.time), it.reason));
        lines.collect::<Vec<_>>().join("\n")
    })
}
