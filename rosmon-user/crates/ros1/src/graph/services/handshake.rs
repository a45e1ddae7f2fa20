//! The exchange of headers with which a service connection opens.

use std::sync::Arc;

use rosmon_event::NAMELESS;
use rosmon_event::Name;
use rosmon_net::{Chunk, Side};

use crate::api::wire_name;
use crate::graph::requests::Signature;
use crate::tcpros::{Header, HeaderError, HeaderReader};

/// What a client may send after its header, before the server has answered that.
const MAX_FOLLOWING: usize = 16 << 20;
const MAX_TYPE_NAME: usize = 1024;

#[derive(Default)]
pub struct ServiceHandshake {
    client: Peer,
    server: Peer,
    /// What followed the headers, in order.
    following: Vec<(Side, Vec<u8>)>,
    following_bytes: usize,
    /// Some of that is missing.
    has_hole: bool,
}

#[derive(Default)]
struct Peer {
    reader: HeaderReader,
    header: Option<Result<Header, HeaderError>>,
}

pub enum HandshakeOutcome {
    Accepted(Arc<Signature>),
    Refused,
    Unreadable(String),
}

impl Peer {
    fn says(&self, key: &str) -> Option<String> {
        let value = self.header.as_ref()?.as_ref().ok()?.get(key)?;
        Some(value[..value.floor_char_boundary(MAX_TYPE_NAME)].to_owned())
    }

    fn name(&self) -> Name {
        wire_name(self.says("callerid").as_deref().unwrap_or(NAMELESS))
    }

    fn fault(&self) -> Option<HeaderError> {
        match &self.header {
            Some(Ok(header)) => header.validate().err(),
            Some(Err(error)) => Some(*error),
            None => Some(HeaderError::Unseen),
        }
    }
}

impl ServiceHandshake {
    pub fn push(&mut self, from: Side, chunk: Chunk<'_>) {
        let peer = match from {
            Side::Client => &mut self.client,
            Side::Server => &mut self.server,
        };
        let is_whole = match chunk {
            Chunk::End => true,
            Chunk::Lost(_) | Chunk::Conflict => false,
            Chunk::Data { mut bytes, trimmed } => {
                if peer.header.is_none() {
                    peer.header = peer.reader.push(&mut bytes).transpose();
                }
                let fits = self.following_bytes + bytes.len() <= MAX_FOLLOWING;
                if fits && !bytes.is_empty() {
                    self.following_bytes += bytes.len();
                    match self.following.last_mut() {
                        Some((last, earlier)) if *last == from => earlier.extend_from_slice(bytes),
                        _ => self.following.push((from, bytes.to_vec())),
                    }
                }
                fits && trimmed == 0
            }
        };
        if !is_whole {
            peer.header.get_or_insert(Err(HeaderError::Unseen));
            self.has_hole = true;
        }
    }

    /// Known once the server has answered. A probe ends here, so it is no call; but roscpp
    /// serves a request even after `probe=1`, so that field is not believed.
    pub fn outcome(&self) -> Option<HandshakeOutcome> {
        self.server.header.as_ref()?;
        if self.server.says("error").is_some() {
            return Some(HandshakeOutcome::Refused);
        }
        let fault = self.client.fault().or(self.server.fault());
        let fault = fault.or(self.has_hole.then_some(HeaderError::Unseen));
        let service = self.service().ok_or(HeaderError::Lacks("service"));
        Some(match fault.map_or(service, Err) {
            Ok(service) => {
                let mut md5s = [&self.server, &self.client].into_iter();
                let md5 = md5s.find_map(|end| end.says("md5sum").filter(|md5| md5 != "*"));
                HandshakeOutcome::Accepted(Arc::new(Signature {
                    service,
                    server: self.server.name(),
                    type_name: self.server.says("type").unwrap_or_default(),
                    md5: md5.unwrap_or_else(|| "*".to_owned()),
                }))
            }
            Err(error) => HandshakeOutcome::Unreadable(format!(
                "the handshake of {} with {} is malformed: {error}",
                self.client(),
                self.server.name()
            )),
        })
    }

    pub fn service(&self) -> Option<Name> {
        Some(wire_name(&self.client.says("service")?))
    }

    pub fn client(&self) -> Name {
        self.client.name()
    }

    pub fn is_persistent(&self) -> bool {
        let flag = self.client.says("persistent");
        flag.is_some_and(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"))
    }

    pub fn following(&self) -> impl Iterator<Item = (Side, Chunk<'_>)> {
        let pieces = self.following.iter();
        pieces.map(|(from, bytes)| (*from, Chunk::Data { bytes, trimmed: 0 }))
    }

    pub fn buffered(&self) -> usize {
        self.client.reader.buffered() + self.server.reader.buffered() + self.following_bytes
    }
}
