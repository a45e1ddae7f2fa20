//! Steps through a body by its length counts, touching no other byte.
//!
//! It is compiled once for each encoding, so ROS 1 pays nothing for CDR's padding and byte order.

use rosmon_event::Value;

use super::layout::{COUNT_BYTES, Layout, Part};
use super::scalar::Scalar;
use super::stretch::{PHASES, Stretch};

/// A CDR body starts with these. Alignment is counted from after them.
pub const ENCAPSULATION_BYTES: u64 = 4;
/// A sender may round a CDR body up to a multiple of four bytes.
const MAX_SPARE_BYTES: u64 = 3;
/// ROS's `serialize_message`, which scripts write bags with, keeps all the room that it estimated.
/// The estimate pads an empty sequence of 8-byte numbers, and gives a `wstring` a NUL.
const MAX_OVERESTIMATE: u64 = 8;
/// Of one character of a `wstring`.
pub const WIDE_BYTES: u64 = 4;

#[derive(Clone)]
pub struct Walk<'a, const CDR: bool> {
    known: &'a [u8],
    /// Never past the body's length, because every step is first checked against `slack`.
    at: u64,
    /// The body's length less the smallest size that the counts and the padding so far allow.
    slack: u64,
    /// How much of that may be left at the end.
    spare: u64,
    /// How many more counts may be read.
    pub budget: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It takes this many leading bytes to go on.
    Short {
        needs: usize,
    },
    /// The counts call for more than the body holds.
    Overrun,
    BudgetSpent,
    Encapsulation(Encapsulation),
}

/// One that is not plain CDR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encapsulation {
    ParameterList,
    Xcdr2,
    Other,
}

impl Stop {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Short { .. } => "the copied prefix was too short",
            Self::Overrun | Self::BudgetSpent => "the message does not match its definition",
            Self::Encapsulation(Encapsulation::ParameterList) => {
                "the message is encapsulated as a parameter list, and rosmon reads only plain CDR"
            }
            Self::Encapsulation(Encapsulation::Xcdr2) => {
                "the message is encapsulated as XCDR2, and rosmon reads only plain CDR"
            }
            Self::Encapsulation(Encapsulation::Other) => {
                "the message has an unknown encapsulation, and rosmon reads only plain CDR"
            }
        }
    }
}

impl<'a, const CDR: bool> Walk<'a, CDR> {
    /// Starts on a body of `len` bytes, whose type has the layout `whole`.
    pub fn start(whole: &Layout, len: u32, known: &'a [u8]) -> Result<Self, Stop> {
        if CDR {
            check_encapsulation(known).map_err(Stop::Encapsulation)?;
        }
        let at = if CDR { ENCAPSULATION_BYTES } else { 0 };
        let slack = u64::from(len).checked_sub(at + whole.min_size);
        Ok(Self {
            known,
            at,
            slack: slack.ok_or(Stop::Overrun)?,
            spare: if CDR { MAX_SPARE_BYTES } else { 0 },
            budget: usize::MAX,
        })
    }

    pub fn offset(&self) -> usize {
        self.at as usize
    }

    pub fn is_big_endian(&self) -> bool {
        CDR && self.known.get(1) == Some(&0)
    }

    /// Whether the counts so far account for the body's whole length.
    pub fn fits_exactly(&self) -> bool {
        self.slack <= self.spare
    }

    /// Most layouts have a fixed size, and are passed without a call.
    #[inline]
    pub fn pass(&mut self, layout: &Layout) -> Result<(), Stop> {
        if !layout.hops.is_empty() {
            self.pass_hops(layout)?;
        }
        self.skip(&layout.tail)
    }

    fn pass_hops(&mut self, layout: &Layout) -> Result<(), Stop> {
        for hop in &layout.hops {
            self.skip(&hop.skip)?;
            match &hop.part {
                Part::Run { stride } => {
                    let count = self.count(*stride)?;
                    self.at += u64::from(count) * stride;
                    self.allow_overestimate(*stride == WIDE_BYTES);
                }
                Part::Counted(element) => {
                    let count = self.count(element.min_size)?;
                    self.allow_overestimate(count == 0 && element.min_size == 8);
                    self.pass_many(element, count)?;
                }
                Part::Repeated(times, element) => self.pass_many(element, *times)?,
            }
        }
        Ok(())
    }

    pub fn pass_many(&mut self, element: &Layout, times: u32) -> Result<(), Stop> {
        if element.is_fixed() {
            if CDR {
                self.pad(element.tail.padding_of_many(self.phase(), times))?;
            }
            self.at += u64::from(times) * element.min_size;
            return Ok(());
        }
        (0..times).try_for_each(|_| self.pass(element))
    }

    /// Reads the count of elements that each take at least `min_size` bytes.
    pub fn count(&mut self, min_size: u64) -> Result<u32, Stop> {
        self.align(COUNT_BYTES)?;
        let rest = self.known.get(self.offset()..).unwrap_or_default();
        let Some(bytes) = rest.first_chunk() else {
            let needs = (self.at + COUNT_BYTES) as usize;
            return Err(Stop::Short { needs });
        };
        self.budget = self.budget.checked_sub(1).ok_or(Stop::BudgetSpent)?;
        let count = match self.is_big_endian() {
            true => u32::from_be_bytes(*bytes),
            false => u32::from_le_bytes(*bytes),
        };
        let slack = self.slack.checked_sub(u64::from(count) * min_size);
        self.slack = slack.ok_or(Stop::Overrun)?;
        self.at += COUNT_BYTES;
        Ok(count)
    }

    /// Takes bytes that the layout, or a count just read, has accounted for.
    pub fn take(&mut self, size: u64) -> Result<&'a [u8], Stop> {
        let start = self.offset();
        self.at += size;
        let needs = self.offset();
        self.known.get(start..needs).ok_or(Stop::Short { needs })
    }

    #[inline]
    pub fn scalar(&mut self, scalar: Scalar) -> Result<Value<'static>, Stop> {
        let width = scalar.half().unwrap_or(scalar).size();
        self.align(width.into())?;
        let bytes = self.take(scalar.size().into())?;
        if !self.is_big_endian() {
            return scalar.read(bytes).ok_or(Stop::Overrun);
        }
        let mut swapped = [0; 8];
        swapped[..bytes.len()].copy_from_slice(bytes);
        swapped.chunks_mut(width.into()).for_each(<[u8]>::reverse);
        scalar.read(&swapped).ok_or(Stop::Overrun)
    }

    /// Without the NUL that ends it in CDR. Fast CDR accepts a string that lacks it.
    pub fn string(&mut self) -> Result<&'a [u8], Stop> {
        let length = self.count(1)?;
        match self.take(length.into())? {
            [text @ .., 0] if CDR => Ok(text),
            text => Ok(text),
        }
    }

    pub fn string_length(&mut self) -> Result<u32, Stop> {
        Ok(self.count(1)?.saturating_sub(CDR.into()))
    }

    /// Its characters as they are on the wire.
    pub fn wide_string(&mut self) -> Result<&'a [u8], Stop> {
        let length = self.count(WIDE_BYTES)?;
        self.take(u64::from(length) * WIDE_BYTES)
    }

    fn allow_overestimate(&mut self, is_possible: bool) {
        if CDR && is_possible {
            self.spare += MAX_OVERESTIMATE;
        }
    }

    fn phase(&self) -> usize {
        (self.at - ENCAPSULATION_BYTES) as usize % PHASES
    }

    fn skip(&mut self, stretch: &Stretch) -> Result<(), Stop> {
        if CDR {
            self.pad(stretch.padding_at(self.phase()))?;
        }
        self.at += stretch.bytes;
        Ok(())
    }

    /// `width` is a power of two.
    pub fn align(&mut self, width: u64) -> Result<(), Stop> {
        match CDR {
            true => self.pad(ENCAPSULATION_BYTES.wrapping_sub(self.at) & (width - 1)),
            false => Ok(()),
        }
    }

    fn pad(&mut self, bytes: u64) -> Result<(), Stop> {
        self.slack = self.slack.checked_sub(bytes).ok_or(Stop::Overrun)?;
        self.at += bytes;
        Ok(())
    }
}

/// While it is not known, neither is any field.
pub fn check_encapsulation(known: &[u8]) -> Result<(), Encapsulation> {
    match known {
        [] | [_] | [0, 0 | 1, ..] => Ok(()),
        [0, 2 | 3, ..] => Err(Encapsulation::ParameterList),
        // XTypes has given XCDR2 both ranges.
        [0, 0x06..=0x0b | 0x10..=0x15, ..] => Err(Encapsulation::Xcdr2),
        _ => Err(Encapsulation::Other),
    }
}
