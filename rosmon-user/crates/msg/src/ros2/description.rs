//! One type's own fields and constants, whichever language declared them.

use std::fmt;

use super::name::TypeName;
use crate::scalar::Scalar;

/// rosidl gives this one byte to a type without fields.
pub const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

#[derive(Clone, Default)]
pub struct Description {
    pub members: Vec<Member>,
    pub constants: Vec<Literal>,
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub base: Base,
    pub container: Container,
}

#[derive(Clone)]
pub enum Base {
    Number(&'static Primitive),
    /// With its bound.
    String(Option<u32>),
    WideString(Option<u32>),
    Nested(TypeName),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    None,
    Array(u32),
    /// With its bound.
    Sequence(Option<u32>),
}

/// A constant.
#[derive(Clone)]
pub struct Literal {
    pub name: String,
    /// `None` for a string.
    pub primitive: Option<&'static Primitive>,
    /// A string's text, or a number in decimal.
    pub value: String,
}

pub struct Primitive {
    in_msg: &'static str,
    in_idl: &'static str,
    /// Its number in `type_description_interfaces/msg/FieldType`.
    pub id: u8,
    pub scalar: Scalar,
}

const fn primitive(in_msg: &'static str, in_idl: &'static str, id: u8, of: Scalar) -> Primitive {
    Primitive {
        in_msg,
        in_idl,
        id,
        scalar: of,
    }
}

/// The first that has a name counts. A `.msg` file's `char` becomes IDL's `uint8`.
static PRIMITIVES: [Primitive; 14] = [
    primitive("int8", "int8", 2, Scalar::Int8),
    primitive("uint8", "uint8", 3, Scalar::Uint8),
    primitive("char", "uint8", 3, Scalar::Uint8),
    primitive("int16", "int16", 4, Scalar::Int16),
    primitive("uint16", "uint16", 5, Scalar::Uint16),
    primitive("int32", "int32", 6, Scalar::Int32),
    primitive("uint32", "uint32", 7, Scalar::Uint32),
    primitive("int64", "int64", 8, Scalar::Int64),
    primitive("uint64", "uint64", 9, Scalar::Uint64),
    primitive("float32", "float", 10, Scalar::Float32),
    primitive("float64", "double", 11, Scalar::Float64),
    primitive("char", "char", 13, Scalar::Uint8),
    primitive("bool", "boolean", 15, Scalar::Bool),
    primitive("byte", "octet", 16, Scalar::Uint8),
];

impl Primitive {
    pub fn of_msg(name: &str) -> Option<&'static Self> {
        PRIMITIVES.iter().find(|it| it.in_msg == name)
    }

    pub fn of_idl(name: &str) -> Option<&'static Self> {
        PRIMITIVES.iter().find(|it| it.in_idl == name)
    }
}

impl Literal {
    /// Takes either language's spelling. A value that is no number is refused only when it is read.
    pub fn number(name: &str, primitive: &'static Primitive, text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        let in_base = |prefix, base| u64::from_str_radix(text.strip_prefix(prefix)?, base).ok();
        let whole = (in_base("0x", 16).or(in_base("0b", 2)).or(in_base("0o", 8)))
            .or(text.parse::<bool>().ok().map(u64::from));
        Self {
            name: name.to_owned(),
            primitive: Some(primitive),
            value: whole.map_or(text, |whole| whole.to_string()),
        }
    }
}

/// As a `.msg` file.
impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // IDL allows constants that such a file can't hold.
        let fits = |it: &&Literal| !it.value.contains(['#', '\n', '\r']);
        for constant in self.constants.iter().filter(fits) {
            let Literal { name, value, .. } = constant;
            match constant.primitive {
                Some(primitive) => writeln!(f, "{} {name}={value}", primitive.in_msg)?,
                None => writeln!(f, "string {name}=\"{}\"", value.replace('"', "\\\""))?,
            }
        }
        let at_most = |bound: &Option<u32>| bound.map(|it| format!("<={it}")).unwrap_or_default();
        for member in &self.members {
            match &member.base {
                Base::Number(primitive) => f.write_str(primitive.in_msg)?,
                Base::String(bound) => write!(f, "string{}", at_most(bound))?,
                Base::WideString(bound) => write!(f, "wstring{}", at_most(bound))?,
                Base::Nested(name) => f.write_str(&name.short())?,
            }
            match &member.container {
                Container::None => {}
                Container::Array(length) => write!(f, "[{length}]")?,
                Container::Sequence(bound) => write!(f, "[{}]", at_most(bound))?,
            }
            writeln!(f, " {}", member.name)?;
        }
        Ok(())
    }
}
