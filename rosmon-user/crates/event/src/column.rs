//! One field of every element of an array, copied out of a message.

use serde::{Deserialize, Serialize};

use super::Value;

/// Enough for a 2048 by 2048 map, in 64 MiB.
pub const MAX_ELEMENTS: usize = 1 << 22;

/// A tree with a level for each `PathStep::Each`. It is filled depth first,
/// and its buffers are reused from message to message.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    /// The first has one cell. An array's elements lie side by side in the next.
    levels: Vec<Vec<Cell>>,
    #[serde(with = "serde_bytes")]
    text: Vec<u8>,
    #[serde(skip)]
    elements: usize,
    /// Why the first unknown value is so.
    failure: String,
}

/// A `Value` in half the room.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Cell {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Nanos(i64),
    Text { start: u32, length: u32 },
    Array { start: u32, length: u32 },
    Unknown,
    Float32(f32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PastTheEnd {
    pub index: u32,
    pub length: u32,
}

/// The column is past `MAX_ELEMENTS`, and now says so in place of any value.
#[derive(Clone, Copy, Debug)]
pub struct TooLong;

impl Column {
    pub fn clear(&mut self) {
        self.levels.iter_mut().for_each(Vec::clear);
        self.text.clear();
        self.failure.clear();
        self.elements = 0;
    }

    /// Makes every value unknown.
    pub fn fail(&mut self, why: &str) {
        self.clear();
        self.push(0, Value::Unknown(why));
    }

    fn level(&mut self, depth: usize) -> &mut Vec<Cell> {
        if self.levels.len() <= depth {
            self.levels.resize_with(depth + 1, Vec::new);
        }
        &mut self.levels[depth]
    }

    /// Exactly `length` values or arrays must follow at the next depth.
    pub fn begin_array(&mut self, depth: usize, length: usize) -> Result<(), TooLong> {
        self.elements = self.elements.saturating_add(length);
        if self.elements > MAX_ELEMENTS {
            self.fail(&format!(
                "it has more than the limit of {MAX_ELEMENTS} elements"
            ));
            return Err(TooLong);
        }
        let (start, length) = (self.level(depth + 1).len() as u32, length as u32);
        self.level(depth).push(Cell::Array { start, length });
        Ok(())
    }

    /// A value in place of an array stands for all of that array's elements.
    pub fn push(&mut self, depth: usize, value: Value<'_>) {
        let cell = match value {
            Value::Bool(flag) => Cell::Bool(flag),
            Value::Int(whole) if let Ok(signed) = whole.try_into() => Cell::Signed(signed),
            Value::Int(whole) => whole
                .try_into()
                .map_or(Cell::Float(whole as f64), Cell::Unsigned),
            Value::Float(float) => Cell::Float(float),
            Value::Float32(float) => Cell::Float32(float),
            Value::Nanos(nanos) => Cell::Nanos(nanos),
            Value::Text(text) => {
                // No source reads a message of 4 GiB.
                let (start, length) = (self.text.len() as u32, text.len() as u32);
                self.text.extend_from_slice(text);
                Cell::Text { start, length }
            }
            Value::Unknown(why) => {
                if self.failure.is_empty() {
                    self.failure.push_str(why);
                }
                Cell::Unknown
            }
        };
        self.level(depth).push(cell);
    }

    /// Fills an empty column with what this would be if its outermost array had only the element
    /// at `index`. Past the end, it has none.
    pub fn copy_element(&self, index: usize, into: &mut Self) {
        match self.cell(0, 0) {
            Cell::Array { start, length } => {
                let is_there = index < length as usize;
                if into.begin_array(0, is_there.into()).is_ok() && is_there {
                    self.copy_cell(1, start as usize + index, into);
                }
            }
            _ => self.copy_cell(0, 0, into),
        }
    }

    fn cell(&self, depth: usize, position: usize) -> Cell {
        let cell = self.levels.get(depth).and_then(|it| it.get(position));
        cell.copied().unwrap_or(Cell::Unknown)
    }

    fn copy_cell(&self, depth: usize, position: usize, into: &mut Self) {
        match self.cell(depth, position) {
            Cell::Array { start, length } => {
                if into.begin_array(depth, length as usize).is_ok() {
                    (start..start + length)
                        .for_each(|it| self.copy_cell(depth + 1, it as usize, into));
                }
            }
            cell => into.push(depth, self.value(cell)),
        }
    }

    /// Of its outermost array. `None` if that can't be read.
    pub fn length(&self) -> Option<u32> {
        match self.cell(0, 0) {
            Cell::Array { length, .. } => Some(length),
            _ => None,
        }
    }

    /// In all of its arrays together.
    pub fn elements(&self) -> usize {
        self.elements
    }

    pub fn failure(&self) -> &str {
        &self.failure
    }

    /// Whether one that was read from a file can be indexed.
    pub fn is_sound(&self) -> bool {
        let ends_by = |start: u32, length, end: usize| {
            start
                .checked_add(length)
                .is_some_and(|it| it as usize <= end)
        };
        self.levels.iter().flatten().all(|cell| match *cell {
            Cell::Text { start, length } => ends_by(start, length, self.text.len()),
            Cell::Array { start, length } => ends_by(start, length, MAX_ELEMENTS),
            _ => true,
        })
    }

    fn value(&self, cell: Cell) -> Value<'_> {
        match cell {
            Cell::Bool(flag) => Value::Bool(flag),
            Cell::Signed(whole) => Value::Int(whole.into()),
            Cell::Unsigned(whole) => Value::Int(whole.into()),
            Cell::Float(float) => Value::Float(float),
            Cell::Float32(float) => Value::Float32(float),
            Cell::Nanos(nanos) => Value::Nanos(nanos),
            Cell::Text { start, length } => {
                Value::Text(&self.text[start as usize..][..length as usize])
            }
            Cell::Array { .. } | Cell::Unknown => Value::Unknown(&self.failure),
        }
    }

    /// Those that are known, at any depth.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let values = self.levels.iter().flatten().map(|cell| self.value(*cell));
        values.filter(|it| !matches!(it, Value::Unknown(_)))
    }

    /// With an index for each `PathStep::Each`, outermost first.
    pub fn get(&self, mut indices: impl Iterator<Item = u32>) -> Result<Value<'_>, PastTheEnd> {
        let mut position = 0;
        for level in &self.levels {
            return Ok(
                match level.get(position).copied().unwrap_or(Cell::Unknown) {
                    Cell::Array { start, length } => {
                        let index = indices.next().unwrap_or_default();
                        if index >= length {
                            return Err(PastTheEnd { index, length });
                        }
                        position = (start + index) as usize;
                        continue;
                    }
                    cell => self.value(cell),
                },
            );
        }
        Ok(Value::Unknown(&self.failure))
    }
}
