//! Checks a path against a type, and works out its route.

use std::mem;
use std::sync::Arc;

use rosmon_event::{FieldPath, PathStep, Value};

use super::{ArrayStep, Leaf, Route, Selection, UUID_BYTES};
use crate::encoding::Encoding;
use crate::layout::{COUNT_BYTES, Layout};
use crate::scalar::Scalar;
use crate::schema::{Constant, Element, Field, Struct};
use crate::stretch::PHASES;
use crate::syntax::Arity;
use crate::walk::ENCAPSULATION_BYTES;

/// How many names a problem lists.
const MAX_LISTED_FIELDS: usize = 48;

/// What the steps so far have named.
#[derive(Clone, Copy)]
enum Place<'a> {
    Struct(&'a Struct),
    Array(&'a Field),
    Scalar(Scalar),
    String,
    StringLength,
    WideString,
    WideLength,
    /// The count of elements that take at least this many bytes each.
    Count(u64),
    FixedLength(u32),
    Constant(&'a Constant),
}

impl<'a> Place<'a> {
    fn element_of(field: &'a Field) -> Self {
        match &field.element {
            Element::Struct(inner) => Self::Struct(inner),
            Element::Scalar(scalar) => Self::Scalar(*scalar),
            Element::String => Self::String,
            Element::WideString => Self::WideString,
        }
    }

    /// Of its type or, for an array, of its elements' type.
    fn constant(self, name: &str) -> Option<&'a Constant> {
        match self {
            Self::Struct(owner) if owner.fields.iter().all(|field| field.name != name) => owner
                .constants
                .iter()
                .rfind(|constant| constant.name == name),
            Self::Array(field) => Self::element_of(field).constant(name),
            _ => None,
        }
    }
}

impl Route {
    /// The error is a sentence that names the type and the field.
    pub fn compile(root: &Struct, path: &FieldPath) -> Result<Self, String> {
        let mut route = Self::with_leaf(Leaf::String);
        let problem = |why: String| format!("cannot read `{path}` of {}: {why}", root.name);
        let mut place = Place::Struct(root);
        let mut so_far = FieldPath::default();
        for step in &path.0 {
            place = route.step(place, step, &so_far).map_err(problem)?;
            so_far.0.push(step.clone());
        }
        let (leaf, size) = match place {
            Place::Scalar(scalar) => (Leaf::Scalar(scalar), scalar.size().into()),
            Place::String => (Leaf::String, Layout::string(root.encoding).allowance),
            Place::StringLength => (Leaf::StringLength, COUNT_BYTES),
            Place::WideString => (Leaf::WideString, Layout::wide_string().allowance),
            Place::WideLength => (Leaf::WideLength, Layout::wide_string().allowance),
            Place::Struct(inner) if inner.is_stamp() => {
                (Leaf::Scalar(Scalar::Stamp), Scalar::Stamp.size().into())
            }
            Place::Struct(inner) if inner.is_uuid() => (Leaf::Uuid, UUID_BYTES),
            Place::Count(min_size) => (Leaf::Count(min_size), COUNT_BYTES),
            Place::FixedLength(length) => {
                return Ok(Self::with_leaf(Leaf::Constant(Value::Int(length.into()))));
            }
            Place::Constant(constant) => return Ok(Self::with_leaf(value_of(constant))),
            Place::Array(_) => {
                let why = format!("it is an array; name one element, as in `{path}[0]`");
                return Err(problem(why));
            }
            Place::Struct(inner) => {
                let fields = list("fields", &field_names(inner));
                let why = format!("it is a whole {}, not one value; {fields}", inner.name);
                return Err(problem(why));
            }
        };
        route.leaf = leaf;
        route.allow(route.lead_in.allowance);
        route.allow(size);
        if root.encoding == Encoding::Cdr {
            // The value and each count may be padded.
            let padding = (PHASES - 1) * (route.arrays.len() + 1);
            route.allow(ENCAPSULATION_BYTES + padding as u64);
        }
        Ok(route)
    }

    fn with_leaf(leaf: Leaf) -> Self {
        Self {
            arrays: Vec::new(),
            lead_in: Layout::fixed(0),
            leaf,
            allowance: 0,
            varying_data_follows: false,
        }
    }

    fn step<'a>(
        &mut self,
        place: Place<'a>,
        step: &PathStep,
        so_far: &FieldPath,
    ) -> Result<Place<'a>, String> {
        match (place, step) {
            (_, PathStep::Field(name)) if let Some(constant) = place.constant(name) => {
                Ok(Place::Constant(constant))
            }
            // ROS 1's names, so that one rule serves both.
            (Place::Struct(owner), PathStep::Field(name)) if owner.is_stamp() => {
                let own_name = match name.as_str() {
                    "secs" => "sec",
                    "nsecs" => "nanosec",
                    name => name,
                };
                self.enter_struct(owner, own_name)
            }
            (Place::Struct(owner), PathStep::Field(name)) => self.enter_struct(owner, name),
            (Place::Array(field), PathStep::Index(index)) => {
                self.enter_element(field, *index, so_far)
            }
            (Place::Array(field), PathStep::Each) => {
                self.enter_array(field, Selection::Each);
                Ok(Place::element_of(field))
            }
            (
                Place::Array(Field {
                    arity: Arity::Fixed(length),
                    ..
                }),
                PathStep::Length,
            ) => Ok(Place::FixedLength(*length)),
            (Place::Array(field), PathStep::Length) => {
                self.varying_data_follows = true;
                Ok(Place::Count(field.layout.min_size))
            }
            (Place::String, PathStep::Length) => {
                self.varying_data_follows = true;
                Ok(Place::StringLength)
            }
            (Place::WideString, PathStep::Length) => Ok(Place::WideLength),
            (Place::Array(_), PathStep::Field(name)) => Err(format!(
                "`{so_far}` is an array; name one element, as in `{so_far}[0].{name}`"
            )),
            (Place::Struct(owner), PathStep::Each | PathStep::Length) => Err(format!(
                "`{so_far}` is not an array; {}",
                list("fields", &field_names(owner))
            )),
            (_, PathStep::Index(_) | PathStep::Each | PathStep::Length) => {
                Err(format!("`{so_far}` is not an array"))
            }
            (Place::Scalar(scalar), PathStep::Field(name)) if let Some(half) = scalar.half() => {
                match name.as_str() {
                    "secs" | "sec" => {}
                    "nsecs" | "nanosec" => {
                        let secs = Arc::new(Layout::fixed(half.size().into()));
                        self.lead_in.append(&secs, Arity::One);
                    }
                    _ => {
                        return Err(no_such(
                            "field",
                            &format!("`{so_far}`"),
                            name,
                            &["secs", "nsecs"],
                        ));
                    }
                }
                Ok(Place::Scalar(half))
            }
            (_, PathStep::Field(_)) => Err(format!("`{so_far}` is a single value, with no fields")),
        }
    }

    fn enter_struct<'a>(&mut self, owner: &'a Struct, name: &str) -> Result<Place<'a>, String> {
        let mut fields = owner.fields.iter();
        while let Some(field) = fields.next() {
            if field.name == name {
                self.varying_data_follows |= fields.any(|later| match later.arity {
                    Arity::Variable => true,
                    Arity::Fixed(0) => false,
                    Arity::One | Arity::Fixed(_) => !later.layout.is_fixed(),
                });
                return Ok(match field.arity {
                    Arity::One => Place::element_of(field),
                    Arity::Fixed(_) | Arity::Variable => Place::Array(field),
                });
            }
            self.lead_in.append(&field.layout, field.arity);
        }
        if !owner.constants.is_empty() && !name.contains(char::is_lowercase) {
            let names: Vec<_> = owner.constants.iter().map(|it| it.name.as_str()).collect();
            return Err(no_such("constant", &owner.name, name, &names));
        }
        Err(no_such("field", &owner.name, name, &field_names(owner)))
    }

    fn enter_element<'a>(
        &mut self,
        field: &'a Field,
        index: u32,
        array: &FieldPath,
    ) -> Result<Place<'a>, String> {
        if let Arity::Fixed(length) = field.arity {
            if index >= length {
                return Err(format!("`{array}` has only {length} elements"));
            }
            self.lead_in.append(&field.layout, Arity::Fixed(index));
            self.varying_data_follows |= index + 1 < length && !field.layout.is_fixed();
        } else {
            let past_the_end = format!("index {index} is past the end of `{array}`");
            self.enter_array(
                field,
                Selection::One {
                    index,
                    past_the_end,
                },
            );
            self.varying_data_follows = true;
        }
        Ok(Place::element_of(field))
    }

    fn enter_array(&mut self, field: &Field, selection: Selection) {
        let lead_in = mem::replace(&mut self.lead_in, Layout::fixed(0));
        let fixed_length = match field.arity {
            Arity::Fixed(length) => Some(length),
            Arity::One | Arity::Variable => None,
        };
        let passed = match (&selection, fixed_length) {
            (Selection::One { index, .. }, _) => field.layout.allowance_of(*index),
            (Selection::Each, Some(length)) => field.layout.allowance_of(length.saturating_sub(1)),
            (Selection::Each, None) => field.layout.allowance.saturating_mul(u64::MAX),
        };
        self.allow(lead_in.allowance);
        self.allow(fixed_length.map_or(COUNT_BYTES, |_| 0));
        self.allow(passed);
        let element = Arc::clone(&field.layout);
        self.arrays.push(ArrayStep {
            lead_in,
            element,
            fixed_length,
            selection,
        });
    }

    fn allow(&mut self, bytes: u64) {
        self.allowance = self.allowance.saturating_add(bytes);
    }
}

fn value_of(constant: &Constant) -> Leaf {
    Leaf::Constant(match constant.value() {
        Value::Text(text) => return Leaf::ConstantText(text.to_vec()),
        // So that it equals a field that was set to it.
        Value::Float(float) if constant.scalar == Some(Scalar::Float32) => {
            Value::Float32(float as f32)
        }
        Value::Float(float) => Value::Float(float),
        Value::Float32(float) => Value::Float32(float),
        Value::Bool(flag) => Value::Bool(flag),
        Value::Int(whole) => Value::Int(whole),
        Value::Nanos(_) | Value::Unknown(_) => {
            Value::Unknown("the constant's value is not of its type")
        }
    })
}

fn field_names(owner: &Struct) -> Vec<&str> {
    let fields = owner.fields.iter();
    fields.map(|field| field.name.as_str()).collect()
}

fn list(what: &str, names: &[&str]) -> String {
    match names.split_at_checked(MAX_LISTED_FIELDS) {
        _ if names.is_empty() => format!("it has no {what}"),
        Some((first, rest)) if !rest.is_empty() => {
            let (first, more) = (first.join(", "), rest.len());
            format!("its {what} are {first} and {more} more")
        }
        _ => format!("its {what} are {}", names.join(", ")),
    }
}

fn no_such(kind: &str, owner: &str, name: &str, real_names: &[&str]) -> String {
    let wanted = name.to_lowercase();
    let distance = |real: &str| strsim::osa_distance(&wanted, &real.to_lowercase());
    let nearest = real_names.iter().min_by_key(|real| distance(real));
    // A name with nothing in common is no suggestion.
    let suggestion = nearest
        .filter(|real| distance(real) < name.len().max(real.len()))
        .map(|real| format!(" (did you mean `{real}`?)"))
        .unwrap_or_default();
    let fields = list(&format!("{kind}s"), real_names);
    format!("{owner} has no {kind} `{name}`{suggestion}; {fields}")
}
