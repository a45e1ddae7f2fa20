//! The record at a bag's start.

use super::record::{BAG_HEADER, Fields, read_header};
use crate::block::RandomAccessFile;
use crate::damage::Damage;

pub const MAGIC: &[u8] = b"#ROSBAG V2.0\n";

pub struct BagHeader {
    /// Where the record ends.
    pub end: u64,
    /// 0 until the bag is closed.
    pub index: u64,
    pub connections: u32,
    pub chunks: u32,
    pub encryptor: Option<String>,
}

impl BagHeader {
    pub fn read(file: &RandomAccessFile) -> Result<Self, Damage> {
        let (offset, mut header) = (MAGIC.len() as u64, Vec::new());
        let padding = read_header(file, offset, &mut header)?;
        if padding.end > file.length {
            return Err(Damage::unfinished(offset));
        }
        let header = Fields(&header);
        let encryptor = header.get("encryptor").map(String::from_utf8_lossy);
        let encryptor = encryptor.filter(|it| !["", "rosbag/NoEncryptor"].contains(&&**it));
        let read = || {
            header.op().filter(|op| *op == BAG_HEADER)?;
            Some(Self {
                end: padding.end,
                index: header.u64("index_pos")?,
                connections: header.u32("conn_count")?,
                chunks: header.u32("chunk_count")?,
                encryptor: encryptor.map(String::from),
            })
        };
        read().ok_or_else(|| Damage::at(offset, "the bag's header is malformed"))
    }
}
