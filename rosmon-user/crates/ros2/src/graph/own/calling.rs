//! Its calls to services, in the way of each server's vendor.

use super::OwnParticipant;
use crate::graph::assemblies::Sample;
use crate::graph::calls::{cyclone_id, lift_header};
use crate::rtps::builder::Change;
use crate::rtps::{EntityId, GuidPrefix, Number, SampleId, Vendor};

/// What Fast DDS's clients write for a number that they leave to the writer.
const UNKNOWN_NUMBER: Number = -1 << 32;
const ENCAPSULATION_BYTES: usize = 4;

impl OwnParticipant {
    /// The last 8 bytes of a prefix are random.
    fn client(&self) -> [u8; 8] {
        std::array::from_fn(|at| self.prefix.0[4 + at])
    }

    /// `request` is a whole sample. Gives the call's number.
    pub fn call(
        &mut self,
        (writer, reader): (EntityId, EntityId),
        server: GuidPrefix,
        mut request: Vec<u8>,
    ) -> Number {
        let change = if self.vendor_of(server) == Some(Vendor::CYCLONE) {
            let header = [self.client(), (self.history(writer).last + 1).to_le_bytes()];
            request.splice(ENCAPSULATION_BYTES..ENCAPSULATION_BYTES, header.concat());
            Change::Value(request)
        } else {
            Change::Related(SampleId(self.prefix.with(reader), UNKNOWN_NUMBER), request)
        };
        self.write(writer, change)
    }

    /// Leaves a plain sample. `None` for a reply to another client.
    pub fn answered_call(&self, server: GuidPrefix, reply: &mut Sample<'_>) -> Option<Number> {
        if self.vendor_of(server) == Some(Vendor::CYCLONE) {
            lift_header(reply)?;
        }
        Some(reply.related.filter(|it| self.has_made(*it))?.1)
    }

    pub fn has_made(&self, call: SampleId) -> bool {
        call.0.prefix == self.prefix || call == cyclone_id(self.client(), call.1)
    }
}
