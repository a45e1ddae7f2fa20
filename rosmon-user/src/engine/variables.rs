//! The latest value of every field that some property reads.

use std::sync::Arc;

use super::belief::Cause;
use crate::event::{Event, EventKind, FieldId, Name, Scope, Time, TopicSet, Value, WantedField};
use crate::spec::{EventPattern, Root, Scalar, Step, Term};

#[derive(PartialEq)]
pub struct Variable {
    pub name: String,
    pub topic: crate::event::Glob,
    path: crate::event::FieldPath,
    default: Option<Scalar>,
}

impl Variable {
    pub fn of(term: &Term) -> Option<Arc<Self>> {
        use crate::event::{FieldPath, PathStep};
        let (name, field, default) = match term {
            Term::Variable(it) => (&it.name, it.term.as_field()?, it.default.clone()),
            Term::Field(it) => (&it.text, it, None),
            _ => return None,
        };
        let Root::Topic(topic) = field.root.clone() else {
            return None;
        };
        let step = |step: &Step| match step {
            Step::Name(name) => Some(PathStep::Field(name.clone())),
            Step::Index(Term::Constant(index)) => {
                index.to_string().parse().ok().map(PathStep::Index)
            }
            _ => None,
        };
        let path = FieldPath(field.steps.iter().map(step).collect::<Option<_>>()?);
        Some(Arc::new(Self {
            name: name.clone(),
            topic,
            path,
            default,
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u32);

#[derive(Clone, Copy, Debug)]
pub struct ParameterSlot;

struct Held {
    variable: Arc<Variable>,
    field: FieldId,
    /// Stale while `missing` is set; kept so that a string's buffer is reused.
    value: Scalar,
    missing: Option<Cause>,
    /// Why it was last unreadable.
    failure: String,
    /// How many open gaps may hide its messages.
    gaps: usize,
}

#[derive(Default)]
pub struct Variables {
    held: Vec<Held>,
    fields: Vec<WantedField>,
}

impl Variables {
    pub fn slot_for(&mut self, variable: &Arc<Variable>) -> Slot {
        if let Some(slot) = self
            .slots()
            .find(|&slot| self.variable(slot) == &**variable)
        {
            return slot;
        }
        let slot = Slot(self.held.len() as u32);
        let field = self.field_for(variable);
        self.held.push(Held {
            variable: Arc::clone(variable),
            field,
            value: variable.default.clone().unwrap_or(Scalar::Bool(false)),
            missing: variable
                .default
                .is_none()
                .then_some(Cause::NoValueYet(slot)),
            failure: String::new(),
            gaps: 0,
        });
        slot
    }

    fn field_for(&mut self, variable: &Variable) -> FieldId {
        let same = |it: &WantedField| it.topic == variable.topic && it.path == variable.path;
        FieldId(self.fields.iter().position(same).unwrap_or_else(|| {
            self.fields.push(WantedField {
                topic: variable.topic.clone(),
                path: variable.path.clone(),
                read_between_messages: false,
            });
            self.fields.len() - 1
        }))
    }

    fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.held.len() as u32).map(Slot)
    }

    fn held(&self, slot: Slot) -> &Held {
        &self.held[slot.0 as usize]
    }

    pub fn variable(&self, slot: Slot) -> &Variable {
        &self.held(slot).variable
    }

    pub fn failure(&self, slot: Slot) -> &str {
        &self.held(slot).failure
    }

    pub fn fields(&self) -> &[WantedField] {
        &self.fields
    }

    pub fn note_read_between_messages(&mut self, slot: Slot) {
        let FieldId(field) = self.held(slot).field;
        self.fields[field].read_between_messages = true;
    }

    pub fn parameter_slot(&mut self, _name: &str) -> ParameterSlot {
        ParameterSlot
    }
    pub fn set_parameter(&mut self, _slot: ParameterSlot, _value: Option<&Scalar>) {}
    pub fn start(&mut self, _now: Time) {}
    pub fn set_time(&mut self, _now: Time) {}
    pub fn rewind(&mut self, _now: Time) {}
    pub fn reads_time(&self) -> bool {
        false
    }
    pub fn was_updated(&self, _slot: Slot) -> bool {
        true
    }
    pub fn name(&self, slot: Slot) -> &str {
        &self.variable(slot).name
    }
    pub fn value(&self, slot: Slot) -> Option<Scalar> {
        self.get(slot).ok().cloned()
    }
    pub fn event_patterns(&self, slot: Slot) -> Vec<Arc<EventPattern>> {
        let topics = vec![TopicSet {
            matching: self.variable(slot).topic.clone(),
            except: Vec::new(),
        }];
        vec![Arc::new(EventPattern {
            kind: EventKind::Send,
            node: None,
            topics,
            bindings: Vec::new(),
        })]
    }
    pub fn affected_by(&self, event: &Event<'_>) -> Vec<Slot> {
        event
            .topic
            .filter(|_| event.kind == EventKind::Send)
            .map_or_else(Vec::new, |topic| self.on_topic(topic))
    }

    fn on_topic(&self, topic: &Name) -> Vec<Slot> {
        let slots = self.slots();
        slots
            .filter(|&slot| self.variable(slot).topic.matches(topic))
            .collect()
    }

    pub fn get(&self, slot: Slot) -> Result<&Scalar, Cause> {
        let held = self.held(slot);
        held.missing.map_or(Ok(&held.value), Err)
    }

    pub fn update(&mut self, slot: Slot, event: &Event<'_>) {
        let held = &mut self.held[slot.0 as usize];
        let value = match event.message {
            Some(message) => message.field(held.field),
            None => Value::Unknown("a send came without its message"),
        };
        held.missing = None;
        if let (Value::Text(text), Scalar::Text(buffer)) = (value, &mut held.value) {
            return text.clone_into(buffer);
        }
        match Scalar::from_value(value) {
            Ok(value) => held.value = value,
            Err(why) => {
                why.clone_into(&mut held.failure);
                held.missing = Some(Cause::Unreadable(slot));
            }
        }
    }

    /// A value seen during a gap holds for its own step only, since a hidden
    /// message may follow at once.
    pub fn forget_if_hidden(&mut self, slot: Slot) {
        let held = &mut self.held[slot.0 as usize];
        if held.gaps > 0 {
            held.missing = Some(Cause::Gap);
        }
    }

    /// Returns the slots to `reveal` when the gap closes.
    pub fn hide(&mut self, scope: &Scope) -> Vec<Slot> {
        let hidden = match scope {
            Scope::Everything => self.slots().collect(),
            Scope::Publisher { topic, .. } => self.on_topic(topic),
            Scope::Calls | Scope::Subscriber { .. } => Vec::new(),
        };
        for &slot in &hidden {
            self.held[slot.0 as usize].gaps += 1;
            self.forget_if_hidden(slot);
        }
        hidden
    }

    /// They stay unknown until their next message.
    pub fn reveal(&mut self, hidden: &[Slot]) {
        for slot in hidden {
            self.held[slot.0 as usize].gaps -= 1;
        }
    }
}
