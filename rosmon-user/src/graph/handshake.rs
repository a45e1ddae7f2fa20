//! The exchange of headers with which a link opens.

use super::Owner;
use crate::event::Name;
use crate::net::{Chunk, Side};
use crate::ros::api::wire_name;
use crate::ros::tcpros::{Header, HeaderError, HeaderReader};

#[derive(Default)]
pub struct Handshake {
    readers: [HeaderReader; 2],
    /// The subscriber's header, or what is wrong with it.
    pub request: Option<Result<Header, HeaderError>>,
    /// The publisher's.
    pub answer: Option<Result<Header, HeaderError>>,
    /// What the publisher sent after its header, in the packets that ended it.
    pub following: Vec<Following>,
    is_questioned: bool,
    /// Whether the peer owns each API URI that has subscribed under its name.
    pub owners: Vec<(String, Owner)>,
}

pub enum Following {
    Data { bytes: Vec<u8>, trimmed: u32 },
    Other(Chunk<'static>),
}

impl Following {
    pub fn as_chunk(&self) -> Chunk<'_> {
        match self {
            Self::Data { bytes, trimmed } => Chunk::Data {
                bytes,
                trimmed: *trimmed,
            },
            Self::Other(chunk) => *chunk,
        }
    }
}

impl Handshake {
    pub fn push(&mut self, from: Side, chunk: Chunk<'_>) {
        let (reader, header) = match from {
            Side::Client => (&mut self.readers[0], &mut self.request),
            Side::Server => (&mut self.readers[1], &mut self.answer),
        };
        let following = match chunk {
            Chunk::End => return,
            Chunk::Data {
                mut bytes,
                mut trimmed,
            } => {
                if header.is_none() {
                    *header = reader.push(&mut bytes).transpose();
                }
                if header.is_none() && trimmed > 0 {
                    *header = reader.pass(&mut trimmed).transpose();
                }
                if bytes.is_empty() && trimmed == 0 {
                    return;
                }
                Following::Data {
                    bytes: bytes.to_vec(),
                    trimmed,
                }
            }
            Chunk::Lost(count) => Following::Other(Chunk::Lost(count)),
            Chunk::Conflict => Following::Other(Chunk::Conflict),
        };
        header.get_or_insert(Err(HeaderError::Unseen));
        if from == Side::Server {
            self.following.push(following);
        }
    }

    /// The subscriber and its topic, the first time that they are known.
    pub fn take_question(&mut self) -> Option<(Name, Name)> {
        let request = self.request.as_ref()?.as_ref().ok()?;
        if std::mem::replace(&mut self.is_questioned, true) {
            return None;
        }
        let topic = wire_name(&request.get("topic")?);
        Some((self.subscriber()?, topic))
    }

    pub fn subscriber(&self) -> Option<Name> {
        let request = self.request.as_ref()?.as_ref().ok()?;
        Some(wire_name(&request.get("callerid")?))
    }

    /// Not a byte has come from the publisher.
    pub fn is_unanswered(&self) -> bool {
        self.answer.is_none() && self.readers[1].buffered() == 0
    }

    pub fn asked_type(&self) -> Option<String> {
        let type_name = self.request.as_ref()?.as_ref().ok()?.get("type")?;
        (type_name != "*").then(|| type_name.into_owned())
    }

    pub fn buffered(&self) -> usize {
        self.readers.iter().map(HeaderReader::buffered).sum()
    }
}
