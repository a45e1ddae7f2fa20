//! A message type, and whether a body can be one of its messages.

use std::fmt;
use std::sync::Arc;

use rosmon_event::Value;

use super::encoding::Encoding;
use super::error::{DefinitionError, MAX_NAME_BYTES, MAX_TEXT_BYTES, excerpt};
use super::schema::{self, Element, Struct};
use super::syntax::{self, Arity};
use super::walk::{Stop, Walk};

/// What a publisher's header says of its type, where that is no whole definition.
pub struct PartialDefinition {
    pub type_name: String,
    pub md5: String,
    pub text: String,
}

const HEADER_MD5: &str = "2176decaecbce78abc3b96ef049fabed";

#[derive(Clone)]
pub struct Definition {
    pub(super) root: Arc<Struct>,
    text: Arc<str>,
}

/// Whether a type consumes a body exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    Wrong,
    /// The next length count ends this many bytes into the body.
    Undecided {
        needs: usize,
    },
}

impl Definition {
    /// Reads a connection header's `message_definition`: the root type, then a
    /// section for each type in it.
    pub fn parse(type_name: &str, text: &str) -> Result<Self, DefinitionError> {
        if type_name.len() > MAX_NAME_BYTES {
            return Err(DefinitionError::BadTypeName(excerpt(type_name)));
        }
        if text.len() > MAX_TEXT_BYTES {
            return Err(DefinitionError::TooLong);
        }
        let sections = syntax::sections(type_name, text)?;
        let root = schema::resolve(type_name, |name| {
            let missing = || DefinitionError::Missing(name.to_owned());
            sections.get(name).ok_or_else(missing)
        })?;
        Ok(Self {
            root,
            text: text.into(),
        })
    }

    /// As `parse`, for a text that came with this MD5. gennodejs indents every line after it
    /// has hashed them, and an indented string constant has another name and another MD5.
    pub fn parse_as_hashed(
        type_name: &str,
        text: &str,
        md5: Option<&str>,
    ) -> Result<Self, DefinitionError> {
        match Self::parse(type_name, text) {
            Ok(own) if md5 != Some(own.md5()) && text.starts_with('\n') => {
                Self::parse(type_name, &syntax::unindented(text))
            }
            own => own,
        }
    }

    /// Reads a definition from a recording, which names its `format` and the encoding of its messages.
    pub fn parse_recorded(
        encoding: Encoding,
        format: &str,
        type_name: &str,
        text: &str,
        hash: Option<&str>,
    ) -> Result<Self, DefinitionError> {
        if format != encoding.definition_format() {
            return Err(DefinitionError::UnknownFormat(excerpt(format)));
        }
        match encoding {
            Encoding::Ros1 => Self::parse_as_hashed(type_name, text, hash),
        }
    }

    /// Builds a type from single `.msg` texts. `load` is asked once for each,
    /// and only for `identifier/identifier`, which is safe in a file name.
    pub fn assemble(
        type_name: &str,
        mut load: impl FnMut(&str) -> Option<String>,
    ) -> Result<Self, DefinitionError> {
        let mut text = String::new();
        let root = schema::resolve(type_name, |name| {
            if !syntax::is_full_type_name(name) {
                return Err(DefinitionError::BadTypeName(excerpt(name)));
            }
            let section = load(name).ok_or_else(|| DefinitionError::Missing(name.to_owned()))?;
            if name != type_name {
                text += &format!("\n{}\nMSG: {name}\n", "=".repeat(80));
            }
            text += section.trim_start_matches('\u{feff}');
            Ok(section)
        })?;
        Ok(Self {
            root,
            text: text.into(),
        })
    }

    /// As a connection header has it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// As `parse`, with `load` as in `assemble` for the types that `text` lacks.
    pub fn complete(
        type_name: &str,
        text: &str,
        mut load: impl FnMut(&str) -> Option<String>,
    ) -> Result<Self, DefinitionError> {
        let sections = syntax::sections(type_name, text)?;
        Self::assemble(type_name, |name| {
            let own = sections.get(name).map(|text| (*text).to_owned());
            own.or_else(|| load(name))
        })
    }

    /// Of the messages that it describes.
    pub fn encoding(&self) -> Encoding {
        Encoding::Ros1
    }

    pub fn type_name(&self) -> &str {
        &self.root.name
    }

    pub fn md5(&self) -> &str {
        &self.root.md5
    }

    /// Whether the first field is a `std_msgs/Header`, in content as well as in
    /// name: every body then starts with `seq` and `stamp`.
    pub fn has_header(&self) -> bool {
        self.root.fields.first().is_some_and(|field| {
            matches!(&field.element, Element::Struct(inner)
                if field.arity == Arity::One
                    && inner.name.ends_with("/Header")
                    && inner.md5 == HEADER_MD5)
        })
    }

    /// One of the root type's own constants.
    pub fn constant(&self, name: &str) -> Option<Value<'_>> {
        let mut constants = self.root.constants.iter();
        Some(constants.rfind(|constant| constant.name == name)?.value())
    }

    pub fn min_size(&self) -> u64 {
        self.root.layout.min_size
    }

    pub fn fixed_size(&self) -> Option<u64> {
        self.root.layout.is_fixed().then(|| self.min_size())
    }

    /// Judges a body of `len` bytes, which starts with `known`, by its length
    /// counts alone.
    pub fn fit(&self, len: u32, known: &[u8]) -> Fit {
        let mut unlimited = usize::MAX;
        self.fit_within(len, known, &mut unlimited)
            .unwrap_or(Fit::Wrong)
    }

    /// `fit`, spending one unit of `budget` for each count read. `None` if it
    /// runs out first.
    pub fn fit_within(&self, len: u32, known: &[u8], budget: &mut usize) -> Option<Fit> {
        let layout = &self.root.layout;
        let Ok(mut walk) = Walk::start(layout, len, known) else {
            return Some(Fit::Wrong);
        };
        walk.budget = *budget;
        let outcome = walk.pass(layout);
        *budget = walk.budget;
        match outcome {
            Ok(()) if walk.fits_exactly() => Some(Fit::Exact),
            Ok(()) | Err(Stop::Overrun) => Some(Fit::Wrong),
            Err(Stop::Short { needs }) => Some(Fit::Undecided { needs }),
            Err(Stop::BudgetSpent) => None,
        }
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Definition({}, {})", self.type_name(), self.md5())
    }
}

#[cfg(test)]
mod tests;
