//! Judges every open instance anew, from the whole history, whenever a step comes or a second passes.

use std::cmp::{max, min};

use super::formula::{Limits, Tree};

/// A comparison with NaN lies between false and true.
pub type Truth = u8;
pub const FALSE: Truth = 0;
pub const NAN: Truth = 1;
pub const TRUE: Truth = 2;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub time: i64,
    pub atoms: [Truth; 3],
    /// The monitor under test is not shown it, so its instance's verdict is not listed.
    pub is_hidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judgement {
    Violation,
    ViolationByNan,
    Validation,
}

/// One entry for each instance, in order of time.
pub type Verdicts = Vec<(i64, Judgement)>;

pub struct Rule {
    pub tree: Tree,
    pub always: bool,
    pub violation_resets: bool,
    /// `None` without a handler, or else whether that resets.
    pub validation: Option<bool>,
}

/// The truth if the future goes badly, and if it goes well.
#[derive(Clone, Copy)]
struct Range(Truth, Truth);

impl Range {
    const OPEN: Self = Self(FALSE, TRUE);

    fn of(truth: Truth) -> Self {
        Self(truth, truth)
    }

    fn not(self) -> Self {
        Self(TRUE - self.1, TRUE - self.0)
    }

    fn and(self, other: Self) -> Self {
        Self(min(self.0, other.0), min(self.1, other.1))
    }

    fn or(self, other: Self) -> Self {
        Self(max(self.0, other.0), max(self.1, other.1))
    }
}

fn any(ranges: impl Iterator<Item = Range>) -> Range {
    ranges.fold(Range::of(FALSE), Range::or)
}

fn all(ranges: impl Iterator<Item = Range>) -> Range {
    ranges.fold(Range::of(TRUE), Range::and)
}

struct History {
    steps: Vec<Step>,
    /// No step up to and including this time is still to come.
    passed: i64,
}

impl History {
    fn are_within(&self, limits: Limits, earlier: usize, later: usize) -> bool {
        limits.contain(self.steps[later].time - self.steps[earlier].time)
    }

    /// What a step that has yet to come can do within the limits.
    fn unseen(&self, limits: Limits, from: usize) -> Range {
        let is_over = limits
            .1
            .is_some_and(|upper| self.steps[from].time + upper <= self.passed);
        if is_over {
            Range::of(FALSE)
        } else {
            Range::OPEN
        }
    }

    fn until(
        &self,
        limits: Limits,
        now: usize,
        left: impl Fn(usize) -> Range,
        right: impl Fn(usize) -> Range,
    ) -> Range {
        let end = self.steps.len();
        let within = (now..end).filter(|&step| self.are_within(limits, now, step));
        let seen = any(within.map(|step| right(step).and(all((now..step).map(&left)))));
        seen.or(self.unseen(limits, now).and(all((now..end).map(&left))))
    }

    fn always(&self, limits: Limits, now: usize, operand: &Tree) -> Range {
        self.until(
            limits,
            now,
            |_| Range::of(TRUE),
            |step| self.at(operand, step).not(),
        )
        .not()
    }

    fn at(&self, tree: &Tree, now: usize) -> Range {
        let back = |limits| (0..=now).filter(move |&step| self.are_within(limits, step, now));
        match *tree {
            Tree::Atom(atom) => Range::of(self.steps[now].atoms[atom]),
            Tree::Unary(operator, limits, ref operand) => {
                let f = |step| self.at(operand, step);
                match operator {
                    "!" => f(now).not(),
                    "(*)" => any(back(limits).filter(|step| step + 1 == now).map(f)),
                    "<*>" => any(back(limits).map(f)),
                    "[*]" => all(back(limits).map(f)),
                    "for" => any(back(limits).map(|start| all((start..=now).map(f)))),
                    "o" if now + 1 == self.steps.len() => self.unseen(limits, now),
                    "o" if self.are_within(limits, now, now + 1) => f(now + 1),
                    "o" => Range::of(FALSE),
                    "<>" => self.until(limits, now, |_| Range::of(TRUE), f),
                    _ => self.always(limits, now, operand),
                }
            }
            Tree::Binary(operator, limits, ref left, ref right) => {
                let (a, b) = (|step| self.at(left, step), |step| self.at(right, step));
                let iff = |a: Range, b: Range| a.and(b).or(a.not().and(b.not()));
                match operator {
                    "and" => a(now).and(b(now)),
                    "or" => a(now).or(b(now)),
                    "=>" => a(now).not().or(b(now)),
                    "<=>" => iff(a(now), b(now)),
                    "xor" => iff(a(now), b(now).not()),
                    "S" => {
                        any(back(limits).map(|start| b(start).and(all((start + 1..=now).map(a)))))
                    }
                    "U" => self.until(limits, now, a, b),
                    "W" => self.until(limits, now, a, b).or(self.always(
                        Limits(0, limits.1),
                        now,
                        left,
                    )),
                    _ => self
                        .until(limits, now, |step| a(step).not(), |step| b(step).not())
                        .not(),
                }
            }
        }
    }

    /// Whether, with no step at `time`, some `for` has just lasted long enough.
    fn rings(&self, tree: &Tree, time: i64) -> bool {
        let has_just_lasted = |operand: &Tree, length: i64, level: Truth| {
            let run = (0..self.steps.len())
                .rev()
                .take_while(|&step| self.at(operand, step).0 >= level);
            run.last()
                .is_some_and(|start| self.steps[start].time + length == time)
        };
        self.steps.last().is_some_and(|last| last.time < time)
            && tree.parts().iter().any(|part| match part {
                Tree::Unary("for", limits, operand) => [NAN, TRUE]
                    .iter()
                    .any(|&level| has_just_lasted(operand, limits.0, level)),
                _ => false,
            })
    }
}

struct Judge<'a> {
    rule: &'a Rule,
    history: History,
    /// The steps whose instances have no verdict yet.
    open: Vec<usize>,
    verdicts: Verdicts,
}

impl Judge<'_> {
    fn step(&mut self, step: Step) {
        if self.rule.always || self.history.steps.is_empty() {
            self.open.push(self.history.steps.len());
        }
        self.history.steps.push(step);
        self.judge(step.time);
    }

    fn judge(&mut self, time: i64) {
        let mut resets = false;
        self.open.retain(|&start| {
            let (verdict, handler) = match self.history.at(&self.rule.tree, start) {
                Range(_, FALSE) => (Judgement::Violation, Some(self.rule.violation_resets)),
                Range(_, NAN) => (Judgement::ViolationByNan, Some(self.rule.violation_resets)),
                Range(TRUE, _) => (Judgement::Validation, self.rule.validation),
                _ => return true,
            };
            resets |= handler == Some(true);
            if handler.is_some() && !self.history.steps[start].is_hidden {
                self.verdicts.push((time, verdict));
            }
            false
        });
        if resets {
            self.history.steps.clear();
            self.open.clear();
        }
    }
}

impl Rule {
    pub fn text(&self) -> String {
        let action = |resets| if resets { "RESET" } else { "print \"\"" };
        // `!!` keeps a formula that begins with `[]` to one verdict.
        let opening = if self.always { "[]" } else { "!!" };
        let validation = self
            .validation
            .map(|resets| format!("@validation: {}", action(resets)));
        let violation = action(self.violation_resets);
        format!(
            "{opening} {} @violation: {violation} {}",
            self.tree,
            validation.unwrap_or_default()
        )
    }

    /// Up to and including the time `end`.
    pub fn verdicts(&self, trace: &[Step], end: i64, has_clock_steps: bool) -> Verdicts {
        let history = History {
            steps: Vec::new(),
            passed: -1,
        };
        let mut judge = Judge {
            rule: self,
            history,
            open: Vec::new(),
            verdicts: Vec::new(),
        };
        for time in 0..=end {
            for step in trace.iter().filter(|step| step.time == time) {
                judge.step(*step);
            }
            if has_clock_steps && judge.history.rings(&self.tree, time) {
                let comparison = judge.history.steps[judge.history.steps.len() - 1].atoms[2];
                judge.step(Step {
                    time,
                    atoms: [FALSE, FALSE, comparison],
                    is_hidden: false,
                });
            }
            judge.history.passed = time;
            judge.judge(time);
        }
        judge.verdicts.sort_unstable();
        judge.verdicts
    }
}
