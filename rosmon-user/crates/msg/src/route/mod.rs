//! A field path compiled into the skips that lead to its values.

mod compile;

use std::sync::Arc;

use rosmon_event::{Column, TooLong, Value};

use super::layout::Layout;
use super::scalar::Scalar;
use super::walk::{Stop, Walk};

pub struct Route {
    /// One for each array in which the path's place depends on the message.
    entries: Vec<Entry>,
    /// From the last entry to the value.
    approach: Layout,
    ending: Ending,
    /// Where the last value should end at the latest, given `Layout::allowance`.
    pub allowance: u64,
    pub varying_data_follows: bool,
}

struct Entry {
    /// From the previous entry to the array.
    approach: Layout,
    element: Arc<Layout>,
    /// `None` where a count comes first.
    fixed_length: Option<u32>,
    choice: Choice,
}

enum Choice {
    One {
        index: u32,
        /// The cause to give when the array is too short.
        past_the_end: String,
    },
    Each,
}

enum Ending {
    Scalar(Scalar),
    String,
    /// The count of elements that take at least this many bytes each.
    Count(u64),
    /// Known from the definition alone.
    Constant(Value<'static>),
    ConstantText(Vec<u8>),
}

/// Why a column was left unfinished.
pub enum Halt {
    Walk(Stop),
    TooLong,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Walk(stop)
    }
}

impl Entry {
    /// Leaves `walk` at the first element, and says how many there are.
    fn enter(&self, walk: &mut Walk<'_>) -> Result<u32, Stop> {
        walk.pass(&self.approach)?;
        self.fixed_length
            .map_or_else(|| walk.count(self.element.min_size), Ok)
    }
}

impl Route {
    /// Leaves `walk` after the last byte that the path depends on. Of each
    /// element of an array, it reads only the last.
    pub fn read<'a>(&'a self, walk: &mut Walk<'a>) -> Result<Value<'a>, Stop> {
        for entry in &self.entries {
            let length = entry.enter(walk)?;
            let index = match &entry.choice {
                Choice::One { index, .. } if *index < length => *index,
                Choice::One { past_the_end, .. } => return Ok(Value::Unknown(past_the_end)),
                Choice::Each if length > 0 => length - 1,
                Choice::Each => return Ok(Value::Unknown("the array is empty")),
            };
            walk.pass_many(&entry.element, index)?;
        }
        self.finish(walk)
    }

    /// Reads every value that the path names, in one pass.
    pub fn read_all<'a>(&'a self, walk: Walk<'a>, column: &mut Column) -> Result<(), Halt> {
        self.descend(&self.entries, walk, 0, column)
    }

    fn descend<'a>(
        &'a self,
        entries: &[Entry],
        mut walk: Walk<'a>,
        depth: usize,
        column: &mut Column,
    ) -> Result<(), Halt> {
        let Some((entry, inner)) = entries.split_first() else {
            column.push(depth, self.finish(&mut walk)?);
            return Ok(());
        };
        let length = entry.enter(&mut walk)?;
        match &entry.choice {
            Choice::One { index, .. } if *index < length => {
                walk.pass_many(&entry.element, *index)?;
                self.descend(inner, walk, depth, column)?;
            }
            Choice::One { past_the_end, .. } => column.push(depth, Value::Unknown(past_the_end)),
            Choice::Each => {
                column
                    .begin_array(depth, length as usize)
                    .map_err(|TooLong| Halt::TooLong)?;
                for index in 0..length {
                    // The rest of the last element may not have been copied.
                    if index > 0 {
                        walk.pass(&entry.element)?;
                    }
                    self.descend(inner, walk.clone(), depth + 1, column)?;
                }
            }
        }
        Ok(())
    }

    fn finish<'a>(&'a self, walk: &mut Walk<'a>) -> Result<Value<'a>, Stop> {
        walk.pass(&self.approach)?;
        match &self.ending {
            Ending::Scalar(scalar) => {
                let bytes = walk.take(scalar.size().into())?;
                scalar.read(bytes).ok_or(Stop::Overrun)
            }
            Ending::String => walk.string().map(Value::Text),
            Ending::Count(min_size) => Ok(Value::Int(walk.count(*min_size)?.into())),
            Ending::Constant(value) => Ok(*value),
            Ending::ConstantText(text) => Ok(Value::Text(text)),
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.ending, Ending::Constant(_) | Ending::ConstantText(_))
    }
}
