//! How much the filter and the probe copy of each RTPS writer.

use std::os::fd::OwnedFd;

use anyhow::Result;
use aya::maps::{Array, HashMap, Map, MapData};
use rosmon_common::rtps::WriterKey;
pub use rosmon_common::rtps::WriterMode;

use super::Kernel;

/// The filter's map, and then the probe's.
pub struct Writers(Vec<HashMap<MapData, WriterKey, WriterMode>>);

impl Writers {
    /// The filter copies no RTPS before this.
    pub fn take(kernel: &mut Kernel) -> Result<Self> {
        let modes = kernel.take_map("WRITERS")?;
        let mut switch: Array<MapData, u32> = kernel.take_map("READS_RTPS")?;
        switch.set(0, 1, 0)?;
        Ok(Self(vec![modes]))
    }

    /// From now on, this map has the same modes.
    pub fn mirror(&mut self, map: OwnedFd) -> Result<()> {
        let mut mirror = HashMap::try_from(Map::HashMap(MapData::from_fd(map)?))?;
        for (writer, mode) in self.0[0].iter().flatten() {
            mirror.insert(writer, mode, 0)?;
        }
        self.0.push(mirror);
        Ok(())
    }

    /// A map holds 32,768 writers. One that finds no room is copied in full.
    pub fn set_mode(&mut self, guid: [u8; 16], mode: WriterMode) {
        for map in &mut self.0 {
            let _ = map.insert(WriterKey::new(guid), mode, 0);
        }
    }

    pub fn forget(&mut self, guid: [u8; 16]) {
        for map in &mut self.0 {
            let _ = map.remove(&WriterKey::new(guid));
        }
    }
}
