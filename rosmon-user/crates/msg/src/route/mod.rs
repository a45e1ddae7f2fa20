//! A field path compiled into the skips that lead to its values.

mod check;
mod compile;

use std::sync::Arc;

use rosmon_event::{Column, TooLong, Value};

use super::layout::Layout;
use super::scalar::Scalar;
use super::text::{uuid_text, wide_text};
use super::walk::{Stop, Walk};

const UUID_BYTES: u64 = 16;

pub struct Route {
    /// One for each array in which the path's place depends on the message.
    arrays: Vec<ArrayStep>,
    /// From the last array to the value.
    lead_in: Layout,
    leaf: Leaf,
    /// Where the last value should end at the latest, given `Layout::allowance`.
    pub allowance: u64,
    pub varying_data_follows: bool,
}

struct ArrayStep {
    /// From the previous array to this one.
    lead_in: Layout,
    element: Arc<Layout>,
    /// `None` where a count comes first.
    fixed_length: Option<u32>,
    selection: Selection,
}

enum Selection {
    One {
        index: u32,
        /// The cause to give when the array is too short.
        past_the_end: String,
    },
    Each,
}

enum Leaf {
    Scalar(Scalar),
    String,
    StringLength,
    /// These two give their bytes, for `Route::spell`.
    WideString,
    Uuid,
    /// In bytes of UTF-8, as for a string.
    WideLength,
    /// The count of elements that take at least this many bytes each.
    Count(u64),
    /// Known from the definition alone.
    Constant(Value<'static>),
    ConstantText(Vec<u8>),
}

/// Why a column was left unfinished.
pub enum ColumnError {
    Walk(Stop),
    TooLong,
}

impl From<Stop> for ColumnError {
    fn from(stop: Stop) -> Self {
        Self::Walk(stop)
    }
}

impl ArrayStep {
    /// Leaves `walk` at the first element, and says how many there are.
    fn enter<const CDR: bool>(&self, walk: &mut Walk<'_, CDR>) -> Result<u32, Stop> {
        walk.pass(&self.lead_in)?;
        self.fixed_length
            .map_or_else(|| walk.count(self.element.min_size), Ok)
    }
}

impl Route {
    /// Leaves `walk` after the last byte that the path depends on. Of each
    /// element of an array, it reads only the last.
    pub fn read<'a, const CDR: bool>(
        &'a self,
        walk: &mut Walk<'a, CDR>,
    ) -> Result<Value<'a>, Stop> {
        for array in &self.arrays {
            let length = array.enter(walk)?;
            let index = match &array.selection {
                Selection::One { index, .. } if *index < length => *index,
                Selection::One { past_the_end, .. } => return Ok(Value::Unknown(past_the_end)),
                Selection::Each if length > 0 => length - 1,
                Selection::Each => return Ok(Value::Unknown("the array is empty")),
            };
            walk.pass_many(&array.element, index)?;
        }
        self.finish(walk)
    }

    /// Reads every value that the path names, in one pass.
    pub fn read_all<'a, const CDR: bool>(
        &'a self,
        walk: Walk<'a, CDR>,
        column: &mut Column,
    ) -> Result<(), ColumnError> {
        self.descend(&self.arrays, walk, 0, column)
    }

    fn descend<'a, const CDR: bool>(
        &'a self,
        arrays: &[ArrayStep],
        mut walk: Walk<'a, CDR>,
        depth: usize,
        column: &mut Column,
    ) -> Result<(), ColumnError> {
        let Some((array, inner)) = arrays.split_first() else {
            match self.finish(&mut walk)? {
                Value::Text(bytes) if let Some(text) = self.spell(bytes, &walk) => {
                    column.push(depth, Value::Text(text.as_bytes()));
                }
                value => column.push(depth, value),
            }
            return Ok(());
        };
        let length = array.enter(&mut walk)?;
        match &array.selection {
            Selection::One { index, .. } if *index < length => {
                walk.pass_many(&array.element, *index)?;
                self.descend(inner, walk, depth, column)?;
            }
            Selection::One { past_the_end, .. } => column.push(depth, Value::Unknown(past_the_end)),
            Selection::Each => {
                column
                    .begin_array(depth, length as usize)
                    .map_err(|TooLong| ColumnError::TooLong)?;
                for index in 0..length {
                    // The rest of the last element may not have been copied.
                    if index > 0 {
                        walk.pass(&array.element)?;
                    }
                    match (inner, &self.leaf) {
                        ([], Leaf::Scalar(_)) => {
                            column.push(depth + 1, self.finish(&mut walk.clone())?)
                        }
                        _ => self.descend(inner, walk.clone(), depth + 1, column)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// Most fields are numbers, which are read without a call.
    #[inline(always)]
    fn finish<'a, const CDR: bool>(&'a self, walk: &mut Walk<'a, CDR>) -> Result<Value<'a>, Stop> {
        walk.pass(&self.lead_in)?;
        match self.leaf {
            Leaf::Scalar(scalar) => walk.scalar(scalar),
            _ => self.read_leaf(walk),
        }
    }

    #[inline(never)]
    fn read_leaf<'a, const CDR: bool>(
        &'a self,
        walk: &mut Walk<'a, CDR>,
    ) -> Result<Value<'a>, Stop> {
        match &self.leaf {
            Leaf::Scalar(scalar) => walk.scalar(*scalar),
            Leaf::String => walk.string().map(Value::Text),
            Leaf::StringLength => Ok(Value::Int(walk.string_length()?.into())),
            Leaf::WideString => walk.wide_string().map(Value::Text),
            Leaf::Uuid => walk.take(UUID_BYTES).map(Value::Text),
            Leaf::WideLength => {
                let text = wide_text(walk.wide_string()?, walk.is_big_endian());
                Ok(Value::Int(text.len() as i128))
            }
            Leaf::Count(min_size) => Ok(Value::Int(walk.count(*min_size)?.into())),
            Leaf::Constant(value) => Ok(*value),
            Leaf::ConstantText(text) => Ok(Value::Text(text)),
        }
    }

    pub fn needs_spelling(&self) -> bool {
        matches!(self.leaf, Leaf::WideString | Leaf::Uuid)
    }

    /// The text for the bytes that `read` gave, unless they are text themselves.
    pub fn spell<const CDR: bool>(&self, bytes: &[u8], walk: &Walk<'_, CDR>) -> Option<String> {
        match self.leaf {
            Leaf::WideString => Some(wide_text(bytes, walk.is_big_endian())),
            Leaf::Uuid => bytes.try_into().ok().map(uuid_text),
            _ => None,
        }
    }

    /// The type of its one value, if that is in no array whose length varies.
    pub fn scalar(&self) -> Option<Scalar> {
        match self.leaf {
            Leaf::Scalar(scalar) if self.arrays.is_empty() => Some(scalar),
            _ => None,
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.leaf, Leaf::Constant(_) | Leaf::ConstantText(_))
    }
}
