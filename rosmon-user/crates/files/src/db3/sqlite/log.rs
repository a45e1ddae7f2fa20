//! The `-wal` file beside a database, which holds its newest pages until its writer closes it.

use foldhash::HashMap;

use super::pages::big_u32;
use crate::block::RandomAccessFile;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// Its last bit gives the byte order of the checksums.
const MAGIC: u32 = 0x377f_0682;

#[derive(Default)]
pub struct Log {
    file: Option<RandomAccessFile>,
    /// Of the last committed copy of each page.
    offsets: HashMap<u32, u64>,
}

/// It runs on from the header through each frame.
struct Checksum {
    sums: [u32; 2],
    is_big_endian: bool,
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        let word = [u32::from_le_bytes, u32::from_be_bytes][usize::from(self.is_big_endian)];
        let [first, second] = &mut self.sums;
        for [one, other] in bytes.as_chunks().0.as_chunks().0 {
            *first = first.wrapping_add(word(*one)).wrapping_add(*second);
            *second = second.wrapping_add(word(*other)).wrapping_add(*first);
        }
    }

    fn is_at(&self, bytes: &[u8], at: usize) -> bool {
        [at, at + 4].map(|at| big_u32(bytes, at)) == self.sums.map(Some)
    }
}

impl Log {
    /// As in SQLite, it ends before the first frame that fails its checksum. Older ones lie there.
    pub fn read(file: RandomAccessFile, page_size: usize) -> Self {
        let mut offsets = HashMap::default();
        read_commits(&file, page_size, &mut offsets);
        Self {
            file: Some(file),
            offsets,
        }
    }

    pub fn pages(&self) -> usize {
        self.offsets.len()
    }

    pub fn find(&self, page: u32) -> Option<(&RandomAccessFile, u64)> {
        Some((self.file.as_ref()?, *self.offsets.get(&page)?))
    }
}

fn read_commits(
    file: &RandomAccessFile,
    page_size: usize,
    offsets: &mut HashMap<u32, u64>,
) -> Option<()> {
    let (mut header, mut frame, mut uncommitted) = (Vec::new(), Vec::new(), Vec::new());
    file.read(0..HEADER_BYTES as u64, 0, &mut header).ok()?;
    let magic = big_u32(&header, 0).filter(|magic| magic & !1 == MAGIC)?;
    let mut checksum = Checksum {
        sums: [0; 2],
        is_big_endian: magic & 1 == 1,
    };
    checksum.add(header.get(..24)?);
    (checksum.is_at(&header, 24) && big_u32(&header, 8)? as usize == page_size).then_some(())?;
    let frame_bytes = FRAME_HEADER_BYTES + page_size;
    for start in (HEADER_BYTES as u64..).step_by(frame_bytes) {
        file.read(start..start + frame_bytes as u64, start, &mut frame)
            .ok()?;
        let page = frame.get(FRAME_HEADER_BYTES..frame_bytes)?;
        checksum.add(&frame[..8]);
        checksum.add(page);
        let has_same_salt = frame[8..16] == header[16..24];
        (has_same_salt && checksum.is_at(&frame, 16)).then_some(())?;
        uncommitted.push((big_u32(&frame, 0)?, start + FRAME_HEADER_BYTES as u64));
        if big_u32(&frame, 4)? != 0 {
            offsets.extend(uncommitted.drain(..));
        }
    }
    None
}
