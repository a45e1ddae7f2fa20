//! Finds instances by their binding, or by the part of it that an event carries.

use foldhash::{HashMap, HashSet};

use super::instance::InstanceId;
use crate::binding::{Binding, Mask};

pub struct BindingIndex {
    /// The sets of parameters that events bind.
    pub event_masks: Vec<Mask>,
    /// Their unions, the fullest first.
    pub instance_masks: Vec<Mask>,
    by_binding: HashMap<Box<[u8]>, InstanceId>,
    by_part: HashMap<Box<[u8]>, HashSet<InstanceId>>,
    /// A buffer, kept so that a look-up allocates nothing.
    key: Vec<u8>,
}

/// The proper parts of `mask` by which events look an instance up.
fn parts(event_masks: &[Mask], mask: Mask) -> impl Iterator<Item = Mask> {
    let shared = event_masks.iter().map(move |event| event & mask);
    shared.filter(move |shared| *shared != mask)
}

impl BindingIndex {
    pub fn new(event_masks: Vec<Mask>) -> Self {
        let mut instance_masks = vec![0];
        for mask in &event_masks {
            let unions: Vec<_> = instance_masks.iter().map(|known| known | mask).collect();
            instance_masks.extend(unions);
            instance_masks.sort_unstable_by_key(|mask: &Mask| (mask.count_zeros(), *mask));
            instance_masks.dedup();
        }
        Self {
            event_masks,
            instance_masks,
            by_binding: HashMap::default(),
            by_part: HashMap::default(),
            key: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.by_binding.len()
    }

    /// The instance that has just the values that `binding` has for the parameters in `mask`.
    pub fn find(&mut self, binding: &Binding, mask: Mask) -> Option<InstanceId> {
        binding.write_key(mask, mask, &mut self.key);
        self.by_binding.get(&self.key[..]).copied()
    }

    /// Fills `agreeing` with the instances that bind just `mask`, and differ from `binding` in no value.
    pub fn find_agreeing(&mut self, binding: &Binding, mask: Mask, agreeing: &mut Vec<InstanceId>) {
        agreeing.clear();
        let shared = mask & binding.mask;
        if shared == mask {
            agreeing.extend(self.find(binding, mask));
        } else {
            binding.write_key(mask, shared, &mut self.key);
            agreeing.extend(self.by_part.get(&self.key[..]).into_iter().flatten());
        }
    }

    /// The instances that bind some of its values, but not none and not all.
    pub fn parents(&self, binding: &Binding) -> impl Iterator<Item = InstanceId> {
        let mut key = Vec::new();
        let lesser = (self.instance_masks.iter())
            .filter(|&&mask| mask != 0 && mask != binding.mask && mask & !binding.mask == 0);
        lesser.filter_map(move |&mask| {
            binding.write_key(mask, mask, &mut key);
            self.by_binding.get(&key[..]).copied()
        })
    }

    pub fn insert(&mut self, binding: &Binding, id: InstanceId) {
        binding.write_key(binding.mask, binding.mask, &mut self.key);
        self.by_binding.insert(self.key[..].into(), id);
        for shared in parts(&self.event_masks, binding.mask) {
            binding.write_key(binding.mask, shared, &mut self.key);
            self.by_part
                .entry(self.key[..].into())
                .or_default()
                .insert(id);
        }
    }

    pub fn remove(&mut self, binding: &Binding, id: InstanceId) {
        binding.write_key(binding.mask, binding.mask, &mut self.key);
        self.by_binding.remove(&self.key[..]);
        for shared in parts(&self.event_masks, binding.mask) {
            binding.write_key(binding.mask, shared, &mut self.key);
            let group = self.by_part.get_mut(&self.key[..]);
            if group.is_some_and(|group| group.remove(&id) && group.is_empty()) {
                self.by_part.remove(&self.key[..]);
            }
        }
    }
}
