//! The stimuli and delays from which a search builds its traces.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rosmon_engine::Compiled;
use rosmon_event::Time;
use rosmon_spec::{Field, Formula, Occurrences, Root, Term};

use super::content::{Content, Leaves};
use super::dice::Dice;
use super::draft::{Draft, FALSE, Hints, Setting, ZERO};
use super::names::{self, VARIANTS};
use super::near;
use super::pace::Pace;
use super::stimulus::{self, Deed, Stimulus};
use super::trial::Bench;
use crate::budget::Budget;
use crate::parts::{self, Terms, push_new};

const RANDOM_DRAFTS: u64 = 120;
/// For one deed.
const MAX_MESSAGES: usize = 40;
/// Of messages that differ in their values alone, where those may matter later.
const MAX_LOOKALIKES: usize = 10;
/// A draft's unit of work is slower than the engine's.
const DRAFT_COST: usize = 8;

pub struct Repertoire<'a> {
    pub stimuli: Vec<Stimulus>,
    /// Messages on several topics that were made to go together.
    pub ensembles: Vec<Vec<Stimulus>>,
    pub pace: Pace,
    pub bench: Bench<'a>,
}

impl<'a> Repertoire<'a> {
    pub fn new(compiled: &'a Compiled<'a>, terms: &Terms, mut budget: Budget) -> Self {
        let setting = Setting {
            landmarks: near::landmarks(terms.constants()),
            stamps: stamps(compiled),
        };
        // Late enough for a stale stamp to be a time after 0.
        let start = Time::from_nanos(if setting.stamps.is_empty() {
            0
        } else {
            1000 * 1_000_000_000
        });
        let bench = Bench::new(compiled, terms, start);
        let mut hints = Hints::default();
        let drafts = drafts(compiled, terms, &setting, &mut hints, budget.split_off(2));
        let (deeds, mut stimuli) = (stimulus::deeds(compiled, terms), Vec::new());
        let values_linger = terms.histories().next().is_some()
            || !compiled.property.parameters.is_empty()
            || compiled
                .comparisons
                .iter()
                .any(|it| spans_topics(&it.left, &it.right));
        for (done, deed) in deeds.iter().enumerate() {
            let budget = budget.split_off((deeds.len() - done) as u64);
            stimuli.extend(distinct_messages(
                &bench,
                deed,
                &drafts,
                values_linger,
                budget,
            ));
        }
        let mut senders: Vec<&Deed> = Vec::new();
        for deed in deeds.iter().filter(|deed| deed.kind.has_message()) {
            if senders
                .iter()
                .all(|it| (it.kind, &it.topic) != (deed.kind, &deed.topic))
            {
                senders.push(deed);
            }
        }
        let ensembles = drafts.iter().map(|(_, leaves)| {
            senders
                .iter()
                .map(|deed| with_content(deed, leaves))
                .filter(|stimulus| bench.can_afford(stimulus))
                .collect()
        });
        Self {
            stimuli,
            ensembles: ensembles.collect(),
            pace: Pace::new(compiled, terms, &hints),
            bench,
        }
    }

    /// Adds messages with a NaN in them. False if there are none.
    pub fn add_nan(&mut self) -> bool {
        let mut spoiled = Vec::new();
        for stimulus in &self.stimuli {
            if let Stimulus::Event(deed, content) = stimulus {
                for content in content.with_nan().take(MAX_LOOKALIKES) {
                    spoiled.push(Stimulus::Event(deed.clone(), Rc::new(content)));
                }
            }
        }
        spoiled.truncate(4 * MAX_MESSAGES);
        let has_any = !spoiled.is_empty();
        self.stimuli.extend(spoiled);
        has_any
    }
}

fn with_content(deed: &Deed, leaves: &Leaves) -> Stimulus {
    let content = Content::on(deed.kind, deed.topic.as_ref(), leaves);
    Stimulus::Event(deed.clone(), Rc::new(content))
}

/// One message for each way in which the comparisons can come out.
fn distinct_messages(
    bench: &Bench<'_>,
    deed: &Deed,
    drafts: &[(usize, Leaves)],
    values_linger: bool,
    mut budget: Budget,
) -> Vec<Stimulus> {
    let (mut kept, mut tried, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
    for (variant, leaves) in drafts {
        let stimulus = with_content(deed, leaves);
        if tried.contains(&stimulus) || !bench.can_afford(&stimulus) {
            continue;
        }
        let trial = bench.run(&[(Duration::ZERO, &stimulus)], &mut budget);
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
    setting: &Setting,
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
    let (mut wishes, mut dice) = (
        vec![(&Formula::Constant(true), true, None)],
        Dice::seeded(0),
    );
    wishes.extend(
        roots
            .iter()
            .copied()
            .chain(&comparisons)
            .flat_map(|it| [(it, false, None), (it, true, None)]),
    );
    for seed in (0..RANDOM_DRAFTS).filter(|_| !comparisons.is_empty()) {
        let choices = if seed % 2 == 0 { &roots } else { &formulas };
        wishes.extend(
            dice.pick(choices)
                .map(|&formula| (formula, seed % 4 != 0 && dice.flip(), Some(seed))),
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
    for (formula, truth, seed) in wishes {
        for (variant, parameters) in parameters.iter().enumerate() {
            let mut draft = Draft::new(
                setting,
                parameters,
                seed.map_or(Dice::plain(), Dice::seeded),
                hints,
            );
            draft.attempt(|draft| draft.wish_formula(formula, truth));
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
        let truth = draft.dice.flip();
        draft.attempt(|draft| draft.wish_comparison(comparison, truth));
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
        let is_flag = matches!(
            parts::occurrences(&history.measure),
            Some(Occurrences::Holding(_))
        );
        if let Some(term) = history.measure.sampled() {
            draft.value(term, if is_flag { &FALSE } else { &ZERO });
        }
    }
}

fn fields_in(terms: &[&Term]) -> Vec<Arc<Field>> {
    let all = Terms(
        terms
            .iter()
            .flat_map(|term| parts::subterms(term))
            .collect(),
    );
    all.fields().cloned().collect()
}

fn spans_topics(left: &Term, right: &Term) -> bool {
    let fields = fields_in(&[left, right]);
    let mut topics = fields
        .iter()
        .map(|field| &field.root)
        .filter(|root| matches!(root, Root::Message(_)));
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
