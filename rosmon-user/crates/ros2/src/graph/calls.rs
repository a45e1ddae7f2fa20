//! Pairs a service's replies with its requests. Each vendor has its own way to name a call.

use std::collections::VecDeque;

use rosmon_event::{Name, NameMap, Time};

use super::assemblies::Sample;
use crate::rtps::{Cursor, Guid, Number, SampleId};

/// After the encapsulation: 8 bytes for the client, and the call's number.
pub const CYCLONE_HEADER_BYTES: usize = 16;
/// Past this, the oldest call is forgotten, and its reply names no client.
const MAX_REMEMBERED: usize = 65_536;

/// The id under which Cyclone's calls are kept.
pub fn cyclone_id(client: [u8; 8], number: Number) -> SampleId {
    let mut guid = [0; 16];
    guid[..8].copy_from_slice(&client);
    SampleId(Guid::from_bytes(guid), number)
}

/// Takes Cyclone's header out of the sample, and keeps it as `related`.
pub fn lift_header(sample: &mut Sample<'_>) -> Option<()> {
    let mut cursor = Cursor::of_sample(&sample.known)?;
    sample.related = Some(cyclone_id(cursor.array()?, cursor.i64()?));
    sample.known.to_mut().drain(4..4 + CYCLONE_HEADER_BYTES);
    sample.length = sample.length.checked_sub(CYCLONE_HEADER_BYTES as u32)?;
    Some(())
}

/// Fast DDS names a request by its client's reader of replies, and by its own sequence number.
pub fn fast_dds_id(writer: Guid, request: &Sample<'_>) -> SampleId {
    let reader = request
        .related
        .map(|it| it.0)
        .filter(|it| *it != Guid::default());
    SampleId(reader.unwrap_or(writer), request.number)
}

#[derive(Default)]
pub struct Calls {
    /// Each with its client, and when it was made.
    unanswered: NameMap<SampleId, (Name, Time)>,
    by_age: VecDeque<SampleId>,
}

impl Calls {
    pub fn note_call(&mut self, id: SampleId, client: &Name, now: Time) {
        while let Some(oldest) = self.by_age.front().copied()
            && (self.by_age.len() >= MAX_REMEMBERED || !self.unanswered.contains_key(&oldest))
        {
            self.by_age.pop_front();
            self.unanswered.remove(&oldest);
        }
        self.by_age.push_back(id);
        self.unanswered.insert(id, (client.clone(), now));
    }

    pub fn answer(&mut self, id: SampleId) -> Option<(Name, Time)> {
        self.unanswered.remove(&id)
    }
}
