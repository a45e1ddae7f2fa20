//! A bounded buffer of JSON Lines, which each reader follows at its own pace.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use rosmon_event::Name;

const MAX_LINES: usize = 65_536;
const MAX_BYTES: usize = 16 << 20;
/// Beyond so many lines, none is kept for longer. Memory would else grow for hours.
const OLD_LINES: usize = 1024;
const MAX_AGE: Duration = Duration::from_secs(300);
/// What a reader takes at once, so that it holds the lock briefly and pins little memory.
const BATCH_LINES: usize = 512;
const BATCH_BYTES: usize = 64 << 10;

/// What filters look at.
#[derive(Default)]
pub struct Labels {
    pub kind: &'static str,
    pub node: Option<Name>,
    pub subject: Option<Name>,
    pub properties: Vec<String>,
}

pub struct Line {
    /// From 1.
    pub cursor: u64,
    pub labels: Labels,
    /// An object and a line break.
    pub json: Bytes,
    came: Instant,
}

#[derive(Default)]
pub struct Hub(Mutex<Buffer>);

#[derive(Default)]
struct Buffer {
    lines: VecDeque<Arc<Line>>,
    bytes: usize,
    latest: u64,
    is_closed: bool,
}

pub struct Batch {
    /// How many lines before these were dropped unread.
    pub missed: u64,
    pub lines: Vec<Arc<Line>>,
    pub is_closed: bool,
}

impl Hub {
    pub fn push(&self, labels: Labels, json: &[u8]) {
        let (json, came) = (Bytes::copy_from_slice(json), Instant::now());
        let mut buffer = self.0.lock();
        buffer.latest += 1;
        buffer.bytes += json.len();
        let cursor = buffer.latest;
        buffer.lines.push_back(Arc::new(Line {
            cursor,
            labels,
            json,
            came,
        }));
        let has_old =
            |lines: &VecDeque<Arc<Line>>| lines.len() > OLD_LINES && came - lines[0].came > MAX_AGE;
        while (buffer.lines.len() > MAX_LINES || buffer.bytes > MAX_BYTES || has_old(&buffer.lines))
            && let Some(oldest) = buffer.lines.pop_front()
        {
            buffer.bytes -= oldest.json.len();
        }
    }

    /// No line will follow.
    pub fn close(&self) {
        self.0.lock().is_closed = true;
    }

    /// The cursors of the last line that was dropped, and of the latest.
    pub fn extent(&self) -> (u64, u64) {
        let buffer = self.0.lock();
        (buffer.latest - buffer.lines.len() as u64, buffer.latest)
    }

    pub fn after(&self, cursor: u64) -> Batch {
        let buffer = self.0.lock();
        let dropped = buffer.latest - buffer.lines.len() as u64;
        let read = (cursor.saturating_sub(dropped) as usize).min(buffer.lines.len());
        let mut bytes = 0;
        let lines = buffer
            .lines
            .range(read..)
            .take(BATCH_LINES)
            .take_while(|line| {
                bytes += line.json.len();
                bytes - line.json.len() < BATCH_BYTES
            });
        Batch {
            missed: dropped.saturating_sub(cursor),
            lines: lines.cloned().collect(),
            is_closed: buffer.is_closed,
        }
    }
}
