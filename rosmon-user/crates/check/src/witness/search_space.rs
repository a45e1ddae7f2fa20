//! The stimuli and delays from which a search builds its traces.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rosmon_engine::Compiled;
use rosmon_event::Time;
use rosmon_spec::{Field, Formula, Occurrences, Root, Term};

use super::content::{Content, Leaves};
use super::delays::Delays;
use super::draft::{Draft, DraftContext, FALSE, Hints, ZERO};
use super::names::{self, VARIANTS};
use super::near;
use super::random::Random;
use super::stimulus::{self, Action, Stimulus};
use super::trial::TraceRunner;
use crate::budget::Budget;
use crate::parts::{self, Terms, push_new};

const RANDOM_DRAFTS: u64 = 120;
/// For one action.
const MAX_MESSAGES: usize = 40;
/// Of messages that differ in their values alone, where those may matter later.
const MAX_LOOKALIKES: usize = 10;
/// A draft's unit of work is slower than the engine's.
const DRAFT_COST: usize = 8;

pub struct SearchSpace<'a> {
    pub stimuli: Vec<Stimulus>,
    /// Messages on several topics that were made to go together.
    pub ensembles: Vec<Vec<Stimulus>>,
    pub delays: Delays,
    pub runner: TraceRunner<'a>,
}

impl<'a> SearchSpace<'a> {
    pub fn new(compiled: &'a Compiled<'a>, terms: &Terms, mut budget: Budget) -> Self {
        let setting = DraftContext {
            thresholds: near::thresholds(terms.constants()),
            stamps: stamps(compiled),
        };
        // Late enough for a stale stamp to be a time after 0.
        let start = Time::from_nanos(if setting.stamps.is_empty() {
            0
        } else {
            1000 * 1_000_000_000
        });
        let runner = TraceRunner::new(compiled, terms, start);
        let mut hints = Hints::default();
        let drafts = drafts(compiled, terms, &setting, &mut hints, budget.split_off(2));
        let (actions, mut stimuli) = (stimulus::actions(compiled, terms), Vec::new());
        let values_linger = terms.histories().next().is_some()
            || !compiled.property.parameters.is_empty()
            || compiled
                .comparisons
                .iter()
                .any(|it| spans_topics(&it.left, &it.right));
        for (done, action) in actions.iter().enumerate() {
            let budget = budget.split_off((actions.len() - done) as u64);
            stimuli.extend(distinct_messages(
                &runner,
                action,
                &drafts,
                values_linger,
                budget,
            ));
        }
        let mut senders: Vec<&Action> = Vec::new();
        for action in actions.iter().filter(|action| action.kind.has_message()) {
            if senders
                .iter()
                .all(|it| (it.kind, &it.topic) != (action.kind, &action.topic))
            {
                senders.push(action);
            }
        }
        let ensembles = drafts.iter().map(|(_, leaves)| {
            senders
                .iter()
                .map(|action| with_content(action, leaves))
                .filter(|stimulus| runner.can_afford(stimulus))
                .collect()
        });
        Self {
            stimuli,
            ensembles: ensembles.collect(),
            delays: Delays::new(compiled, terms, &hints),
            runner,
        }
    }

    /// Adds messages with a NaN in them. False if there are none.
    pub fn add_nan(&mut self) -> bool {
        let mut spoiled = Vec::new();
        for stimulus in &self.stimuli {
            if let Stimulus::Event(action, content) = stimulus {
                for content in content.with_nan().take(MAX_LOOKALIKES) {
                    spoiled.push(Stimulus::Event(action.clone(), Rc::new(content)));
                }
            }
        }
        spoiled.truncate(4 * MAX_MESSAGES);
        let has_any = !spoiled.is_empty();
        self.stimuli.extend(spoiled);
        has_any
    }
}

fn with_content(action: &Action, leaves: &Leaves) -> Stimulus {
    let content = Content::on(action.kind, action.topic.as_ref(), leaves);
    Stimulus::Event(action.clone(), Rc::new(content))
}

/// One message for each way in which the comparisons can come out.
fn distinct_messages(
    runner: &TraceRunner<'_>,
    action: &Action,
    drafts: &[(usize, Leaves)],
    values_linger: bool,
    mut budget: Budget,
) -> Vec<Stimulus> {
    let (mut kept, mut tried, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
    for (variant, leaves) in drafts {
        let stimulus = with_content(action, leaves);
        if tried.contains(&stimulus) || !runner.can_afford(&stimulus) {
            continue;
        }
        let trial = runner.run(&[(Duration::ZERO, &stimulus)], &mut budget);
        let outcome = trial.map(|trial| (*variant, trial.comparison_results));
        let is_spent = outcome.is_none();
        if !outcomes.contains(&outcome) || (values_linger && kept.len() < MAX_LOOKALIKES) {
            push_new(&mut outcomes, outcome);
            kept.push(stimulus.clone());
        }
        // The first is blank, and the second is aimed at a violation.
        if kept.len() == MAX_MESSAGES || (is_spent && !tried.is_empty()) {
            break;
        }
        tried.push(stimulus);
    }
    kept
}

/// Values for all fields, each set with the variant of the parameters' values that it has.
fn drafts(
    compiled: &Compiled<'_>,
    terms: &Terms,
    setting: &DraftContext,
    hints: &mut Hints,
    mut budget: Budget,
) -> Vec<(usize, Leaves)> {
    let formulas = parts::subformulas(&compiled.property.rule);
    let comparisons: Vec<_> = compiled
        .comparisons
        .iter()
        .cloned()
        .map(Formula::Compare)
        .collect();
    let roots = compiled.property.rule.roots();
    let (mut solve, mut random) = (
        vec![(&Formula::Constant(true), true, None)],
        Random::seeded(0),
    );
    solve.extend(
        roots
            .iter()
            .copied()
            .chain(&comparisons)
            .flat_map(|it| [(it, false, None), (it, true, None)]),
    );
    for seed in (0..RANDOM_DRAFTS).filter(|_| !comparisons.is_empty()) {
        let choices = if seed % 2 == 0 { &roots } else { &formulas };
        solve.extend(
            random
                .pick(choices)
                .map(|&formula| (formula, seed % 4 != 0 && random.flip(), Some(seed))),
        );
    }
    let variants = if compiled.property.parameters.is_empty() {
        1
    } else {
        VARIANTS
    };
    let parameters: Vec<_> = (0..variants)
        .map(|variant| names::parameter_values(compiled, variant))
        .collect();
    let mut drafts = Vec::new();
    for (formula, truth, seed) in solve {
        for (variant, parameters) in parameters.iter().enumerate() {
            let mut draft = Draft::new(
                setting,
                parameters,
                seed.map_or(Random::plain(), Random::seeded),
                hints,
            );
            draft.attempt(|draft| draft.solve_formula(formula, truth));
            complete(&mut draft, compiled, terms, seed.is_some());
            budget.spend(DRAFT_COST * draft.work_done());
            drafts.push((variant, draft.leaves));
        }
        if !budget.spend(1) && drafts.len() > variants {
            break;
        }
    }
    drafts
}

/// A field that is missing from a message would make the property blind.
fn complete(draft: &mut Draft<'_>, compiled: &Compiled<'_>, terms: &Terms, varies: bool) {
    for comparison in compiled.comparisons.iter().filter(|_| varies) {
        let truth = draft.random.flip();
        draft.attempt(|draft| draft.solve_comparison(comparison, truth));
    }
    for (parameter, term) in parts::bound_terms(compiled) {
        if let Some(value) = draft.sample(&Term::Parameter(parameter.into())) {
            draft.attempt(|draft| draft.force(term, &value));
        }
    }
    // Twice, for one comparison may lengthen an array that another ranges over.
    for comparison in compiled.comparisons.iter().chain(&compiled.comparisons) {
        draft.complete_pair(&comparison.left, &comparison.right);
    }
    for history in terms.histories() {
        let is_flag = matches!(history.measure.occurrences(), Some(Occurrences::Holding(_)));
        for term in history.measure.sampled() {
            let is_flag = is_flag && Some(term) != history.measure.remembered();
            draft.value(term, if is_flag { &FALSE } else { &ZERO });
        }
    }
    for field in terms.fields() {
        if let Root::Transform(frames) = &field.root {
            draft.complete_link(frames);
        }
    }
}

fn fields_in(terms: &[&Term]) -> Vec<Arc<Field>> {
    let all = Terms(terms.iter().flat_map(|term| term.parts()).collect());
    all.fields().cloned().collect()
}

fn spans_topics(left: &Term, right: &Term) -> bool {
    let fields = fields_in(&[left, right]);
    let mut topics = fields
        .iter()
        .map(|field| &field.root)
        .filter(|root| !matches!(root, Root::Element(_)));
    topics
        .next()
        .is_some_and(|first| topics.any(|topic| topic != first))
}

/// The fields that are compared with `now`: those named like a time or, failing that, all.
fn stamps(compiled: &Compiled<'_>) -> Vec<Arc<Field>> {
    let is_named_so =
        |field: &Arc<Field>| field.text.contains("stamp") || field.text.contains("time");
    let mut stamps = Vec::new();
    for comparison in &compiled.comparisons {
        let sides = [&comparison.left, &comparison.right];
        if sides
            .iter()
            .any(|side| side.has_part(&|part| *part == Term::Now))
        {
            let mut fields = fields_in(&sides);
            if fields.iter().any(is_named_so) {
                fields.retain(is_named_so);
            }
            stamps.extend(fields);
        }
    }
    stamps
}
