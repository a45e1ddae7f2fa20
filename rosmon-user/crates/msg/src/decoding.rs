//! Messages read by a definition, or left unread for lack of one.

use rosmon_common::sieve::Sieve;
use rosmon_event::{Calm, FieldId, Message, Name, Value};

use crate::{Definition, Reader};

/// How a stream's messages are read.
pub enum Decoding {
    Reader(Reader),
    /// Every field is unknown, for this reason.
    Undefined(String),
}

impl Decoding {
    pub fn definition(&self) -> Option<&Definition> {
        match self {
            Self::Reader(reader) => Some(reader.definition()),
            Self::Undefined(_) => None,
        }
    }

    pub fn prefix(&self) -> Option<u32> {
        match self {
            Self::Reader(reader) => reader.prefix(),
            Self::Undefined(_) => Some(0),
        }
    }

    /// Where the last wanted field ends or, on an error, how many bytes it takes at least.
    pub fn extent(&self, known: &[u8]) -> Result<usize, usize> {
        match self {
            Self::Reader(reader) => reader.extent(known),
            Self::Undefined(_) => Ok(0),
        }
    }

    /// For a stream on this topic. `None` if each of its messages is to wake rosmon.
    pub fn sieve(&self, topic: &Name, calm: Option<&Calm>) -> Option<Sieve> {
        let calm = calm.filter(|it| !it.is_urgent(topic))?;
        match self {
            Self::Reader(reader) => reader.sieve(calm),
            // What is unknown raises no alert.
            Self::Undefined(_) => Some(Sieve::default()),
        }
    }

    pub fn with_message(&self, length: u32, known: &[u8], read: impl FnOnce(&dyn Message)) {
        match self {
            Self::Reader(reader) => read(&reader.message(length, known)),
            Self::Undefined(reason) => read(&Unreadable(reason)),
        }
    }
}

struct Unreadable<'a>(&'a str);

impl Message for Unreadable<'_> {
    fn field(&self, _: FieldId) -> Value<'_> {
        Value::Unknown(self.0)
    }

    fn write_json(&self, _: &mut Vec<u8>) -> Result<(), String> {
        Err(self.0.to_owned())
    }
}
