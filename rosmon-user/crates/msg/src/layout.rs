//! Where the length counts lie in a stretch of serialised data: all that is
//! needed to step over it.

use std::sync::Arc;

use super::encoding::Encoding;
use super::stretch::Stretch;
use super::syntax::Arity;
use super::walk::WIDE_BYTES;

pub const COUNT_BYTES: u64 = 4;
/// How long a string is assumed to be at most when a prefix is chosen.
const STRING_ALLOWANCE: u64 = 256;
/// Longer layouts are shared instead of copied, or each level of nesting could
/// multiply the hops.
const MAX_INLINED_HOPS: usize = 8;

/// Sizes saturate: a definition whose types outgrow a `u32` is refused.
#[derive(Clone)]
pub struct Layout {
    /// Each reads at least one count, so a walk costs no more than its input.
    pub hops: Vec<Hop>,
    /// The bytes of fixed size after the last hop.
    pub tail: Stretch,
    /// Without padding.
    pub min_size: u64,
    /// The size if every string takes its allowance; `u64::MAX` if there is a
    /// variable-length array.
    pub allowance: u64,
    /// It has a variable-length array of bytes, as images, point clouds and maps do.
    pub has_blob: bool,
}

#[derive(Clone)]
pub struct Hop {
    /// The bytes of fixed size before `part`.
    pub skip: Stretch,
    pub part: Part,
}

#[derive(Clone)]
pub enum Part {
    /// A count, then that many elements of this fixed size, with no padding.
    Run { stride: u64 },
    /// A count, then that many elements of any other kind.
    Counted(Arc<Layout>),
    /// A known number, above zero, of elements of varying size.
    Repeated(u32, Arc<Layout>),
}

impl Layout {
    pub fn fixed(size: u64) -> Self {
        Self::of(Stretch::packed(size))
    }

    /// Of a number in CDR.
    pub fn aligned(size: u8) -> Self {
        Self::of(Stretch::aligned(size))
    }

    fn of(tail: Stretch) -> Self {
        Self {
            hops: Vec::new(),
            tail,
            min_size: tail.bytes,
            allowance: tail.longest(),
            has_blob: false,
        }
    }

    pub fn string(encoding: Encoding) -> Self {
        // The padding before the count, and the NUL.
        let extra = if encoding == Encoding::Cdr { 4 } else { 0 };
        Self::text(1, extra + STRING_ALLOWANCE)
    }

    pub fn wide_string() -> Self {
        Self::text(WIDE_BYTES, WIDE_BYTES * (1 + STRING_ALLOWANCE))
    }

    fn text(stride: u64, allowance: u64) -> Self {
        let mut layout = Self::fixed(0);
        layout.hop(Part::Run { stride });
        layout.grow(COUNT_BYTES, COUNT_BYTES + allowance);
        layout
    }

    /// The allowance of so many in a row.
    pub fn allowance_of(&self, times: u32) -> u64 {
        match self.is_fixed() {
            true => self.tail.times(times).longest(),
            false => self.allowance.saturating_mul(times.into()),
        }
    }

    pub fn is_fixed(&self) -> bool {
        self.hops.is_empty()
    }

    pub fn append(&mut self, element: &Arc<Self>, arity: Arity) {
        self.has_blob |= element.has_blob || arity == Arity::Variable && element.min_size == 1;
        match arity {
            Arity::One => self.repeat(element, 1),
            Arity::Fixed(times) => self.repeat(element, times),
            Arity::Variable => {
                self.hop(if element.is_fixed() && element.tail.is_packed() {
                    Part::Run {
                        stride: element.min_size,
                    }
                } else {
                    Part::Counted(Arc::clone(element))
                });
                self.grow(COUNT_BYTES, u64::MAX);
            }
        }
    }

    fn repeat(&mut self, element: &Arc<Self>, times: u32) {
        let min_size = element.min_size.saturating_mul(times.into());
        self.grow(min_size, element.allowance_of(times));
        if element.is_fixed() || times == 0 {
            self.skip(&element.tail.times(times));
        } else if times == 1 && element.hops.len() <= MAX_INLINED_HOPS {
            for hop in &element.hops {
                self.skip(&hop.skip);
                self.hop(hop.part.clone());
            }
            self.skip(&element.tail);
        } else {
            self.hop(Part::Repeated(times, Arc::clone(element)));
        }
    }

    fn skip(&mut self, stretch: &Stretch) {
        self.tail = self.tail.then(stretch);
    }

    fn hop(&mut self, part: Part) {
        let skip = std::mem::take(&mut self.tail);
        self.hops.push(Hop { skip, part });
    }

    fn grow(&mut self, min_size: u64, allowance: u64) {
        self.min_size = self.min_size.saturating_add(min_size);
        self.allowance = self.allowance.saturating_add(allowance);
    }
}
