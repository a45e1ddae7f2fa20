//! Steps through a body by its length counts, touching no other byte.

use super::layout::{COUNT_BYTES, Layout, Part};

#[derive(Clone)]
pub struct Walk<'a> {
    known: &'a [u8],
    /// Never past the body's length, because every step is first checked against `slack`.
    at: u64,
    /// The body's length less the smallest size that the counts so far allow.
    slack: u64,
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
}

impl<'a> Walk<'a> {
    /// Starts on a body of `len` bytes, whose type has the layout `whole`.
    pub fn start(whole: &Layout, len: u32, known: &'a [u8]) -> Result<Self, Stop> {
        let slack = u64::from(len).checked_sub(whole.min_size);
        Ok(Self {
            known,
            at: 0,
            slack: slack.ok_or(Stop::Overrun)?,
            budget: usize::MAX,
        })
    }

    pub fn offset(&self) -> usize {
        self.at as usize
    }

    /// Whether the counts so far account for the body's whole length.
    pub fn fits_exactly(&self) -> bool {
        self.slack == 0
    }

    pub fn pass(&mut self, layout: &Layout) -> Result<(), Stop> {
        for hop in &layout.hops {
            self.at += hop.skip;
            match &hop.part {
                Part::Run { stride } => {
                    let count = self.count(*stride)?;
                    self.at += u64::from(count) * stride;
                }
                Part::Counted(element) => {
                    let count = self.count(element.min_size)?;
                    self.pass_many(element, count)?;
                }
                Part::Repeated(times, element) => self.pass_many(element, *times)?,
            }
        }
        self.at += layout.tail;
        Ok(())
    }

    pub fn pass_many(&mut self, element: &Layout, times: u32) -> Result<(), Stop> {
        if element.is_fixed() {
            self.at += u64::from(times) * element.min_size;
            return Ok(());
        }
        (0..times).try_for_each(|_| self.pass(element))
    }

    /// Reads the count of elements that each take at least `min_size` bytes.
    pub fn count(&mut self, min_size: u64) -> Result<u32, Stop> {
        let rest = self.known.get(self.offset()..).unwrap_or_default();
        let Some(bytes) = rest.first_chunk() else {
            let needs = (self.at + COUNT_BYTES) as usize;
            return Err(Stop::Short { needs });
        };
        self.budget = self.budget.checked_sub(1).ok_or(Stop::BudgetSpent)?;
        let count = u32::from_le_bytes(*bytes);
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

    pub fn string(&mut self) -> Result<&'a [u8], Stop> {
        let length = self.count(1)?;
        self.take(length.into())
    }
}
