//! Capped decompression of one chunk.

use std::io::{self, Read};

use super::damage::MAX_RECORD_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Bz2,
    Lz4,
    Zstd,
}

impl Compression {
    pub fn named(name: &[u8]) -> Result<Self, String> {
        match name {
            b"" | b"none" => Ok(Self::None),
            b"bz2" => Ok(Self::Bz2),
            b"lz4" => Ok(Self::Lz4),
            b"zstd" => Ok(Self::Zstd),
            _ => {
                let name = String::from_utf8_lossy(&name[..name.len().min(40)]);
                Err(format!("a chunk has the unknown compression {name:?}"))
            }
        }
    }

    /// Fills `out` with exactly `size` bytes. On an error it is empty, since no part can be trusted.
    pub fn unpack(self, packed: &[u8], size: u64, out: &mut Vec<u8>) -> Result<(), String> {
        out.clear();
        if size > MAX_RECORD_BYTES {
            let limit = MAX_RECORD_BYTES >> 20;
            return Err(format!(
                "a chunk claims to unpack to {size} bytes, past the limit of {limit} MiB"
            ));
        }
        // The byte more makes the decoder reach its checksum.
        out.reserve_exact(size as usize + 1);
        let unpacked = match self.read(packed, size + 1, out) {
            Err(error) => Err(format!("a chunk can't be decompressed: {error}")),
            Ok(length) if length as u64 != size => Err(format!(
                "a chunk does not unpack to the {size} bytes that it claims"
            )),
            Ok(_) => Ok(()),
        };
        unpacked.inspect_err(|_| out.clear())
    }

    /// Fills `out` with what the start of a chunk gives.
    pub fn salvage(self, packed: &[u8], out: &mut Vec<u8>) {
        out.clear();
        // It is bound to fail where the input ends.
        let _ = self.read(packed, MAX_RECORD_BYTES, out);
    }

    fn read(self, mut packed: &[u8], limit: u64, out: &mut Vec<u8>) -> io::Result<usize> {
        let mut drain = |decoder: &mut dyn Read| decoder.take(limit).read_to_end(out);
        match self {
            Self::None => drain(&mut packed),
            Self::Bz2 => drain(&mut bzip2::bufread::BzDecoder::new(packed)),
            Self::Lz4 => {
                let mut decoder = lz4::Decoder::new(packed)?;
                let length = drain(&mut decoder)?;
                // The decoder takes a frame that lacks its end, and so its checksum, for whole.
                let is_finished = length as u64 == limit || decoder.finish().1.is_ok();
                is_finished
                    .then_some(length)
                    .ok_or(io::ErrorKind::UnexpectedEof.into())
            }
            Self::Zstd => {
                let decoder = ruzstd::decoding::StreamingDecoder::new(packed);
                drain(&mut decoder.map_err(io::Error::other)?)
            }
        }
    }
}
