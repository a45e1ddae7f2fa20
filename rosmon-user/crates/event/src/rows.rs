//! Runs of like messages as columns, which an observer may take in bulk.

use super::{Event, FieldId, Message, Observation, Observer, Time, Value};

/// As many as a source gathers at once.
pub const MAX_ROWS: usize = 1024;
/// A shorter run is not worth the bulk's set-up.
const LEAST_GAIN: usize = 16;

/// A plain value of a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Flag(bool),
    Int(i64),
    Float(f64),
    Float32(f32),
}

impl Cell {
    #[inline]
    pub fn of(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(Self::Flag(flag)),
            Value::Int(whole) => whole.try_into().ok().map(Self::Int),
            Value::Float(float) => Some(Self::Float(float)),
            Value::Float32(float) => Some(Self::Float32(float)),
            Value::Nanos(_) | Value::Text(_) | Value::Unknown(_) => None,
        }
    }

    #[inline]
    pub fn value(self) -> Value<'static> {
        match self {
            Self::Flag(flag) => Value::Bool(flag),
            Self::Int(whole) => Value::Int(whole.into()),
            Self::Float(float) => Value::Float(float),
            Self::Float32(float) => Value::Float32(float),
        }
    }
}

/// What a source has gathered of the messages that come next.
#[derive(Default)]
pub struct Table {
    pub times: Vec<Time>,
    /// Each wanted field's column.
    pub columns: Vec<(FieldId, usize)>,
    /// A column after the other, each with room for `MAX_ROWS`.
    pub cells: Vec<Cell>,
}

/// Sends that follow one which has just been observed, and differ from it only in time and message.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// Each is this, but for its time, its message and its details.
    pub event: &'a Event<'a>,
    table: &'a Table,
    first: usize,
}

struct Row<'a>(Rows<'a>, usize);

impl Table {
    /// Empties it, for these columns.
    pub fn reset(&mut self, columns: impl Iterator<Item = (FieldId, usize)>) {
        self.times.clear();
        self.columns.clear();
        self.columns.extend(columns);
        let count = self.columns.iter().map(|(_, at)| at + 1).max();
        (self.cells).resize(count.unwrap_or(0) * MAX_ROWS, Cell::Flag(false));
    }

    /// Of the row whose time is to be added next.
    #[inline]
    pub fn set(&mut self, column: usize, cell: Cell) {
        self.cells[column * MAX_ROWS + self.times.len()] = cell;
    }

    pub fn rows_from<'a>(&'a self, first: usize, event: &'a Event<'a>) -> Rows<'a> {
        Rows {
            event,
            table: self,
            first,
        }
    }
}

impl<'a> Rows<'a> {
    /// They never decrease.
    pub fn times(&self) -> &'a [Time] {
        &self.table.times[self.first..]
    }

    pub fn column(&self, field: FieldId) -> Option<&'a [Cell]> {
        let (_, column) = self.table.columns.iter().find(|(own, _)| *own == field)?;
        Some(&self.table.cells[column * MAX_ROWS..][self.first..self.table.times.len()])
    }

    pub fn with_event<T>(&self, row: usize, take: impl FnOnce(&Event<'_>) -> T) -> T {
        take(&Event {
            time: self.times()[row],
            message: Some(&Row(*self, row)),
            ..*self.event
        })
    }

    /// As a source does: in bulk where the observer takes them so, and else one by one.
    pub fn play(mut self, observer: &mut impl Observer) {
        while !self.times().is_empty() {
            self.with_event(0, |event| observer.observe(Observation::Event(*event)));
            self.first += 1;
            self.first += observer.skim(self);
        }
    }
}

impl Message for Row<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        let column = self.0.column(field);
        column.map_or(Value::Unknown("the field was not asked for"), |it| {
            it[self.1].value()
        })
    }

    fn write_json(&self, _: &mut Vec<u8>) -> Result<(), String> {
        Err("only the wanted fields were read".to_owned())
    }
}

/// Says when to try for a run again, so that input without any costs next to nothing.
#[derive(Default)]
pub struct Backoff {
    pause: usize,
    left: usize,
    room: usize,
}

impl Backoff {
    /// For each message that is given by itself.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        self.left = self.left.saturating_sub(1);
        self.left == 0
    }

    /// A try has had so many rows taken in bulk.
    pub fn note(&mut self, taken: usize) {
        self.pause = match taken {
            ..LEAST_GAIN => (2 * self.pause).clamp(1, 64 * MAX_ROWS),
            _ => self.pause / 4,
        };
        self.left = self.pause;
        self.room = (2 * taken).max(self.room / 2);
    }

    /// How many rows to gather. It follows how many are taken, since the others are read again.
    pub fn room(&self) -> usize {
        self.room.clamp(2 * LEAST_GAIN, MAX_ROWS)
    }
}

#[test]
fn few_rows_are_gathered_in_vain_however_short_the_runs_are() {
    const ROWS: usize = 1_000_000;
    for run in [0, 1, 15, 16, 100, 5000] {
        let (mut backoff, mut read, mut gathered) = (Backoff::default(), 0, 0);
        while read < ROWS {
            read += 1;
            if backoff.is_due() {
                let taken = backoff.room().min(run);
                (read, gathered) = (read + taken, gathered + backoff.room());
                backoff.note(taken);
            }
        }
        let most = if run < LEAST_GAIN {
            ROWS / 100
        } else {
            2 * ROWS
        };
        assert!(gathered <= most, "{gathered} for runs of {run}");
    }
}
