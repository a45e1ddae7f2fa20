//! How much the filter copies of each RTPS writer.

use anyhow::Result;
use aya::maps::{Array, HashMap, MapData};
use rosmon_common::rtps::WriterKey;
pub use rosmon_common::rtps::WriterMode;

use super::Kernel;

pub struct Writers(HashMap<MapData, WriterKey, WriterMode>);

impl Writers {
    /// The filter copies no RTPS before this.
    pub fn take(kernel: &mut Kernel) -> Result<Self> {
        let modes = kernel.take_map("WRITERS")?;
        let mut switch: Array<MapData, u32> = kernel.take_map("READS_RTPS")?;
        switch.set(0, 1, 0)?;
        Ok(Self(modes))
    }

    /// The map holds 32,768 writers. One that finds no room is copied in full.
    pub fn set_mode(&mut self, guid: [u8; 16], mode: WriterMode) {
        let _ = self.0.insert(WriterKey::new(guid), mode, 0);
    }

    pub fn forget(&mut self, guid: [u8; 16]) {
        let _ = self.0.remove(&WriterKey::new(guid));
    }
}
