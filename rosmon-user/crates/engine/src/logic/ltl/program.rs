//! A compiled formula, and the buffers that its monitors share.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use rosmon_spec::{Formula, Property, Rule};

use super::circuit::{Circuit, CircuitBuilder, GateId};
use super::cohorts::{Buffers, Workspace};
use super::descriptions::Descriptions;
use super::names::Names;
use super::progress::ResidualPool;
use super::remainder::Rewriter;
use super::strides::Foresight;
use super::table::Table;
use super::tally::{Handling, Tally};
use super::tree::Tree;
use crate::logic::Alphabet;
use crate::truth::Truth;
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
    /// Those that look no further than the present step.
    pub premises: Vec<GateId>,
    /// True once the grace period is over.
    pub grace: Option<GateId>,
    pub names: Names,
    pub descriptions: Descriptions,
    pub scratch: RefCell<Scratch>,
    /// Since `take_work`.
    pub work: Cell<usize>,
}

/// Holds nothing that matters from one call to the next, unless the next is `explain` or `take_stride`.
pub struct Scratch {
    pub truths: Vec<Truth>,
    pub pool: ResidualPool,
    pub buffers: Buffers,
    pub foresight: Foresight,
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
        let mut circuit_builder = CircuitBuilder {
            circuit: Circuit::default(),
            alphabet,
            variables,
            labels: &property.labels,
        };
        let tree = Tree::build(formula, &mut circuit_builder)?;
        // The tree has made these gates already.
        let mut gate_of = |formula: &Formula| circuit_builder.add_formula(formula).ok();
        let premises = property
            .premises()
            .into_iter()
            .filter_map(&mut gate_of)
            .collect();
        let grace = property
            .grace
            .clone()
            .and_then(|it| gate_of(&Formula::Compare(it)));
        let CircuitBuilder {
            circuit, alphabet, ..
        } = circuit_builder;
        let needs_table = !repeats && !tree.is_timed() && tree.as_gate().is_none();
        let handling = Handling::of(property);
        Ok(Self {
            verdict_gate: tree.as_gate().filter(|_| repeats && !handling.resets()),
            table: needs_table
                .then(|| Table::build(&tree, &circuit))
                .transpose()?,
            repeats,
            premises,
            grace,
            handling,
            horizon: tree.horizon(),
            has_parameters: !property.parameters.is_empty(),
            names: Names::new(&circuit, &tree.nodes, alphabet, false),
            descriptions: Descriptions::new(&circuit, &tree.nodes, alphabet),
            scratch: RefCell::new(Scratch {
                truths: vec![Truth::FALSE; circuit.gates.len()],
                pool: ResidualPool::default(),
                buffers: Buffers::default(),
                foresight: Foresight::default(),
            }),
            work: Cell::new(0),
            circuit,
            tree,
        })
    }

    /// Whether each step is judged by itself.
    pub fn is_memoryless(&self) -> bool {
        self.tree.as_gate().is_some() && self.circuit.operators().next().is_none()
    }

    /// Lends `work` the shared buffers, and room for the truth of every gate. It does not nest.
    pub fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace<'_>, &mut [Truth]) -> T) -> T {
        let Scratch {
            truths,
            pool,
            buffers,
            ..
        } = &mut *self.scratch.borrow_mut();
        let rewriter = Rewriter {
            tree: &self.tree,
            table: self.table.as_ref(),
            pool,
            lost_track: None,
            work: 0,
        };
        let mut workspace = Workspace {
            rewriter,
            buffers,
            tally: Tally::default(),
        };
        let result = work(&mut workspace, truths);
        self.work
            .update(|earlier| earlier + workspace.rewriter.work);
        result
    }

    /// The verdict's gate, if the rule sets no deadline and a step that holds brings no verdict.
    pub fn plain_verdict_gate(&self) -> Option<GateId> {
        let is_plain = !self.circuit.wakes && !self.handling.validates;
        self.verdict_gate.filter(|_| is_plain)
    }
}
