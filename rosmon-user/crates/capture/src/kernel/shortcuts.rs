//! The kernel's table of the links whose messages may wait, and their sieves.

use aya::maps::{Array, MapData};
use foldhash::HashMap;
use rosmon_common::flow::Mode;
use rosmon_common::shortcut::{Bucket, Ends, MAX_SIEVES, Shortcut};
use rosmon_common::sieve::Sieve;
use rosmon_net::Flow;

use super::key;

/// A link that finds no room in either map wakes the loop with each message.
pub struct Shortcuts {
    buckets: Array<MapData, Bucket>,
    sieves: Array<MapData, Sieve>,
    /// A copy of those, each with how many links have it.
    shared: Vec<(Sieve, usize)>,
    /// The index of each link's sieve.
    links: HashMap<Flow, usize>,
}

impl Shortcuts {
    pub fn new(buckets: Array<MapData, Bucket>, sieves: Array<MapData, Sieve>) -> Self {
        Self {
            buckets,
            sieves,
            shared: Vec::new(),
            links: HashMap::default(),
        }
    }

    pub fn set_sieve(&mut self, flow: Flow, sieve: Option<&Sieve>, mode: Mode) {
        let earlier = match sieve.and_then(|it| self.share(it)) {
            Some(index) => self.links.insert(flow, index),
            None => self.links.remove(&flow),
        };
        if earlier.is_some() || sieve.is_some() {
            self.write(flow, mode);
        }
        earlier.inspect(|index| self.shared[*index].1 -= 1);
    }

    pub fn set_mode(&mut self, flow: Flow, mode: Mode) {
        if self.links.contains_key(&flow) {
            self.write(flow, mode);
        }
    }

    fn share(&mut self, sieve: &Sieve) -> Option<usize> {
        let equal = self.shared.iter().position(|(own, _)| own == sieve);
        let index = equal.or_else(|| {
            let unused = self.shared.iter().position(|(_, links)| *links == 0);
            let index = unused.unwrap_or(self.shared.len());
            (index < MAX_SIEVES as usize).then_some(())?;
            self.sieves.set(index as u32, sieve, 0).ok()?;
            match unused {
                Some(_) => self.shared[index].0 = *sieve,
                None => self.shared.push((*sieve, 0)),
            }
            Some(index)
        })?;
        self.shared[index].1 += 1;
        Some(index)
    }

    fn write(&mut self, flow: Flow, mode: Mode) -> Option<()> {
        let ends = Ends::of(&key(flow));
        let mut bucket = self.buckets.get(&ends.bucket(), 0).ok()?;
        let place_of = |ends| bucket.0.iter().position(|it| it.ends == ends);
        let place = place_of(ends).or(place_of(Ends::default()))?;
        bucket.0[place] = self
            .links
            .get(&flow)
            .map_or_else(Shortcut::default, |index| Shortcut {
                ends,
                sieve: *index as u16 + 1,
                prefix: Shortcut::prefix_of(mode),
            });
        self.buckets.set(ends.bucket(), bucket, 0).ok()
    }
}
