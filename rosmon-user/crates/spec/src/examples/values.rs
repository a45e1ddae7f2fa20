//! The messages of a trace's steps, and the values in them.

use serde_json::{Value, json};

use super::step::Step;
use crate::cursor::Parsed;
use crate::lexer::{Kind, Token};
use crate::{Scalar, SpecError, parser};

const MAX_NESTING: usize = 32;
const NANOS_PER_SECOND: i64 = 1_000_000_000;

impl Step<'_> {
    /// `linear.x = 1, names[0] = "lift"`
    pub fn fields(&mut self, depth: usize) -> Parsed<Value> {
        self.fields_until(|_| false, depth)
    }

    pub fn fields_until(&mut self, is_at_end: fn(&Self) -> bool, depth: usize) -> Parsed<Value> {
        let mut message = json!({});
        while self
            .cursor
            .rest
            .first()
            .is_some_and(|next| next.kind == Kind::Word)
            && !is_at_end(self)
        {
            self.assign_member(&mut message, depth)?;
            self.cursor.eat(&[","]);
        }
        Ok(message)
    }

    fn assign_member(&mut self, object: &mut Value, depth: usize) -> Parsed<()> {
        let field = self.cursor.word("a field")?;
        if !object.is_object() {
            *object = json!({});
        }
        self.assign(&mut object[&field.text], depth + 1)
    }

    /// The rest of a path, and its value.
    pub fn assign(&mut self, place: &mut Value, depth: usize) -> Parsed<()> {
        self.limit(depth)?;
        if self.cursor.eat(&["."]) {
            return self.assign_member(place, depth);
        }
        if !self.cursor.eat(&["["]) {
            self.cursor.require(&["=", "=="])?;
            return self.value(depth).map(|value| *place = value);
        }
        let mut elements = match place.take() {
            Value::Array(elements) => elements,
            _ => Vec::new(),
        };
        let fitting = |token: &Token| {
            token
                .text
                .parse()
                .ok()
                .filter(|index: &usize| *index <= elements.len())
        };
        let index = self
            .cursor
            .take_if(|token| fitting(token).is_some())
            .and_then(fitting);
        let index = index.ok_or_else(|| {
            self.cursor
                .expected(&format!("an index up to {}", elements.len()))
        })?;
        self.cursor.require(&["]"])?;
        elements.resize(elements.len().max(index + 1), Value::Null);
        self.assign(&mut elements[index], depth + 1)?;
        *place = elements.into();
        Ok(())
    }

    fn limit(&self, depth: usize) -> Parsed<()> {
        if depth <= MAX_NESTING {
            return Ok(());
        }
        let message = format!("a message nests at most {MAX_NESTING} levels deep");
        Err(SpecError::new(self.cursor.last, message)
            .help("give only the fields that the rule reads"))
    }

    pub fn value(&mut self, depth: usize) -> Parsed<Value> {
        self.limit(depth)?;
        if self.cursor.eat(&["{"]) {
            let fields = self.fields(depth)?;
            return self.cursor.require(&["}"]).map(|()| fields);
        }
        let is_empty = self.cursor.eat(&["[]"]);
        if is_empty || self.cursor.eat(&["["]) {
            let mut elements = Vec::new();
            while !is_empty && !self.cursor.eat(&["]"]) {
                elements.push(self.value(depth + 1)?);
                self.cursor.eat(&[","]);
            }
            return Ok(elements.into());
        }
        if let Some(text) = self.cursor.take_if(|token| token.kind == Kind::Text) {
            return Ok(text.text.as_str().into());
        }
        if let Some(flag) = self
            .cursor
            .take_if(|word| word.is_any_keyword(&["true", "false"]))
        {
            return Ok(flag.is_keyword("true").into());
        }
        let sign: i8 = if self.cursor.eat(&["-"]) { -1 } else { 1 };
        let float =
            |value: f64| rosmon_event::spell_non_finite(value).map_or(value.into(), Value::from);
        Ok(match self.number("a value")? {
            Scalar::Int(whole) => serde_json::to_value(whole * i128::from(sign))
                .unwrap_or(float(whole as f64 * f64::from(sign))),
            Scalar::Nanos(nanos) => {
                let nanos = nanos * i64::from(sign);
                json!({"secs": nanos.div_euclid(NANOS_PER_SECOND), "nsecs": nanos.rem_euclid(NANOS_PER_SECOND)})
            }
            Scalar::Float(value) => float(value * f64::from(sign)),
            _ => Value::Null,
        })
    }

    pub fn number(&mut self, what: &str) -> Parsed<Scalar> {
        if let Some(word) = self
            .cursor
            .take_if(|word| word.is_any_keyword(&["nan", "inf", "infinity"]))
        {
            return Ok(Scalar::Float(if word.is_keyword("nan") {
                f64::NAN
            } else {
                f64::INFINITY
            }));
        }
        let token = self
            .cursor
            .take_if(|token| token.kind == Kind::Number)
            .ok_or_else(|| self.cursor.expected(what))?;
        parser::number(&token.text, token.span)
    }
}
