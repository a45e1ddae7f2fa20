//! The exchange of headers with which a link opens.

use rosmon_event::Name;
use rosmon_net::{Chunk, Side};

use crate::api::wire_name;
use crate::graph::requests::Owner;
use crate::tcpros::{Header, HeaderError, HeaderReader};

#[derive(Default)]
pub struct Handshake {
    readers: [HeaderReader; 2],
    /// The subscriber's header, or what is wrong with it.
    pub request: Option<Result<Header, HeaderError>>,
    /// The publisher's.
    pub answer: Option<Result<Header, HeaderError>>,
    /// What the publisher sent after its header, in the packets that ended it.
    pub following: Vec<Following>,
    /// What a service's client sent after its header, before that was answered.
    early_request: Vec<Following>,
    early_request_bytes: usize,
    /// No subscriber sends more than its header.
    has_client_gone_on: bool,
    is_questioned: bool,
    /// Whether the peer owns each API URI that has subscribed under its name.
    pub owners: Vec<(String, Owner)>,
}

pub enum Following {
    Data { bytes: Vec<u8>, trimmed: u32 },
    Other(Chunk<'static>),
}

impl Following {
    fn copied(&self) -> usize {
        match self {
            Self::Data { bytes, .. } => bytes.len(),
            Self::Other(_) => 0,
        }
    }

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
        } else if self.is_of_service() {
            self.early_request_bytes += size_of::<Following>() + following.copied();
            self.early_request.push(following);
        } else {
            self.has_client_gone_on |= matches!(following, Following::Data { .. });
        }
    }

    /// A header in several segments may name its service only in the last.
    pub fn is_of_service(&self) -> bool {
        matches!(&self.request, Some(Ok(it)) if it.get("service").is_some() && it.get("topic").is_none())
    }

    /// Gives all that was pushed again, the client's part first.
    pub fn replay(&self, mut push: impl FnMut(Side, Chunk<'_>)) {
        for (from, header, rest) in [
            (Side::Client, &self.request, &self.early_request),
            (Side::Server, &self.answer, &self.following),
        ] {
            let (bytes, trimmed) = match header {
                Some(Ok(header)) => (&header.as_sent()[..], 0),
                _ => (&[][..], 1),
            };
            push(from, Chunk::Data { bytes, trimmed });
            rest.iter().for_each(|it| push(from, it.as_chunk()));
        }
    }

    /// The publisher and its topic, if the supposed request is really an answer.
    pub fn reversed(&self, is_overdue: bool) -> Option<(Name, Name)> {
        let request = self.request.as_ref()?.as_ref().ok()?;
        let is_answer = self.is_unanswered()
            && (self.has_client_gone_on || (is_overdue && request.get("latching").is_some()));
        let names = || Some((self.subscriber()?, wire_name(&request.get("topic")?)));
        is_answer.then(names)?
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

    fn publisher_says(&self, key: &str) -> Option<Name> {
        Some(wire_name(&self.answer.as_ref()?.as_ref().ok()?.get(key)?))
    }

    pub fn publisher(&self) -> Option<Name> {
        self.publisher_says("callerid")
    }

    pub fn topic(&self) -> Option<Name> {
        let asked = || {
            Some(wire_name(
                &self.request.as_ref()?.as_ref().ok()?.get("topic")?,
            ))
        };
        asked().or_else(|| self.publisher_says("topic"))
    }

    pub fn is_refused(&self) -> bool {
        self.publisher_says("error").is_some()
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
        self.readers
            .iter()
            .map(HeaderReader::buffered)
            .sum::<usize>()
            + self.early_request_bytes
    }
}
