//! Serialises a message from the fields that are given.

use rosmon_event::{Content, Value};

use super::definition::Definition;
use super::encoding::Encoding;
use super::scalar::Scalar;
use super::schema::{Element, Field, Struct};
use super::syntax::Arity;

/// It must fit one datagram.
pub const MAX_WRITTEN_BYTES: usize = 60_000;
/// Plain CDR, little-endian.
const ENCAPSULATION: [u8; 4] = [0, 1, 0, 0];
const NANOS_PER_SECOND: i64 = 1_000_000_000;

type Given<'a> = Option<&'a Content<Value<'a>>>;

struct Writer {
    bytes: Vec<u8>,
    is_cdr: bool,
    /// Of the part that is being written.
    path: String,
}

impl Definition {
    /// What is not given is zero or empty, and so is a `Value::Unknown`. An error names the field.
    pub fn write(&self, content: &Content<Value<'_>>) -> Result<Vec<u8>, String> {
        let is_cdr = self.encoding() == Encoding::Cdr;
        let mut writer = Writer {
            bytes: if is_cdr {
                ENCAPSULATION.into()
            } else {
                Vec::new()
            },
            is_cdr,
            path: String::new(),
        };
        writer.structure(&self.root, Some(content))?;
        writer.align(4);
        writer.check_size().map(|()| writer.bytes)
    }
}

impl Writer {
    fn fault<T>(&self, problem: &str) -> Result<T, String> {
        Err(format!("`{}` {problem}", self.path.trim_start_matches('.')))
    }

    fn check_size(&self) -> Result<(), String> {
        match self.bytes.len() <= MAX_WRITTEN_BYTES {
            true => Ok(()),
            false => Err(format!("a message has at most {MAX_WRITTEN_BYTES} bytes")),
        }
    }

    fn align(&mut self, size: usize) {
        if self.is_cdr {
            let body = self.bytes.len() - ENCAPSULATION.len();
            self.bytes
                .resize(ENCAPSULATION.len() + body.next_multiple_of(size), 0);
        }
    }

    fn number(&mut self, bytes: &[u8]) {
        self.align(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    fn count(&mut self, count: usize) {
        self.number(&(count as u32).to_le_bytes());
    }

    fn within(
        &mut self,
        step: &str,
        write: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let before = self.path.len();
        self.path += step;
        write(self)?;
        self.path.truncate(before);
        self.check_size()
    }

    fn structure(&mut self, own: &Struct, given: Given<'_>) -> Result<(), String> {
        let fields = match given {
            // Nothing but a count of empty parts would bound the work.
            None if own.layout.min_size == 0 => return Ok(()),
            None => &[][..],
            Some(Content::Fields(fields)) => fields,
            Some(Content::Value(value)) if own.is_stamp() => {
                return self.scalar(Scalar::Stamp, *value);
            }
            Some(_) => return self.fault(&format!("is a {}, whose fields go in braces", own.name)),
        };
        let names = || own.fields.iter().map(|it| it.name.as_str());
        if let Some((stray, _)) = fields
            .iter()
            .find(|(name, _)| !names().any(|it| it == name))
        {
            return Err(match Vec::from_iter(names().take(20)).join(", ") {
                none if none.is_empty() => {
                    format!("{} has no field `{stray}`, nor any other", own.name)
                }
                all => format!("{} has no field `{stray}`; it has {all}", own.name),
            });
        }
        if own.fields.is_empty() && self.is_cdr {
            self.bytes.push(0);
        }
        own.fields.iter().try_for_each(|field| {
            let given = fields.iter().find(|(name, _)| *name == field.name);
            self.within(&format!(".{}", field.name), |it| {
                it.field(field, given.map(|(_, it)| it))
            })
        })
    }

    fn field(&mut self, field: &Field, given: Given<'_>) -> Result<(), String> {
        let elements = match (field.arity, given) {
            (Arity::One, _) => return self.element(&field.element, given),
            (_, None) => &[][..],
            (_, Some(Content::Elements(elements))) => elements,
            _ => return self.fault("is an array, whose elements go in square brackets"),
        };
        let length = match field.arity {
            Arity::Fixed(length) if given.is_some() && elements.len() != length as usize => {
                return self.fault(&format!("has {length} elements, not {}", elements.len()));
            }
            Arity::Fixed(length) if field.layout.min_size > 0 => length as usize,
            Arity::Variable => {
                self.count(elements.len());
                elements.len()
            }
            _ => elements.len(),
        };
        (0..length).try_for_each(|index| {
            self.within(&format!("[{index}]"), |it| {
                it.element(&field.element, elements.get(index))
            })
        })
    }

    fn element(&mut self, element: &Element, given: Given<'_>) -> Result<(), String> {
        let value = match (element, given) {
            (Element::Struct(inner), _) => return self.structure(inner, given),
            (_, None) => Value::Unknown(""),
            (_, Some(Content::Value(value))) => *value,
            _ => return self.fault("takes a single value"),
        };
        let text = match (element, value) {
            (Element::Scalar(scalar), _) => return self.scalar(*scalar, value),
            (_, Value::Text(text)) => text,
            (_, Value::Unknown(_)) => &[],
            _ => return self.fault("is a string; put a value in one as in \"{speed}\""),
        };
        // A client library may fail on any other bytes, and lose the whole message.
        let text = String::from_utf8_lossy(text).replace('\0', "\u{fffd}");
        if let Element::WideString = element {
            self.count(text.encode_utf16().count());
            text.encode_utf16().for_each(|it| self.count(it.into()));
        } else {
            self.count(text.len() + usize::from(self.is_cdr));
            self.bytes
                .extend(text.bytes().chain(self.is_cdr.then_some(0)));
        }
        Ok(())
    }

    fn scalar(&mut self, scalar: Scalar, value: Value<'_>) -> Result<(), String> {
        let float = match (scalar, value) {
            (Scalar::Bool, Value::Bool(flag)) => f64::from(flag),
            (_, Value::Unknown(_)) => 0.0,
            (Scalar::Bool, _) => return self.fault("takes true or false"),
            (_, Value::Bool(_) | Value::Text(_)) => return self.fault("takes a number"),
            (_, Value::Int(whole)) => whole as f64,
            (_, Value::Float(float)) => float,
            (_, Value::Float32(float)) => float.into(),
            (_, Value::Nanos(nanos)) => nanos as f64 / 1e9,
        };
        // No type holds the least, which so stands for what is no number.
        let rounded = |it: f64| {
            if it.is_nan() {
                i128::MIN
            } else {
                it.round() as i128
            }
        };
        match (scalar, scalar.half(), value) {
            (Scalar::Float32, ..) => self.number(&(float as f32).to_le_bytes()),
            (Scalar::Float64, ..) => self.number(&float.to_le_bytes()),
            (_, Some(seconds), _) => {
                let nanos = match value {
                    Value::Nanos(nanos) => nanos.into(),
                    _ => rounded(float * 1e9),
                };
                self.whole(seconds, nanos.div_euclid(NANOS_PER_SECOND.into()), float)?;
                self.count(nanos.rem_euclid(NANOS_PER_SECOND.into()) as usize);
            }
            (_, None, Value::Int(whole)) => self.whole(scalar, whole, float)?,
            (_, None, _) => self.whole(scalar, rounded(float), float)?,
        }
        Ok(())
    }

    fn whole(&mut self, scalar: Scalar, whole: i128, as_given: f64) -> Result<(), String> {
        use Scalar::{Int8, Int16, Int32, Int64};
        let values = 1_i128 << (8 * scalar.size());
        let least = match scalar {
            Int8 | Int16 | Int32 | Int64 => -values / 2,
            _ => 0,
        };
        if !(least..least + values).contains(&whole) {
            return self.fault(&format!("can't hold {as_given}"));
        }
        self.number(&whole.to_le_bytes()[..scalar.size().into()]);
        Ok(())
    }
}
