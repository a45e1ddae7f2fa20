//! Threads that read, decompress and sort the next blocks while one is played.

use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::{Context, Result};
use rosmon_event::Time;

use super::streams::Numbering;
use crate::block::{Block, LoadedBlock};
use crate::contents::{Span, UNDECLARED};
use crate::damage::Damage;
use crate::part::Part;

/// bz2 could use more, but each holds a chunk.
const MAX_THREADS: usize = 4;

pub struct Job<'a> {
    /// Of the part.
    pub index: usize,
    pub part: &'a Part,
    pub numbering: &'a Numbering,
    pub block: &'a Block,
}

pub struct Loaded {
    /// The wanted messages, in time order.
    pub load: LoadedBlock,
    /// With the time up to which the block's messages are all there.
    pub fault: Option<(Damage, Option<Time>)>,
}

/// They take the jobs in turn, and each waits until its result is fetched.
pub struct Loaders<'scope> {
    threads: Vec<Loader<'scope>>,
    turn: usize,
}

struct Loader<'scope> {
    results: Receiver<Loaded>,
    spares: Sender<LoadedBlock>,
    thread: ScopedJoinHandle<'scope, Option<()>>,
}

impl<'scope> Loaders<'scope> {
    pub fn start(scope: &'scope Scope<'scope, '_>, jobs: &'scope [Job<'_>]) -> Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let count = cores.min(MAX_THREADS).min(jobs.len());
        let start = |first| {
            let ((results, fetched), (spares, returned)) = (sync_channel(0), channel());
            let work = move || {
                let (mut load, mut spare) = (LoadedBlock::default(), Vec::new());
                for job in jobs[first..].iter().step_by(count) {
                    results.send(job.load(load, &mut spare)).ok()?;
                    load = returned.recv().ok()?;
                }
                Some(())
            };
            let thread = thread::Builder::new().spawn_scoped(scope, work);
            thread.map(|thread| Loader {
                results: fetched,
                spares,
                thread,
            })
        };
        let threads: Result<_, _> = (0..count).map(start).collect();
        Ok(Self {
            threads: threads.context("can't start a thread to read the recording")?,
            turn: 0,
        })
    }

    /// The result of the next job, in exchange for buffers to fill.
    pub fn next(&mut self, spare: LoadedBlock) -> Result<Loaded> {
        let loader = &self.threads[self.turn % self.threads.len()];
        self.turn += 1;
        let loaded = loader
            .results
            .recv()
            .context("a thread that reads the recording has failed")?;
        loader.spares.send(spare).ok();
        Ok(loaded)
    }
}

/// A scope waits only for a thread's work, and a leak checker may then catch the thread half gone.
impl Drop for Loaders<'_> {
    fn drop(&mut self) {
        for loader in self.threads.drain(..) {
            drop((loader.results, loader.spares));
            loader.thread.join().ok();
        }
    }
}

impl Job<'_> {
    fn load(&self, mut load: LoadedBlock, spare: &mut Vec<u8>) -> Loaded {
        let mut damage = self.part.load(self.block, &mut load, spare).err();
        let (mut span, mut is_valid, mut last) = (Span::default(), true, None);
        load.entries.retain_mut(|entry| {
            // Most messages are of the same connection as the one before.
            if last.is_none_or(|(source, _)| source != entry.source) {
                last = Some((entry.source, self.numbering.get(&entry.source)));
            }
            let stream = last.and_then(|(_, stream)| stream).filter(|_| is_valid);
            is_valid = stream.is_some();
            stream.inspect(|_| span.note(entry.time));
            stream
                .copied()
                .flatten()
                .map(|stream| entry.source = stream)
                .is_some()
        });
        if !is_valid {
            damage = Some(Damage::at(self.block.bytes.start, UNDECLARED));
        }
        if !load.entries.is_sorted_by_key(|entry| entry.time) {
            load.entries.sort_by_key(|entry| entry.time);
        }
        Loaded {
            load,
            fault: damage.map(|damage| (damage, span.complete_until())),
        }
    }
}

#[test]
fn a_loader_has_freed_its_thread_locals_when_the_loaders_go() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static IS_FREED: AtomicBool = AtomicBool::new(false);
    struct Slow;
    impl Drop for Slow {
        fn drop(&mut self) {
            thread::sleep(std::time::Duration::from_millis(50));
            IS_FREED.store(true, SeqCst);
        }
    }
    thread_local!(static LOCAL: Slow = const { Slow });

    thread::scope(|scope| {
        let (results, (spares, returned)) = (sync_channel(0).1, channel());
        let thread = scope.spawn(move || LOCAL.with(|_| returned.recv().ok().map(drop)));
        let threads = vec![Loader {
            results,
            spares,
            thread,
        }];
        drop(Loaders { threads, turn: 0 });
    });
    assert!(IS_FREED.load(SeqCst));
}
