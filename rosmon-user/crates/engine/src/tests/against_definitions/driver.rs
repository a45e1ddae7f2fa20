//! Drives one monitor as a running property does, but with any truths for its atoms.

use std::hash::{DefaultHasher, Hasher};

use rosmon_event::{EventKind, Time};
use rosmon_spec::Occasion;

use super::naive::{FALSE, Judgement, NAN, Step, Verdicts};
use crate::logic::{self, Alphabet, Letter, Monitor, Verdict};
use crate::truth::{Cause, Truth};
use crate::variables::Variables;

pub const SECOND: i64 = 1_000_000_000;

/// In the order of `formula::ATOMS`.
pub type Atoms = [Truth; 3];

pub fn truth_values(step: &Step) -> Atoms {
    step.atoms.map(|truth| {
        if truth == NAN {
            Truth::NAN
        } else {
            (truth != FALSE).into()
        }
    })
}

pub struct Driver {
    pub monitor: Box<dyn Monitor>,
    pub verdicts: Vec<Verdict>,
    pub has_clock_steps: bool,
    alphabet: Alphabet,
    comparison: Truth,
    /// The kinds of step that an open gap hides.
    hidden: Vec<Atoms>,
    now: Time,
}

impl Driver {
    /// `p`, `q` and `r` are short for the atoms.
    pub fn compile(property: &str) -> Result<Self, String> {
        let text = format!(
            "Source: topic: t  node: a  Var: x: t.x
             Event: p: a.register  q: a.unregister  r: x > 0
             Property: ltl: {property}"
        );
        let scenario = rosmon_spec::parse(&text).expect(property);
        let (monitor, alphabet) =
            logic::compile(&scenario.properties[0], &mut Variables::default())?;
        Ok(Self {
            monitor,
            verdicts: Vec::new(),
            has_clock_steps: true,
            alphabet,
            comparison: Truth::FALSE,
            hidden: Vec::new(),
            now: Time::default(),
        })
    }

    pub fn new(property: &str) -> Self {
        Self::compile(property).expect(property)
    }

    fn events(&self, atoms: Atoms) -> Vec<Truth> {
        let kinds = self.alphabet.events.iter().map(|event| event.kind);
        kinds
            .map(|kind| atoms[usize::from(kind == EventKind::Unregister)])
            .collect()
    }

    fn allow_for(&mut self, cause: Cause) {
        if let Some(&[.., comparison]) = self.hidden.first() {
            let hidden: Vec<_> = self
                .hidden
                .iter()
                .map(|atoms| self.events(*atoms))
                .collect();
            self.monitor
                .allow_for(self.now, &hidden, &[comparison], cause);
        }
    }

    fn step_now(&mut self, atoms: Atoms) {
        self.allow_for(Cause::Gap);
        self.comparison = atoms[2];
        let letter = Letter {
            events: &self.events(atoms),
            tests: &atoms[2..],
            event: None,
        };
        self.monitor.step(self.now, letter, &mut self.verdicts);
        self.allow_for(Cause::Gap);
    }

    /// Does all that is due before `nanos`.
    pub fn run_to(&mut self, nanos: i64) {
        loop {
            let alarm = self
                .monitor
                .next_clock_step()
                .filter(|_| self.has_clock_steps);
            let due = [self.monitor.deadline(), alarm].into_iter().flatten().min();
            let Some(due) = due.filter(|due| due.as_nanos() < nanos) else {
                break;
            };
            self.now = due;
            self.allow_for(Cause::Gap);
            if alarm == Some(due) {
                self.step_now([Truth::FALSE, Truth::FALSE, self.comparison]);
            }
            self.monitor.expire(due, &mut self.verdicts);
            self.allow_for(Cause::Gap);
        }
        self.now = Time::from_nanos(nanos);
    }

    pub fn step(&mut self, nanos: i64, atoms: Atoms) {
        self.run_to(nanos);
        self.step_now(atoms);
    }

    pub fn recall(&mut self, nanos: i64, atoms: Atoms) {
        self.run_to(nanos);
        self.monitor.recall(
            self.now,
            Letter {
                events: &self.events(atoms),
                tests: &atoms[2..],
                event: None,
            },
        );
    }

    /// Opens a gap, or with no steps closes it. All of `hidden` agree on the comparison.
    pub fn hide(&mut self, nanos: i64, hidden: &[Atoms]) {
        self.run_to(nanos);
        self.allow_for(Cause::Gap);
        self.hidden = hidden.to_vec();
        self.allow_for(Cause::Gap);
    }

    pub fn attach(&mut self, earlier: Atoms) {
        self.hidden = vec![earlier];
        self.allow_for(Cause::BeforeAttach);
        self.hidden.clear();
    }

    /// Feeds it a whole trace, up to and including the second `end`.
    pub fn play(&mut self, trace: &[Step], end: i64) -> Verdicts {
        for step in trace {
            self.step(step.time * SECOND, truth_values(step));
        }
        self.run_to(end * SECOND + 1);
        self.verdicts()
    }

    pub fn verdicts(&self) -> Verdicts {
        let mut verdicts = Vec::new();
        for one in &self.verdicts {
            if let Verdict::Reached {
                occasion,
                time,
                count,
                by_nan,
            } = *one
            {
                let verdict = match occasion {
                    Occasion::Validation => Judgement::Validation,
                    _ if by_nan => Judgement::ViolationByNan,
                    _ => Judgement::Violation,
                };
                verdicts.extend((0..count).map(|_| (time.as_nanos() / SECOND, verdict)));
            }
        }
        verdicts.sort_unstable();
        verdicts
    }

    pub fn unknowns(&self) -> Vec<Cause> {
        let cause = |one: &Verdict| match one {
            Verdict::Unknown(cause) => Some(*cause),
            Verdict::Reached { .. } => None,
        };
        self.verdicts.iter().filter_map(cause).collect()
    }

    pub fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.monitor.hash_state(self.now, &mut hasher);
        hasher.finish()
    }
}
