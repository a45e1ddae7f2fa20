//! The content of single MCAP records.

use mcap::records::op;

use crate::damage::Damage;

pub const MAGIC: &[u8] = b"\x89MCAP0\r\n";
/// An opcode and a length.
pub const PREFIX_BYTES: usize = 9;

#[derive(Clone, Copy, Debug)]
pub enum Record<'a> {
    Header {
        profile: &'a str,
        library: &'a str,
    },
    Schema {
        id: u16,
        name: &'a str,
        encoding: &'a str,
        data: &'a [u8],
    },
    Channel {
        id: u16,
        /// 0 is none.
        schema: u16,
        topic: &'a str,
        encoding: &'a str,
        metadata: Pairs<'a>,
    },
    Message {
        channel: u16,
        sequence: u32,
        log_time: u64,
        publish_time: u64,
        data: &'a [u8],
    },
    Metadata {
        name: &'a str,
        pairs: Pairs<'a>,
    },
}

/// Keys with their values.
#[derive(Clone, Copy, Debug)]
pub struct Pairs<'a>(Fields<'a>);

impl<'a> Pairs<'a> {
    pub fn get(mut self, key: &str) -> Option<&'a str> {
        self.find(|(own, _)| *own == key).map(|(_, value)| value)
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.text()?, self.0.text()?))
    }
}

/// What is left of a record.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.u32()? as usize;
        self.0.split_off(..length)
    }

    /// The opcode and the length of the record that starts here.
    pub fn prefix(&mut self) -> Option<(u8, u64)> {
        Some((*self.0.split_off_first()?, self.u64()?))
    }

    /// The opcode and the content of the record that starts here.
    pub fn record(&mut self) -> Option<(u8, &'a [u8])> {
        let (opcode, length) = self.prefix()?;
        Some((opcode, self.0.split_off(..usize::try_from(length).ok()?)?))
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn pairs(&mut self) -> Option<Pairs<'a>> {
        let pairs = Pairs(Fields(self.bytes()?));
        let mut rest = pairs;
        while !rest.0.0.is_empty() {
            rest.next()?;
        }
        Some(pairs)
    }
}

impl<'a> Record<'a> {
    /// Whether `parse` reads records of this type. The others are indexes and attachments.
    pub(super) fn has_opcode(opcode: u8) -> bool {
        matches!(
            opcode,
            op::HEADER | op::SCHEMA | op::CHANNEL | op::MESSAGE | op::METADATA
        )
    }

    #[inline(always)]
    pub(super) fn parse(opcode: u8, content: &'a [u8], offset: u64) -> Result<Self, Damage> {
        Self::read(opcode, Fields(content))
            .ok_or_else(|| Damage::at(offset, format!("a record of type {opcode} is malformed")))
    }

    #[inline(always)]
    fn read(opcode: u8, mut fields: Fields<'a>) -> Option<Self> {
        Some(match opcode {
            op::HEADER => Self::Header {
                profile: fields.text()?,
                library: fields.text()?,
            },
            op::SCHEMA => Self::Schema {
                id: fields.u16()?,
                name: fields.text()?,
                encoding: fields.text()?,
                data: fields.bytes()?,
            },
            op::CHANNEL => Self::Channel {
                id: fields.u16()?,
                schema: fields.u16()?,
                topic: fields.text()?,
                encoding: fields.text()?,
                metadata: fields.pairs()?,
            },
            op::MESSAGE => Self::Message {
                channel: fields.u16()?,
                sequence: fields.u32()?,
                log_time: fields.u64()?,
                publish_time: fields.u64()?,
                data: fields.0,
            },
            op::METADATA => Self::Metadata {
                name: fields.text()?,
                pairs: fields.pairs()?,
            },
            _ => return None,
        })
    }
}
