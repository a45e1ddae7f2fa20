//! Terms to nodes, with a slot for all that must be remembered.
//!
//! Whatever depends on one channel's message alone gets a slot too, and is worked
//! out once, on arrival. That is what lets a filtered field keep its value.

use std::sync::Arc;

use rosmon_event::{FieldPath, PathStep};
use rosmon_spec::{
    Channel, Comparison, Condition, Field, Quantifier, Relation, Root, Scalar, Step, Term, Variable,
};

use super::remembered;
use super::shape::{fixed_path, measured_field, name_if_kept, sole_channel};
use crate::slot::Slot;
use crate::variables::{
    Aggregation, Array, ArrayCell, Key, MAX_REGISTERS, Memory, Node, Register, Selector, Source,
    Variables,
};

const WHOLE_TRANSFORM: &str = "it needs one number of the transform";
const UNBOUND: &str = "it names an element outside that element's quantifier";

/// The error says why a term can't be evaluated.
type Compiled<T> = Result<T, &'static str>;

/// A part of a message.
#[derive(Clone)]
struct Place {
    channel: Channel,
    path: Vec<PathStep>,
    /// One for each `PathStep::Each`.
    registers: Vec<Register>,
}

pub struct Compiler<'a> {
    variables: &'a mut Variables,
    /// The elements in scope, innermost last.
    elements: Vec<(Arc<str>, Place)>,
    registers_in_use: usize,
    /// Within an index, the channel of its array.
    indexed_channel: Option<Channel>,
}

impl<'a> Compiler<'a> {
    pub fn new(variables: &'a mut Variables) -> Self {
        Self {
            variables,
            elements: Vec::new(),
            registers_in_use: 0,
            indexed_channel: None,
        }
    }

    pub fn term(&mut self, term: &Term) -> Node {
        let slot = match term {
            Term::History(history) => remembered::history(term, history, self.variables),
            Term::Field(field) if let Root::Transform(frames) = &field.root => {
                let slot = remembered::transform(term, field, frames, self.variables);
                return slot.map_or(Node::Refused(WHOLE_TRANSFORM), Node::Slot);
            }
            Term::Variable(variable) if !variable.is_plain() => {
                self.kept(term, variable.name.clone(), Some(variable))
            }
            _ => match name_if_kept(term) {
                Some(name) => self.kept(term, name, None),
                None => return self.in_place(term),
            },
        };
        if self.indexed_channel.is_some() && self.indexed_channel == sole_channel(term) {
            Node::Matched(slot)
        } else {
            Node::Slot(slot)
        }
    }

    pub fn comparison(&mut self, comparison: &Comparison) -> Node {
        match comparison {
            // As a value, a condition would lose what is known of a range of truths.
            Comparison {
                relation: Relation::Equal,
                left: left @ Term::Condition(_),
                right: Term::Constant(right),
                ..
            } if **right == Scalar::Bool(true) => self.term(left),
            Comparison {
                relation,
                left,
                right,
                ..
            } => {
                let are_frames = matches!(relation, Relation::Equal | Relation::NotEqual)
                    && (self.is_frame(left) || self.is_frame(right));
                let sides = self.pair(left, right).map(|it| it.framed_if(are_frames));
                Node::Compare(*relation, sides.into())
            }
        }
    }

    fn is_frame(&self, term: &Term) -> bool {
        match term {
            Term::Parameter(name) => self.variables.parameters.is_frame(name),
            Term::Variable(variable) => self.is_frame(&variable.term),
            _ => term.is_frame(),
        }
    }

    fn pair(&mut self, left: &Term, right: &Term) -> Box<[Node; 2]> {
        Box::new([self.term(left), self.term(right)])
    }

    fn terms(&mut self, terms: &[Term]) -> Vec<Node> {
        terms.iter().map(|term| self.term(term)).collect()
    }

    fn kept(&mut self, term: &Term, name: String, variable: Option<&Variable>) -> Slot {
        let key = Key::Term(term.clone());
        self.variables.find(&key).unwrap_or_else(|| {
            let meant = match term {
                Term::Variable(variable) => &variable.term,
                _ => term,
            };
            let source = match fixed_path(meant) {
                Some((channel, path)) => Source::Field(self.variables.field_for(channel, path)),
                None => {
                    let (node, inputs) = with_inputs(Compiler::new(self.variables).in_place(meant));
                    Source::Term { node, inputs }
                }
            };
            let memory = Memory::latest(
                variable.and_then(|it| it.default.clone()),
                variable.and_then(|it| it.expires),
            );
            self.variables.add(key, name, source, memory)
        })
    }

    /// With no slot for the term as a whole, unless it needs a memory.
    fn in_place(&mut self, term: &Term) -> Node {
        let outside = (self.registers_in_use, self.elements.len());
        let node = self.build(term).unwrap_or_else(Node::Refused);
        self.registers_in_use = outside.0;
        self.elements.truncate(outside.1);
        node
    }

    fn build(&mut self, term: &Term) -> Compiled<Node> {
        Ok(match term {
            Term::Constant(value) => Node::Constant(Arc::clone(value)),
            Term::Variable(variable) if variable.is_plain() => self.term(&variable.term),
            Term::Variable(_) | Term::History(_) => self.term(term),
            Term::Parameter(name) => Node::Parameter(self.variables.parameters.slot(name)),
            Term::Event(key) => Node::Parameter(self.variables.parameters.key_slot(*key)),
            Term::Now => {
                self.variables.note_time_read();
                Node::Now
            }
            Term::Position(element) => {
                Node::Position(*self.element(element)?.registers.last().ok_or(UNBOUND)?)
            }
            Term::Field(field) if let Root::Transform(_) = field.root => self.term(term),
            Term::Field(field) => {
                let (selectors, place) = self.place(field)?;
                Node::Element(selectors, self.cell(&place, None))
            }
            Term::Call(..) if let Some(field) = measured_field(term) => {
                let (selectors, place) = self.place(field)?;
                Node::Element(selectors, self.cell(&place, Some(PathStep::Length)))
            }
            Term::Call(function, arguments) => Node::Call(*function, self.terms(arguments)),
            Term::Apply(prepared, arguments) => {
                Node::Apply(Arc::clone(prepared), self.terms(arguments))
            }
            Term::Aggregate(all) => {
                let (array, place) = self.array(&all.array)?;
                let mut body = |term| *self.body(&all.element, place.clone(), term);
                Node::Aggregate(Box::new(Aggregation {
                    statistic: all.statistic,
                    array: *array,
                    value: body(&all.value),
                    condition: all.condition.as_ref().map(body),
                }))
            }
            Term::Calculate(operator, left, right) => {
                Node::Calculate(*operator, self.pair(left, right))
            }
            Term::Extreme(which, field) => {
                let (array, element) = self.array(field)?;
                Node::Extreme(*which, array, self.cell(&element, None))
            }
            Term::IndexOf(field, sought) => {
                let (array, is_sought) = self.search(field, sought)?;
                Node::Find(array, is_sought)
            }
            Term::Condition(condition) => self.condition(condition)?,
        })
    }

    fn condition(&mut self, condition: &Condition) -> Compiled<Node> {
        Ok(match condition {
            Condition::Compare(comparison) => self.comparison(comparison),
            Condition::Not(operand) => Node::Not(self.term(operand).into()),
            Condition::Connect(connective, left, right) => {
                Node::Connect(*connective, self.pair(left, right))
            }
            Condition::InList(sought, list) => {
                let are_frames = self.is_frame(sought) || list.iter().any(|it| self.is_frame(it));
                let mut node = |term| self.term(term).framed_if(are_frames);
                Node::InList(node(sought).into(), list.iter().map(node).collect())
            }
            Condition::InArray(sought, field) => {
                let (array, is_sought) = self.search(field, sought)?;
                Node::Quantify(Quantifier::Any, array, is_sought)
            }
            Condition::Quantify {
                quantifier,
                element,
                array,
                body,
            } => {
                let (array, place) = self.array(array)?;
                Node::Quantify(*quantifier, array, self.body(element, place, body))
            }
        })
    }

    fn body(&mut self, element: &Arc<str>, place: Place, body: &Term) -> Box<Node> {
        self.elements.push((Arc::clone(element), place));
        let indexed_channel = self.indexed_channel.take();
        let body = self.term(body);
        self.indexed_channel = indexed_channel;
        self.elements.pop();
        body.into()
    }

    /// An array, and the condition that its element equals `sought`.
    fn search(&mut self, field: &Field, sought: &Term) -> Compiled<(Box<Array>, Box<Node>)> {
        let (array, element) = self.array(field)?;
        let sides = [
            Node::Element(Vec::new(), self.cell(&element, None)),
            self.term(sought),
        ]
        .map(|it| it.framed_if(self.is_frame(sought)));
        Ok((array, Node::Compare(Relation::Equal, sides.into()).into()))
    }

    fn element(&self, name: &str) -> Compiled<&Place> {
        let found = self.elements.iter().rfind(|(it, _)| **it == *name);
        found.map(|(_, place)| place).ok_or(UNBOUND)
    }

    /// Where the field is, once the selectors have run.
    fn place(&mut self, field: &Field) -> Compiled<(Vec<Selector>, Place)> {
        let mut place = match &field.root {
            Root::Message(channel) => Place {
                channel: channel.clone(),
                path: Vec::new(),
                registers: Vec::new(),
            },
            Root::Element(name) => self.element(name)?.clone(),
            Root::Transform(_) => return Err(WHOLE_TRANSFORM),
        };
        let mut selectors = Vec::new();
        for step in &field.steps {
            let index = match step {
                Step::Index(index) if step.fixed().is_none() => {
                    let outside = self.indexed_channel.replace(place.channel.clone());
                    let index = self.term(index);
                    self.indexed_channel = outside;
                    index
                }
                Step::Filter { element, condition } => {
                    let (array, candidate) = self.array_at(Vec::new(), place.clone())?;
                    let search = Node::Find(array, self.body(element, candidate, condition));
                    self.registers_in_use -= 1;
                    search
                }
                Step::Name(_) | Step::Index(_) => {
                    place.path.extend(step.fixed());
                    continue;
                }
            };
            selectors.push(Selector {
                register: self.enter(&mut place)?,
                index,
            });
        }
        Ok((selectors, place))
    }

    /// Moves on from an array to the element that a new register will pick.
    fn enter(&mut self, place: &mut Place) -> Compiled<Register> {
        if self.registers_in_use == MAX_REGISTERS {
            return Err("it nests quantifiers, filters and indices past the limit of 32");
        }
        let register = Register(self.registers_in_use);
        self.registers_in_use += 1;
        place.path.push(PathStep::Each);
        place.registers.push(register);
        Ok(register)
    }

    /// With the place of its element.
    fn array(&mut self, field: &Field) -> Compiled<(Box<Array>, Place)> {
        let (selectors, place) = self.place(field)?;
        self.array_at(selectors, place)
    }

    fn array_at(
        &mut self,
        selectors: Vec<Selector>,
        mut place: Place,
    ) -> Compiled<(Box<Array>, Place)> {
        let length = self.cell(&place, Some(PathStep::Length));
        let register = self.enter(&mut place)?;
        Ok((
            Box::new(Array {
                selectors,
                length,
                register,
            }),
            place,
        ))
    }

    fn cell(&mut self, place: &Place, last: Option<PathStep>) -> ArrayCell {
        let path = FieldPath(place.path.iter().cloned().chain(last).collect());
        let name = path.to_string();
        let field = self.variables.field_for(&place.channel, path);
        let key = Key::Column(field);
        let slot = self.variables.find(&key);
        let slot = slot.unwrap_or_else(|| {
            self.variables
                .add(key, name, Source::Field(field), Memory::column())
        });
        ArrayCell {
            slot,
            registers: place.registers.clone(),
        }
    }
}

pub fn with_inputs(node: Node) -> (Node, Vec<Slot>) {
    let mut inputs = Vec::new();
    node.collect_slots(&mut inputs);
    (node, inputs)
}
