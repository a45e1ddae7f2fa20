//! The arrays of one channel whose elements go to different members. Each is read once a message.

use rosmon_event::{Column, Demand, Event, FieldId, FieldPath, PathStep, Scope, Value};
use rosmon_spec::{Channel, Keyed};

/// What a field has to do with those arrays.
enum Share {
    /// Nothing, so every member sees all of it.
    Whole,
    Length(Column),
    Elements(Column),
}

pub struct Elements {
    pub channel: Channel,
    key: FieldId,
    key_name: String,
    /// Of the present message.
    pub keys: Column,
    /// For each of the blank's fields.
    shares: Vec<Share>,
}

impl Elements {
    pub fn of(keyed: &Keyed, demand: &Demand) -> Option<Self> {
        let Keyed {
            channel,
            key,
            arrays,
        } = keyed;
        let paths = demand.fields.iter().map(|field| {
            let is_own = (field.kind, &field.topic) == (channel.kind, &channel.subject);
            is_own.then_some(&field.path)
        });
        let share = |path: Option<&FieldPath>| {
            let mut rests = arrays
                .iter()
                .filter_map(|array| path?.0.strip_prefix(&array.0[..]));
            match rests.next() {
                Some([PathStep::Length]) => Share::Length(Column::default()),
                Some([PathStep::Each, ..]) => Share::Elements(Column::default()),
                _ => Share::Whole,
            }
        };
        Some(Self {
            channel: channel.clone(),
            key: FieldId(paths.clone().position(|it| it == Some(key))?),
            key_name: key.to_string(),
            keys: Column::default(),
            shares: paths.map(share).collect(),
        })
    }

    pub fn is_of(&self, event: &Event<'_>) -> bool {
        event.kind == self.channel.kind
            && event.message.is_some()
            && event
                .topic
                .is_some_and(|it| self.channel.subject.matches(it))
    }

    pub fn is_hidden_by(&self, scope: &Scope) -> bool {
        use Scope::{Fields, Publisher, Service, Topic};
        matches!(scope, Topic(name) | Fields(name) | Service(name) | Publisher { topic: name, .. }
            if self.channel.subject.matches(name))
    }

    /// Returns how many elements the message has, if that can be told.
    pub fn read(&mut self, event: &Event<'_>, first_field: usize) -> Option<u32> {
        let message = event.message?;
        let read = |field: usize, column: &mut Column| {
            column.clear();
            message.read_column(FieldId(first_field + field), column);
        };
        for (field, share) in self.shares.iter_mut().enumerate() {
            if let Share::Length(column) | Share::Elements(column) = share {
                read(field, column);
            }
        }
        read(self.key.0, &mut self.keys);
        self.keys.length()
    }

    pub fn describe_failure(&self) -> String {
        let (name, subject) = (&self.key_name, &self.channel.subject);
        format!(
            "{name} can't be read from {subject}: {}",
            self.keys.failure()
        )
    }

    /// The field's value, if it is the length of an array that has only the element at `position`.
    pub fn length(&self, field: FieldId, position: usize) -> Option<Value<'_>> {
        let Share::Length(column) = &self.shares[field.0] else {
            return None;
        };
        Some(match column.get(std::iter::empty()).ok()? {
            Value::Int(length) => Value::Int(((position as i128) < length).into()),
            unknown => unknown,
        })
    }

    /// The field's column, if it goes through such an array.
    pub fn column(&self, field: FieldId) -> Option<&Column> {
        match &self.shares[field.0] {
            Share::Elements(column) => Some(column),
            _ => None,
        }
    }
}
