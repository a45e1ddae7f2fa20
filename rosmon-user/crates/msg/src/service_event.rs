//! The messages of a ROS 2 topic `SERVICE/_service_event`, which tell of the service's calls.

use std::sync::Arc;

use super::definition::Definition;
use super::ros2::{self, InterfaceText, Library, TypeName};
use super::schema::{Element, Field, Struct};
use super::syntax::Arity;
use super::walk::{ENCAPSULATION_BYTES, Stop, WIDE_BYTES, Walk, check_encapsulation};

/// The `service_msgs/ServiceEventInfo` that each starts with.
#[derive(Clone, Copy)]
pub struct ServiceEvent {
    pub is_response: bool,
    /// Otherwise the client tells of it.
    pub is_by_server: bool,
    /// The two ends may give one client different ids.
    pub client: [u8; 16],
    /// Each client counts its own calls.
    pub number: i64,
}

impl ServiceEvent {
    /// It needs no definition, since these lie at the same offsets in every service's events.
    pub fn parse(body: &[u8]) -> Option<Self> {
        check_encapsulation(body).ok()?;
        let info: &[u8; 40] = body.get(ENCAPSULATION_BYTES as usize..)?.first_chunk()?;
        // A request is sent and received, and then a response is.
        let stage = Some(info[0]).filter(|stage| *stage < 4)?;
        let number = *info.last_chunk()?;
        Some(Self {
            is_response: stage >= 2,
            is_by_server: matches!(stage, 1 | 2),
            client: *info[12..].first_chunk()?,
            number: match body[1] {
                0 => i64::from_be_bytes(number),
                _ => i64::from_le_bytes(number),
            },
        })
    }
}

pub struct ServiceEventType {
    event: Arc<Struct>,
    pub request: Arc<Definition>,
    pub response: Arc<Definition>,
}

impl ServiceEventType {
    /// `None` for any other type.
    pub fn of(event: &Definition) -> Option<Self> {
        let [_, request, response] = &event.root.fields[..] else {
            return None;
        };
        let name = TypeName::parse(event.type_name()).ok()?;
        let half = |field: &Field| {
            let (Element::Struct(inner), Arity::Variable) = (&field.element, field.arity) else {
                return None;
            };
            let mut library = Library::default();
            library
                .add_recorded(&name, &InterfaceText::Msg(event.text().to_owned()))
                .ok()?;
            let half = ros2::resolve(&TypeName::parse(&inner.name).ok()?, library, &mut |_| None);
            half.ok().map(Arc::new)
        };
        Some(Self {
            request: half(request)?,
            response: half(response)?,
            event: Arc::clone(&event.root),
        })
    }

    /// Makes `out` the request or the response in a whole `body`, as it would be alone on
    /// the wire: its padding differs there. The error says why there is none.
    pub fn extract(
        &self,
        body: &[u8],
        is_response: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), &'static str> {
        let mut extract = || {
            let mut walk = Walk::start(&self.event.layout, body.len() as u32, body)?;
            let [info, request, response] = [0, 1, 2].map(|index| &self.event.fields[index]);
            walk.pass(&info.layout)?;
            let (mut field, mut count) = (request, walk.count(request.layout.min_size)?);
            if is_response {
                walk.pass_many(&request.layout, count)?;
                (field, count) = (response, walk.count(response.layout.min_size)?);
            }
            if count > 0 {
                out.clear();
                out.extend_from_slice(&body[..ENCAPSULATION_BYTES as usize]);
                Copier { walk, out }.elements(&field.element, 1)?;
            }
            Ok(count)
        };
        match extract().map_err(Stop::cause)? {
            0 => Err("the service's introspection left out the contents; set it to CONTENTS"),
            _ => Ok(()),
        }
    }
}

struct Copier<'a> {
    walk: Walk<'a, true>,
    out: &'a mut Vec<u8>,
}

impl Copier<'_> {
    fn elements(&mut self, element: &Element, times: u32) -> Result<(), Stop> {
        match element {
            Element::Scalar(_) if times == 0 => Ok(()),
            Element::Scalar(scalar) => self.numbers(scalar.size().into(), times),
            Element::String => (0..times).try_for_each(|_| self.text(1)),
            Element::WideString => (0..times).try_for_each(|_| self.text(WIDE_BYTES)),
            Element::Struct(inner) if inner.fields.is_empty() => self.numbers(1, times),
            Element::Struct(inner) => {
                (0..times).try_for_each(|_| inner.fields.iter().try_for_each(|it| self.field(it)))
            }
        }
    }

    fn field(&mut self, field: &Field) -> Result<(), Stop> {
        let times = match field.arity {
            Arity::One => 1,
            Arity::Fixed(length) => length,
            Arity::Variable => self.count(field.layout.min_size)?,
        };
        self.elements(&field.element, times)
    }

    fn text(&mut self, width: u64) -> Result<(), Stop> {
        let length = self.count(width)?;
        self.numbers(width, length)
    }

    fn count(&mut self, min_size: u64) -> Result<u32, Stop> {
        let count = self.walk.count(min_size)?;
        let bytes = match self.walk.is_big_endian() {
            true => count.to_be_bytes(),
            false => count.to_le_bytes(),
        };
        self.put(bytes.len(), &bytes);
        Ok(count)
    }

    fn numbers(&mut self, width: u64, times: u32) -> Result<(), Stop> {
        self.walk.align(width)?;
        let bytes = self.walk.take(width * u64::from(times))?;
        self.put(width as usize, bytes);
        Ok(())
    }

    fn put(&mut self, width: usize, bytes: &[u8]) {
        let start = ENCAPSULATION_BYTES as usize;
        self.out
            .resize(start + (self.out.len() - start).next_multiple_of(width), 0);
        self.out.extend_from_slice(bytes);
    }
}
