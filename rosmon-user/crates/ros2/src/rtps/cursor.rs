//! Reads CDR's primitives. Each read gives `None` past the end.

use super::guid::{EntityId, Guid, GuidPrefix};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    is_little_endian: bool,
}

impl<'a> Cursor<'a> {
    /// Alignment counts from the start of `bytes`.
    pub fn new(bytes: &'a [u8], is_little_endian: bool) -> Self {
        Self {
            bytes,
            at: 0,
            is_little_endian,
        }
    }

    /// For a sample in plain CDR or a parameter list, which says its byte order.
    pub fn of_sample(sample: &'a [u8]) -> Option<Self> {
        match sample {
            [0, kind @ 0..=3, _, _, body @ ..] => Some(Self::new(body, kind & 1 == 1)),
            _ => None,
        }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.rest().get(..length)?;
        self.at += length;
        Some(taken)
    }

    /// The next `length` bytes, as a cursor of their own.
    pub fn part(&mut self, length: usize) -> Option<Self> {
        Some(Self::new(self.take(length)?, self.is_little_endian))
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    /// An aligned number's bytes, least significant first.
    fn number<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.at = self.at.next_multiple_of(N);
        let mut bytes = self.array()?;
        if !self.is_little_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.number().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.number().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.number().map(u32::from_le_bytes)
    }

    pub fn i64(&mut self) -> Option<i64> {
        self.number().map(i64::from_le_bytes)
    }

    pub fn f64(&mut self) -> Option<f64> {
        self.number().map(f64::from_le_bytes)
    }

    /// Two words, the high one first, as in a sequence number or a duration.
    pub fn words(&mut self) -> Option<i64> {
        let (high, low) = (self.u32()?, self.u32()?);
        Some((u64::from(high) << 32 | u64::from(low)).cast_signed())
    }

    /// Without its final NUL.
    pub fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.u32()?;
        let bytes = self.take(length as usize)?;
        Some(bytes.strip_suffix(&[0]).unwrap_or(bytes))
    }

    pub fn string(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(self.text()?).into_owned())
    }

    /// A false count costs nothing, since each element must be there.
    pub fn sequence<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.u32()?).map(|_| read(self)).collect()
    }

    pub fn entity(&mut self) -> Option<EntityId> {
        self.array().map(EntityId)
    }

    pub fn prefix(&mut self) -> Option<GuidPrefix> {
        self.array().map(GuidPrefix)
    }

    pub fn guid(&mut self) -> Option<Guid> {
        self.array().map(Guid::from_bytes)
    }
}
