//! The memory of a past operator with time bounds.
//!
//! A step at `t` that satisfies the operand makes the operator true from
//! `t + lower` to `t + upper`. Only those spans are kept, and overlapping ones
//! coalesce, so a step costs the same whatever the bounds.

use std::collections::VecDeque;

use rosmon_event::Time;
use rosmon_spec::Bounds;
use serde::{Deserialize, Serialize};

use crate::index_limits::IndexLimits;
use crate::truth::{Cause, Truth};

pub const MAX_SPANS: usize = 65_536;
const MAX_COPIED_SPANS: usize = 256;

/// The first two of a truth's answers say what is sure, and the others what is possible.
const SURE_ANSWERS: usize = 2;

/// Both ends are inclusive.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: Time,
    pub end: Time,
}

impl Span {
    pub fn instant(time: Time) -> Self {
        Self {
            start: time,
            end: time,
        }
    }

    fn shifted(self, bounds: Bounds) -> Self {
        Self {
            start: self.start + bounds.lower,
            end: bounds.upper.map_or(Time::MAX, |upper| self.end + upper),
        }
    }
}

/// Disjoint spans, in order.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spans(VecDeque<Span>);

impl Spans {
    pub fn iter(&self) -> impl Iterator<Item = Span> {
        self.0.iter().copied()
    }

    #[inline]
    fn forget_before(&mut self, time: Time) {
        while let Some(first) = self.0.front_mut() {
            if first.end >= time {
                first.start = first.start.max(time);
                break;
            }
            self.0.pop_front();
        }
    }

    fn is_full(&self) -> bool {
        self.0.len() >= MAX_SPANS
    }

    /// When full, it errs on the side that keeps its answer honest.
    fn add(&mut self, span: Span, is_sure: bool) {
        let is_full = self.is_full();
        match self.0.back_mut() {
            Some(last) if span.start <= last.end || is_full && !is_sure => {
                last.end = last.end.max(span.end);
            }
            _ if is_full => {}
            _ => self.0.push_back(span),
        }
    }

    fn index_limits(&self) -> (usize, Option<Span>) {
        (self.0.len(), self.0.back().copied())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Window {
    /// Every input that still matters was plainly true or false.
    Plain(Spans),
    Split(Box<Split>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Split {
    /// For each of `Truth::answers`, when it is yes.
    answers: [Spans; 4],
    cause: Option<Cause>,
    /// Past this time the answers agree again.
    differs_until: Time,
}

impl Default for Window {
    fn default() -> Self {
        Self::Plain(Spans::default())
    }
}

impl Window {
    pub fn is_sound(&self, index_limits: IndexLimits) -> bool {
        let is_in_order = |spans: &Spans| {
            spans.0.len() <= MAX_SPANS && spans.iter().flat_map(|it| [it.start, it.end]).is_sorted()
        };
        self.lists().iter().all(is_in_order)
            && !matches!(self, Self::Split(split) if !index_limits.has(split.cause))
    }

    /// One list of spans, or one for each of `Truth::answers`.
    pub fn lists(&self) -> &[Spans] {
        match self {
            Self::Plain(spans) => std::slice::from_ref(spans),
            Self::Split(split) => &split.answers,
        }
    }

    fn lists_mut(&mut self) -> &mut [Spans] {
        match self {
            Self::Plain(spans) => std::slice::from_mut(spans),
            Self::Split(split) => &mut split.answers,
        }
    }

    pub fn clear(&mut self) {
        match self {
            Self::Plain(spans) => spans.0.clear(),
            Self::Split(_) => *self = Self::default(),
        }
    }

    pub fn forget_before(&mut self, time: Time) {
        for spans in self.lists_mut() {
            spans.forget_before(time);
        }
    }

    /// The last time at which it may be true, unless more comes.
    pub fn end(&self) -> Option<Time> {
        self.lists()
            .iter()
            .filter_map(|spans| Some(spans.0.back()?.end))
            .max()
    }

    /// When it may next turn true with no step. `forget_before(now)` has been called.
    pub fn next_start(&self, now: Time) -> Option<Time> {
        let starts = self
            .lists()
            .iter()
            .filter_map(|spans| Some(spans.0.front()?.start));
        starts.filter(|start| *start > now).min()
    }

    /// Its truth at `now`. `forget_before(now)` has been called.
    pub fn at(&self, now: Time) -> Truth {
        let has_begun = |spans: &Spans| spans.0.front().is_some_and(|first| first.start <= now);
        match self {
            Self::Plain(spans) => has_begun(spans).into(),
            Self::Split(split) => Truth::from_answers(
                split.answers.each_ref().map(has_begun),
                split.cause.unwrap_or(Cause::Gap),
            ),
        }
    }

    /// Its truth at some unknown time in `during`. `forget_before(during.start)` has been called.
    pub fn within(&self, during: Span, cause: Cause) -> Truth {
        let lists = self.lists();
        let answers = std::array::from_fn(|answer| {
            lists[answer % lists.len()].0.front().is_some_and(|first| {
                if answer < SURE_ANSWERS {
                    first.start <= during.start && first.end >= during.end
                } else {
                    first.start <= during.end
                }
            })
        });
        Truth::from_answers(answers, cause)
    }

    /// `forget_before`, `record` and `at` in one, where nothing is in doubt. Else `None`, with nothing changed.
    #[inline]
    pub fn step_plainly(
        &mut self,
        time: Time,
        bounds: &Bounds,
        held: Truth,
        start: Truth,
    ) -> Option<bool> {
        let (holds, starts) = (held.plain()?, start.plain()?);
        let Self::Plain(spans) = self else {
            return None;
        };
        if spans.is_full() {
            return None;
        }
        if holds {
            spans.forget_before(time);
        } else {
            spans.0.clear();
        }
        if starts {
            spans.add(Span::instant(time).shifted(*bounds), true);
        }
        Some(spans.0.front().is_some_and(|first| first.start <= time))
    }

    pub fn is_small(&self) -> bool {
        matches!(self, Self::Plain(spans) if spans.0.len() <= MAX_COPIED_SPANS)
    }

    pub fn copy_from(&mut self, other: &Self) {
        match (self, other) {
            (Self::Plain(own), Self::Plain(theirs)) => own.0.clone_from(&theirs.0),
            (own, theirs) => *own = theirs.clone(),
        }
    }

    /// `step_plainly` at each of up to 64 times, for one that `is_small`. Each word has a bit for each step.
    pub fn take_stride(
        &mut self,
        times: &[Time],
        bounds: Bounds,
        held: u64,
        start: u64,
    ) -> Option<u64> {
        let Self::Plain(spans) = self else {
            return None;
        };
        let zero = Span::instant(Time::default()).shifted(bounds);
        let shift =
            |time: Time, by: Time| Time::from_nanos(time.as_nanos().saturating_add(by.as_nanos()));
        // A copy of the first span, or one that never begins.
        let first_of = |spans: &Spans| spans.0.front().copied().unwrap_or(Span::instant(Time::MAX));
        let (mut first, mut word) = (first_of(spans), 0);
        for (step, &time) in times.iter().enumerate() {
            let [holds, starts] = [held, start].map(|it| it >> step & 1 == 1);
            if !holds || starts || first.end < time {
                match holds {
                    true => spans.forget_before(time),
                    false => spans.0.clear(),
                }
                if starts {
                    let end = bounds.upper.map_or(Time::MAX, |_| shift(time, zero.end));
                    spans.add(
                        Span {
                            start: shift(time, zero.start),
                            end,
                        },
                        true,
                    );
                }
                first = first_of(spans);
            }
            word |= u64::from(first.start <= time) << step;
        }
        // No step is at the end of time, where the stand-in for no span would begin.
        spans.forget_before(*times.last().filter(|it| **it < Time::MAX)?);
        Some(word)
    }

    /// A step: what came earlier stays as far as `held` is true, and `start` is added.
    pub fn record(&mut self, time: Time, bounds: Bounds, held: Truth, start: Truth) {
        let span = Span::instant(time).shifted(bounds);
        let is_plain = |it: Truth| it == Truth::TRUE || it == Truth::FALSE;
        let is_plain = is_plain(held) && is_plain(start);
        if is_plain {
            self.rejoin(time);
        }
        let overflows = start != Truth::FALSE && self.lists().iter().any(Spans::is_full);
        if overflows || !is_plain {
            let cause = held.cause().max(start.cause());
            self.split(
                cause.max(overflows.then_some(Cause::TooMuchState)),
                span.end,
            );
        }
        let (held, start) = (held.answers(), start.answers());
        for (answer, spans) in self.lists_mut().iter_mut().enumerate() {
            if !held[answer] {
                spans.0.clear();
            }
            if start[answer] {
                spans.add(span, answer < SURE_ANSWERS);
            }
        }
    }

    /// As `record`, for steps that may or may not have come. Says whether anything changed.
    pub fn widen(
        &mut self,
        during: Span,
        bounds: Bounds,
        held: Truth,
        start: Truth,
        cause: Cause,
    ) -> bool {
        let may_lose = held != Truth::TRUE && self.end().is_some();
        if !may_lose && start == Truth::FALSE {
            return false;
        }
        let span = during.shifted(bounds);
        let end = self.end().max((start != Truth::FALSE).then_some(span.end));
        self.split(Some(cause), end.unwrap_or(during.end));
        let (held, start, mut has_changed) = (held.answers(), start.answers(), false);
        for (answer, spans) in self.lists_mut().iter_mut().enumerate() {
            let before = spans.index_limits();
            if answer < SURE_ANSWERS && !held[answer] {
                spans.0.clear();
            } else if answer >= SURE_ANSWERS && start[answer] {
                spans.add(span, false);
            }
            has_changed |= spans.index_limits() != before;
        }
        has_changed
    }

    fn split(&mut self, cause: Option<Cause>, differs_until: Time) {
        match self {
            Self::Plain(spans) => {
                let answers = std::array::from_fn(|_| spans.clone());
                *self = Self::Split(Box::new(Split {
                    answers,
                    cause,
                    differs_until,
                }));
            }
            Self::Split(split) => {
                split.cause = split.cause.max(cause);
                split.differs_until = split.differs_until.max(differs_until);
            }
        }
    }

    fn rejoin(&mut self, now: Time) {
        let Self::Split(split) = self else { return };
        let [first, others @ ..] = &mut split.answers;
        // Long lists are not compared, since that would cost their length at every step.
        if now > split.differs_until || first.0.len() <= 1 && others.iter().all(|it| it == first) {
            *self = Self::Plain(std::mem::take(first));
        }
    }
}
