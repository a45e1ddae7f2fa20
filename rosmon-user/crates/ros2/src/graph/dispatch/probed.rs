//! From what the probe has copied, or found in a process's memory, to the parts that read packets.

use rosmon_common::probe::{Change, Record};
use rosmon_event::Pid;

use super::Graph;
use crate::graph::backlog::Item;
use crate::graph::blind_spots::UNPROBED;
use crate::graph::probes::Sight;
use crate::graph::requests::{Probed, Recalled, Request, WriterMode};
use crate::rtps::names::Channel;
use crate::rtps::{Body, Content, Data, EntityId, Guid, GuidPrefix, Number, SampleId, Vendor};

const MISREAD: &str = "its Fast DDS is not laid out as its version says";

fn number([high, low]: [u32; 2]) -> Number {
    Number::from(high.cast_signed()) << 32 | Number::from(low)
}

fn writer_of(change: &Change) -> Guid {
    Guid::from_bytes(change.writer.to_bytes())
}

fn whole<'a>(change: &Change, bytes: &'a [u8]) -> Data<'a> {
    Data {
        number: number(change.number),
        content: match change.kind {
            0 => Content::Value,
            _ => Content::End,
        },
        key_hash: Some(Guid::from_bytes(change.instance.to_bytes())),
        related: None,
        length: change.length,
        offset: 0,
        fragment_size: 0,
        bytes,
        is_cut: false,
    }
}

fn is_secure_announcer(entity: EntityId) -> bool {
    [
        EntityId::PUBLICATIONS_WRITER,
        EntityId::SUBSCRIPTIONS_WRITER,
    ]
    .map(EntityId::secure)
    .contains(&entity)
}

impl Graph<'_> {
    pub(super) fn take_record(&mut self, record: &Record, bytes: &[u8]) {
        let pid = (record.pid != 0).then_some(Pid(record.pid));
        if !record.change.is_sound() {
            return self.fail_probes(pid, MISREAD);
        }
        let (writer, related) = (writer_of(&record.change), record.related);
        let related = SampleId(
            Guid::from_bytes(related.endpoint.to_bytes()),
            number(related.number),
        );
        let data = Data {
            related: Some(related).filter(|it| it.0 != Guid::default()),
            offset: record.offset,
            is_cut: record.offset.saturating_add(record.copied) >= record.end
                && record.end < record.change.length,
            ..whole(&record.change, bytes)
        };
        if writer.entity == EntityId::PARTICIPANTS_WRITER {
            self.take_participant_data((writer.prefix, None), Vendor::FAST_DDS, &data);
        }
        if self.probes.sight(writer.prefix) != Some(&Sight::Live) {
            let is_known = self.participants.all.contains_key(&writer.prefix);
            if is_known
                && self
                    .probes
                    .note_sample(writer.prefix, pid, &mut self.emitter)
            {
                self.follow_sight(vec![writer.prefix]);
            } else if is_known {
                return;
            } else if pid.is_some_and(|it| self.domains.strange_processes.contains(&it)) {
                self.domains.note_stranger(writer.prefix, self.emitter.now);
            }
        }
        self.take_announcement(writer, &data);
        let announced = data
            .key_hash
            .filter(|it| !writer.entity.is_users() && it.prefix == writer.prefix);
        announced.inspect(|&it| self.endpoints.note_probed_birth(it));
        self.settle();
        if writer.entity.is_users() {
            if self
                .blind_spots
                .note_sample(writer, &mut self.doubts, &mut self.emitter)
                && self.streams.lacks_any_before(writer, data.number)
            {
                self.deliver(Item::Missed(writer, UNPROBED));
            }
            self.take_users(writer, None, Body::Data(data));
            self.settle();
        }
    }

    /// The writer has no later sample, so this stands for a heartbeat too.
    fn take_announcement(&mut self, writer: Guid, data: &Data<'_>) {
        if is_secure_announcer(writer.entity)
            && !self.feeds.contains(writer)
            && self.probes.get(writer.prefix).is_some()
        {
            self.feeds.add_overheard(writer);
        }
        let first = match self.endpoints.get(writer) {
            None => 1,
            Some(endpoint) if endpoint.channel == Channel::Nodes => data.number,
            Some(_) => return,
        };
        if self.feeds.contains(writer) {
            self.take_fed_data(writer, data);
            self.feeds
                .note_heartbeat(writer, (first, data.number), false);
            self.review_shortly();
        }
    }

    /// For a participant of this host, once its process is known.
    pub(super) fn start_probing(&mut self, prefix: GuidPrefix) -> Option<()> {
        let participant = self.participants.all.get(&prefix)?;
        if self.settings.has_probes
            && participant.vendor == Vendor::FAST_DDS
            && participant.pid().is_some()
        {
            self.probes
                .start(prefix, participant.pid(), &mut self.emitter);
        }
        Some(())
    }

    /// The probe comes before the encryption, and would show what the owner meant to hide.
    pub(super) fn hide_if_secure(&mut self, prefix: GuidPrefix) {
        let is_secure = (self.participants.all.get(&prefix)).is_some_and(|it| it.data.is_secure);
        if is_secure && self.settings.has_probes && !self.settings.reads_secured {
            self.probes.refuse(prefix, "it is secured");
            self.emitter.request(Request::SetMode(
                prefix.with(EntityId::ANY),
                WriterMode::Skip,
            ));
            self.follow_sight(vec![prefix]);
        }
    }

    pub(super) fn take_probe_answer(&mut self, pid: Pid, answer: &Result<Probed, String>) {
        if self.older_processes.note_probe(pid, answer.is_ok()) {
            self.emitter.request(Request::Recall(pid));
        }
        let participants = self.probes.note_answer(pid, answer);
        self.follow_sight(participants);
    }

    pub(super) fn fail_probes(&mut self, pid: Option<Pid>, why: &str) {
        let participants = self.probes.fail(pid, why);
        self.follow_sight(participants);
        self.settle();
    }

    fn follow_sight(&mut self, participants: Vec<GuidPrefix>) {
        for prefix in participants {
            let is_probed = self.probes.sight(prefix) == Some(&Sight::Live);
            self.endpoints
                .set_probed(prefix, is_probed, &mut self.participants, &mut self.emitter);
            self.emitter.review_soon();
        }
    }

    pub(super) fn take_recalled(&mut self, pid: Pid, mut samples: Vec<Recalled>) {
        let is_of_itself =
            |it: &mut Recalled| writer_of(&it.change).entity == EntityId::PARTICIPANTS_WRITER;
        for Recalled { change, bytes } in samples.extract_if(.., is_of_itself) {
            let prefix = writer_of(&change).prefix;
            self.take_participant_data((prefix, None), Vendor::FAST_DDS, &whole(&change, &bytes));
        }
        self.recalled.push((pid, samples));
    }

    /// Each writer's history is whole, so the numbers that it lacks are of samples that have left it.
    pub(super) fn review_recalled(&mut self) {
        for (pid, mut samples) in std::mem::take(&mut self.recalled) {
            samples.sort_by_key(|it| {
                let writer = writer_of(&it.change);
                (writer.entity.is_users(), writer, number(it.change.number))
            });
            for history in samples.chunk_by(|one, other| one.change.writer == other.change.writer) {
                let (writer, mut last) = (writer_of(&history[0].change), 0);
                for Recalled { change, bytes } in history {
                    self.take_announcement(writer, &whole(change, bytes));
                    last = number(change.number);
                }
                self.feeds.note_heartbeat(writer, (last + 1, last), false);
            }
            self.older_processes.note_recalled(pid);
        }
    }
}
