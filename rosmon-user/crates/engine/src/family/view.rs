//! A message as one member sees it.

use rosmon_event::{Column, Event, FieldId, Message, Observation, Observer, Value};

use super::elements::Elements;
use crate::engine::Engine;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub first_field: usize,
    /// For each of the member's fields, the blank's. `None` is the blank itself.
    pub fields: Option<&'a [FieldId]>,
    /// The arrays of which it sees one position only.
    pub slice: Option<(&'a Elements, usize)>,
}

struct Viewed<'a>(&'a dyn Message, View<'a>);

impl View<'_> {
    pub fn whole(first_field: usize) -> Self {
        Self {
            first_field,
            fields: None,
            slice: None,
        }
    }

    pub fn show(self, event: &Event<'_>, engine: &mut Engine) {
        let viewed = event.message.map(|message| Viewed(message, self));
        let message = viewed.as_ref().map(|it| it as &dyn Message);
        engine.observe(Observation::Event(Event { message, ..*event }));
    }

    fn of_blank(&self, field: FieldId) -> FieldId {
        self.fields.map_or(field, |all| all[field.0])
    }
}

impl Message for Viewed<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        let (Self(message, view), field) = (self, self.1.of_blank(field));
        let length = view
            .slice
            .and_then(|(all, position)| all.length(field, position));
        length.unwrap_or_else(|| message.field(FieldId(view.first_field + field.0)))
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        let (Self(message, view), field) = (self, self.1.of_blank(field));
        match view.slice {
            Some((all, position)) if let Some(length) = all.length(field, position) => {
                column.push(0, length)
            }
            Some((all, position)) if let Some(whole) = all.column(field) => {
                whole.copy_element(position, column)
            }
            _ => message.read_column(FieldId(view.first_field + field.0), column),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        self.0.write_json(out)
    }
}
