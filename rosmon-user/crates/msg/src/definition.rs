//! A message type, and whether a body can be one of its messages.

use std::fmt;
use std::sync::Arc;

use rosmon_event::Value;

use super::encoding::Encoding;
use super::error::{DefinitionError, MAX_NAME_BYTES, MAX_TEXT_BYTES, excerpt};
use super::ros2::{self, InterfaceText, Library, TypeName};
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
    type_hash: Arc<str>,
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
    pub(super) fn new(root: Arc<Struct>, type_hash: &str, text: &str) -> Self {
        Self {
            root,
            type_hash: type_hash.into(),
            text: text.into(),
        }
    }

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
        Ok(Self::new(root.clone(), &root.md5, text))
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
        match encoding {
            Encoding::Ros1 if format == encoding.definition_format() => {
                Self::parse_as_hashed(type_name, text, hash)
            }
            Encoding::Ros1 => Err(DefinitionError::UnknownFormat(excerpt(format))),
            Encoding::Cdr => {
                Self::complete_ros2(&TypeName::parse(type_name)?, format, text, |_| None)
            }
        }
    }

    /// Builds a ROS 2 type from files. `load` gives the one that defines a type.
    pub fn assemble_ros2(
        type_name: &TypeName,
        mut load: impl FnMut(&TypeName) -> Option<InterfaceText>,
    ) -> Result<Self, DefinitionError> {
        ros2::resolve(type_name, Library::default(), &mut load)
    }

    /// Reads a ROS 2 definition from a recording, with `load` for the types that `text` lacks.
    pub fn complete_ros2(
        type_name: &TypeName,
        format: &str,
        text: &str,
        mut load: impl FnMut(&TypeName) -> Option<InterfaceText>,
    ) -> Result<Self, DefinitionError> {
        let text = match format {
            // rosbag2 names no format for a service that uses no other type.
            "ros2msg" | "unknown" => InterfaceText::Msg(text.to_owned()),
            "ros2idl" => InterfaceText::Idl(text.to_owned()),
            _ => return Err(DefinitionError::UnknownFormat(excerpt(format))),
        };
        let mut library = Library::default();
        library.add_recorded(type_name, &text)?;
        ros2::resolve(type_name, library, &mut load)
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
                text += &syntax::section_start(name);
            }
            text += section.trim_start_matches('\u{feff}');
            Ok(section)
        })?;
        Ok(Self::new(root.clone(), &root.md5, &text))
    }

    /// As a connection header has it or, in ROS 2, as an MCAP schema does.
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
        self.root.encoding
    }

    pub fn type_name(&self) -> &str {
        &self.root.name
    }

    /// The MD5 in ROS 1, and `RIHS01_` with its digits in ROS 2.
    pub fn type_hash(&self) -> &str {
        &self.type_hash
    }

    /// Empty in ROS 2.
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

    /// Without CDR's encapsulation and padding.
    pub fn min_size(&self) -> u64 {
        self.root.layout.min_size
    }

    /// `None` in CDR, where a sender may add spare bytes.
    pub fn fixed_size(&self) -> Option<u64> {
        (self.encoding() == Encoding::Ros1 && self.root.layout.is_fixed()).then(|| self.min_size())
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
        match self.encoding() {
            Encoding::Ros1 => self.fit_as::<false>(len, known, budget),
            Encoding::Cdr => self.fit_as::<true>(len, known, budget),
        }
    }

    fn fit_as<const CDR: bool>(&self, len: u32, known: &[u8], budget: &mut usize) -> Option<Fit> {
        let layout = &self.root.layout;
        let Ok(mut walk) = Walk::<CDR>::start(layout, len, known) else {
            return Some(Fit::Wrong);
        };
        walk.budget = *budget;
        let outcome = walk.pass(layout);
        *budget = walk.budget;
        match outcome {
            Ok(()) if walk.fits_exactly() => Some(Fit::Exact),
            Ok(()) | Err(Stop::Overrun | Stop::Encapsulation(_)) => Some(Fit::Wrong),
            Err(Stop::Short { needs }) => Some(Fit::Undecided { needs }),
            Err(Stop::BudgetSpent) => None,
        }
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Definition({}, {})", self.type_name(), self.type_hash)
    }
}

#[cfg(test)]
mod tests;
