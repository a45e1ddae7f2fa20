//! What `tf("map", "base_link")` asks for.

use rosmon_event::{EventKind, Glob};
use serde::Serialize;

use super::{Channel, Field, Root, Step};

pub const TF_TOPIC: &str = "/tf";
pub const STATIC_TF_TOPIC: &str = "/tf_static";

/// The pose of `source` in `target`. Neither has a leading slash.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frames {
    pub target: String,
    pub source: String,
}

/// One number of a transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransformPart {
    /// An index into x, y, z.
    Translation(usize),
    /// An index into x, y, z, w.
    Rotation(usize),
    Age,
}

impl Frames {
    /// That of the transforms that change, and then that of the static ones.
    pub fn channels() -> [Channel; 2] {
        [TF_TOPIC, STATIC_TF_TOPIC].map(|topic| Channel {
            kind: EventKind::Send,
            subject: Glob::new(topic),
        })
    }
}

impl Field {
    pub fn is_age_of_transform(&self) -> bool {
        matches!(self.root, Root::Transform(_))
            && TransformPart::at(&self.steps) == Some(TransformPart::Age)
    }
}

impl TransformPart {
    pub fn at(steps: &[Step]) -> Option<Self> {
        let axis = |name: &str| ["x", "y", "z", "w"].iter().position(|it| *it == name);
        match steps {
            [Step::Name(only)] => (only == "age").then_some(Self::Age),
            [Step::Name(half), Step::Name(name)] => match (half.as_str(), axis(name)?) {
                ("translation", axis @ 0..3) => Some(Self::Translation(axis)),
                ("rotation", axis) => Some(Self::Rotation(axis)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether the steps lead to one, or are on their way.
    pub fn is_reachable(steps: &[Step]) -> bool {
        match steps {
            [] => true,
            [Step::Name(half)] if half == "translation" || half == "rotation" => true,
            _ => Self::at(steps).is_some(),
        }
    }
}
