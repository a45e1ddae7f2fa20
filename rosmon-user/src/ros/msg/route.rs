//! A field path compiled into the skips that lead to its value.

use std::mem;
use std::sync::Arc;

use super::layout::{COUNT_BYTES, Layout};
use super::scalar::Scalar;
use super::schema::{Element, Field, Struct};
use super::syntax::Arity;
use super::walk::{Stop, Walk};
use crate::event::{FieldPath, PathStep, Value};

/// How many field names a problem lists.
const MAX_LISTED_FIELDS: usize = 48;

/// Starts wherever a walk stands, so it serves a message or an array's element.
pub struct Route {
    /// One for each variable-length array that the path enters.
    entries: Vec<Entry>,
    /// From the last entry to the value.
    approach: Layout,
    /// `None` for a string.
    scalar: Option<Scalar>,
    /// Where the value should end at the latest, given `Layout::allowance`.
    pub allowance: u64,
    pub varying_data_follows: bool,
}

struct Entry {
    /// From the previous entry to the array's count.
    approach: Layout,
    element: Arc<Layout>,
    index: u32,
    /// The cause to give when the array is too short.
    past_the_end: String,
}

/// What the steps so far have named.
#[derive(Clone, Copy)]
enum Place<'a> {
    Struct(&'a Struct),
    Array(&'a Field),
    Scalar(Scalar),
    String,
}

impl<'a> Place<'a> {
    fn element_of(field: &'a Field) -> Self {
        match &field.element {
            Element::Struct(inner) => Self::Struct(inner),
            Element::Scalar(scalar) => Self::Scalar(*scalar),
            Element::String => Self::String,
        }
    }
}

impl Route {
    /// The error is a sentence that names the type and the field.
    pub fn compile(root: &Struct, path: &FieldPath) -> Result<Self, String> {
        let mut route = Self {
            entries: Vec::new(),
            approach: Layout::fixed(0),
            scalar: None,
            allowance: 0,
            varying_data_follows: false,
        };
        let problem = |why: String| format!("cannot read `{path}` of {}: {why}", root.name);
        let mut place = Place::Struct(root);
        let mut so_far = FieldPath::default();
        for step in &path.0 {
            place = route.step(place, step, &so_far).map_err(problem)?;
            so_far.0.push(step.clone());
        }
        let value = match place {
            Place::Scalar(scalar) => {
                route.scalar = Some(scalar);
                Layout::fixed(scalar.size().into())
            }
            Place::String => Layout::string(),
            Place::Array(_) => {
                let why = format!("it is an array; name one element, as in `{path}[0]`");
                return Err(problem(why));
            }
            Place::Struct(inner) => {
                let fields = list_fields(&field_names(inner));
                let why = format!("it is a whole {}, not one value; {fields}", inner.name);
                return Err(problem(why));
            }
        };
        route.allow(route.approach.allowance);
        route.allow(value.allowance);
        Ok(route)
    }

    fn step<'a>(
        &mut self,
        place: Place<'a>,
        step: &PathStep,
        so_far: &FieldPath,
    ) -> Result<Place<'a>, String> {
        match (place, step) {
            (Place::Struct(owner), PathStep::Field(name)) => self.enter_struct(owner, name),
            (Place::Array(field), PathStep::Index(index)) => {
                self.enter_array(field, *index, so_far)
            }
            (Place::Array(_), PathStep::Field(name)) => Err(format!(
                "`{so_far}` is an array; name one element, as in `{so_far}[0].{name}`"
            )),
            (_, PathStep::Index(_)) => Err(format!("`{so_far}` is not an array")),
            (Place::Scalar(scalar), PathStep::Field(name)) if let Some(half) = scalar.half() => {
                match name.as_str() {
                    "secs" => {}
                    "nsecs" => {
                        let secs = Arc::new(Layout::fixed(half.size().into()));
                        self.approach.append(&secs, Arity::One);
                    }
                    _ => return Err(no_field(&format!("`{so_far}`"), name, &["secs", "nsecs"])),
                }
                Ok(Place::Scalar(half))
            }
            (Place::Scalar(_) | Place::String, PathStep::Field(_)) => {
                Err(format!("`{so_far}` is a single value, with no fields"))
            }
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
            self.approach.append(&field.layout, field.arity);
        }
        Err(no_field(&owner.name, name, &field_names(owner)))
    }

    fn enter_array<'a>(
        &mut self,
        field: &'a Field,
        index: u32,
        array: &FieldPath,
    ) -> Result<Place<'a>, String> {
        let element = &field.layout;
        if let Arity::Fixed(length) = field.arity {
            if index >= length {
                return Err(format!("`{array}` has only {length} elements"));
            }
            self.approach.append(element, Arity::Fixed(index));
            self.varying_data_follows |= index + 1 < length && !element.is_fixed();
        } else {
            let approach = mem::replace(&mut self.approach, Layout::fixed(0));
            self.allow(approach.allowance);
            self.allow(COUNT_BYTES);
            self.allow(element.allowance.saturating_mul(index.into()));
            self.varying_data_follows = true;
            self.entries.push(Entry {
                approach,
                element: Arc::clone(element),
                index,
                past_the_end: format!("index {index} is past the end of `{array}`"),
            });
        }
        Ok(Place::element_of(field))
    }

    fn allow(&mut self, bytes: u64) {
        self.allowance = self.allowance.saturating_add(bytes);
    }

    /// Leaves `walk` after the last byte that the value depends on.
    pub fn read<'a>(&'a self, walk: &mut Walk<'a>) -> Result<Value<'a>, Stop> {
        for entry in &self.entries {
            walk.pass(&entry.approach)?;
            if walk.count(entry.element.min_size)? <= entry.index {
                return Ok(Value::Unknown(&entry.past_the_end));
            }
            walk.pass_many(&entry.element, entry.index)?;
        }
        walk.pass(&self.approach)?;
        match self.scalar {
            Some(scalar) => {
                let bytes = walk.take(scalar.size().into())?;
                scalar.read(bytes).ok_or(Stop::Overrun)
            }
            None => walk.string().map(Value::Text),
        }
    }
}

fn field_names(owner: &Struct) -> Vec<&str> {
    let fields = owner.fields.iter();
    fields.map(|field| field.name.as_str()).collect()
}

fn list_fields(names: &[&str]) -> String {
    match names.split_at_checked(MAX_LISTED_FIELDS) {
        _ if names.is_empty() => "it has no fields".to_owned(),
        Some((first, rest)) if !rest.is_empty() => {
            let (first, more) = (first.join(", "), rest.len());
            format!("its fields are {first} and {more} more")
        }
        _ => format!("its fields are {}", names.join(", ")),
    }
}

fn no_field(owner: &str, name: &str, real_names: &[&str]) -> String {
    let wanted = name.to_lowercase();
    let distance = |real: &str| strsim::osa_distance(&wanted, &real.to_lowercase());
    let nearest = real_names.iter().min_by_key(|real| distance(real));
    // A name with nothing in common is no suggestion.
    let suggestion = nearest
        .filter(|real| distance(real) < name.len().max(real.len()))
        .map(|real| format!(" (did you mean `{real}`?)"))
        .unwrap_or_default();
    let fields = list_fields(real_names);
    format!("{owner} has no field `{name}`{suggestion}; {fields}")
}
