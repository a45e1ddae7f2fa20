//! What steps a property, and what it keeps in memory, in words.

use rosmon_engine::{Compiled, MAX_INSTANCES, MAX_MEMBERS, MAX_SAMPLES};
use rosmon_event::EventKind;
use rosmon_spec::{Bound, EventPattern, Formula, Measure, Root, Split, Term};

use super::parts::{self, Terms, push_new};

/// As it could be written in a scenario, but with full names.
pub fn event_text(event: &EventPattern) -> String {
    let mut node = event.node.as_ref().map(ToString::to_string);
    let topics: Vec<_> = event
        .topics
        .iter()
        .map(|set| set.matching.to_string())
        .collect();
    let mut topics = topics.join(" | ");
    for binding in &event.bindings {
        let parameter = format!("${}", binding.parameter);
        match &binding.to {
            Bound::Node => node = Some(parameter),
            Bound::Topic => topics = parameter,
            Bound::Value(Term::Field(field)) => return format!("{} == {parameter}", field.text),
            Bound::Value(Term::Variable(variable)) => {
                return format!("{} == {parameter}", variable.name);
            }
            Bound::Value(_) => return format!("{parameter} on {topics}"),
        }
    }
    let kind = event.kind.as_str();
    match (node, event.kind.has_topic()) {
        (Some(node), true) => format!("{node}.{kind}({topics})"),
        (Some(node), false) => format!("{node}.{kind}"),
        (None, true) if matches!(event.kind, EventKind::Connect | EventKind::Disconnect) => {
            format!("{topics}.{kind}()")
        }
        (None, true) => format!("{topics}.{kind}"),
        (None, false) => format!("*.{kind}"),
    }
}

pub fn steps(compiled: &Compiled<'_>, terms: &Terms) -> Vec<String> {
    let mut steps = Vec::new();
    for event in compiled.events.iter().chain(&terms.feeding()) {
        let names_node = event.node.is_some()
            || event
                .bindings
                .iter()
                .any(|it| !matches!(it.to, Bound::Value(_)));
        if event.kind == EventKind::Send && !names_node {
            for set in &event.topics {
                push_new(&mut steps, format!("messages on {}", set.matching));
            }
        } else {
            push_new(&mut steps, event_text(event));
        }
    }
    let lasts = parts::subformulas(&compiled.property.rule)
        .iter()
        .any(|it| matches!(it, Formula::Lasted(..)));
    let drifts =
        terms.reads_age_of_transform() || terms.histories().any(|it| it.measure.is_clock_driven());
    if !steps.is_empty() && (lasts || drifts || terms.expiries().next().is_some()) {
        steps.push("the clock".to_owned());
    }
    steps
}

pub fn memory(compiled: &Compiled<'_>, terms: &Terms, splits: &[Split]) -> Vec<String> {
    let mut monitor = compiled.monitor.memory_bound();
    if !compiled.property.parameters.is_empty() {
        let parameters = compiled.property.parameters.join(", $");
        monitor += &format!(", for each of at most {MAX_INSTANCES} values of ${parameters}");
    }
    let mut memory = vec![monitor];
    for history in terms.histories() {
        let held = match history.measure.window() {
            Some(window) => format!("the samples of the last {window:?}, up to {MAX_SAMPLES},"),
            None if matches!(history.measure, Measure::Previous(_)) => "two values".to_owned(),
            None if matches!(history.measure, Measure::Interval(_)) => "two times".to_owned(),
            None if matches!(history.measure, Measure::Held(..)) => "one value".to_owned(),
            None => "one time".to_owned(),
        };
        push_new(&mut memory, format!("{held} for {}", history.text));
    }
    if (terms.fields()).any(|it| matches!(it.root, Root::Transform(_))) {
        memory.push("the latest transform of each frame".to_owned());
    }
    if memory.len() > 1 {
        memory.retain(|held| held != "nothing");
    }
    memory.extend(splits.iter().map(|Split { parameter, .. }| {
        format!("its own variables for each of at most {MAX_MEMBERS} values of ${parameter}")
    }));
    memory
}
