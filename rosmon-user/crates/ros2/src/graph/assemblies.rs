//! Joins a sample's fragments, as far as they are needed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use rosmon_event::Time;

use crate::rtps::{Data, Guid, Number, SampleId};

/// Of one sample. Fields past this are unknown.
const MAX_SAMPLE_BYTES: usize = 128 << 20;
/// Of all unfinished samples. Further fragments are dropped, which leaves a hole.
const MAX_BYTES: usize = 256 << 20;
/// What a fragment costs besides its bytes.
const OVERHEAD: usize = 256;
/// Longer than a stream waits for a repair.
const TIMEOUT: Duration = Duration::from_secs(12);

#[derive(Clone)]
pub struct Sample<'a> {
    pub number: Number,
    pub length: u32,
    pub known: Cow<'a, [u8]>,
    pub related: Option<SampleId>,
    /// The filter cut it before the wanted fields' end.
    pub is_short: bool,
}

impl Sample<'_> {
    pub fn into_owned(self) -> Sample<'static> {
        let known = self.known.into_owned().into();
        Sample { known, ..self }
    }
}

/// How much of a sample is to be kept.
pub trait Need {
    /// How many leading bytes, as far as `known` tells.
    fn bytes(&self, known: &[u8], length: usize) -> usize;

    /// The filter may have cut samples after this many bytes, so that no more will come.
    fn least_prefix(&self) -> Option<usize>;
}

pub struct Whole;

impl Need for Whole {
    fn bytes(&self, _: &[u8], length: usize) -> usize {
        length
    }

    fn least_prefix(&self) -> Option<usize> {
        None
    }
}

#[derive(Default)]
struct Unfinished {
    known: Vec<u8>,
    /// What has come after a hole, by its offset.
    later: BTreeMap<u32, Vec<u8>>,
    length: u32,
    fragment_size: u16,
    related: Option<SampleId>,
    /// It is not looked at again before it has this many bytes.
    needs: usize,
    cost: usize,
    touched: Time,
}

impl Unfinished {
    fn append(&mut self, offset: u32, bytes: &[u8]) {
        let new = bytes.get(self.known.len() - offset as usize..);
        self.known.extend_from_slice(new.unwrap_or_default());
    }

    /// Gives what it has cost.
    fn add(&mut self, data: &Data<'_>) -> usize {
        let end = data.offset as usize + data.bytes.len();
        let known_later = self.later.get(&data.offset).map_or(0, Vec::len);
        if end <= self.known.len() || data.bytes.len() <= known_later {
            return 0;
        }
        if data.offset as usize > self.known.len() {
            self.later.insert(data.offset, data.bytes.to_vec());
        } else {
            self.append(data.offset, data.bytes);
        }
        while let Some(next) = self.later.first_entry()
            && *next.key() as usize <= self.known.len()
        {
            let (offset, bytes) = next.remove_entry();
            self.append(offset, &bytes);
        }
        data.bytes.len() + OVERHEAD
    }
}

#[derive(Default)]
pub struct Assemblies {
    unfinished: BTreeMap<(Guid, Number), Unfinished>,
    cost: usize,
}

/// `Ok` if these bytes will do, with whether they are too few all the same. Otherwise, how many will.
fn judge(known: &[u8], data: &Data<'_>, need: &impl Need) -> Result<bool, usize> {
    let length = data.length as usize;
    let needs = match known.len() < length {
        true => need.bytes(known, length).min(length),
        false => length,
    };
    let is_cut_by_filter = data.is_cut && need.least_prefix().is_some_and(|it| known.len() >= it);
    match known.len() {
        enough if enough >= needs => Ok(false),
        _ if is_cut_by_filter || known.len() >= MAX_SAMPLE_BYTES => Ok(true),
        _ => Err(needs.min(MAX_SAMPLE_BYTES)),
    }
}

impl Assemblies {
    /// Gives the sample once enough of it has come.
    pub fn take<'a>(
        &mut self,
        now: Time,
        writer: Guid,
        data: &Data<'a>,
        need: &impl Need,
    ) -> Option<Sample<'a>> {
        let key = (writer, data.number);
        if data.offset == 0
            && let Ok(is_short) = judge(data.bytes, data, need)
        {
            self.remove(key);
            return Some(Sample {
                number: data.number,
                length: data.length,
                known: data.bytes.into(),
                related: data.related,
                is_short,
            });
        }
        if self.cost >= MAX_BYTES || data.bytes.is_empty() {
            return None;
        }
        let sample = self.unfinished.entry(key).or_default();
        if sample.cost == 0 {
            (sample.length, sample.fragment_size) = (data.length, data.fragment_size);
        } else if sample.length != data.length {
            return None;
        }
        let cost = sample.add(data);
        (sample.cost, self.cost) = (sample.cost + cost, self.cost + cost);
        (sample.related, sample.touched) = (sample.related.or(data.related), now);
        if sample.known.is_empty() || (sample.known.len() < sample.needs && !data.is_cut) {
            return None;
        }
        let is_short = judge(&sample.known, data, need);
        let is_short = is_short.inspect_err(|needs| sample.needs = *needs).ok()?;
        let sample = self.remove(key)?;
        Some(Sample {
            number: data.number,
            length: sample.length,
            known: sample.known.into(),
            related: sample.related,
            is_short,
        })
    }

    fn remove(&mut self, key: (Guid, Number)) -> Option<Unfinished> {
        (self.unfinished.remove(&key)).inspect(|it| self.cost -= it.cost)
    }

    /// The numbers of the fragments in its first hole.
    pub fn missing(&self, writer: Guid, number: Number) -> Option<RangeInclusive<u32>> {
        let sample = self.unfinished.get(&(writer, number))?;
        let size = u32::from(sample.fragment_size);
        let first = (sample.known.len() as u32).checked_div(size)?;
        let end = sample.later.keys().next().unwrap_or(&sample.length);
        Some(first + 1..=end.div_ceil(size).max(first + 1))
    }

    pub fn sweep(&mut self, now: Time) {
        let stale = (self.unfinished).extract_if(.., |_, it| it.touched + TIMEOUT <= now);
        self.cost -= stale.map(|(_, it)| it.cost).sum::<usize>();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rtps::Content;

    fn fragment(number: Number, offset: u32, bytes: &[u8], length: u32) -> Data<'_> {
        Data {
            number,
            content: Content::Value,
            key_hash: None,
            related: None,
            length,
            offset,
            fragment_size: bytes.len() as u16,
            bytes,
            is_cut: false,
        }
    }

    #[test]
    fn fragments_in_any_order_and_number_give_the_sample() {
        let whole = Vec::from_iter(0..=255);
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut offsets = Vec::from_iter((0..256).step_by(16).chain((0..256).step_by(48)));
            random.shuffle(&mut offsets);
            let mut assemblies = Assemblies::default();
            let found = offsets.into_iter().find_map(|offset| {
                let data = fragment(1, offset as u32, &whole[offset..offset + 16], 256);
                assemblies.take(Time::default(), Guid::default(), &data, &Whole)
            });
            assert_eq!(found.unwrap().known, whole, "seed {seed}");
            assert_eq!(assemblies.cost, 0);
        }
    }

    #[test]
    fn fragments_that_never_complete_take_bounded_memory_for_a_bounded_time() {
        let (mut assemblies, bytes, now) =
            (Assemblies::default(), vec![0; 60_000], Time::default());
        for number in 1..5000 {
            let data = fragment(number, 60_000, &bytes, u32::MAX);
            assert!(
                assemblies
                    .take(now, Guid::default(), &data, &Whole)
                    .is_none()
            );
        }
        let kept = assemblies
            .unfinished
            .values()
            .flat_map(|it| it.later.values());
        assert!(kept.map(Vec::len).sum::<usize>() <= MAX_BYTES);
        assemblies.sweep(now + TIMEOUT);
        assert_eq!((assemblies.unfinished.len(), assemblies.cost), (0, 0));
    }
}
