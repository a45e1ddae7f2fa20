//! How much memory the instances of all properties may take together.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

/// With its monitor, its episode and its places in the tables. Its values come on top.
const INSTANCE_BYTES: usize = 2048;
/// Each property has this much, whatever the others have taken.
const OWN_BYTES: usize = 1 << 20;

static LIMIT: AtomicUsize = AtomicUsize::new(256 << 20);

thread_local! {
    /// The engines of one run share a thread, and those of its recorder another.
    static TAKEN: Cell<usize> = const { Cell::new(0) };
}

/// For a process that has less memory than usual.
pub fn limit_instance_memory(bytes: usize) {
    LIMIT.fetch_min(bytes, Ordering::Relaxed);
}

/// The bytes that one property has taken.
#[derive(Default)]
pub struct MemoryShare(usize);

/// A value is kept in several keys, and once more as expressions read it.
fn weight(binding_bytes: usize) -> usize {
    INSTANCE_BYTES + 4 * binding_bytes
}

impl MemoryShare {
    pub fn has_room(&self) -> bool {
        self.0 < OWN_BYTES || TAKEN.get() < LIMIT.load(Ordering::Relaxed)
    }

    pub fn take(&mut self, binding_bytes: usize) {
        self.0 += weight(binding_bytes);
        TAKEN.set(TAKEN.get() + weight(binding_bytes));
    }

    pub fn give_back(&mut self, binding_bytes: usize) {
        self.0 -= weight(binding_bytes);
        TAKEN.set(TAKEN.get() - weight(binding_bytes));
    }
}

impl Drop for MemoryShare {
    fn drop(&mut self) {
        TAKEN.set(TAKEN.get() - self.0);
    }
}
