//! Where the length counts lie in a stretch of serialised data: all that is
//! needed to step over it.

use std::sync::Arc;

use super::syntax::Arity;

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
    pub tail: u64,
    pub min_size: u64,
    /// The size if every string takes its allowance; `u64::MAX` if there is a
    /// variable-length array.
    pub allowance: u64,
}

#[derive(Clone)]
pub struct Hop {
    /// The bytes of fixed size before `part`.
    pub skip: u64,
    pub part: Part,
}

#[derive(Clone)]
pub enum Part {
    /// A count, then that many elements of this fixed size.
    Run { stride: u64 },
    /// A count, then that many elements of varying size.
    Counted(Arc<Layout>),
    /// A known number, above zero, of elements of varying size.
    Repeated(u32, Arc<Layout>),
}

impl Layout {
    pub fn fixed(size: u64) -> Self {
        Self {
            hops: Vec::new(),
            tail: size,
            min_size: size,
            allowance: size,
        }
    }

    pub fn string() -> Self {
        let mut layout = Self::fixed(0);
        layout.hop(Part::Run { stride: 1 });
        layout.grow(COUNT_BYTES, COUNT_BYTES + STRING_ALLOWANCE);
        layout
    }

    pub fn is_fixed(&self) -> bool {
        self.hops.is_empty()
    }

    pub fn append(&mut self, element: &Arc<Self>, arity: Arity) {
        match arity {
            Arity::One => self.repeat(element, 1),
            Arity::Fixed(times) => self.repeat(element, times),
            Arity::Variable => {
                self.hop(if element.is_fixed() {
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
        self.grow(min_size, element.allowance.saturating_mul(times.into()));
        if element.is_fixed() || times == 0 {
            self.skip(min_size);
        } else if times == 1 && element.hops.len() <= MAX_INLINED_HOPS {
            for hop in &element.hops {
                self.skip(hop.skip);
                self.hop(hop.part.clone());
            }
            self.skip(element.tail);
        } else {
            self.hop(Part::Repeated(times, Arc::clone(element)));
        }
    }

    fn skip(&mut self, bytes: u64) {
        self.tail = self.tail.saturating_add(bytes);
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
