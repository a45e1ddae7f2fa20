//! From the verdicts that a monitor reaches to counts, episodes and alerts.

use rosmon_event::{Event, EventKind, Name, Pid, Subject, Time, Usage, Value};
use rosmon_spec::{EventKey, Handler, Occasion, Property, Scalar, Severity, Term};
use serde::{Deserialize, Serialize};

use super::comparisons::Comparisons;
use crate::episode::Episodes;
use crate::explanation::{ExplanationBuilder, Mark};
use crate::expression::Expression;
use crate::handlers::Handlers;
use crate::instances::Instance;
use crate::logic::{Letter, MonitorStatus, Verdict};
use crate::notice::{Alert, Cut, News, Notices, Offender};
use crate::reasons;
use crate::shared::Shared;
use crate::slot::{ParameterSlot, Slot};
use crate::truth::Truth;
use crate::variables::{Moment, Variables};

/// A checkpoint leaves out the counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counts {
    #[serde(skip)]
    pub steps: u64,
    #[serde(skip)]
    pub violations: u64,
    #[serde(skip)]
    pub episodes: u64,
    #[serde(skip)]
    pub worst: Option<Severity>,
    /// Of the verdicts after which an instance takes no more steps, and so stays violated.
    pub worst_final: Option<Severity>,
    pub has_stepped: bool,
    /// Times that there was no room for a new instance since the last sweep for idle ones.
    pub refusals: u16,
}

/// With no event to blame, an alert names the node and the subject that its instance is about.
#[derive(Clone, Copy)]
pub struct BoundNames {
    /// Each is the index of a parameter.
    pub node: Option<usize>,
    pub subject: Option<(Subject, usize)>,
}

/// The step or the deadline that brought a verdict.
#[derive(Clone, Copy)]
pub struct Occurrence<'a> {
    pub event: Option<&'a Event<'a>>,
    /// The truth of each named event. Empty at a deadline.
    pub events: &'a [Truth],
    pub comparisons: &'a Comparisons,
    /// An instance has been dropped, so an explanation may lack earlier events.
    pub has_forgotten: bool,
}

pub struct Reporter {
    pub name: String,
    pub counts: Counts,
    pub usual_severity: Severity,
    severity_cases: Vec<(Severity, Expression)>,
    pub handlers: Handlers,
    /// The `event.KEY`s that the severity and the handlers read.
    keys: Vec<(EventKey, ParameterSlot)>,
    parameters: Vec<String>,
    bound_names: BoundNames,
    /// A violation's cause may be a variable, which must be seen to be good again.
    watches_state: bool,
}

fn offender(event: &Event<'_>) -> Option<Offender> {
    let usage = match event.kind {
        EventKind::Send => Usage::Publish,
        EventKind::Call => Usage::Call,
        _ => return None,
    };
    Some(Offender {
        usage,
        name: event.topic?.clone(),
        node: event.node?.clone(),
        pid: event.actor.and_then(Pid::of),
    })
}

impl Reporter {
    pub fn new(
        property: &Property,
        bound_names: BoundNames,
        watches_state: bool,
        variables: &mut Variables,
    ) -> Self {
        let case = |(severity, condition): &(Severity, Term)| {
            (*severity, Expression::compile(condition, variables))
        };
        Self {
            name: property.name.clone(),
            counts: Counts::default(),
            usual_severity: property.severity,
            severity_cases: property.severity_cases.iter().map(case).collect(),
            handlers: Handlers::default(),
            keys: Vec::new(),
            parameters: property.parameters.clone(),
            bound_names,
            watches_state,
        }
    }

    pub fn compile_handlers(&mut self, property: &Property, variables: &mut Variables) {
        variables.parameters.begin_property(property);
        let printed = property.handlers.iter().flat_map(Handler::terms);
        let cases = property.severity_cases.iter().map(|(_, it)| it);
        self.keys = variables.parameters.keys_read_by(printed.chain(cases));
        self.handlers = Handlers::compile(property, variables);
    }

    /// Counts a verdict that is not unknown, and raises its alert if that is the episode's first.
    pub fn record(
        &mut self,
        verdict: Verdict,
        instance: &mut Instance,
        occurrence: Occurrence<'_>,
        shared: &mut Shared,
    ) {
        let Verdict::Reached {
            occasion,
            time,
            count,
            by_nan,
        } = verdict
        else {
            return;
        };
        let moment = occurrence.event.map_or(Moment::Clock, Moment::Event);
        shared.variables.parameters.set_keys(&self.keys, moment);
        let severity = self.severity(&shared.variables);
        let counts = &mut self.counts;
        counts.violations = counts.violations.saturating_add(count);
        counts.worst = counts.worst.max(Some(severity));
        if instance.monitor.status() == MonitorStatus::Finished {
            counts.worst_final = counts.worst_final.max(Some(severity));
        }
        let letter = Letter {
            events: occurrence.events,
            tests: match self.watches_state {
                true => &occurrence.comparisons.results,
                false => &[],
            },
            event: None,
        };
        counts.episodes += u64::from(instance.episodes.violated(time, count, letter));
        if instance.episodes.is_news(occasion, severity) {
            let variables = &shared.variables;
            let mut alert = self.alert(instance, (occasion, severity), time, occurrence, variables);
            if by_nan {
                alert.message += &reasons::explain_nan(&occurrence.comparisons.read, variables);
            }
            shared.notices.push(time, News::Violation(alert.into()));
        }
        if shared.is_live && self.handlers.cuts(occasion) {
            let (property, offender) = (self.name.clone(), occurrence.event.and_then(offender));
            shared.notices.push_cut(Cut { property, offender });
        }
    }

    /// Counts further violations in an episode that has had its alert. `letter` is that of the last.
    pub fn record_repeats(
        &mut self,
        episodes: &mut Episodes,
        time: Time,
        count: u64,
        letter: Letter<'_>,
    ) {
        self.counts.violations = self.counts.violations.saturating_add(count);
        self.counts.worst = self.counts.worst.max(Some(self.usual_severity));
        let tests = if self.watches_state {
            letter.tests
        } else {
            &[]
        };
        episodes.violated(time, count, Letter { tests, ..letter });
    }

    pub fn close_episode(&self, instance: &mut Instance, end: Time, notices: &mut Notices) {
        let news = News::Recovered {
            property: self.name.clone(),
            violations: instance.episodes.close(),
            binding: self.binding(instance),
        };
        notices.push(end, news);
    }

    /// After a step or a deadline of an instance that was still watching. In a rule with
    /// parameters, an instance that ends well is not reported, since every goal does.
    pub fn report_if_finished(&self, instance: &Instance, had_verdicts: bool, shared: &mut Shared) {
        if shared.is_live
            && (had_verdicts || self.parameters.is_empty())
            && instance.monitor.status() == MonitorStatus::Finished
        {
            let (property, binding) = (self.name.clone(), self.binding(instance));
            (shared.notices).push(shared.now, News::Finished { property, binding });
        }
    }

    /// A case that may or may not hold is passed over.
    fn severity(&self, variables: &Variables) -> Severity {
        let holds = |it: &Expression| matches!(it.evaluate(variables), Ok(Value::Bool(true)));
        let case = self.severity_cases.iter().find(|(_, it)| holds(it));
        case.map_or(self.usual_severity, |(severity, _)| *severity)
    }

    fn binding(&self, instance: &Instance) -> Vec<(String, Scalar)> {
        let named = self.parameters.iter().zip(&instance.values);
        named
            .filter_map(|(name, value)| Some((name.clone(), value.clone()?)))
            .collect()
    }

    fn alert(
        &self,
        instance: &Instance,
        (occasion, severity): (Occasion, Severity),
        time: Time,
        occurrence: Occurrence<'_>,
        variables: &Variables,
    ) -> Alert {
        let (event, comparisons) = (occurrence.event, occurrence.comparisons);
        let message = self.handlers.message(occasion, variables);
        let mut builder = ExplanationBuilder::new(Mark::new(time, event), occurrence.has_forgotten);
        instance.monitor.explain(occasion, &mut builder);
        for test in std::mem::take(&mut builder.tests) {
            for &slot in comparisons.tests[test].slots() {
                variables.explain(slot, event.is_some(), &mut builder);
            }
        }
        let (explanation, causes) = builder.build();
        let bound =
            |parameter: usize| Some(Name::new(&instance.values[parameter].as_ref()?.to_string()));
        let (node, subject, actor) = match event {
            Some(event) => (
                event.node.cloned(),
                event.kind.subject().zip(event.topic.cloned()),
                event.actor,
            ),
            None => (
                self.bound_names.node.and_then(bound),
                (self.bound_names.subject).and_then(|(subject, it)| Some((subject, bound(it)?))),
                instance.attribution.as_ref().and_then(|it| it.actor(time)),
            ),
        };
        let single = comparisons
            .read
            .iter()
            .filter(|&&it| variables.is_single(it));
        let values = single.map(|&it: &Slot| (variables.name(it).to_owned(), variables.value(it)));
        let keys = comparisons.keys.iter().filter_map(|(key, _)| {
            Some((key.to_string(), Scalar::from_value(key.read(event?)?).ok()))
        });
        let mut elements = Vec::new();
        for test in &comparisons.tests {
            test.name_deciding_elements(variables, &mut elements);
        }
        Alert {
            explanation,
            causes,
            property: self.name.clone(),
            severity,
            verdict: self.handlers.verdict(occasion),
            message,
            node,
            subject,
            actor: actor.cloned(),
            values: values.chain(elements).chain(keys).collect(),
            binding: self.binding(instance),
            actions: self
                .handlers
                .actions(occasion, variables)
                .unwrap_or_default(),
        }
    }
}
