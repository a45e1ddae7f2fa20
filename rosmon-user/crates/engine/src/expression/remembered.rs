//! The slots of the terms that depend on earlier events.

use std::sync::Arc;

use rosmon_spec::{
    EventPattern, Field, Frames, History, Measure, Occurrences, Term, TransformPart,
};

use super::compile::{Compiler, with_inputs};
use crate::slot::Slot;
use crate::variables::{
    FrameTree, Key, Latch, Lookup, Memory, Node, Source, Variables, tree_paths,
};

fn compile(term: &Term, variables: &mut Variables) -> (Node, Vec<Slot>) {
    with_inputs(Compiler::new(variables).term(term))
}

pub fn history(term: &Term, history: &History, variables: &mut Variables) -> Slot {
    let (key, measure) = (Key::Term(term.clone()), &history.measure);
    variables.find(&key).unwrap_or_else(|| {
        let source = match (measure.remembered(), measure.occurrences()) {
            (Some(value), Some(trigger)) => Source::Held(latch(value, trigger, variables).into()),
            (Some(term), None) | (None, Some(Occurrences::Updates(term))) => {
                let (node, inputs) = compile(term, variables);
                Source::Term { node, inputs }
            }
            (None, Some(Occurrences::Holding(term))) => {
                let (node, inputs) = compile(term, variables);
                Source::Holding { node, inputs }
            }
            (None, Some(Occurrences::Events(pattern))) => Source::Events(Arc::clone(pattern)),
            (None, Some(Occurrences::Start) | None) => Source::Start,
        };
        variables.add(key, history.text.clone(), source, Memory::history(measure))
    })
}

fn latch(value: &Term, trigger: &Occurrences, variables: &mut Variables) -> Latch {
    let (condition, mut inputs) = match trigger {
        Occurrences::Events(pattern) => (None, vec![arrivals(pattern, variables)]),
        Occurrences::Holding(term) | Occurrences::Updates(term) => {
            let (node, inputs) = compile(term, variables);
            (Some(node), inputs)
        }
        Occurrences::Start => (None, Vec::new()),
    };
    let (of_trigger, (value, of_value)) = (inputs.len(), compile(value, variables));
    inputs.extend(of_value);
    Latch {
        value,
        condition,
        inputs,
        of_trigger,
    }
}

/// A slot that each such event updates.
fn arrivals(pattern: &Arc<EventPattern>, variables: &mut Variables) -> Slot {
    let (key, source) = (
        Key::Events(Arc::clone(pattern)),
        Source::Events(Arc::clone(pattern)),
    );
    let name = pattern.kind.as_str().to_owned();
    (variables.find(&key))
        .unwrap_or_else(|| variables.add(key, name, source, Memory::latest(None, None)))
}

/// `None` unless the field is one number.
pub fn transform(
    term: &Term,
    field: &Field,
    frames: &Arc<Frames>,
    variables: &mut Variables,
) -> Option<Slot> {
    let (key, part) = (Key::Term(term.clone()), TransformPart::at(&field.steps)?);
    Some(variables.find(&key).unwrap_or_else(|| {
        let source = Source::Lookup(Lookup {
            inputs: [tree(variables)],
            frames: Arc::clone(frames),
            part,
        });
        let memory = match part {
            TransformPart::Age => Memory::history(&Measure::Age(Occurrences::Start)),
            _ => Memory::latest(None, None),
        };
        variables.add(key, field.text.clone(), source, memory)
    }))
}

fn tree(variables: &mut Variables) -> Slot {
    variables.find(&Key::Tree).unwrap_or_else(|| {
        let fields =
            Frames::channels().map(|it| tree_paths().map(|path| variables.field_for(&it, path)));
        let (source, memory) = (
            Source::Tree(fields.into()),
            Memory::Tree(FrameTree::default()),
        );
        variables.add(Key::Tree, "transforms".to_owned(), source, memory)
    })
}
