//! What a property is given for one evaluation: its instance's `$` parameters,
//! and the keys of the event that steps it.

use rosmon_event::{Event, Value};
use rosmon_spec::{EventKey, Property, Scalar, Term};

use crate::slot::ParameterSlot;
use crate::truth::Cause;

pub struct Parameter {
    name: String,
    /// Stale while it is `missing`; kept so that a string's buffer is reused.
    value: Scalar,
    missing: Option<Cause>,
}

/// What causes a step.
#[derive(Clone, Copy)]
pub enum Moment<'a> {
    Event(&'a Event<'a>),
    Clock,
    /// An event that a gap may hide.
    Hidden,
}

#[derive(Default)]
pub struct Parameters {
    all: Vec<Parameter>,
    /// Those of the property being compiled that stand for a frame.
    frames: Vec<String>,
}

impl Parameter {
    pub fn value(&self) -> Result<Value<'_>, Cause> {
        self.missing.map_or(Ok(self.value.as_value()), Err)
    }
}

impl Parameters {
    pub fn as_slice(&self) -> &[Parameter] {
        &self.all
    }

    /// The `event.KEY`s in these terms, each with its slot.
    pub fn keys_read_by<'a>(
        &mut self,
        terms: impl Iterator<Item = &'a Term>,
    ) -> Vec<(EventKey, ParameterSlot)> {
        let mut keys = Vec::new();
        terms.for_each(|term| term.collect_event_keys(&mut keys));
        keys.into_iter()
            .map(|key| (key, self.key_slot(key)))
            .collect()
    }

    /// What is compiled from here on belongs to this property.
    pub fn begin_property(&mut self, property: &Property) {
        self.frames = property.rule.frame_parameters();
    }

    pub fn is_frame(&self, name: &str) -> bool {
        self.frames.iter().any(|it| it == name)
    }

    pub fn slot(&mut self, name: &str) -> ParameterSlot {
        let known = self.all.iter().position(|it| it.name == name);
        ParameterSlot::at(known.unwrap_or_else(|| {
            self.all.push(Parameter {
                name: name.to_owned(),
                value: Scalar::Bool(false),
                missing: Some(Cause::NoMatch),
            });
            self.all.len() - 1
        }) as u32)
    }

    pub fn key_slot(&mut self, key: EventKey) -> ParameterSlot {
        self.slot(&key.to_string())
    }

    pub fn name(&self, slot: ParameterSlot) -> &str {
        &self.all[slot.index()].name
    }

    pub fn set(&mut self, slot: ParameterSlot, value: Option<&Scalar>) {
        let value = value.map_or(Value::Unknown(""), Scalar::as_value);
        self.give(slot, value, Cause::NoMatch);
    }

    pub fn set_keys(&mut self, keys: &[(EventKey, ParameterSlot)], moment: Moment<'_>) {
        for &(key, slot) in keys {
            match moment {
                Moment::Hidden => self.give(slot, Value::Unknown(""), Cause::Gap),
                Moment::Event(event) if let Some(value) = key.read(event) => {
                    self.give(slot, value, Cause::UnknownKey(slot))
                }
                _ => self.set(slot, Some(&key.blank())),
            }
        }
    }

    fn give(&mut self, slot: ParameterSlot, value: Value<'_>, if_unknown: Cause) {
        let parameter = &mut self.all[slot.index()];
        parameter.missing = parameter.value.set(value).err().map(|_| if_unknown);
    }
}
