//! Connection headers.

use std::borrow::Cow;

use rosmon_common::opening::MAX_HEADER;
use rosmon_msg::{Definition, PartialDefinition};

use super::length_at;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    #[error("it claims {0} bytes, past the limit of {MAX_HEADER}")]
    TooLong(u32),
    #[error("a field runs past its end")]
    Overrun,
    #[error("a field has no `=`")]
    NoEquals,
    #[error("it has no `{0}` field")]
    Lacks(&'static str),
    #[error("part of it was not seen")]
    Unseen,
}

/// The fields, without the total length before them.
#[derive(Debug, PartialEq, Eq)]
pub struct Header(Vec<u8>);

impl Header {
    /// With its length, as it is sent.
    pub fn encode(fields: &[(&str, &str)]) -> Vec<u8> {
        let framed = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
        let fields = fields
            .iter()
            .flat_map(|(key, value)| framed(format!("{key}={value}").as_bytes()));
        framed(&fields.collect::<Vec<u8>>())
    }

    pub fn new(fields: Vec<u8>) -> Self {
        Self(fields)
    }

    pub fn as_sent(&self) -> Vec<u8> {
        [&(self.0.len() as u32).to_le_bytes(), &self.0[..]].concat()
    }

    pub fn validate(&self) -> Result<(), HeaderError> {
        self.fields().try_for_each(|field| field.map(drop))
    }

    /// Looks among the fields before any malformed one. The last of a name
    /// counts, as it does for ROS.
    pub fn get(&self, key: &str) -> Option<Cow<'_, str>> {
        let named = self
            .fields()
            .map_while(Result::ok)
            .filter(|field| field.0 == key.as_bytes());
        named
            .last()
            .map(|(_, value)| String::from_utf8_lossy(value))
    }

    pub fn is_latching(&self) -> bool {
        self.latching() == Some(true)
    }

    /// `None` from a library that leaves the field out, and over UDPROS.
    pub fn latching(&self) -> Option<bool> {
        Some(self.get("latching")? == "1")
    }

    /// rosrust latches without a word.
    pub fn may_latch(&self) -> bool {
        self.latching() != Some(false)
    }

    /// The definition in a publisher's header, checked against the MD5 beside it.
    pub fn definition(&self) -> Result<Definition, String> {
        let field = |key| self.get(key).unwrap_or_default();
        let (text, md5) = (field("message_definition"), field("md5sum"));
        let definition = Definition::parse_as_hashed(&field("type"), &text, Some(&md5))
            .map_err(|error| format!("the one that its publisher sent is malformed: {error}"))?;
        if definition.md5() != md5 && md5 != "*" {
            return Err("the one that its publisher sent does not match its MD5".to_owned());
        }
        Ok(definition)
    }

    /// `None` without an MD5 by which to check what is made of it.
    pub fn sketch(&self) -> Option<PartialDefinition> {
        Some(PartialDefinition {
            type_name: self.get("type")?.into_owned(),
            md5: self.get("md5sum").filter(|md5| md5 != "*")?.into_owned(),
            text: self
                .get("message_definition")
                .unwrap_or_default()
                .into_owned(),
        })
    }

    fn fields(&self) -> impl Iterator<Item = Result<(&[u8], &[u8]), HeaderError>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let all = Some(std::mem::take(&mut rest)).filter(|all| !all.is_empty())?;
            let split = length_at(all, 0).and_then(|n| all[4..].split_at_checked(n as usize));
            let Some((field, after)) = split else {
                return Some(Err(HeaderError::Overrun));
            };
            rest = after;
            let equals = field
                .iter()
                .position(|&byte| byte == b'=')
                .ok_or(HeaderError::NoEquals);
            Some(equals.map(|at| (&field[..at], &field[at + 1..])))
        })
    }
}

/// Collects a header from the start of a stream.
#[derive(Default)]
pub struct HeaderReader {
    seen: Vec<u8>,
    /// How much of it has gone by since the first byte that was cut off.
    passed: usize,
}

impl HeaderReader {
    /// Takes from `bytes` no more than the header, and gives it once it is whole.
    pub fn push(&mut self, bytes: &mut &[u8]) -> Result<Option<Header>, HeaderError> {
        self.fill(4, bytes);
        let Some(length) = length_at(&self.seen, 0) else {
            return Ok(None);
        };
        if length > MAX_HEADER {
            return Err(HeaderError::TooLong(length));
        }
        self.fill(4 + length as usize, bytes);
        Ok(self.take_if_over(length))
    }

    /// Takes the header's share of bytes that were cut off. It then has only the fields before them.
    pub fn pass(&mut self, trimmed: &mut u32) -> Result<Option<Header>, HeaderError> {
        let length = length_at(&self.seen, 0).ok_or(HeaderError::Unseen)?;
        let share = self.lacks(4 + length as usize).min(*trimmed as usize);
        (self.passed, *trimmed) = (self.passed + share, *trimmed - share as u32);
        Ok(self.take_if_over(length))
    }

    pub fn buffered(&self) -> usize {
        self.seen.len()
    }

    fn lacks(&self, total: usize) -> usize {
        total.saturating_sub(self.seen.len() + self.passed)
    }

    fn fill(&mut self, total: usize, bytes: &mut &[u8]) {
        let (taken, rest) = bytes.split_at(self.lacks(total).min(bytes.len()));
        match self.passed {
            0 => self.seen.extend_from_slice(taken),
            _ => self.passed += taken.len(),
        }
        *bytes = rest;
    }

    fn take_if_over(&mut self, length: u32) -> Option<Header> {
        if self.lacks(4 + length as usize) > 0 {
            return None;
        }
        let mut header = Header(std::mem::take(&mut self.seen).split_off(4));
        if std::mem::take(&mut self.passed) > 0 {
            let whole = header.fields().map_while(Result::ok);
            let end = whole
                .map(|(key, value)| 4 + key.len() + 1 + value.len())
                .sum();
            header.0.truncate(end);
        }
        Some(header)
    }
}
