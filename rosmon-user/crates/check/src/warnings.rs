//! Signs that a rule does not say what its author meant.

use std::fmt;

use rosmon_engine::Compiled;
use rosmon_event::EventKind;
use rosmon_spec::{
    Bounds, Connective, EventKey, Formula, FutureOperator, PastOperator, Property, Root, Rule,
    Scalar, Step, Term,
};

use super::conflicts::Claim;
use super::outline::event_text;
use super::parts::{self, Terms, push_new};

/// Of contradictions, for one property.
const MAX_LISTED: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    NeverStepped,
    NeverViolated {
        can_be_pending: bool,
    },
    AlwaysViolated {
        by_step: u64,
    },
    /// Two conditions that are needed in one step.
    ContradictoryComparisons(String, String),
    ExclusiveEvents(String, String),
    /// `scan.connect`, which reads a field.
    FieldForEvent(String),
    /// No event that steps the property has it.
    AbsentKey(EventKey),
    /// `a => (*) b`, with the formula as it was probably meant.
    PreviousForOnce {
        trigger: String,
        rewritten: String,
    },
    /// Any one of the glob's topics satisfies it.
    WatchdogOverGlob {
        glob: String,
        watchdog: String,
    },
    /// Each step may add an obligation that can't be merged with the others.
    GrowingCost,
    /// An argument of `exec` that looks as if a value would be filled in, as `print` does.
    BracesInArgument(String),
    /// A large time bound without a unit.
    BareBound(String),
    NoAlways,
    /// A `[]` whose window starts after the present step.
    EmptyWindow,
    /// `max(v, 2s)`, which is no window.
    ExtremeOfDuration,
    /// A field that is no time is compared with a duration.
    NoTime {
        comparison: String,
        field: String,
    },
}

impl Warning {
    /// `check` refuses the scenario, although it can be run.
    pub fn is_mistake(&self) -> bool {
        matches!(self, Self::NoTime { .. })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::NeverStepped | Self::NeverViolated { .. } => "never_violated",
            Self::AlwaysViolated { .. } => "always_violated",
            Self::ContradictoryComparisons(..) | Self::ExclusiveEvents(..) => "contradiction",
            Self::FieldForEvent(_) => "field_for_event",
            Self::AbsentKey(_) => "absent_key",
            Self::PreviousForOnce { .. } => "previous_step",
            Self::WatchdogOverGlob { .. } => "watchdog_over_glob",
            Self::GrowingCost => "growing_cost",
            Self::BracesInArgument(_) => "braces_in_argument",
            Self::BareBound(_) => "bare_bound",
            Self::NoAlways => "no_always",
            Self::EmptyWindow => "empty_window",
            Self::ExtremeOfDuration => "extreme_of_duration",
            Self::NoTime { .. } => "no_time",
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverStepped => f.write_str(
                "it can never be violated: it mentions no event or topic, so it takes no step",
            ),
            Self::NeverViolated {
                can_be_pending: false,
            } => f.write_str("it can never be violated, whatever the robot does"),
            Self::NeverViolated {
                can_be_pending: true,
            } => f.write_str(
                "it can never be violated, only pending; give it a deadline, as in `<>[0,5s]`",
            ),
            Self::AlwaysViolated { by_step } => write!(
                f,
                "it is violated by every trace that gives it values, by step {by_step}"
            ),
            Self::ContradictoryComparisons(one, other) => write!(
                f,
                "`{one}` and `{other}` are needed in one step, but contradict each other"
            ),
            Self::ExclusiveEvents(one, other) => write!(
                f,
                "`{one}` and `{other}` are needed in one step, but are different events, each with a step of its own; `<*>` says \"earlier\" and `<>` \"later\""
            ),
            Self::FieldForEvent(text) => write!(
                f,
                "`{text}` reads a field of the message; the event is `{text}()`. If the field is meant, name it under `Var:`"
            ),
            Self::AbsentKey(key) => {
                let kinds = EventKind::ALL.into_iter().filter(|&kind| key.is_of(kind));
                let kinds = kinds.map(EventKind::as_str).collect::<Vec<_>>().join(", ");
                write!(
                    f,
                    "no event that steps it has `{key}`, which is a key of {kinds}"
                )
            }
            Self::PreviousForOnce { trigger, rewritten } => write!(
                f,
                "`(*)` is the step just before, so a second `{trigger}` violates it; for \"at any time before\", write `{rewritten}`"
            ),
            Self::WatchdogOverGlob { glob, watchdog } => write!(
                f,
                "{watchdog} takes all the topics of `{glob}` as one, so a live one hides a dead one; list each under `Source:` with a rule of its own, or judge each by itself, as in `[] $t.send => o[0,1s] $t.send`"
            ),
            Self::BracesInArgument(braces) => write!(
                f,
                "`exec` passes `{braces}` on as it is written; the program finds the rule's values in variables such as $ROSMON_VALUE_SPEED, and on its standard input"
            ),
            Self::BareBound(bound) => write!(
                f,
                "the bound `{bound}` has no unit, so it counts seconds; write `{bound}s`, or `{bound}ms` if that was meant"
            ),
            Self::NoAlways => f.write_str(
                "it has no `[]`, so only its first step is judged; begin it with `[]` to judge every step",
            ),
            Self::EmptyWindow => f.write_str(
                "a `[]` whose window starts later holds if no step falls in that window; if one must, add a `<>` with the same bounds",
            ),
            Self::ExtremeOfDuration => f.write_str(
                "`min(v, 2s)` and `max(v, 2s)` choose between v and the number 2; for a window, write `max(v over 2s)`",
            ),
            Self::NoTime { comparison, field } => write!(
                f,
                "`{comparison}` compares `{field}`, which is no time, with a duration; write a plain number"
            ),
            Self::GrowingCost => f.write_str(
                "a time bound inside another future operator makes each step cost as much as the rate of steps times the window, and a rule past its budget is blind; look back for the outer one, as in `[] (<*>[0,10s] a) and b => <>[1s,2s] c` for `[] a => [][0,10s] (b => <>[1s,2s] c)`",
            ),
        }
    }
}

/// `{speed}` and `{$n}`, but not YAML's `{data: true}`, JSON or a shell's `${HOME}`.
pub fn braces_in_arguments(property: &Property) -> Vec<Warning> {
    let (commands, mut warnings) = (
        property.handlers.iter().flat_map(|it| &it.commands),
        Vec::new(),
    );
    for argument in commands.flatten() {
        for (start, _) in argument.match_indices('{') {
            let inside = argument[start + 1..]
                .split(['{', '}'])
                .next()
                .unwrap_or_default();
            let is_name = inside.starts_with(|it: char| it.is_alphabetic() || "$_".contains(it))
                && inside
                    .chars()
                    .all(|it| it.is_alphanumeric() || "$_.()[]".contains(it));
            let is_closed = argument[start + 1 + inside.len()..].starts_with('}');
            if is_name
                && is_closed
                && !argument[..start].ends_with('$')
                && warnings.len() < MAX_LISTED
            {
                push_new(
                    &mut warnings,
                    Warning::BracesInArgument(format!("{{{inside}}}")),
                );
            }
        }
    }
    warnings
}

/// An event or a comparison, with the truth that is asked of it.
type Literal<'a> = (&'a Formula, bool);

/// What must hold in the present step for `formula` to come out as `truth`.
fn needs<'a>(formula: &'a Formula, truth: bool, into: &mut Vec<Literal<'a>>) {
    match (formula, truth) {
        (Formula::Occurs(_) | Formula::Compare(_), _) => into.push((formula, truth)),
        (Formula::Not(operand), _) => needs(operand, !truth, into),
        (Formula::Lasted(_, operand), true) => needs(operand, true, into),
        (Formula::Connect(connective @ Connective::And, left, right), true)
        | (
            Formula::Connect(connective @ (Connective::Or | Connective::Implies), left, right),
            false,
        ) => {
            needs(left, *connective != Connective::Or, into);
            needs(right, truth, into);
        }
        _ => {}
    }
}

fn needed(formula: &Formula, truth: bool) -> Vec<Literal<'_>> {
    let mut literals = Vec::new();
    needs(formula, truth, &mut literals);
    literals
}

fn literal_text((atom, truth): Literal<'_>) -> String {
    let text = match atom {
        Formula::Occurs(event) => event_text(event),
        Formula::Compare(comparison) => comparison.text.clone(),
        _ => String::new(),
    };
    if truth { text } else { format!("not ({text})") }
}

fn conflict(one: Literal<'_>, other: Literal<'_>) -> Option<Warning> {
    let warning: fn(String, String) -> Warning = match (one, other) {
        ((Formula::Occurs(a), true), (Formula::Occurs(b), true)) if a.excludes(b) => {
            Warning::ExclusiveEvents
        }
        ((Formula::Compare(a), is_a), (Formula::Compare(b), is_b))
            if Claim::of(a, is_a)?.contradicts(&Claim::of(b, is_b)?) =>
        {
            Warning::ContradictoryComparisons
        }
        _ => return None,
    };
    Some(warning(literal_text(one), literal_text(other)))
}

pub fn absent_keys(compiled: &Compiled<'_>, terms: &Terms) -> Vec<Warning> {
    let (feeding, mut warnings) = (terms.feeding(), Vec::new());
    for key in terms.event_keys() {
        if !compiled
            .events
            .iter()
            .chain(&feeding)
            .any(|it| key.is_of(it.kind))
        {
            push_new(&mut warnings, Warning::AbsentKey(key));
        }
    }
    warnings
}

/// Those that the formula's shape alone gives.
pub fn from_shape(property: &Property) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for formula in parts::subformulas(&property.rule) {
        if let Some(warning) = field_for_event(formula) {
            push_new(&mut warnings, warning);
        }
        let Formula::Connect(connective, left, right) = formula else {
            continue;
        };
        // `a or b` can't be false if their opposites conflict; `a => b` is idle if either pair does.
        let truths: &[(bool, bool)] = match connective {
            Connective::And => &[(true, true)],
            Connective::Or => &[(false, false)],
            Connective::Implies => &[(true, true), (true, false)],
            Connective::Xor | Connective::Iff => &[],
        };
        for &(is_left, is_right) in truths {
            let (ones, others) = (needed(left, is_left), needed(right, is_right));
            let mut pairs = ones
                .iter()
                .flat_map(|one| others.iter().map(move |other| (*one, *other)));
            if let Some(warning) = pairs
                .find_map(|(one, other)| conflict(one, other))
                .filter(|_| warnings.len() < MAX_LISTED)
            {
                push_new(&mut warnings, warning);
            }
        }
        if *connective == Connective::Implies
            && let Some(warning) = previous_for_once(property, left, right)
        {
            push_new(&mut warnings, warning);
        }
    }
    warnings
}

/// Open instances share their work while they differ in one time only, that of their start.
pub fn growing_cost(rule: &Rule) -> Option<Warning> {
    let future_bounds = |formula: &Formula| match formula {
        Formula::Future(_, bounds, _) | Formula::Until(_, bounds, ..) => Some(*bounds),
        _ => None,
    };
    let grows = |outer: &Formula| {
        let Some(bounds) = future_bounds(outer) else {
            return false;
        };
        let has_many_starts = matches!(rule, Rule::Always(_)) && bounds != Bounds::default();
        let repeats = !matches!(outer, Formula::Future(FutureOperator::Next, ..));
        let mut within = parts::operands(outer);
        while let Some(part) = within.pop() {
            if future_bounds(part).is_some_and(|inner| {
                repeats && !inner.lower.is_zero() || has_many_starts && inner != Bounds::default()
            }) {
                return true;
            }
            within.extend(parts::operands(part));
        }
        false
    };
    let mut formulas = parts::subformulas(rule).into_iter();
    formulas.any(grows).then_some(Warning::GrowingCost)
}

fn field_for_event(formula: &Formula) -> Option<Warning> {
    if let Formula::Compare(comparison) = formula
        && let Term::Field(field) = &comparison.left
        && comparison.right == Scalar::Bool(true).into()
        && matches!(&field.root, Root::Message(channel) if channel.kind == EventKind::Send)
        && let [Step::Name(word)] = field.steps.as_slice()
        && let Some(EventKind::Connect | EventKind::Disconnect) = EventKind::named(word)
    {
        return Some(Warning::FieldForEvent(field.text.clone()));
    }
    None
}

/// A variable lasts from step to step, so only an event under `(*)` is suspect.
fn previous_for_once(property: &Property, left: &Formula, right: &Formula) -> Option<Warning> {
    let Formula::Past(PastOperator::Previous, bounds, operand) = right else {
        return None;
    };
    let Formula::Occurs(earlier) = &**operand else {
        return None;
    };
    let trigger = match left {
        Formula::Occurs(event) if event.excludes(earlier) => event_text(event),
        Formula::Compare(comparison) if earlier.kind != EventKind::Send => comparison.text.clone(),
        _ => return None,
    };
    let is_only_one = property.parenthesised.matches("(*)").count() == 1;
    let rewritten = if is_only_one {
        property.parenthesised.replace("(*)", "<*>")
    } else {
        "<*>".to_owned()
    };
    (*bounds == Bounds::default()).then_some(Warning::PreviousForOnce { trigger, rewritten })
}
