//! Comparisons as data, by which the kernel tells whether a message can wait for the next batch.
//! They decide only when userspace wakes. It reads and judges every message either way.

use crate::cursor::Payload;

pub const MAX_CHECKS: usize = 4;
/// Before a checked value. A `Header` has one, and `Odometry` adds another.
pub const MAX_STRINGS: usize = 2;
/// A TCPROS message's length, or a CDR sample's encapsulation. Offsets count from after it.
pub const HEAD: u32 = 4;

const SIGN: u64 = 1 << 63;

/// A message passes if it meets each of the first `count` checks.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sieve {
    count: u64,
    checks: [Check; MAX_CHECKS],
}

/// That a number lies within bounds.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Check {
    /// As `Number::rank` gives them. Both are inclusive.
    pub least: u64,
    pub most: u64,
    pub number: Number,
    pub strings: u32,
    /// From the end of the last string to the end of the number.
    pub to_number: Stride,
    /// To the end of each string's length.
    pub to_strings: [Stride; MAX_STRINGS],
}

/// A little-endian type. A map value, hence integers and not an enum.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Number {
    kind: u16,
    bits: u16,
}

/// A distance, with the padding that CDR adds to it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stride {
    pub bytes: u32,
    /// A nibble for each remainder of the starting offset by eight.
    pub padding: u32,
}

impl Stride {
    #[inline(always)]
    fn after(self, at: u32) -> u32 {
        let padding = self.padding >> (4 * (at & 7)) & 0xf;
        at.wrapping_add(self.bytes).wrapping_add(padding)
    }
}

impl Number {
    const UNSIGNED: u16 = 0;
    const SIGNED: u16 = 1;
    const FLOAT: u16 = 2;

    pub const fn whole(bits: u16, is_signed: bool) -> Self {
        let kind = if is_signed {
            Self::SIGNED
        } else {
            Self::UNSIGNED
        };
        Self { kind, bits }
    }

    pub const fn float(bits: u16) -> Self {
        let kind = Self::FLOAT;
        Self { kind, bits }
    }

    /// Ranks are ordered as the numbers are. A NaN's lies beyond that of an infinity.
    #[inline(always)]
    pub fn rank(self, bits: u64) -> u64 {
        let leading = bits << (64_u16.wrapping_sub(self.bits) & 63);
        match self.kind {
            Self::UNSIGNED => leading,
            Self::FLOAT if leading >= SIGN => !leading,
            _ => leading ^ SIGN,
        }
    }
}

impl Check {
    #[inline(always)]
    fn is_met_by(&self, message: &impl Payload) -> Option<bool> {
        // The head keeps this within the message, even for a number of one byte.
        let word_before = |end: u32| message.u32_at(end.wrapping_add(HEAD - 4));
        let mut at = 0;
        for (index, stride) in (0..).zip(&self.to_strings) {
            if index < self.strings {
                at = stride.after(at);
                at = at.checked_add(word_before(at)?)?;
            }
        }
        let end = self.to_number.after(at);
        let last = u64::from(word_before(end)?);
        let bits = match self.number.bits {
            64 => last << 32 | u64::from(word_before(end.wrapping_sub(4))?),
            bits => last >> (32_u16.wrapping_sub(bits) & 31),
        };
        let rank = self.number.rank(bits);
        Some(self.least <= rank && rank <= self.most)
    }
}

impl Sieve {
    /// `None` if it has no room for another.
    pub fn and(mut self, check: Check) -> Option<Self> {
        *self.checks.get_mut(self.count as usize)? = check;
        self.count += 1;
        Some(self)
    }

    /// Then it need not be known where a message starts.
    #[inline(always)]
    pub fn passes_all(&self) -> bool {
        self.count == 0
    }

    /// `message` starts with its head. One that is too short does not pass.
    #[inline(always)]
    pub fn passes(&self, message: &impl Payload) -> bool {
        for (index, check) in (0..).zip(&self.checks) {
            if index < self.count && check.is_met_by(message) != Some(true) {
                return false;
            }
        }
        true
    }
}
