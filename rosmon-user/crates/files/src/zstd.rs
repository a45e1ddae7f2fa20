//! What rosbag2 compresses with zstd: a whole file, or each message.

use std::io::{self, BufRead, Write};

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

pub const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// An empty last block, and room for a checksum. The decoder holds back a window until it has these.
const END_OF_FRAME: &[u8] = &[1, 0, 0, 0, 0, 0, 0];

#[derive(Debug, thiserror::Error)]
pub enum ZstdError {
    #[error("its compressed data ends too soon")]
    Cut,
    #[error("it can't be decompressed: {0}")]
    Malformed(String),
    #[error("its compressed data does not match its checksum")]
    Checksum,
    #[error("it unpacks to more than the limit of {0} bytes")]
    TooLong(u64),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Its tables and its window serve one input after another.
#[derive(Default)]
pub struct Unpacker(FrameDecoder);

impl Unpacker {
    /// On an error, `out` has what came before it.
    pub fn unpack(
        &mut self,
        mut packed: impl BufRead,
        limit: u64,
        mut out: impl Write,
    ) -> Result<(), ZstdError> {
        let (decoder, mut written) = (&mut self.0, 0);
        let malformed = |error: &dyn ToString| ZstdError::Malformed(error.to_string());
        while !packed.fill_buf()?.is_empty() {
            decoder
                .reset(&mut packed)
                .map_err(|error| malformed(&error))?;
            while !decoder.is_finished() {
                if let Err(error) =
                    decoder.decode_blocks(&mut packed, BlockDecodingStrategy::UptoBlocks(1))
                {
                    if !packed.fill_buf()?.is_empty() {
                        return Err(malformed(&error));
                    }
                    let _ = decoder.decode_blocks(END_OF_FRAME, BlockDecodingStrategy::All);
                    decoder.collect_to_writer(out)?;
                    return Err(ZstdError::Cut);
                }
                written += decoder.collect_to_writer(&mut out)? as u64;
                if written > limit {
                    return Err(ZstdError::TooLong(limit));
                }
            }
            let stated = decoder.get_checksum_from_data();
            if stated.is_some() && stated != decoder.get_calculated_checksum() {
                return Err(ZstdError::Checksum);
            }
        }
        Ok(())
    }
}
