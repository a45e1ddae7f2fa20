//! A set of sequence numbers, which mostly come in runs.

use std::ops::RangeInclusive;

use crate::rtps::Number;

/// Past this, the oldest hole counts as filled.
const MAX_RUNS: usize = 1024;

/// Sorted runs that do not touch, each with its first and last number.
#[derive(Clone, Debug, Default)]
pub struct NumberSet(Vec<(Number, Number)>);

impl NumberSet {
    pub fn contains(&self, number: Number) -> bool {
        self.next_missing(number) != number
    }

    /// The least number from `start` on that it lacks.
    pub fn next_missing(&self, start: Number) -> Number {
        match self
            .0
            .get(self.0.partition_point(|(_, last)| *last < start))
        {
            Some(&(first, last)) if first <= start => last + 1,
            _ => start,
        }
    }

    /// Whether any of them is new.
    pub fn insert(&mut self, numbers: RangeInclusive<Number>) -> bool {
        let (first, last) = numbers.into_inner();
        if self.next_missing(first) > last {
            return false;
        }
        let from = self.0.partition_point(|(_, own)| own + 1 < first);
        let to = self.0.partition_point(|(own, _)| *own <= last + 1);
        if from == to {
            self.0.insert(from, (first, last));
        } else {
            self.0[from] = (self.0[from].0.min(first), self.0[to - 1].1.max(last));
            self.0.drain(from + 1..to);
        }
        if self.0.len() > MAX_RUNS {
            self.0[0].0 = self.0.remove(0).0;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_holds_what_a_plain_set_holds() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut set, mut plain) = (NumberSet::default(), BTreeSet::new());
            for _ in 0..20 {
                let first = random.i64(1..60);
                let numbers = first..=first + random.i64(-1..4);
                let before = plain.len();
                plain.extend(numbers.clone());
                assert_eq!(set.insert(numbers), plain.len() > before, "seed {seed}");
                for start in 0..70 {
                    let missing = (start..).find(|it| !plain.contains(it));
                    assert_eq!(Some(set.next_missing(start)), missing, "seed {seed}");
                }
            }
        }
    }
}
