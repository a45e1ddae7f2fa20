//! A bounded queue in front of a reader that may stall, so that the monitor's loop never does.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rosmon_privileges::{self, CapabilitySet};

const MAX_BYTES: usize = 8 << 20;
/// What an entry costs beside its bytes.
const OVERHEAD: usize = 64;
/// At the end, a reader that takes nothing for this long is given up.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

pub trait Sink: Send + 'static {
    /// It may block. After an error it is given nothing more.
    fn take(&mut self, entry: &[u8]) -> io::Result<()>;

    /// Called in the place of the entries that found no room.
    fn missed(&mut self, count: u64) -> io::Result<()>;
}

enum Item {
    Entry(Vec<u8>),
    Missed(u64),
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Item>,
    bytes: usize,
    is_ending: bool,
    has_ended: bool,
    failure: Option<io::Error>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Condvar,
    emptied: Condvar,
}

#[derive(Clone)]
pub struct Spool(Arc<Shared>);

impl Spool {
    pub fn start(name: &str, mut sink: impl Sink) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let spool = Self(Arc::clone(&shared));
        let work = move || {
            let outcome = rosmon_privileges::keep_only(CapabilitySet::empty())
                .and_then(|()| shared.deliver_to(&mut sink));
            drop(sink);
            *shared.queue.lock() = Queue {
                has_ended: true,
                failure: outcome.err(),
                ..Queue::default()
            };
            shared.emptied.notify_all();
        };
        thread::Builder::new().name(name.to_owned()).spawn(work)?;
        Ok(spool)
    }

    /// Once full, it drops entries until it is half empty, so that its losses come in few runs.
    pub fn push_or_drop(&self, entry: Vec<u8>) {
        let mut queue = self.0.queue.lock();
        let bytes = queue.bytes;
        match queue.items.back_mut() {
            Some(Item::Missed(count)) if bytes > MAX_BYTES / 2 => *count += 1,
            _ if bytes >= MAX_BYTES => queue.items.push_back(Item::Missed(1)),
            _ => self.enqueue(&mut queue, entry),
        }
    }

    /// For a rare entry that must not be dropped.
    pub fn push(&self, entry: Vec<u8>) {
        self.enqueue(&mut self.0.queue.lock(), entry);
    }

    fn enqueue(&self, queue: &mut Queue, entry: Vec<u8>) {
        if !queue.has_ended {
            queue.bytes += entry.capacity() + OVERHEAD;
            queue.items.push_back(Item::Entry(entry));
            self.0.filled.notify_one();
        }
    }

    pub fn has_ended(&self) -> bool {
        self.0.queue.lock().has_ended
    }

    /// Waits for as long as the reader makes progress.
    pub fn finish(&self) -> io::Result<()> {
        let mut queue = self.0.queue.lock();
        queue.is_ending = true;
        self.0.filled.notify_one();
        while !queue.has_ended {
            if self
                .0
                .emptied
                .wait_for(&mut queue, DRAIN_TIMEOUT)
                .timed_out()
                && !queue.has_ended
            {
                let why = format!("nothing was read for {} s", DRAIN_TIMEOUT.as_secs());
                return Err(io::Error::new(ErrorKind::TimedOut, why));
            }
        }
        queue.failure.take().map_or(Ok(()), Err)
    }
}

impl Shared {
    fn deliver_to(&self, sink: &mut impl Sink) -> io::Result<()> {
        while let Some(item) = self.next_item() {
            match item {
                Item::Entry(entry) => sink.take(&entry)?,
                Item::Missed(count) => sink.missed(count)?,
            }
            self.emptied.notify_all();
        }
        Ok(())
    }

    fn next_item(&self) -> Option<Item> {
        let mut queue = self.queue.lock();
        let is_idle = |queue: &mut Queue| queue.items.is_empty() && !queue.is_ending;
        self.filled.wait_while(&mut queue, is_idle);
        let item = queue.items.pop_front()?;
        if let Item::Entry(entry) = &item {
            queue.bytes -= entry.capacity() + OVERHEAD;
        }
        Some(item)
    }
}
