//! The evidence that `ok` rests on: each name appeared, each value was read, each filter matched.

use std::cell::RefCell;
use std::sync::Arc;

use rosmon_event::{EventKind, NameKind, Scope, Value, is_absent_field};
use rosmon_spec::{Comparison, Need, Needs, Property, Scalar, Step, Term};
use serde::{Deserialize, Serialize};

use super::comparisons::Comparisons;
use crate::notice::News;
use crate::reasons;
use crate::seen_names::distance;
use crate::shared::Shared;
use crate::slot::Slot;
use crate::truth::{Cause, Truth};
use crate::variables::{Key, Lookup, Memory, Source, Variables, describe_fault};

/// Why a property has not been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    what: String,
    /// What may have been meant.
    suggestion: Option<String>,
    /// Something that it names is not there. Otherwise a blindness or a silence may be the cause.
    pub is_absence: bool,
}

impl Shortfall {
    fn new(what: String, is_absence: bool) -> Self {
        Self {
            what,
            suggestion: None,
            is_absence,
        }
    }

    pub fn reason(&self) -> String {
        match &self.suggestion {
            Some(name) => format!("{}; did you mean {name}?", self.what),
            None => self.what.clone(),
        }
    }
}

pub struct Coverage {
    needs: Needs,
    /// Those that its tests and its bindings read.
    values: Vec<Slot>,
    /// The same with all that they are made of.
    slots: Vec<Slot>,
    has_premise: bool,
    grace: Option<Arc<Comparison>>,
    pub reported: Reported,
}

/// What the user has been told that a property lacks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reported {
    /// What the last review found.
    found: Option<String>,
    shortfall: Option<Shortfall>,
}

impl Reported {
    /// The news, if a shortfall has lasted since the last review, or has ended.
    pub fn update(
        &mut self,
        property: &str,
        shortfall: Option<Shortfall>,
        is_blind: bool,
    ) -> Option<News> {
        let properties = vec![property.to_owned()];
        let earlier = std::mem::replace(&mut self.found, shortfall.clone().map(|it| it.what));
        let Some(shortfall) = shortfall else {
            return self.shortfall.take().map(|_| News::Checked { properties });
        };
        let is_reported = self.shortfall.as_ref().is_some_and(|known| {
            known.what == shortfall.what
                && (known.suggestion.is_some() || shortfall.suggestion.is_none())
        });
        let is_explained = !shortfall.is_absence && is_blind;
        (earlier == self.found && !is_reported && !is_explained).then(|| {
            let reason = self.shortfall.insert(shortfall).reason();
            News::Unchecked { properties, reason }
        })
    }
}

fn has_search(term: &Term) -> bool {
    term.has_part(&|part| match part {
        Term::IndexOf(..) => true,
        Term::Field(field) => (field.steps.iter()).any(|it| matches!(it, Step::Filter { .. })),
        _ => false,
    })
}

/// The slots that these are made of, and themselves, the innermost first.
fn with_inputs(slots: &[Slot], variables: &Variables) -> Vec<Slot> {
    let (mut all, mut waiting) = (Vec::new(), slots.to_vec());
    while let Some(slot) = waiting.pop() {
        if let Err(position) = all.binary_search(&slot) {
            all.insert(position, slot);
            waiting.extend(variables.get(slot).inputs());
        }
    }
    all
}

/// The text in the latest message that is nearest to one that the terms seek.
fn nearest_text(terms: &[&Term], slots: &[Slot], variables: &Variables) -> Option<String> {
    let sought = RefCell::new(Vec::new());
    for term in terms {
        term.has_part(&|part| {
            if let Term::Constant(value) = part
                && let Scalar::Text(_) = **value
            {
                sought.borrow_mut().push(value.to_string());
            }
            false
        });
    }
    let mut near = Vec::new();
    for slot in with_inputs(slots, variables) {
        let Memory::Column(kept) = &variables.get(slot).memory else {
            continue;
        };
        for value in kept.column.values().take(1000) {
            let Value::Text(real) = value else { continue };
            let real = String::from_utf8_lossy(real);
            let distances = sought.borrow();
            let distances = distances.iter().filter_map(|it| distance(it, &real));
            near.extend(distances.min().map(|it| (it, format!("{real:?}"))));
        }
    }
    let nearest = near.into_iter().filter(|(distance, _)| *distance > 0).min();
    nearest.map(|(_, text)| text)
}

fn broken_chain(lookup: &Lookup, variables: &Variables) -> Shortfall {
    let tree = variables.get(lookup.inputs[0]);
    let names: Vec<_> = match &tree.memory {
        Memory::Tree(tree) => tree.names().map(String::from_utf8_lossy).collect(),
        _ => Vec::new(),
    };
    let typed = [&lookup.frames.target, &lookup.frames.source].into_iter();
    let absent = typed.filter(|typed| !names.iter().any(|real| real == *typed));
    let near = absent.flat_map(|typed| {
        names
            .iter()
            .filter_map(|real| Some((distance(typed, real)?, real)))
    });
    Shortfall {
        what: lookup.describe_break(),
        suggestion: near.min().map(|(_, name)| format!("{name:?}")),
        is_absence: tree.was_read && tree.gaps == 0,
    }
}

impl Coverage {
    pub fn new(property: &Property, values: Vec<Slot>, variables: &Variables) -> Self {
        Self {
            slots: with_inputs(&values, variables),
            values,
            needs: property.needs.clone(),
            has_premise: !property.premises().is_empty(),
            grace: property.grace.clone(),
            reported: Reported::default(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &Need> {
        self.needs.required.iter().chain(&self.needs.optional)
    }

    /// What the property still lacks to be `ok`. An absence comes first.
    pub fn shortfall(
        &self,
        comparisons: &Comparisons,
        is_finished: bool,
        shared: &Shared,
    ) -> Option<Shortfall> {
        let variables = &shared.variables;
        if !shared.seen_names.has_input && !shared.is_attached_late {
            let what = match (&shared.total_gap_reason, shared.is_live) {
                (Some(reason), _) => reason,
                (None, true) => "no ROS graph was found",
                (None, false) => "the input holds no event",
            };
            return Some(Shortfall::new(what.to_owned(), true));
        }
        // Its verdict is in, so it needed no more values.
        if is_finished {
            return self.absent_name(shared);
        }
        let found = (self.absent_name(shared).into_iter())
            .chain((self.slots.iter()).filter_map(|&slot| self.unread_value(slot, variables)))
            .chain(self.undecided_test(comparisons, shared.has_ended, variables));
        (found.min_by_key(|it| !it.is_absence))
            .or_else(|| self.unsent_value(&self.values, variables))
            .or_else(|| self.awaited_stream(comparisons, variables))
    }

    /// For a property that has taken no step since its grace period.
    pub fn unfinished_grace(
        &self,
        comparisons: &Comparisons,
        shared: &Shared,
    ) -> Option<Shortfall> {
        let grace = self.grace.as_ref().filter(|_| shared.has_ended)?;
        let test = comparisons.tests.iter().find(|it| it.source == *grace)?;
        (test.evaluate(&shared.variables, Cause::Gap) != Truth::TRUE)
            .then(|| Shortfall::new("the run ended within its grace period".to_owned(), false))
    }

    /// Every name, field and type that is wrong, and then the values that never came. Each comes
    /// with the name that it is about, if there is one.
    pub fn misfits(
        &self,
        comparisons: &Comparisons,
        shared: &Shared,
    ) -> Vec<(Shortfall, Option<String>)> {
        let variables = &shared.variables;
        let has_appeared = |slot: &&Slot| {
            variables
                .get(**slot)
                .subjects()
                .all(|it| shared.seen_names.has(&it))
        };
        let present = || self.slots.iter().filter(has_appeared);
        let ill_typed = comparisons.tests.iter().filter_map(|test| {
            let (text, context) = (format!("`{}`", test.source.text), test.examine(variables));
            let is_number = |slot: &Slot| {
                matches!(
                    variables.value(*slot),
                    Some(Scalar::Int(_) | Scalar::Float(_) | Scalar::Float32(_))
                )
            };
            let is_plain = |slot: &Slot| {
                matches!(variables.get(*slot).source, Source::Field(_)) && is_number(slot)
            };
            match test.source.field_beside_duration() {
                _ if context.has_type_fault() => {
                    Some(describe_fault(&text, &context, test.slots()))
                }
                Some(field)
                    if !field.may_count_seconds()
                        && with_inputs(test.slots(), variables).iter().any(is_plain) =>
                {
                    Some(format!(
                        "{text} compares a duration with {}, which is no time",
                        field.text
                    ))
                }
                _ => None,
            }
        });
        let faulty = present().filter_map(|&slot| {
            let variable = variables.get(slot);
            let is_faulty = matches!(
                variable.source,
                Source::Term { .. } | Source::Holding { .. } | Source::Held(_)
            ) && !variable.was_read
                && !variable.failure().is_empty();
            is_faulty.then(|| {
                format!(
                    "{} can't be worked out: {}",
                    variable.name,
                    variable.failure()
                )
            })
        });
        let absent =
            (self.absent_names(shared)).map(|(it, need)| (it, Some(need.name.to_string())));
        let unread = present().filter_map(|&slot| {
            Some((
                self.unread_value(slot, variables)?,
                Some(variables.get(slot).name.clone()),
            ))
        });
        let unsent =
            present().filter_map(|slot| self.unsent_value(std::slice::from_ref(slot), variables));
        let mistyped = ill_typed
            .chain(faulty)
            .map(|what| Shortfall::new(what, true));
        let others = mistyped.chain(unsent).map(|it| (it, None));
        absent.chain(unread).chain(others).collect()
    }

    /// A stream that has yet to begin, unless it may be absent.
    fn awaited_stream(
        &self,
        comparisons: &Comparisons,
        variables: &Variables,
    ) -> Option<Shortfall> {
        let is_required = |slot: &Slot| {
            let mut subjects = variables.get(*slot).subjects();
            subjects.any(|need| self.needs.required.contains(&need))
        };
        let mut awaited = comparisons
            .silences()
            .filter(|&it| variables.is_awaited(it));
        let topic = reasons::topics(awaited.find(is_required)?, variables);
        Some(Shortfall::new(format!("no message came on {topic}"), false))
    }

    /// Whether all that feeds the slot may be absent.
    fn is_optional(&self, slot: Slot, variables: &Variables) -> bool {
        let mut subjects = variables.get(slot).subjects();
        subjects.all(|need| self.needs.optional.contains(&need))
    }

    fn absent_name(&self, shared: &Shared) -> Option<Shortfall> {
        (self.absent_names(shared).map(|it| it.0)).min_by_key(|it| !it.is_absence)
    }

    fn absent_names(&self, shared: &Shared) -> impl Iterator<Item = (Shortfall, &Need)> {
        let may_hide = |scope: &Scope, kind: NameKind| match scope {
            Scope::Everything => true,
            Scope::Calls | Scope::Kind(_) => kind != NameKind::Topic,
            Scope::Sender(_) => kind == NameKind::Node,
            _ => false,
        };
        let absent = (self.needs.required.iter()).filter(|need| !shared.seen_names.has(need));
        let shortfall = move |need: &Need| Shortfall {
            what: format!("the {} {} never appeared", need.kind.as_str(), need.name),
            suggestion: shared.seen_names.nearest(need).map(ToString::to_string),
            is_absence: !shared.gaps.values().any(|it| may_hide(it, need.kind)),
        };
        absent.map(move |need| (shortfall(need), need))
    }

    fn unread_value(&self, slot: Slot, variables: &Variables) -> Option<Shortfall> {
        let variable = variables.get(slot);
        if variable.was_read {
            return None;
        }
        let (name, topic) = (&variable.name, || reasons::topics(slot, variables));
        match (&variable.source, &variable.key) {
            (Source::Lookup(lookup), _) => Some(broken_chain(lookup, variables)),
            (Source::Field(_) | Source::Tree(_), _)
                if variable.updated > 0 && !variable.failure().is_empty() =>
            {
                let what = format!(
                    "{name} can't be read from {}: {}",
                    topic(),
                    variable.failure()
                );
                Some(Shortfall::new(what, is_absent_field(variable.failure())))
            }
            (Source::Term { inputs, .. }, Key::Term(term))
                if variable.updated == 0 && variable.is_unmatched && has_search(term) =>
            {
                Some(Shortfall {
                    what: format!("the filter of {name} never matched on {}", topic()),
                    suggestion: nearest_text(&[term], inputs, variables),
                    is_absence: true,
                })
            }
            _ => None,
        }
    }

    /// A value that nothing has been sent for. A default stands in for it, and for what it is made of.
    fn unsent_value(&self, read: &[Slot], variables: &Variables) -> Option<Shortfall> {
        read.iter().find_map(|&slot| {
            let variable = variables.get(slot);
            match &variable.source {
                _ if variable.was_read => None,
                _ if matches!(&variable.memory, Memory::Latest(it) if it.has_default()) => None,
                Source::Field(_) if !self.is_optional(slot, variables) => {
                    let topic = reasons::topics(slot, variables);
                    let why = match variable.patterns.first().map(|it| it.kind) {
                        Some(EventKind::SetParam) => format!("{topic} was not set"),
                        Some(EventKind::Call) => format!("no request came on {topic}"),
                        Some(EventKind::Reply) => format!("no response came on {topic}"),
                        _ => format!("no message came on {topic}"),
                    };
                    let what = format!("{} was never read: {why}", variable.name);
                    Some(Shortfall::new(what, false))
                }
                _ => self.unsent_value(variable.inputs(), variables),
            }
        })
    }

    /// A window that is still filling is not reported until the input ends.
    fn undecided_test(
        &self,
        comparisons: &Comparisons,
        has_ended: bool,
        variables: &Variables,
    ) -> impl Iterator<Item = Shortfall> {
        comparisons
            .undecided
            .iter()
            .filter_map(move |(test, cause)| {
                let test = &comparisons.tests[*test];
                let (source, sides) = (&test.source, [&test.source.left, &test.source.right]);
                match (*cause)? {
                    Cause::NoMatch if sides.into_iter().any(has_search) => Some(Shortfall {
                        what: format!("the filter in `{}` never matched", source.text),
                        suggestion: nearest_text(&sides, test.slots(), variables),
                        is_absence: true,
                    }),
                    // The summary says that the rule was never triggered.
                    Cause::WarmingUp(slot)
                        if self.has_premise
                            && matches!(variables.get(slot).memory, Memory::Held(_)) =>
                    {
                        None
                    }
                    Cause::WarmingUp(slot)
                        if has_ended
                            && !variables.is_awaited(slot)
                            && !self.is_optional(slot, variables) =>
                    {
                        let name = variables.name(slot);
                        let what = format!("{name} never had enough history to be judged");
                        Some(Shortfall::new(what, false))
                    }
                    _ => None,
                }
            })
    }
}
