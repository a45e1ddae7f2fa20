//! A compiled formula, and the buffers that its monitors share.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use rosmon_spec::{Property, Rule};

use super::circuit::{Circuit, GateId, Wiring};
use super::cohorts::{Bench, Buffers};
use super::glossary::Glossary;
use super::names::Names;
use super::progress::Spares;
use super::remainder::Rewriter;
use super::table::Table;
use super::tally::{Handling, Tally};
use super::tree::Tree;
use crate::belief::Belief;
use crate::logic::Alphabet;
use crate::variables::Variables;

/// A compiled rule, which all of its monitors share.
pub struct Program {
    pub circuit: Circuit,
    pub tree: Tree,
    pub table: Option<Table>,
    /// Where one gate gives each step's verdict, and no verdict bears on a later one.
    pub verdict_gate: Option<GateId>,
    /// It is `[] f`, and `tree` is `f`.
    pub repeats: bool,
    pub handling: Handling,
    pub horizon: Duration,
    pub has_parameters: bool,
    pub names: Names,
    pub glossary: Glossary,
    pub scratch: RefCell<Scratch>,
    /// Since `take_work`.
    pub work: Cell<usize>,
}

/// Holds nothing that matters from one call to the next, unless the next is `explain`.
pub struct Scratch {
    pub truths: Vec<Belief>,
    pub spares: Spares,
    pub buffers: Buffers,
}

impl Program {
    /// An error says which limit the rule is past.
    pub fn compile(
        property: &Property,
        alphabet: &mut Alphabet,
        variables: &mut Variables,
    ) -> Result<Self, String> {
        let (formula, repeats) = match &property.rule {
            Rule::Always(formula) => (formula, true),
            Rule::Initially(formula) => (formula, false),
            Rule::Words(_) => return Err("this is no ltl rule".to_owned()),
        };
        let mut wiring = Wiring {
            circuit: Circuit::default(),
            alphabet,
            variables,
            labels: &property.labels,
        };
        let tree = Tree::grow(formula, &mut wiring)?;
        let Wiring {
            circuit, alphabet, ..
        } = wiring;
        let needs_table = !repeats && !tree.is_timed() && tree.as_gate().is_none();
        let handling = Handling::of(property);
        Ok(Self {
            verdict_gate: tree.as_gate().filter(|_| repeats && !handling.resets()),
            table: needs_table
                .then(|| Table::build(&tree, &circuit))
                .transpose()?,
            repeats,
            handling,
            horizon: tree.horizon(),
            has_parameters: !property.parameters.is_empty(),
            names: Names::new(&circuit, &tree.nodes, alphabet, false),
            glossary: Glossary::new(&circuit, &tree.nodes, alphabet),
            scratch: RefCell::new(Scratch {
                truths: vec![Belief::FALSE; circuit.gates.len()],
                spares: Spares::default(),
                buffers: Buffers::default(),
            }),
            work: Cell::new(0),
            circuit,
            tree,
        })
    }

    /// Lends `work` the shared buffers, and room for the truth of every gate. It does not nest.
    pub fn at_bench<T>(&self, work: impl FnOnce(&mut Bench<'_>, &mut [Belief]) -> T) -> T {
        let Scratch {
            truths,
            spares,
            buffers,
        } = &mut *self.scratch.borrow_mut();
        let rewriter = Rewriter {
            tree: &self.tree,
            table: self.table.as_ref(),
            spares,
            lost_track: None,
            work: 0,
        };
        let mut bench = Bench {
            rewriter,
            buffers,
            tally: Tally::default(),
        };
        let result = work(&mut bench, truths);
        self.work.update(|earlier| earlier + bench.rewriter.work);
        result
    }
}
