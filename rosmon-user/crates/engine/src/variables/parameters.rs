//! What a property is given for one evaluation: its instance's `$` parameters,
//! and the keys of the event that steps it.

use rosmon_event::{Event, Value};
use rosmon_spec::{EventKey, Property, Scalar};
use serde::{Deserialize, Serialize};

use super::Variables;
use crate::belief::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ParameterSlot(u32);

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

impl ParameterSlot {
    pub fn at(index: u32) -> Self {
        Self(index)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub fn value(self, parameters: &[Parameter]) -> Result<Value<'_>, Cause> {
        let parameter = parameters.get(self.0 as usize).ok_or(Cause::NoMatch)?;
        parameter
            .missing
            .map_or(Ok(parameter.value.as_value()), Err)
    }
}

impl Variables {
    /// What is compiled from here on belongs to this property.
    pub fn begin_property(&mut self, property: &Property) {
        self.frame_parameters = property.rule.frame_parameters();
    }

    pub fn is_frame_parameter(&self, name: &str) -> bool {
        self.frame_parameters.iter().any(|it| it == name)
    }

    pub fn parameter_slot(&mut self, name: &str) -> ParameterSlot {
        let known = self.parameters.iter().position(|it| it.name == name);
        ParameterSlot(known.unwrap_or_else(|| {
            self.parameters.push(Parameter {
                name: name.to_owned(),
                value: Scalar::Bool(false),
                missing: Some(Cause::NoMatch),
            });
            self.parameters.len() - 1
        }) as u32)
    }

    pub fn key_slot(&mut self, key: EventKey) -> ParameterSlot {
        self.parameter_slot(&key.to_string())
    }

    pub fn parameter_name(&self, slot: ParameterSlot) -> &str {
        &self.parameters[slot.0 as usize].name
    }

    pub fn set_parameter(&mut self, slot: ParameterSlot, value: Option<&Scalar>) {
        let value = value.map_or(Value::Unknown(""), Scalar::as_value);
        self.give(slot, value, Cause::NoMatch);
    }

    pub fn set_keys(&mut self, keys: &[(EventKey, ParameterSlot)], moment: Moment<'_>) {
        for &(key, slot) in keys {
            match moment {
                Moment::Hidden => self.give(slot, Value::Unknown(""), Cause::Gap),
                Moment::Event(event) if let Some(value) = key.read(event) => {
                    self.give(slot, value, Cause::Untold(slot))
                }
                _ => self.set_parameter(slot, Some(&key.blank())),
            }
        }
    }

    fn give(&mut self, slot: ParameterSlot, value: Value<'_>, if_unknown: Cause) {
        let parameter = &mut self.parameters[slot.0 as usize];
        parameter.missing = parameter.value.set(value).err().map(|_| if_unknown);
    }
}
