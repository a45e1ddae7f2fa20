//! An extended regular expression as a deterministic automaton, by Brzozowski's
//! derivatives: a state is the expression that the rest of the word must match.

use foldhash::HashMap;
use rosmon_spec::Ere;

use super::budget::{Budget, COMPILE_WORK, Exhausted};
use super::minimise::Automaton;
use super::table::MAX_STATES;

/// What making a term counts for, beside looking one up.
const TERM_COST: usize = 4;

/// Equal terms have one id.
type TermId = usize;

const EMPTY: TermId = 0;
const EPSILON: TermId = 1;
const ANYTHING: TermId = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Empty,
    Epsilon,
    Symbol(usize),
    Then(TermId, TermId),
    /// Sorted, flat and without repeats, which is what keeps the derivatives finite.
    Join(Junction, Vec<TermId>),
    Complement(TermId),
    Star(TermId),
    Repeat(TermId, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Junction {
    Either,
    Both,
}

struct Terms {
    /// Each with whether it matches the empty word.
    terms: Vec<(Term, bool)>,
    ids: HashMap<Term, TermId>,
    derivatives: HashMap<(TermId, usize), TermId>,
    budget: Budget,
}

type Made = Result<TermId, Exhausted>;

pub fn determinise(expression: &Ere, symbols: usize) -> Result<Automaton, String> {
    explore(expression, symbols).map_err(|Exhausted| {
        format!(
            "this ere needs more than {MAX_STATES} states or {COMPILE_WORK} operations to compile; \
             lower its `^` counts, or split it into several properties"
        )
    })
}

fn explore(expression: &Ere, symbols: usize) -> Result<Automaton, Exhausted> {
    let mut terms = Terms::new()?;
    let mut found = vec![terms.translate(expression)?];
    let mut states = HashMap::from_iter([(found[0], 0)]);
    let mut next = Vec::new();
    while let Some(&term) = found.get(next.len()) {
        if found.len() > MAX_STATES {
            return Err(Exhausted);
        }
        let follow = |symbol| {
            let derivative = terms.derive(term, symbol)?;
            Ok(*states.entry(derivative).or_insert_with(|| {
                found.push(derivative);
                found.len() - 1
            }))
        };
        next.push((0..symbols).map(follow).collect::<Result<_, _>>()?);
    }
    let accepts = found.iter().map(|&term| terms.is_nullable(term)).collect();
    Ok(Automaton {
        start: 0,
        accepts,
        next,
    })
}

impl Terms {
    fn new() -> Result<Self, Exhausted> {
        let mut terms = Self {
            terms: Vec::new(),
            ids: HashMap::default(),
            derivatives: HashMap::default(),
            budget: Budget::new(COMPILE_WORK),
        };
        for constant in [Term::Empty, Term::Epsilon, Term::Complement(EMPTY)] {
            terms.intern(constant)?;
        }
        Ok(terms)
    }

    fn is_nullable(&self, term: TermId) -> bool {
        self.terms[term].1
    }

    fn intern(&mut self, term: Term) -> Made {
        if let Some(&id) = self.ids.get(&term) {
            return Ok(id);
        }
        self.budget.spend(TERM_COST)?;
        let nullable = |part: &TermId| self.is_nullable(*part);
        let is_nullable = match &term {
            Term::Empty | Term::Symbol(_) => false,
            Term::Epsilon | Term::Star(_) => true,
            Term::Then(first, second) => nullable(first) && nullable(second),
            Term::Join(Junction::Either, parts) => parts.iter().any(nullable),
            Term::Join(Junction::Both, parts) => parts.iter().all(nullable),
            Term::Complement(part) => !nullable(part),
            Term::Repeat(part, _) => nullable(part),
        };
        self.ids.insert(term.clone(), self.terms.len());
        self.terms.push((term, is_nullable));
        Ok(self.terms.len() - 1)
    }

    fn then(&mut self, first: TermId, second: TermId) -> Made {
        match (first, second) {
            (EMPTY, _) | (_, EMPTY) => Ok(EMPTY),
            (EPSILON, other) | (other, EPSILON) => Ok(other),
            _ => self.intern(Term::Then(first, second)),
        }
    }

    fn join(&mut self, junction: Junction, parts: &[TermId]) -> Made {
        let (neutral, decisive) = match junction {
            Junction::Either => (EMPTY, ANYTHING),
            Junction::Both => (ANYTHING, EMPTY),
        };
        let mut flat = Vec::new();
        for part in parts.iter().filter(|&&part| part != neutral) {
            let members = match &self.terms[*part].0 {
                Term::Join(inner, members) if *inner == junction => members,
                _ => std::slice::from_ref(part),
            };
            self.budget.spend(members.len())?;
            flat.extend(members);
        }
        flat.sort_unstable();
        flat.dedup();
        match flat[..] {
            [] => Ok(neutral),
            [only] => Ok(only),
            _ if flat.contains(&decisive) => Ok(decisive),
            _ => self.intern(Term::Join(junction, flat)),
        }
    }

    fn complement(&mut self, part: TermId) -> Made {
        match self.terms[part].0 {
            Term::Complement(inner) => Ok(inner),
            _ => self.intern(Term::Complement(part)),
        }
    }

    fn star(&mut self, part: TermId) -> Made {
        match self.terms[part].0 {
            Term::Empty | Term::Epsilon => Ok(EPSILON),
            Term::Star(_) => Ok(part),
            _ => self.intern(Term::Star(part)),
        }
    }

    fn repeat(&mut self, part: TermId, times: u32) -> Made {
        match (times, &self.terms[part].0) {
            (0, _) => Ok(EPSILON),
            (1, _) | (_, Term::Empty | Term::Epsilon | Term::Star(_)) => Ok(part),
            _ => self.intern(Term::Repeat(part, times)),
        }
    }

    fn translate(&mut self, expression: &Ere) -> Made {
        let mut each = |parts: &[Ere]| -> Result<Vec<_>, _> {
            parts.iter().map(|part| self.translate(part)).collect()
        };
        match expression {
            Ere::Empty => Ok(EMPTY),
            Ere::Epsilon => Ok(EPSILON),
            Ere::Symbol(symbol) => self.intern(Term::Symbol(*symbol)),
            Ere::Sequence(parts) => each(parts)?
                .into_iter()
                .try_rfold(EPSILON, |rest, part| self.then(part, rest)),
            Ere::Either(parts) => each(parts).and_then(|parts| self.join(Junction::Either, &parts)),
            Ere::Both(parts) => each(parts).and_then(|parts| self.join(Junction::Both, &parts)),
            Ere::Complement(part) => self.translate(part).and_then(|it| self.complement(it)),
            Ere::Star(part) => self.translate(part).and_then(|it| self.star(it)),
            Ere::Repeat(part, times) => self.translate(part).and_then(|it| self.repeat(it, *times)),
            Ere::Plus(part) => {
                let once = self.translate(part)?;
                let more = self.star(once)?;
                self.then(once, more)
            }
        }
    }

    /// What must follow `symbol` for the two to match `term`.
    fn derive(&mut self, term: TermId, symbol: usize) -> Made {
        self.budget.spend(1)?;
        if let Some(&known) = self.derivatives.get(&(term, symbol)) {
            return Ok(known);
        }
        let derivative = match self.terms[term].0.clone() {
            Term::Symbol(own) if own == symbol => EPSILON,
            Term::Empty | Term::Epsilon | Term::Symbol(_) => EMPTY,
            Term::Then(..) => self.derive_sequence(term, symbol)?,
            Term::Join(junction, parts) => {
                let parts: Result<Vec<_>, _> =
                    parts.iter().map(|&it| self.derive(it, symbol)).collect();
                self.join(junction, &parts?)?
            }
            Term::Complement(part) => self
                .derive(part, symbol)
                .and_then(|it| self.complement(it))?,
            Term::Star(part) => self
                .derive(part, symbol)
                .and_then(|it| self.then(it, term))?,
            // If the part is nullable, fewer repeats are among these already.
            Term::Repeat(part, times) => {
                let (begun, rest) = (self.derive(part, symbol)?, self.repeat(part, times - 1)?);
                self.then(begun, rest)?
            }
        };
        self.derivatives.insert((term, symbol), derivative);
        Ok(derivative)
    }

    /// A loop, since a sequence may be longer than the call stack is deep.
    fn derive_sequence(&mut self, mut term: TermId, symbol: usize) -> Made {
        let mut ways = Vec::new();
        while let Term::Then(first, rest) = self.terms[term].0 {
            let begun = self.derive(first, symbol)?;
            ways.push(self.then(begun, rest)?);
            term = if self.is_nullable(first) { rest } else { EMPTY };
        }
        ways.push(self.derive(term, symbol)?);
        self.join(Junction::Either, &ways)
    }
}
