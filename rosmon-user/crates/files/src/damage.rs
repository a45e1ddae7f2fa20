//! The place where a file stops making sense.

use std::{fmt, io};

/// Of one record, and of one chunk once it is decompressed.
pub const MAX_RECORD_BYTES: u64 = 256 << 20;

const MISSING: &str = "missing";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// Of the record that can't be read, or of the compressed chunk that holds it.
    pub offset: u64,
    pub cause: String,
    /// The file only ends too soon, so all that it holds has been read.
    pub is_cut: bool,
}

impl Damage {
    pub fn at(offset: u64, cause: impl fmt::Display) -> Self {
        Self {
            offset,
            cause: cause.to_string(),
            is_cut: false,
        }
    }

    pub fn cut(offset: u64, cause: impl fmt::Display) -> Self {
        Self {
            is_cut: true,
            ..Self::at(offset, cause)
        }
    }

    pub fn unreadable(offset: u64, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::unfinished(offset),
            _ => Self::at(offset, error),
        }
    }

    /// Of a file that a folder's metadata lists.
    pub fn missing() -> Self {
        Self::cut(0, MISSING)
    }

    pub fn unfinished(offset: u64) -> Self {
        Self::cut(offset, "it ends inside a record")
    }

    /// Passes a length that may decide an allocation.
    pub fn check_length(offset: u64, length: u64) -> Result<usize, Self> {
        if length > MAX_RECORD_BYTES {
            let limit = MAX_RECORD_BYTES >> 20;
            let cause = format!("a record claims {length} bytes, past the limit of {limit} MiB");
            return Err(Self::at(offset, cause));
        }
        Ok(length as usize)
    }
}

/// Follows "FILE is".
impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.cause == MISSING {
            return f.write_str(MISSING);
        }
        let state = if self.is_cut { "cut off" } else { "damaged" };
        write!(f, "{state} at byte {}: {}", self.offset, self.cause)
    }
}

impl std::error::Error for Damage {}
