//! The part of OMG IDL that rosidl supports: modules, structs, typedefs and constants.

mod tokens;

use std::collections::HashMap;
use std::num::NonZeroU32;

use self::tokens::Tokens;
use super::description::{Base, Container, Description, Literal, Member, PLACEHOLDER, Primitive};
use super::name::{TypeName, is_identifier};
use crate::error::{DefinitionError, excerpt};

/// A package, its `msg`, `srv` or `action`, and a type's constants.
const MAX_MODULES: usize = 3;

type FieldType = (Base, Container);
/// What was expected.
type Parsed<T> = Result<T, &'static str>;

struct Parser<'a> {
    tokens: Tokens<'a>,
    last: &'a str,
    modules: Vec<&'a str>,
    typedefs: HashMap<&'a str, FieldType>,
    constants: HashMap<TypeName, Vec<Literal>>,
    structs: Vec<(TypeName, Vec<Member>)>,
}

/// Each struct in the text. `file` names it in errors.
pub fn parse(file: &TypeName, text: &str) -> Result<Vec<(TypeName, Description)>, DefinitionError> {
    let mut parser = Parser {
        tokens: Tokens::new(text),
        last: "",
        modules: Vec::new(),
        typedefs: HashMap::new(),
        constants: HashMap::new(),
        structs: Vec::new(),
    };
    parser.file().map_err(|expected| DefinitionError::BadIdl {
        type_name: file.to_string(),
        line: parser.tokens.line(),
        found: excerpt(parser.last),
        expected,
    })?;
    let describe = |(name, mut members): (TypeName, Vec<Member>)| {
        if matches!(&members[..], [only] if only.name == PLACEHOLDER) {
            members.clear();
        }
        let constants = parser.constants.remove(&name).unwrap_or_default();
        (name, Description { members, constants })
    };
    Ok(parser.structs.into_iter().map(describe).collect())
}

impl<'a> Parser<'a> {
    /// Empty at the end of the text.
    fn next(&mut self) -> &'a str {
        self.last = self.tokens.next().unwrap_or_default();
        self.last
    }

    /// `mark` is in backquotes.
    fn expect(&mut self, mark: &'static str) -> Parsed<()> {
        let is_there = self.next() == mark.trim_matches('`');
        is_there.then_some(()).ok_or(mark)
    }

    fn name(&mut self) -> Parsed<&'a str> {
        Some(self.next())
            .filter(|it| is_identifier(it))
            .ok_or("a name")
    }

    fn size(&mut self) -> Parsed<u32> {
        let size = self.next().parse().map(NonZeroU32::get);
        size.map_err(|_| "a size above zero")
    }

    fn file(&mut self) -> Parsed<()> {
        loop {
            self.skip_annotations()?;
            match self.next() {
                "" if self.modules.is_empty() => return Ok(()),
                "module" if self.modules.len() < MAX_MODULES => {
                    let name = self.name()?;
                    self.modules.push(name);
                    self.expect("`{`")?;
                    continue;
                }
                "}" if self.modules.pop().is_some() => {}
                "struct" => self.structure()?,
                "typedef" => {
                    let aliased = self.field_type()?;
                    let (name, aliased) = self.declarator(aliased)?;
                    self.typedefs.insert(name, aliased);
                }
                "const" => self.constant()?,
                _ => return Err("a module at most three deep, a struct, a typedef or a constant"),
            }
            self.expect("`;`")?;
        }
    }

    /// None of those that rosidl knows changes the wire.
    fn skip_annotations(&mut self) -> Parsed<()> {
        while self.tokens.accept("@") {
            if matches!(self.next(), "optional" | "mutable" | "external") {
                return Err("an annotation that leaves the type in plain CDR");
            }
            let mut open = usize::from(self.tokens.accept("("));
            while open > 0 {
                match self.next() {
                    "(" => open += 1,
                    ")" => open -= 1,
                    "" => return Err("`)`"),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// What is left out of a scoped name is taken from the modules around it.
    fn type_name(&self, scoped: &str) -> Parsed<TypeName> {
        let own: Vec<_> = scoped.trim_start_matches("::").split("::").collect();
        let outer = self.modules.iter().take(3_usize.saturating_sub(own.len()));
        let parts: Vec<_> = outer.chain(&own).copied().collect();
        TypeName::parse(&parts.join("/")).map_err(|_| "a type named as package::msg::Type")
    }

    fn structure(&mut self) -> Parsed<()> {
        let name = self.name()?;
        let (name, mut members) = (self.type_name(name)?, Vec::new());
        self.expect("`{`")?;
        while !self.tokens.accept("}") {
            self.skip_annotations()?;
            let shared = self.field_type()?;
            loop {
                let (name, (base, container)) = self.declarator(shared.clone())?;
                members.push(Member {
                    name: name.to_owned(),
                    base,
                    container,
                });
                if !self.tokens.accept(",") {
                    break;
                }
            }
            self.expect("`;`")?;
        }
        self.structs.push((name, members));
        Ok(())
    }

    fn declarator(&mut self, (base, container): FieldType) -> Parsed<(&'a str, FieldType)> {
        let name = self.name()?;
        if container != Container::None || !self.tokens.accept("[") {
            return Ok((name, (base, container)));
        }
        let length = self.size()?;
        self.expect("`]`")?;
        Ok((name, (base, Container::Array(length))))
    }

    fn field_type(&mut self) -> Parsed<FieldType> {
        if !self.tokens.accept("sequence") {
            return self.element_type();
        }
        self.expect("`<`")?;
        let (base, Container::None) = self.element_type()? else {
            return Err("an element that is no array");
        };
        let bound = self.tokens.accept(",").then(|| self.size()).transpose()?;
        self.expect("`>`")?;
        Ok((base, Container::Sequence(bound)))
    }

    fn element_type(&mut self) -> Parsed<FieldType> {
        let is_unsigned = self.tokens.accept("unsigned");
        let integer = |bits| format!("{}int{bits}", if is_unsigned { "u" } else { "" });
        let word = match self.next() {
            "short" => &integer(16),
            "long" if self.tokens.accept("long") => &integer(64),
            "long" if !self.tokens.accept("double") => &integer(32),
            // Implementations disagree on the sizes of the first two.
            "long" | "wchar" | "sequence" => return Err("a type that a .msg file can have"),
            word => word,
        };
        let base = match word {
            "string" => Base::String(self.string_bound()?),
            "wstring" => Base::WideString(self.string_bound()?),
            _ if let Some(primitive) = Primitive::of_idl(word) => Base::Number(primitive),
            _ if let Some(aliased) = self.typedefs.get(word) => return Ok(aliased.clone()),
            _ => Base::Nested(self.type_name(word)?),
        };
        Ok((base, Container::None))
    }

    fn string_bound(&mut self) -> Parsed<Option<u32>> {
        if !self.tokens.accept("<") {
            return Ok(None);
        }
        let bound = self.size()?;
        self.expect("`>`").map(|()| Some(bound))
    }

    /// A type's constants are in a module of its name and `_Constants`.
    fn constant(&mut self) -> Parsed<()> {
        let ((base, _), name) = (self.element_type()?, self.name()?);
        self.expect("`=`")?;
        let mut words = Vec::new();
        while !self.tokens.clone().accept(";") {
            words.push(Some(self.next()).filter(|it| !it.is_empty()).ok_or("`;`")?);
        }
        let literal = match base {
            Base::Number(primitive) => Literal::number(name, primitive, &words.concat()),
            Base::String(_) | Base::WideString(_) => Literal {
                name: name.to_owned(),
                primitive: None,
                value: words.into_iter().filter_map(unquoted).collect(),
            },
            Base::Nested(_) => return Err("a constant that is a number, a bool or a string"),
        };
        let owner = self
            .modules
            .last()
            .and_then(|it| it.strip_suffix("_Constants"));
        if let Some(Ok(owner)) = owner.map(|owner| self.type_name(owner)) {
            self.constants.entry(owner).or_default().push(literal);
        }
        Ok(())
    }
}

fn unquoted(word: &str) -> Option<String> {
    let inside = word.strip_prefix('"')?.strip_suffix('"')?;
    Some(inside.replace("\\\"", "\""))
}
