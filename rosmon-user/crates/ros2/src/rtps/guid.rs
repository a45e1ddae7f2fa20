//! The names of participants and their endpoints.

use std::fmt;

/// Names a participant, of which a ROS 2 process has one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GuidPrefix(pub [u8; 12]);

/// Names an endpoint within its participant. The last byte is its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityId(pub [u8; 4]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guid {
    pub prefix: GuidPrefix,
    pub entity: EntityId,
}

impl GuidPrefix {
    /// As a destination: every participant that gets the datagram.
    pub const ANY: Self = Self([0; 12]);

    pub const fn with(self, entity: EntityId) -> Guid {
        Guid {
            prefix: self,
            entity,
        }
    }
}

impl EntityId {
    /// As a reader: each one of the participant that matches the writer.
    pub const ANY: Self = Self([0; 4]);
    pub const PARTICIPANT: Self = Self([0, 0, 1, 0xc1]);
    pub const PARTICIPANTS_WRITER: Self = Self([0, 1, 0, 0xc2]);
    pub const PARTICIPANTS_READER: Self = Self([0, 1, 0, 0xc7]);
    pub const PUBLICATIONS_WRITER: Self = Self([0, 0, 3, 0xc2]);
    pub const PUBLICATIONS_READER: Self = Self([0, 0, 3, 0xc7]);
    pub const SUBSCRIPTIONS_WRITER: Self = Self([0, 0, 4, 0xc2]);
    pub const SUBSCRIPTIONS_READER: Self = Self([0, 0, 4, 0xc7]);

    /// A secured participant may announce its endpoints by this twin of the usual writer.
    pub const fn secure(self) -> Self {
        Self([0xff, self.0[1], self.0[2], self.0[3]])
    }

    /// Neither one of the protocol's own nor a vendor's.
    pub fn is_users(self) -> bool {
        self.0[3] & 0xc0 == 0
    }
}

impl Guid {
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let [prefix @ .., a, b, c, d] = bytes;
        GuidPrefix(prefix).with(EntityId([a, b, c, d]))
    }

    pub fn to_bytes(self) -> [u8; 16] {
        let mut bytes = [0; 16];
        bytes[..12].copy_from_slice(&self.prefix.0);
        bytes[12..].copy_from_slice(&self.entity.0);
        bytes
    }
}

impl fmt::Display for GuidPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for GuidPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
