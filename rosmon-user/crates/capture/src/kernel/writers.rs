//! How much the filter and the probe copy of each RTPS writer, and which of its samples can wait.

use std::os::fd::OwnedFd;

use anyhow::Result;
use aya::maps::{Array, HashMap, Map, MapData};
use rosmon_common::rtps::WriterKey;
pub use rosmon_common::rtps::WriterMode;
use rosmon_common::sieve::Sieve;

use super::Kernel;

pub struct Writers {
    /// The filter's map, and then the probe's.
    modes: Vec<HashMap<MapData, WriterKey, WriterMode>>,
    /// The probe's map, and what waits for it.
    sieves: Option<HashMap<MapData, WriterKey, Sieve>>,
    early_sieves: foldhash::HashMap<[u8; 16], Sieve>,
}

impl Writers {
    /// The filter copies no RTPS before this.
    pub fn take(kernel: &mut Kernel) -> Result<Self> {
        let modes = kernel.take_map("WRITERS")?;
        let mut switch: Array<MapData, u32> = kernel.take_map("READS_RTPS")?;
        switch.set(0, 1, 0)?;
        Ok(Self {
            modes: vec![modes],
            sieves: None,
            early_sieves: Default::default(),
        })
    }

    /// From now on, the probe's maps are kept up to date too.
    pub fn mirror(&mut self, modes: OwnedFd, sieves: OwnedFd) -> Result<()> {
        let mut mirror = HashMap::try_from(Map::HashMap(MapData::from_fd(modes)?))?;
        for (writer, mode) in self.modes[0].iter().flatten() {
            mirror.insert(writer, mode, 0)?;
        }
        self.modes.push(mirror);
        self.sieves = Some(Map::HashMap(MapData::from_fd(sieves)?).try_into()?);
        for (guid, sieve) in std::mem::take(&mut self.early_sieves) {
            self.set_sieve(guid, Some(&sieve));
        }
        Ok(())
    }

    /// A map holds 32,768 writers. One that finds no room is copied in full.
    pub fn set_mode(&mut self, guid: [u8; 16], mode: WriterMode) {
        for map in &mut self.modes {
            let _ = map.insert(WriterKey::new(guid), mode, 0);
        }
    }

    pub fn set_sieve(&mut self, guid: [u8; 16], sieve: Option<&Sieve>) {
        let Some(sieves) = &mut self.sieves else {
            self.early_sieves.remove(&guid);
            return self.early_sieves.extend(sieve.map(|it| (guid, *it)));
        };
        // No older one may stay in place, even if this finds no room.
        if sieve.is_none_or(|it| sieves.insert(WriterKey::new(guid), it, 0).is_err()) {
            let _ = sieves.remove(&WriterKey::new(guid));
        }
    }

    pub fn forget(&mut self, guid: [u8; 16]) {
        self.set_sieve(guid, None);
        for map in &mut self.modes {
            let _ = map.remove(&WriterKey::new(guid));
        }
    }
}
