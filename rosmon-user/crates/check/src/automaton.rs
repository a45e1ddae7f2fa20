//! A property's monitor as a graph that is small enough to read.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use std::time::Duration;

use rosmon_engine::{Compiled, Monitor, MonitorStatus, TooLarge};
use rosmon_event::Time;
use rosmon_spec::{Formula, Language, Occasion, Property, Rule};

use super::letters::{Choices, Letters, Truths, first_verdict, weigh};
use super::{labels, outline, parts};

const MAX_DRAWN_STATES: usize = 12;
const MAX_EXPLORED_STEPS: usize = 20_000;
const MAX_EXPLORED_STATES: usize = 400;
const MAX_DRAWN_LETTERS: usize = 512;
const MAX_STATE_WORK: usize = 500;
const MAX_WAITS: usize = 8;
const INSTANT: Duration = Duration::from_nanos(1);

#[derive(Clone, Debug, PartialEq)]
pub struct Automaton {
    pub title: String,
    /// It starts in the first.
    pub states: Vec<State>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub label: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Running,
    Pending,
    /// Where the edges lead that count as a violation.
    Verdict,
    /// Stands for what is left out.
    Omitted,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// Any one of these takes it.
    pub conditions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    State(usize),
    Verdict(String),
    Omitted,
}

struct Explored {
    monitor: Box<dyn Monitor>,
    now: Time,
    /// Where each letter leads. Empty if it is finished.
    on_letters: Vec<Target>,
    on_waiting: Vec<Target>,
}

pub fn automaton(property: &Property) -> Result<Automaton, TooLarge> {
    let property = &property.as_written();
    let compiled = super::compile(property)?;
    let title = format!("{}: {}", property.name, property.text);
    let lasts = parts::subformulas(&property.rule)
        .iter()
        .any(|it| matches!(it, Formula::Lasted(..)));
    let letters = Letters::of(
        &compiled,
        Choices {
            with_nan: false,
            with_idle: lasts || !compiled.comparisons.is_empty(),
        },
    );
    let Some(letters) = letters.filter(|letters| letters.all.len() <= MAX_DRAWN_LETTERS) else {
        let states = vec![State {
            label: "too many conditions to draw".to_owned(),
            role: Role::Omitted,
        }];
        return Ok(Automaton {
            title,
            states,
            edges: Vec::new(),
        });
    };
    let explored = explore(&compiled, &letters);
    let (states, edges) = condense(
        &explored,
        &groups(&explored),
        &letters,
        &atom_names(&compiled),
    );
    Ok(Automaton {
        title,
        states,
        edges,
    })
}

fn atom_names(compiled: &Compiled<'_>) -> Vec<String> {
    let symbol = |atom: Formula| match &compiled.property.rule {
        Rule::Words(words) => words
            .symbols
            .iter()
            .find(|it| it.holds == atom)
            .map(|it| it.name.clone()),
        _ => None,
    };
    let events = compiled
        .events
        .iter()
        .map(|it| symbol(Formula::Occurs(it.clone())).unwrap_or_else(|| outline::event_text(it)));
    let comparisons = compiled
        .comparisons
        .iter()
        .map(|it| symbol(Formula::Compare(it.clone())).unwrap_or_else(|| it.text.clone()));
    events.chain(comparisons).collect()
}

fn verdict_name(occasion: Occasion, rule: &Rule) -> String {
    match (occasion, rule) {
        (Occasion::State(index), Rule::Words(words))
            if let Language::Fsm(states) = &words.language
                && let Some(state) = states.get(index) =>
        {
            format!("@{}", state.name)
        }
        (Occasion::Match, _) => "@match".to_owned(),
        (Occasion::Fail, _) => "@fail".to_owned(),
        (Occasion::Validation, _) => "@validation".to_owned(),
        _ => "violation".to_owned(),
    }
}

/// Just long enough to reach each lower bound, and to pass each upper one.
fn waits(rule: &Rule) -> Vec<Duration> {
    let limits = parts::subformulas(rule).into_iter().map(parts::limits);
    let waits = limits.flat_map(|limits| limits.into_iter().zip([Duration::ZERO, INSTANT]));
    let mut waits: Vec<_> = waits
        .map(|(limit, beyond)| limit.saturating_add(beyond))
        .filter(|it| !it.is_zero())
        .collect();
    waits.sort_unstable();
    waits.dedup();
    waits.truncate(MAX_WAITS);
    waits
}

/// Up to the first verdict on each path.
fn explore(compiled: &Compiled<'_>, letters: &Letters) -> Vec<Explored> {
    let rule = &compiled.property.rule;
    let waits = waits(rule);
    let room = (MAX_EXPLORED_STEPS / letters.all.len().max(1)).min(MAX_EXPLORED_STATES);
    let new = |monitor, now| Explored {
        monitor,
        now,
        on_letters: Vec::new(),
        on_waiting: Vec::new(),
    };
    let mut explored = vec![new(compiled.monitor.duplicate(), Time::default())];
    let mut known = HashMap::from([(weigh(&*compiled.monitor, Time::default()).finish(), 0)]);
    let mut next = 0;
    while let Some(Explored { monitor, now, .. }) = explored.get(next) {
        let (monitor, now) = (monitor.duplicate(), *now);
        let mut target = |(monitor, verdict): (Box<dyn Monitor>, Option<Occasion>), now| {
            let hasher = weigh(&*monitor, now);
            let (state, is_heavy) = (hasher.finish(), hasher.work_per_step() > MAX_STATE_WORK);
            match (verdict, known.get(&state)) {
                (Some(occasion), _) => Target::Verdict(verdict_name(occasion, rule)),
                (None, Some(&index)) => Target::State(index),
                (None, None) if is_heavy || explored.len() >= room => Target::Omitted,
                (None, None) => {
                    known.insert(state, explored.len());
                    explored.push(new(monitor, now));
                    Target::State(explored.len() - 1)
                }
            }
        };
        if monitor.status() != MonitorStatus::Finished {
            let on_letters = letters
                .all
                .iter()
                .map(|letter| target(letters.step(&*monitor, now, letter), now))
                .collect();
            // A step that the clock causes is drawn as a letter, so waiting stops just there.
            let wake = [
                monitor.deadline().map(|due| due + INSTANT),
                monitor.next_clock_step(),
            ];
            let wake = wake.into_iter().flatten().min();
            let ends = waits
                .iter()
                .map(|wait| now + *wait)
                .filter(|end| wake.is_none_or(|wake| *end < wake));
            let on_waiting = ends.chain(wake.filter(|wake| *wake > now)).map(|end| {
                let (mut monitor, mut verdicts) = (monitor.duplicate(), Vec::new());
                monitor.expire(end - INSTANT, &mut verdicts);
                target((monitor, first_verdict(&verdicts)), end)
            });
            let on_waiting = on_waiting.collect();
            (explored[next].on_letters, explored[next].on_waiting) = (on_letters, on_waiting);
        }
        next += 1;
    }
    explored
}

fn numbered<T: Ord>(keys: impl Iterator<Item = T>) -> Vec<usize> {
    let mut numbers = BTreeMap::new();
    keys.map(|key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    })
    .collect()
}

fn grouped(target: &Target, groups: &[usize]) -> Target {
    match target {
        Target::State(index) => Target::State(groups[*index]),
        other => other.clone(),
    }
}

/// For each state, the number of its group: states that no trace tells apart share one.
fn groups(explored: &[Explored]) -> Vec<usize> {
    let mut groups = numbered(
        explored
            .iter()
            .map(|it| it.monitor.status() == MonitorStatus::Pending),
    );
    loop {
        let finer = numbered(explored.iter().enumerate().map(|(index, state)| {
            let on_letters: Vec<_> = state
                .on_letters
                .iter()
                .map(|it| grouped(it, &groups))
                .collect();
            let mut on_waiting: Vec<_> = state
                .on_waiting
                .iter()
                .map(|it| grouped(it, &groups))
                .collect();
            on_waiting.retain(|target| *target != Target::State(groups[index]));
            on_waiting.dedup();
            (groups[index], on_letters, on_waiting)
        }));
        if finer == groups {
            return groups;
        }
        groups = finer;
    }
}

fn condense(
    explored: &[Explored],
    groups: &[usize],
    letters: &Letters,
    atoms: &[String],
) -> (Vec<State>, Vec<Edge>) {
    let firsts: Vec<_> = (0..MAX_DRAWN_STATES)
        .map_while(|group| explored.get(groups.iter().position(|it| *it == group)?))
        .collect();
    let mut states: Vec<_> = firsts
        .iter()
        .map(|first| State {
            label: first.monitor.describe_state(),
            role: if first.monitor.status() == MonitorStatus::Pending {
                Role::Pending
            } else {
                Role::Running
            },
        })
        .collect();
    let mut index_of = |target: &Target| {
        let state = match grouped(target, groups) {
            Target::State(group) if group < firsts.len() => return group,
            Target::Verdict(label) => State {
                label,
                role: Role::Verdict,
            },
            _ => State {
                label: "more states".to_owned(),
                role: Role::Omitted,
            },
        };
        parts::push_new(&mut states, state.clone());
        states
            .iter()
            .position(|it| *it == state)
            .unwrap_or_default()
    };
    let mut edges = Vec::new();
    for (from, first) in firsts.iter().enumerate() {
        let targets: Vec<_> = first.on_letters.iter().map(&mut index_of).collect();
        let mut conditions = BTreeMap::<usize, Vec<String>>::new();
        for &to in &targets {
            conditions.entry(to).or_insert_with(|| {
                let leading = |there: bool| -> Vec<&Truths> {
                    letters
                        .all
                        .iter()
                        .zip(&targets)
                        .filter(|(_, it)| (**it == to) == there)
                        .map(|(letter, _)| letter)
                        .collect()
                };
                labels::condition(&leading(true), &leading(false), atoms)
            });
        }
        for to in first
            .on_waiting
            .iter()
            .map(&mut index_of)
            .filter(|to| *to != from)
        {
            parts::push_new(conditions.entry(to).or_default(), "time passes".to_owned());
        }
        // Steps that change nothing would crowd out those that do.
        conditions.remove(&from);
        edges.extend(conditions.into_iter().map(|(to, conditions)| Edge {
            from,
            to,
            conditions,
        }));
    }
    (states, edges)
}
