//! Reads calls and responses.
//!
//! XmlRpc++ is no XML writer: it copies any byte but the five with entities
//! into a string, and writes nothing for an unset value. Both are accepted.

use base64::prelude::{BASE64_STANDARD, Engine};
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::{Call, Response, Value};

/// Arrays and structs in one another. A parameter takes a level for each part
/// of its name.
pub const MAX_DEPTH: usize = 128;
/// In one document.
pub const MAX_VALUES: usize = 1 << 20;

/// No variant quotes the document, because parameters may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum XmlRpcError {
    #[error("the body is not an XML-RPC document")]
    NotXmlRpc,
    #[error("the XML-RPC document is not well-formed XML near byte {0}")]
    BadXml(u64),
    #[error("the XML-RPC document lacks the expected <{expected}> near byte {offset}")]
    Missing { expected: &'static str, offset: u64 },
    #[error("the XML-RPC document has an element or text out of place near byte {0}")]
    Misplaced(u64),
    #[error("the XML-RPC document ends early")]
    CutOff,
    #[error("the XML-RPC document has a DOCTYPE, which could change what it says")]
    Doctype,
    #[error("the XML-RPC document nests values deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("the XML-RPC document has more than the limit of {MAX_VALUES} values")]
    TooManyValues,
}

pub fn parse_call(body: &[u8]) -> Result<Call, XmlRpcError> {
    let text = String::from_utf8_lossy(body);
    let mut parser = Parser::inside_root(&text, "methodCall")?;
    parser.open("methodName")?;
    let method = parser.text()?;
    let mut params = Vec::new();
    if parser.open_or_close("params")? {
        params = parser.params()?;
        parser.close()?;
    }
    Ok(Call { method, params })
}

pub fn parse_response(body: &[u8]) -> Result<Response, XmlRpcError> {
    let text = String::from_utf8_lossy(body);
    let mut parser = Parser::inside_root(&text, "methodResponse")?;
    let response = match parser.tag()? {
        Some(tag) if name(&tag) == "params" => {
            Response::Value(parser.params()?.into_iter().next().unwrap_or(Value::Other))
        }
        Some(tag) if name(&tag) == "fault" => {
            let fault = parser.last_value(0)?;
            let reason = fault.member("faultString").and_then(Value::as_str);
            Response::Fault(reason.unwrap_or_default().to_owned())
        }
        _ => return Err(parser.missing("params")),
    };
    parser.close()?;
    Ok(response)
}

/// Each method that reads an element's content also consumes its end tag, which
/// quick-xml checks against the start tag.
struct Parser<'a> {
    xml: Reader<&'a [u8]>,
    values: usize,
}

impl<'a> Parser<'a> {
    fn inside_root(text: &'a str, root: &'static str) -> Result<Self, XmlRpcError> {
        let mut xml = Reader::from_str(text);
        xml.config_mut().expand_empty_elements = true;
        xml.config_mut().allow_dangling_amp = true;
        let mut parser = Self { xml, values: 0 };
        let mut has_doctype = false;
        loop {
            match parser.xml.read_event() {
                Ok(Event::Decl(_) | Event::PI(_) | Event::Comment(_)) => {}
                Ok(Event::Text(text)) if is_blank(&text) => {}
                Ok(Event::DocType(_)) => has_doctype = true,
                Ok(Event::Start(tag)) if matches!(name(&tag), "methodCall" | "methodResponse") => {
                    return match (name(&tag) == root, has_doctype) {
                        (true, false) => Ok(parser),
                        (true, true) => Err(XmlRpcError::Doctype),
                        (false, _) => Err(parser.missing(root)),
                    };
                }
                _ => return Err(XmlRpcError::NotXmlRpc),
            }
        }
    }

    fn params(&mut self) -> Result<Vec<Value>, XmlRpcError> {
        let mut params = Vec::new();
        while self.open_or_close("param")? {
            params.push(self.last_value(0)?);
        }
        Ok(params)
    }

    /// The `<value>` that ends the enclosing element, if XmlRpc++ wrote one.
    fn last_value(&mut self, depth: usize) -> Result<Value, XmlRpcError> {
        if !self.open_or_close("value")? {
            self.count_value()?;
            return Ok(Value::Other);
        }
        let value = self.value(depth)?;
        self.close()?;
        Ok(value)
    }

    /// `depth` counts the arrays and structs around it.
    fn value(&mut self, depth: usize) -> Result<Value, XmlRpcError> {
        self.count_value()?;
        let (text, tag) = self.text_and_tag()?;
        let Some(tag) = tag else {
            return Ok(Value::Text(text));
        };
        if !is_blank(&text) {
            return Err(self.misplaced());
        }
        let value = match name(&tag) {
            "array" | "struct" if depth == MAX_DEPTH => return Err(XmlRpcError::TooDeep),
            "array" => self.array(depth + 1)?,
            "struct" => self.members(depth + 1)?,
            "string" => Value::Text(self.text()?),
            type_name => scalar(type_name, self.text()?.trim()).unwrap_or(Value::Other),
        };
        self.close()?;
        Ok(value)
    }

    fn array(&mut self, depth: usize) -> Result<Value, XmlRpcError> {
        let mut elements = Vec::new();
        if self.open_or_close("data")? {
            while self.open_or_close("value")? {
                elements.push(self.value(depth)?);
            }
            self.close()?;
        }
        Ok(Value::Array(elements))
    }

    fn members(&mut self, depth: usize) -> Result<Value, XmlRpcError> {
        let mut members = Vec::new();
        while self.open_or_close("member")? {
            self.open("name")?;
            members.push((self.text()?, self.last_value(depth)?));
        }
        Ok(Value::Struct(members))
    }

    fn count_value(&mut self) -> Result<(), XmlRpcError> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(XmlRpcError::TooManyValues);
        }
        Ok(())
    }

    fn open(&mut self, expected: &'static str) -> Result<(), XmlRpcError> {
        if !self.open_or_close(expected)? {
            return Err(self.missing(expected));
        }
        Ok(())
    }

    /// True if `expected` starts, and false if the enclosing element ends.
    fn open_or_close(&mut self, expected: &'static str) -> Result<bool, XmlRpcError> {
        match self.tag()? {
            Some(tag) if name(&tag) != expected => Err(self.missing(expected)),
            tag => Ok(tag.is_some()),
        }
    }

    fn close(&mut self) -> Result<(), XmlRpcError> {
        self.tag()?.map_or(Ok(()), |_| Err(self.misplaced()))
    }

    /// The next tag, with only white space before it; `None` for an end tag.
    fn tag(&mut self) -> Result<Option<BytesStart<'a>>, XmlRpcError> {
        match self.text_and_tag()? {
            (text, tag) if is_blank(&text) => Ok(tag),
            _ => Err(self.misplaced()),
        }
    }

    fn text(&mut self) -> Result<String, XmlRpcError> {
        match self.text_and_tag()? {
            (text, None) => Ok(text),
            _ => Err(self.misplaced()),
        }
    }

    /// The text up to the next tag, as it was sent, and that tag if it starts
    /// an element.
    fn text_and_tag(&mut self) -> Result<(String, Option<BytesStart<'a>>), XmlRpcError> {
        let mut text = String::new();
        loop {
            match self.xml.read_event() {
                Ok(Event::Start(tag)) => return Ok((text, Some(tag))),
                Ok(Event::End(_)) => return Ok((text, None)),
                Ok(Event::Text(piece)) => text.push_str(&piece),
                Ok(Event::CData(piece)) => text.push_str(&piece),
                Ok(Event::GeneralRef(reference)) => push_reference(&mut text, &reference),
                Ok(Event::Comment(_) | Event::PI(_)) => {}
                Ok(Event::Eof) => return Err(XmlRpcError::CutOff),
                Ok(_) => return Err(self.misplaced()),
                Err(_) => return Err(XmlRpcError::BadXml(self.xml.error_position())),
            }
        }
    }

    fn missing(&self, expected: &'static str) -> XmlRpcError {
        let offset = self.xml.buffer_position();
        XmlRpcError::Missing { expected, offset }
    }

    fn misplaced(&self) -> XmlRpcError {
        XmlRpcError::Misplaced(self.xml.buffer_position())
    }
}

/// Without the prefix of an extension type, such as `ex:nil`.
fn name<'a>(tag: &'a BytesStart<'_>) -> &'a str {
    tag.local_name().into_inner()
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

/// XmlRpc++ keeps a reference that it doesn't know as text.
fn push_reference(text: &mut String, reference: &BytesRef<'_>) {
    if let Ok(Some(character)) = reference.resolve_char_ref() {
        text.push(character);
    } else if let Some(replacement) = resolve_xml_entity(reference) {
        text.push_str(replacement);
    } else {
        text.extend(["&", reference, ";"]);
    }
}

fn scalar(type_name: &str, text: &str) -> Option<Value> {
    match (type_name, text) {
        ("int" | "i1" | "i2" | "i4" | "i8" | "biginteger", _) => text.parse().ok().map(Value::Int),
        ("double" | "float", _) => text.parse().ok().map(Value::Double),
        ("base64", _) => {
            let unbroken: String = text.split_ascii_whitespace().collect();
            BASE64_STANDARD.decode(unbroken).ok().map(Value::Binary)
        }
        ("boolean", "0") => Some(Value::Bool(false)),
        ("boolean", "1") => Some(Value::Bool(true)),
        _ => None,
    }
}
