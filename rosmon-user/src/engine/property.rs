//! One running property: its automaton, its episodes and its sight.

use super::belief::{Belief, Cause, Verdict};
use super::episode::Episodes;
use super::expression::Test;
use super::logic::{self, Letter, Monitor, Ruling, Standing};
use super::notice::{Alert, News, Notices, PropertySummary, Status};
use super::sight::Sight;
use super::triggers::Triggers;
use super::variables::{Slot, Variables};
use super::wording::{self, Template};
use crate::event::{Event, Gap, GapId, Origin, Time};
use crate::spec::{Property, Severity};

pub struct RunningProperty {
    name: String,
    severity: Severity,
    template: Template,
    pub triggers: Triggers,
    read: Vec<Slot>,
    tests: Vec<Test>,
    /// Of `tests`, when they were last run.
    results: Vec<Belief>,
    automaton: Box<dyn Monitor>,
    /// The steps that each open gap may hide.
    gaps: Vec<(GapId, Vec<Vec<Belief>>)>,
    /// The same without repeats.
    hidden: Vec<Vec<Belief>>,
    episodes: Episodes,
    sight: Sight,
    steps: u64,
    violations: u64,
}

impl RunningProperty {
    pub fn compile(property: &Property, variables: &mut Variables) -> Self {
        let (automaton, alphabet) = logic::compile(property, variables).unwrap();
        let mut read = Vec::new();
        for test in &alphabet.tests {
            test.collect_slots(&mut read);
        }
        let topics = read.iter().map(|&slot| &variables.variable(slot).topic);
        let triggers = Triggers::new(alphabet.events, topics);
        for &slot in &read {
            if !triggers.are_all_messages_on(&variables.variable(slot).topic) {
                variables.note_read_between_messages(slot);
            }
        }
        Self {
            name: property.name.clone(),
            severity: property.severity,
            template: Template::compile(property, variables),
            triggers,
            read,
            results: vec![Belief::FALSE; alphabet.tests.len()],
            tests: alphabet.tests,
            automaton,
            gaps: Vec::new(),
            hidden: Vec::new(),
            episodes: Episodes::default(),
            sight: Sight::default(),
            steps: 0,
            violations: 0,
        }
    }

    fn run_tests(&mut self, variables: &Variables) {
        for (index, (test, result)) in (0..).zip(self.tests.iter().zip(&mut self.results)) {
            *result = test.evaluate(variables, Cause::IllTyped(index));
        }
    }

    /// `events` is what `Triggers::step_for` made of `event`.
    pub fn step(
        &mut self,
        event: &Event<'_>,
        events: &[Belief],
        variables: &Variables,
        notices: &mut Notices,
    ) {
        if (self.automaton.standing() == Standing::Finished) {
            return;
        }
        self.run_tests(variables);
        let (time, tests) = (event.time, self.results.as_slice());
        let letter = Letter { events, tests };
        if event.origin == Origin::Recap {
            return self.automaton.recall(time, letter);
        }
        self.steps += 1;
        let mut rulings = Vec::new();
        self.automaton.step(time, letter, &mut rulings);
        match match rulings.pop() {
            None => Verdict::Holds,
            Some(Ruling::Unknown(cause)) => Verdict::Unknown(cause),
            Some(Ruling::Reached { by_nan, .. }) => Verdict::Violated { by_nan },
        } {
            Verdict::Holds => {
                self.episodes.held(time, letter);
                self.sight.judged(time);
                self.report_sight(time, notices);
            }
            Verdict::Violated { by_nan } => {
                self.violations += 1;
                let opens_episode = self.episodes.violated(time, letter);
                self.sight.judged(time);
                self.report_sight(time, notices);
                if opens_episode {
                    notices.push(time, News::Violation(self.alert(event, by_nan, variables)));
                }
            }
            Verdict::Unknown(cause) => {
                self.episodes.interrupt(time);
                let gap = self.sight.latest_gap();
                let explain = || wording::explain(cause, &self.tests, variables, gap);
                let reason = self.sight.needs_reason(cause).then(explain);
                if let Some(reason) = self.sight.hung(time, cause, reason) {
                    self.report_blind(time, reason, notices);
                }
            }
        }
    }

    fn alert(&self, event: &Event<'_>, by_nan: bool, variables: &Variables) -> Alert {
        let mut message = self.template.fill(variables);
        if by_nan {
            message += &wording::blame_nan(&self.read, variables);
        }
        let named_value = |&slot: &Slot| {
            let name = variables.variable(slot).name.clone();
            (name, variables.get(slot).ok().cloned())
        };
        Alert {
            property: self.name.clone(),
            severity: self.severity,
            message,
            node: event.node.cloned(),
            topic: event.topic.cloned(),
            values: self.read.iter().map(named_value).collect(),
        }
    }

    fn report_blind(&self, time: Time, reason: String, notices: &mut Notices) {
        let properties = vec![self.name.clone()];
        notices.push(time, News::Blind { properties, reason });
    }

    /// Says that it sees again, if that is due by `now`.
    pub fn report_sight(&mut self, now: Time, notices: &mut Notices) {
        if let Some(end) = self.sight.end().filter(|end| *end <= now) {
            self.report_sighted(end, notices);
        }
    }

    fn report_sighted(&mut self, time: Time, notices: &mut Notices) {
        self.sight.tell_sighted();
        let properties = vec![self.name.clone()];
        notices.push(time, News::Sighted { properties });
    }

    /// A gap may hide further violations, so no episode ends during one.
    fn episode_end(&self) -> Option<Time> {
        self.episodes.end().filter(|_| !self.sight.is_in_gap())
    }

    /// The next time at which `advance` has something to report.
    pub fn deadline(&self) -> Time {
        let ends = [self.episode_end(), self.sight.end()];
        ends.into_iter().flatten().min().unwrap_or(Time::MAX)
    }

    /// No event up to and including `now` is still to come.
    pub fn advance(&mut self, now: Time, notices: &mut Notices) {
        self.report_sight(now, notices);
        if let Some(end) = self.episode_end().filter(|end| *end <= now) {
            let recovered = News::Recovered {
                property: self.name.clone(),
                violations: self.episodes.close(),
            };
            notices.push(end, recovered);
        }
    }

    pub fn join_late(&mut self) {
        self.results.fill(Belief::unknown(Cause::BeforeAttach));
        let earlier = self.triggers.steps_before_attach();
        self.automaton.allow_for(
            Time::default(),
            &earlier,
            &self.results,
            Cause::BeforeAttach,
        );
    }

    /// Forgets what the open gaps' hidden steps could change from here.
    pub fn allow_for_gaps(&mut self, variables: &Variables) {
        if !self.hidden.is_empty() {
            self.run_tests(variables);
            self.automaton
                .allow_for(Time::default(), &self.hidden, &self.results, Cause::Gap);
        }
    }

    fn merge_hidden_steps(&mut self) {
        self.hidden.clear();
        for step in self.gaps.iter().flat_map(|(_, steps)| steps) {
            if !self.hidden.contains(step) {
                self.hidden.push(step.clone());
            }
        }
    }

    pub fn open_gap(&mut self, time: Time, gap: &Gap, variables: &Variables, out: &mut Notices) {
        let steps = self.triggers.steps_hidden_by(&gap.scope);
        if steps.is_empty() || (self.automaton.standing() == Standing::Finished) {
            return;
        }
        self.gaps.push((gap.id, steps));
        self.merge_hidden_steps();
        self.allow_for_gaps(variables);
        if self.sight.open_gap(time, gap) {
            self.report_blind(time, gap.reason.clone(), out);
        }
    }

    pub fn close_gap(&mut self, time: Time, id: GapId, missed: bool, notices: &mut Notices) {
        let Some(position) = self.gaps.iter().position(|(open, _)| *open == id) else {
            return;
        };
        self.gaps.remove(position);
        self.merge_hidden_steps();
        self.episodes.interrupt(time);
        let steps_on = !(self.automaton.standing() == Standing::Finished);
        self.sight.close_gap(time, id, missed, steps_on);
        self.report_sight(time, notices);
    }

    /// The input ended at `now`.
    pub fn finish(&mut self, now: Time, notices: &mut Notices) -> PropertySummary {
        self.advance(now, notices);
        if self.sight.end().is_some() {
            self.report_sighted(now, notices);
        }
        let why_not_ok = self.sight.why_not_ok();
        PropertySummary {
            name: self.name.clone(),
            severity: self.severity,
            status: match why_not_ok {
                _ if self.violations > 0 => Status::Violated,
                Some(_) => Status::Blind,
                None => Status::Ok,
            },
            steps: self.steps,
            violations: self.violations,
            episodes: self.episodes.count,
            blind_spells: self.sight.spells,
            blind_reason: why_not_ok
                .or(self.sight.latest_reason.as_deref())
                .map(str::to_owned),
        }
    }
}
