//! The encodings that this crate can read, under the names that MCAP gives them.
//!
//! Other crates only pass these names along, so a new encoding is added here alone.

use super::error::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Ros1,
    /// ROS 2's. A body starts with its four bytes of encapsulation.
    Cdr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("its messages are in {name}, which this rosmon can't read")]
pub struct UnknownEncoding {
    pub name: String,
}

impl Encoding {
    const ALL: [Self; 2] = [Self::Ros1, Self::Cdr];

    pub fn named(name: &str) -> Result<Self, UnknownEncoding> {
        let known = Self::ALL.into_iter().find(|it| it.name() == name);
        known.ok_or_else(|| UnknownEncoding {
            name: excerpt(name),
        })
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Ros1 => "ros1",
            Self::Cdr => "cdr",
        }
    }

    /// The language of a `Definition`'s text.
    pub const fn definition_format(self) -> &'static str {
        match self {
            Self::Ros1 => "ros1msg",
            Self::Cdr => "ros2msg",
        }
    }
}
