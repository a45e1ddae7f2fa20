//! Properties that run once for each namespace or for each element of an array.
//!
//! Unlike the instances of an event's parameter, each has its own variables. So it is a whole
//! property, made by writing the value in place of the parameter.

use rosmon_event::{FieldPath, Glob, Name};

use super::substitution::Substitution;
use super::{Channel, Need, Property, Scalar};

#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// Without the `$`.
    pub parameter: String,
    pub by: SplitBy,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SplitBy {
    Namespace {
        /// All those in `Source:` that have the parameter in them.
        declared: Vec<Glob>,
        /// Those of them that the rule uses.
        used: Vec<Need>,
    },
    /// At most one for each channel.
    Element(Vec<Keyed>),
}

/// How the elements in a channel's messages are told apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Keyed {
    pub channel: Channel,
    /// Through one `PathStep::Each`.
    pub key: FieldPath,
    /// The key's array, and those that are indexed like it.
    pub arrays: Vec<FieldPath>,
}

impl Split {
    /// The value for an instance that nothing is about.
    pub fn placeholder(&self) -> Scalar {
        Scalar::Text(format!("${}", self.parameter).into())
    }

    /// The value that stands for any in a test or a witness.
    pub fn example(&self) -> Scalar {
        Scalar::Text(example_of(&self.parameter).into())
    }

    /// The glob, for the namespace of this name.
    pub fn fill(&self, glob: &Glob, value: &str) -> Glob {
        match &self.by {
            SplitBy::Namespace { declared, .. } if declared.contains(glob) => Glob::new(
                &glob
                    .pattern()
                    .replace(&format!("${}", self.parameter), value),
            ),
            _ => glob.clone(),
        }
    }
}

pub fn example_of(parameter: &str) -> String {
    format!("{parameter}1")
}

/// What a name has where a pattern from `Source:` has its parameter, going by their starts alone.
pub fn namespace_in<'a>(name: &'a Name, before_parameter: &str) -> Option<&'a str> {
    let rest = name.as_str().strip_prefix(before_parameter)?;
    rest.split('/').next().filter(|it| !it.is_empty())
}

impl Property {
    /// For one value of its first split's parameter.
    pub fn instance(&self, value: &Scalar) -> Self {
        let Some((split, others)) = self.splits.split_first() else {
            return self.clone();
        };
        let text = value.to_string();
        let substitution = Substitution {
            parameter: &split.parameter,
            value,
            glob: &|glob| split.fill(glob, &text),
        };
        let mut instance = substitution.property(self);
        instance.splits = others.to_vec();
        for split in &mut instance.splits {
            if let SplitBy::Element(keyed) = &mut split.by {
                for Keyed { channel, .. } in keyed {
                    *channel = substitution.channel(channel);
                }
            }
        }
        instance
    }

    /// With no split left, and each parameter's name for its value.
    pub fn as_written(&self) -> Self {
        let splits = self.splits.iter();
        splits.fold(self.clone(), |so_far, it| {
            so_far.instance(&it.placeholder())
        })
    }

    /// One instance that has no split left.
    pub fn example(&self) -> Self {
        let splits = self.splits.iter();
        splits.fold(self.clone(), |so_far, it| so_far.instance(&it.example()))
    }
}
