//! Where the wanted fields lie in every message of a type that has one size.

use rosmon_event::Cell;

use super::Reader;
use crate::encoding::Encoding;
use crate::scalar::Scalar;
use crate::walk::{ENCAPSULATION_BYTES, Walk};

/// They hold for the messages that are like a sample.
pub struct Places {
    length: usize,
    encapsulation: Option<[u8; ENCAPSULATION_BYTES as usize]>,
    /// In the order of `Reader::fields`.
    fields: Vec<(usize, Scalar)>,
}

impl Reader {
    /// `None` unless the type has one size, and each wanted field is a little-endian number of the sample.
    pub fn places(&self, sample: &[u8]) -> Option<Places> {
        let is_cdr = self.definition.encoding() == Encoding::Cdr;
        Some(Places {
            length: sample.len(),
            encapsulation: sample.first_chunk().filter(|_| is_cdr).copied(),
            fields: match is_cdr {
                true => self.places_as::<true>(sample),
                false => self.places_as::<false>(sample),
            }?,
        })
    }

    fn places_as<const CDR: bool>(&self, sample: &[u8]) -> Option<Vec<(usize, Scalar)>> {
        let layout = Some(&self.definition.root.layout).filter(|it| it.is_fixed())?;
        let start = Walk::<CDR>::start(layout, sample.len() as u32, sample).ok();
        let start = start.filter(|it| !it.is_big_endian())?;
        let routes = self.routes.iter().map(|(_, route)| {
            let (route, mut walk) = (route.as_ref().ok()?, start.clone());
            let scalar = route.scalar()?;
            Cell::of(route.read(&mut walk).ok()?)?;
            Some((walk.offset() - usize::from(scalar.size()), scalar))
        });
        routes.collect()
    }
}

impl Places {
    /// Gives `set` each field's position and value. False unless the message is like the sample.
    #[inline]
    pub fn read(&self, message: &[u8], mut set: impl FnMut(usize, Cell)) -> bool {
        let is_alike = message.len() == self.length
            && (self.encapsulation).is_none_or(|it| message.first_chunk() == Some(&it));
        let mut read = |position, &(offset, scalar): &(usize, Scalar)| {
            set(position, Cell::of(scalar.read(message.get(offset..)?)?)?);
            Some(())
        };
        is_alike
            && (0..)
                .zip(&self.fields)
                .all(|(position, place)| read(position, place).is_some())
    }
}
