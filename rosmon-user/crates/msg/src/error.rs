//! The limits on a definition, and the reasons to refuse one.

/// All the text of one definition. roscpp refuses a header field over 10^6 bytes.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// The types in one definition, the root included.
pub const MAX_TYPES: usize = 4096;
/// Message types nested in one another, the root included.
pub const MAX_DEPTH: usize = 64;
/// The name of a type or a field.
pub const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DefinitionError {
    #[error("{0:?} is not a message type name of the form package/Type")]
    BadTypeName(String),
    #[error("line {line} of {type_name}, {text:?}, {fault}")]
    BadLine {
        type_name: String,
        line: usize,
        text: String,
        fault: LineFault,
    },
    #[error("line {line} of the IDL of {type_name} has {found:?} in place of {expected}")]
    BadIdl {
        type_name: String,
        line: usize,
        found: String,
        expected: &'static str,
    },
    #[error("{type_name} has two fields called {field}")]
    RepeatedField { type_name: String, field: String },
    #[error("{0} has more lines of `---` than the two of an action")]
    TooManyParts(String),
    #[error("a line of `=` is followed by {0:?}, not by `MSG: package/Type`")]
    UnnamedSection(String),
    #[error("the definition of {0} is missing")]
    Missing(String),
    #[error("the definition is in the format {0:?}, which this rosmon can't read")]
    UnknownFormat(String),
    #[error("{0} contains itself")]
    Recursive(String),
    #[error("the definition is longer than the limit of {MAX_TEXT_BYTES} bytes")]
    TooLong,
    #[error("the definition uses more than the limit of {MAX_TYPES} types")]
    TooManyTypes,
    #[error("the definition nests types deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("the smallest {0} is larger than the 4 GiB that a message can hold")]
    TooLarge(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineFault {
    #[error("is neither `type name` nor `type NAME=value`")]
    NotADeclaration,
    #[error("has a type name that is malformed or longer than {MAX_NAME_BYTES} bytes")]
    TypeName,
    #[error("has a field name that is malformed or longer than {MAX_NAME_BYTES} bytes")]
    FieldName,
    #[error("has an array suffix other than `[]` or `[length]`")]
    ArraySuffix,
    #[error("has an array suffix other than `[]`, `[length]` or `[<=length]`")]
    Ros2ArraySuffix,
    #[error("has a type that only ROS 1 has")]
    Ros1Type,
    #[error("declares a constant that is not a number, a bool or a string")]
    ConstantType,
    #[error("repeats the name of an earlier field")]
    DuplicateField,
}

/// As much of a stranger's text as an error should quote.
pub fn excerpt(text: &str) -> String {
    text.trim().chars().take(80).collect()
}
