//! Reads the wanted fields of one type's messages in place.

mod places;

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use rosmon_common::sieve::Sieve;
use rosmon_event::{Calm, Column, Encoded, FieldId, Message, TopicDemand, Value};

use super::definition::Definition;
use super::encoding::Encoding;
use super::json;
use super::route::{ColumnError, Route};
use super::walk::{ENCAPSULATION_BYTES, Stop, Walk, check_encapsulation};

pub struct Reader {
    definition: Arc<Definition>,
    whole: bool,
    /// Sorted by id. An error is the cause that the field is unknown.
    routes: Vec<(FieldId, Result<Route, String>)>,
}

struct Body<'a> {
    reader: &'a Reader,
    len: u32,
    known: &'a [u8],
    /// For each route, the text that it lends out if the body does not hold that.
    spelled: OnceCell<Box<[OnceCell<String>]>>,
}

impl Reader {
    /// A path that names no value of this type reads as `Value::Unknown`.
    pub fn compile(definition: Arc<Definition>, demand: &TopicDemand) -> Self {
        let fields = demand.fields.iter();
        let mut routes: Vec<_> = fields
            .map(|(id, path)| (*id, Route::compile(&definition.root, path)))
            .collect();
        routes.sort_by_key(|(id, _)| *id);
        Self {
            definition,
            whole: demand.whole,
            routes,
        }
    }

    pub fn definition(&self) -> &Arc<Definition> {
        &self.definition
    }

    pub fn fields(&self) -> impl Iterator<Item = FieldId> {
        self.routes.iter().map(|(field, _)| *field)
    }

    /// Why each path that names no value of this type can't be read.
    pub fn problems(&self) -> impl Iterator<Item = &str> {
        let routes = self.routes.iter();
        routes.filter_map(|(_, route)| route.as_ref().err().map(String::as_str))
    }

    /// How many leading bytes should hold every wanted field, if strings are of
    /// a usual length. `None` when nothing is gained by cutting messages short.
    pub fn prefix(&self) -> Option<u32> {
        if self.whole {
            return None;
        }
        self.readable().try_fold(0, |prefix, route| {
            let end = u32::try_from(route.allowance).ok()?;
            route.varying_data_follows.then_some(end.max(prefix))
        })
    }

    /// Whether it needs whole messages of a kind that may have many megabytes.
    pub fn needs_bulk(&self) -> bool {
        self.definition.root.layout.has_blob && self.prefix().is_none()
    }

    /// Where the last wanted field ends in the body that starts with `known`;
    /// if all of it is wanted, where the body ends. The error is the least that
    /// `known` must hold to tell, and to hold those fields.
    pub fn extent(&self, known: &[u8]) -> Result<usize, usize> {
        match self.definition.encoding() {
            Encoding::Ros1 => self.extent_as::<false>(known),
            Encoding::Cdr => self.extent_as::<true>(known),
        }
    }

    fn extent_as<const CDR: bool>(&self, known: &[u8]) -> Result<usize, usize> {
        // No more bytes would make a field readable.
        if CDR && !self.whole && check_encapsulation(known).is_err() {
            return Ok(known.len().min(ENCAPSULATION_BYTES as usize));
        }
        let needs = |stop| match stop {
            Stop::Short { needs } => needs,
            Stop::Overrun | Stop::BudgetSpent | Stop::Encapsulation(_) => u32::MAX as usize,
        };
        let layout = &self.definition.root.layout;
        let start = || Walk::<CDR>::start(layout, u32::MAX, known).map_err(needs);
        let mut end = 0;
        if self.whole {
            let mut walk = start()?;
            end = walk.pass(layout).map_or_else(needs, |()| walk.offset());
        }
        for route in self.readable() {
            let mut walk = start()?;
            end = end.max(route.read(&mut walk).map_or_else(needs, |_| walk.offset()));
        }
        if end <= known.len() {
            Ok(end)
        } else {
            Err(end)
        }
    }

    /// What passes the messages whose fields are within their bands, if the kernel can tell those.
    pub fn sieve(&self, calm: &Calm) -> Option<Sieve> {
        let mut banded = self.routes.iter().filter_map(|(field, route)| {
            let route = route.as_ref().ok().filter(|it| !it.is_constant())?;
            Some((route, calm.band(*field)?))
        });
        banded.try_fold(Sieve::default(), |sieve, (route, band)| {
            sieve.and(route.check(band, self.definition.encoding())?)
        })
    }

    /// The body of `len` bytes that starts with `known`.
    pub fn message<'a>(&'a self, len: u32, known: &'a [u8]) -> impl Message + 'a {
        Body {
            reader: self,
            len,
            known,
            spelled: OnceCell::new(),
        }
    }

    /// The routes that need bytes of a message.
    fn readable(&self) -> impl Iterator<Item = &Route> {
        let routes = self.routes.iter();
        routes
            .filter_map(|(_, route)| route.as_ref().ok())
            .filter(|route| !route.is_constant())
    }
}

impl Body<'_> {
    /// With the route's position. The error is why the field is unknown.
    #[inline]
    fn start<const CDR: bool>(
        &self,
        field: FieldId,
    ) -> Result<(usize, &Route, Walk<'_, CDR>), &str> {
        let routes = &self.reader.routes;
        let position = routes.binary_search_by_key(&field, |(id, _)| *id);
        let position = position.map_err(|_| "the field was not asked of this topic")?;
        let route = routes[position].1.as_ref().map_err(String::as_str)?;
        let walk = Walk::start(&self.reader.definition.root.layout, self.len, self.known);
        Ok((position, route, walk.map_err(Stop::cause)?))
    }

    /// Out of line, so that ROS 1 does not pay for its registers.
    #[inline(never)]
    fn cdr_field(&self, field: FieldId) -> Value<'_> {
        self.field_as::<true>(field)
    }

    #[inline(always)]
    fn field_as<const CDR: bool>(&self, field: FieldId) -> Value<'_> {
        match self.start::<CDR>(field) {
            Ok((position, route, walk)) if route.needs_spelling() => {
                self.spelled(position, route, walk)
            }
            Ok((_, route, mut walk)) => {
                (route.read(&mut walk)).unwrap_or_else(|stop| Value::Unknown(stop.cause()))
            }
            Err(why) => Value::Unknown(why),
        }
    }

    #[cold]
    fn spelled<'a, const CDR: bool>(
        &'a self,
        position: usize,
        route: &'a Route,
        mut walk: Walk<'a, CDR>,
    ) -> Value<'a> {
        match route.read(&mut walk) {
            Ok(Value::Text(bytes)) if let Some(text) = route.spell(bytes, &walk) => {
                let room = || self.reader.routes.iter().map(|_| OnceCell::new()).collect();
                Value::Text(
                    self.spelled.get_or_init(room)[position]
                        .get_or_init(|| text)
                        .as_bytes(),
                )
            }
            read => read.unwrap_or_else(|stop| Value::Unknown(stop.cause())),
        }
    }

    fn read_column_as<const CDR: bool>(&self, field: FieldId, column: &mut Column) {
        let started = self.start::<CDR>(field);
        match started.map(|(_, route, walk)| route.read_all(walk, column)) {
            Ok(Ok(()) | Err(ColumnError::TooLong)) => {}
            Ok(Err(ColumnError::Walk(stop))) => column.fail(stop.cause()),
            Err(why) => column.fail(why),
        }
    }
}

impl Message for Body<'_> {
    fn field_paths(&self, most: usize) -> Option<Vec<String>> {
        let mut paths = Vec::new();
        self.reader
            .definition
            .root
            .list_fields("", most, &mut paths);
        Some(paths)
    }

    fn field(&self, field: FieldId) -> Value<'_> {
        match self.reader.definition.encoding() {
            Encoding::Ros1 => self.field_as::<false>(field),
            Encoding::Cdr => self.cdr_field(field),
        }
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        match self.reader.definition.encoding() {
            Encoding::Ros1 => self.read_column_as::<false>(field, column),
            Encoding::Cdr => self.read_column_as::<true>(field, column),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        json::write(&self.reader.definition.root, self.len, self.known, out)
            .map_err(|error| error.to_string())
    }

    fn encoded(&self) -> Option<Encoded<'_>> {
        let definition = &self.reader.definition;
        Some(Encoded {
            encoding: definition.encoding().name(),
            type_name: definition.type_name(),
            type_hash: definition.type_hash(),
            definition: definition.text(),
            definition_format: definition.encoding().definition_format(),
            length: self.len,
            known: self.known,
        })
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("definition", &self.definition)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
