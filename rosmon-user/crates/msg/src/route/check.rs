//! A route and a band of values, as a check that the kernel can make.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use rosmon_common::sieve::{Check, MAX_STRINGS, Number, Stride};
use rosmon_event::{Band, float32};

use super::{Leaf, Route};
use crate::encoding::Encoding;
use crate::layout::Part;
use crate::scalar::Scalar;
use crate::stretch::{PHASES, Stretch};

/// Over `before`, and a number of this size.
fn stride(before: &Stretch, size: u8, encoding: Encoding) -> Option<Stride> {
    let whole = before.then(&match encoding {
        Encoding::Ros1 => Stretch::packed(size.into()),
        Encoding::Cdr => Stretch::aligned(size),
    });
    let paddings: [u64; PHASES] = std::array::from_fn(|phase| whole.padding_at(phase));
    let least = paddings.into_iter().min()?;
    let mut stride = Stride {
        bytes: whole.bytes.checked_add(least)?.try_into().ok()?,
        padding: 0,
    };
    for (phase, padding) in paddings.into_iter().enumerate() {
        stride.padding |= u32::try_from(padding - least).ok().filter(|it| *it < 16)? << (4 * phase);
    }
    Some(stride)
}

/// The bits of the least and the greatest that lie in the band. `None` if none does.
fn whole_ends(band: Band, bits: u16, is_signed: bool) -> Option<[u64; 2]> {
    let first = if is_signed { -1_i128 << (bits - 1) } else { 0 };
    let last = first + (1 << bits) - 1;
    let least = match band.low {
        Unbounded => first,
        Included(level) => level.ceil() as i128,
        Excluded(level) => (level.floor() as i128).saturating_add(1),
    };
    let most = match band.high {
        Unbounded => last,
        Included(level) => level.floor() as i128,
        Excluded(level) => (level.ceil() as i128).saturating_sub(1),
    };
    let ends = [least.max(first), most.min(last)];
    (ends[0] <= ends[1]).then(|| ends.map(|it| it as u64))
}

/// The least in a band with this lower bound. A zero is the negative one.
fn least_double(low: Bound<f64>) -> f64 {
    match low {
        Unbounded => f64::NEG_INFINITY,
        Included(0.0) => -0.0,
        Included(level) => level,
        Excluded(level) => level.next_up(),
    }
}

/// The same for a field that equals every number to which a sender could have set it.
fn least_single(low: Bound<f64>) -> f32 {
    let nearest = match low {
        Unbounded => return f32::NEG_INFINITY,
        Included(level) | Excluded(level) => level as f32,
    };
    match low {
        Included(0.0) => -0.0,
        Included(level) if float32::is_rounded(nearest) || f64::from(nearest) >= level => nearest,
        _ => nearest.next_up(),
    }
}

impl Route {
    /// `None` unless its value is a number that only a few strings keep from a fixed offset.
    pub fn check(&self, band: Band, encoding: Encoding) -> Option<Check> {
        let scalar = match self.leaf {
            Leaf::Scalar(scalar) => scalar,
            Leaf::Count(_) => Scalar::Uint32,
            _ => return None,
        };
        let (bits, mirrored_high) = (8 * u16::from(scalar.size()), band.high.map(|it| -it));
        let (number, ends) = match scalar {
            Scalar::Time | Scalar::Duration | Scalar::Stamp => return None,
            Scalar::Float64 => {
                let ends = [least_double(band.low), -least_double(mirrored_high)];
                (Number::float(bits), ends.map(f64::to_bits))
            }
            Scalar::Float32 => {
                let ends = [least_single(band.low), -least_single(mirrored_high)];
                (Number::float(bits), ends.map(|it| it.to_bits().into()))
            }
            _ => {
                use Scalar::{Int8, Int16, Int32, Int64};
                let is_signed = matches!(scalar, Int8 | Int16 | Int32 | Int64);
                (
                    Number::whole(bits, is_signed),
                    whole_ends(band, bits, is_signed)?,
                )
            }
        };
        let hops = &self.lead_in.hops;
        let is_string = |part: &Part| matches!(part, Part::Run { stride: 1 });
        let is_plain = hops.len() <= MAX_STRINGS && hops.iter().all(|it| is_string(&it.part));
        (is_plain && self.arrays.is_empty()).then_some(())?;
        let mut check = Check {
            least: number.rank(ends[0]),
            most: number.rank(ends[1]),
            number,
            strings: hops.len() as u32,
            to_number: stride(&self.lead_in.tail, scalar.size(), encoding)?,
            to_strings: Default::default(),
        };
        for (own, hop) in check.to_strings.iter_mut().zip(hops) {
            *own = stride(&hop.skip, Scalar::Uint32.size(), encoding)?;
        }
        Some(check)
    }
}
