//! Puts each user writer's samples in order, through repairs, multicast and a copy for each reader.

mod order;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use rosmon_event::{GapId, Origin, Time};

use self::order::{Order, Place};
use super::assemblies::{Assemblies, Need, Sample};
use super::backlog::{Destination, Item};
use super::emitter::Emitter;
use super::watches::{ENCAPSULATION_BYTES, Watches};
use crate::rtps::{Bitmap, Content, Data, Guid, Number};

/// Fast DDS asks its readers what they lack every 3 s, and that question may be lost too.
const REPAIR_TIMEOUT: Duration = Duration::from_secs(10);
/// Datagrams that were swapped on the way come within this.
const REORDER_TIMEOUT: Duration = Duration::from_millis(50);
/// A busy publisher may pause between two fragments.
const FRAGMENT_TIMEOUT: Duration = Duration::from_secs(1);
/// A longer wait must not pass for a silence.
const QUIET_AFTER: Duration = Duration::from_millis(20);
/// Of one writer, and of all together.
const MAX_HELD: usize = 65_536;
const MAX_HELD_BYTES: usize = 256 << 20;
const HELD_OVERHEAD: usize = 256;
/// No reader's copy of a sample is this far behind another's, unless it is a replay.
const LONGEST_LAG: Duration = Duration::from_secs(1);
const MAX_RECEIPTS: usize = 4 * MAX_HELD;

/// What discovery says of a writer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// It ran before the attach.
    pub is_older: bool,
    /// It replays its history to a new reader.
    pub is_durable: bool,
    pub has_reader: bool,
    pub is_repaired: bool,
    /// Each reader has a filter, so a sample that is not sent was meant for none.
    pub is_filtered: bool,
    /// It tells the time, so a sample that waited would leave other topics' messages dated too early.
    pub is_clock: bool,
}

#[derive(Default)]
struct Stream {
    /// `None` stands for the end of an instance, which takes a number but is no message.
    order: Order<Option<Sample<'static>>>,
    traits: Option<Traits>,
    /// The copies that have passed of samples that have yet to be given.
    receipts: BTreeSet<(Number, Destination)>,
    /// Those up to here were published before it was followed. `None` until that can be told.
    older: Option<Number>,
    /// When its first sample was given.
    started: Option<Time>,
    /// The next sample that is given may not follow on the last one that a property has seen.
    is_broken: bool,
    has_sent: bool,
    /// Packets were lost since its last sample, so that may not be its latest.
    is_outdated: bool,
    /// Packets were lost, so its next hole may be rosmon's alone, which no reader asks to have repaired.
    may_lack_alone: bool,
    quiet_gap: Option<GapId>,
}

#[derive(Default)]
pub struct Streams {
    all: BTreeMap<Guid, Stream>,
    stalled: BTreeSet<Guid>,
    assemblies: Assemblies,
    output: Output,
    /// What is published now need not be counted.
    pub is_attaching: bool,
}

#[derive(Default)]
struct Output {
    items: VecDeque<Item<'static>>,
    held_bytes: usize,
}

fn cost(sample: Option<&Sample<'_>>) -> usize {
    HELD_OVERHEAD + sample.map_or(0, |it| it.known.len())
}

impl Stream {
    fn traits(&self) -> Traits {
        self.traits.unwrap_or_default()
    }

    fn item<'a>(&self, writer: Guid, sample: Sample<'a>) -> Item<'a> {
        let traits = self.traits();
        let origin = match traits.is_older && traits.is_durable && Some(sample.number) <= self.older
        {
            true => Origin::Initial,
            false => Origin::Seen,
        };
        Item::Sample(writer, sample, origin)
    }

    /// Whether a sample that is older than the first that was given dates from before the attach.
    fn is_history(&self, number: Number, now: Time) -> bool {
        let Traits {
            is_older,
            is_durable,
            ..
        } = self.traits();
        Some(number) <= self.older
            || (is_older && is_durable && self.started.is_some_and(|it| it + LONGEST_LAG < now))
    }

    /// A late copy of one of the samples up to here must not pass for its latest.
    fn pass(&mut self, number: Number) {
        if !self.traits().is_durable {
            self.older = self.older.max(Some(number));
            self.order.pass(number);
        }
    }

    /// Passes on the receipts of a sample that has just been given.
    fn release_receipts(&mut self, writer: Guid, given: Number, output: &mut Output) {
        while let Some(&(number, to)) = self.receipts.first().filter(|(it, _)| *it <= given) {
            self.receipts.pop_first();
            (output.items).extend((number == given).then_some(Item::Receipt(writer, number, to)));
        }
    }

    fn release(&mut self, writer: Guid, now: Time, output: &mut Output) {
        while let Some((number, sample)) = self.order.release(now) {
            output.held_bytes -= cost(sample.as_ref());
            (output.items).extend(sample.map(|it| self.item(writer, it)));
            self.release_receipts(writer, number, output);
        }
    }

    fn give_up_hole(&mut self, writer: Guid, now: Time, output: &mut Output) {
        if !self.traits().is_filtered || (self.traits().is_repaired && !self.order.is_abandoned()) {
            let cause = "a sample was lost and not repaired";
            output.items.push_back(Item::Missed(writer, cause));
        }
        self.may_lack_alone = false;
        self.order.skip(now);
        self.release(writer, now, output);
    }

    fn most_held(&self) -> usize {
        if self.traits().is_clock { 0 } else { MAX_HELD }
    }

    fn timeout(&self) -> Duration {
        let is_coming =
            self.traits().is_repaired && !self.order.is_abandoned() && !self.may_lack_alone;
        let is_overtaken = self.order.held_count() > 0;
        match (is_coming, is_overtaken) {
            (true, _) => REPAIR_TIMEOUT,
            (false, true) if self.traits().is_filtered => Duration::ZERO,
            (false, true) => REORDER_TIMEOUT,
            (false, false) => FRAGMENT_TIMEOUT,
        }
    }

    fn flush(&mut self, writer: Guid, now: Time, output: &mut Output) {
        while self.order.stalled_since().is_some() {
            self.give_up_hole(writer, now, output);
        }
    }
}

impl Streams {
    /// Gives a sample that is next in its order. All else that has become due comes from `next_item`.
    pub fn take<'a>(
        &mut self,
        (writer, to): (Guid, Option<Destination>),
        data: &Data<'a>,
        need: &impl Need,
        emitter: &mut Emitter<'_>,
    ) -> Option<Item<'a>> {
        let (stream, output) = (self.all.entry(writer).or_default(), &mut self.output);
        let (now, number) = (emitter.now, data.number);
        let to = to.filter(|_| data.offset == 0 && data.content == Content::Value);
        let receipt = to.map(|to| Item::Receipt(writer, number, to));
        stream.has_sent = true;
        if self.is_attaching && stream.traits().is_older {
            // The filter cut it to its number, since its writer had yet to be named.
            if data.is_cut && data.bytes.len() < ENCAPSULATION_BYTES as usize {
                stream.pass(number);
                return None;
            }
            // The missing ones may have gone by before the attach, so that nobody asks for them.
            if stream.order.place(number) == Place::Early && stream.order.held_count() == 0 {
                stream.order.restart();
            }
        }
        let place = stream.order.place(number);
        let sample = match place {
            Place::Given => return receipt,
            Place::BeforeRun if stream.is_history(number, now) => return None,
            Place::BeforeRun | Place::Late if stream.traits().is_clock => return receipt,
            Place::Held => None,
            _ if data.content == Content::End => Some(None),
            _ => self.assemblies.take(now, writer, data, need).map(Some),
        };
        let is_given = sample.is_some() && place != Place::Early;
        if !is_given && stream.receipts.len() < MAX_RECEIPTS {
            stream.receipts.extend(to.map(|to| (number, to)));
        }
        let mut next = None;
        match (sample, place) {
            (None, _) => stream.order.note_fragment(number, data.offset == 0, now),
            (Some(sample), Place::Early) => {
                output.held_bytes += cost(sample.as_ref());
                (stream.order).hold(number, sample.map(Sample::into_owned), now);
                while stream.order.held_count() > stream.most_held()
                    || (output.held_bytes > MAX_HELD_BYTES && stream.order.held_count() > 0)
                {
                    stream.give_up_hole(writer, now, output);
                }
            }
            (Some(sample), Place::Next) => {
                if stream.started.is_none() {
                    stream.started = Some(now);
                    // A successor's first samples may lag on another link, or have reached nobody.
                    stream.is_broken |= number > 1 && !stream.traits().is_older;
                    stream.older = stream.older.max(self.is_attaching.then_some(number - 1));
                }
                let is_broken =
                    std::mem::take(&mut stream.is_broken) || stream.order.jumps_to(number);
                stream.order.give(number, now);
                stream.is_outdated = false;
                next = sample.map(|it| stream.item(writer, it));
                if is_broken {
                    output.items.push_back(Item::Break(writer));
                    output.items.extend(next.take().map(Item::into_owned));
                }
                output.items.extend(receipt);
                stream.release_receipts(writer, number, output);
                stream.release(writer, now, output);
            }
            (Some(sample), _) => {
                stream.order.give(number, now);
                let sample = sample.map(|it| stream.item(writer, it.into_owned()));
                let items = [
                    Some(Item::LateStart(writer)),
                    sample,
                    receipt,
                    Some(Item::LateEnd),
                ];
                output.items.extend(items.into_iter().flatten());
            }
        }
        self.note_stall(writer, emitter);
        next
    }

    pub fn next_item(&mut self) -> Option<Item<'static>> {
        self.output.items.pop_front()
    }

    pub fn note_heartbeat(
        &mut self,
        writer: Guid,
        (first, last): (Number, Number),
        emitter: &mut Emitter<'_>,
    ) {
        let stream = self.all.entry(writer).or_default();
        // Only a durable writer replays. What another sends now may well date from after the attach.
        let may_be_history = self.is_attaching || stream.traits().is_durable;
        if !stream.order.has_given() && stream.traits().is_older && may_be_history {
            stream.older.get_or_insert(last);
        }
        stream.has_sent = true;
        stream.order.note_last(last, emitter.now);
        stream.order.abandon(1, first - 1);
        self.note_stall(writer, emitter);
    }

    pub fn note_gap(
        &mut self,
        writer: Guid,
        start: Number,
        further: Bitmap,
        emitter: &mut Emitter<'_>,
    ) {
        if let Some(Stream { order, .. }) = self.all.get_mut(&writer) {
            order.abandon(start, further.base - 1);
            further.numbers().for_each(|it| order.abandon(it, it));
            self.note_stall(writer, emitter);
        }
    }

    fn note_stall(&mut self, writer: Guid, emitter: &mut Emitter<'_>) {
        if let Some(stream) = self.all.get(&writer)
            && let Some(since) = stream.order.stalled_since()
        {
            self.stalled.insert(writer);
            let wait = stream.quiet_gap.map_or(QUIET_AFTER, |_| Duration::MAX);
            emitter.review_at(since + wait.min(stream.timeout()));
        } else if self.stalled.contains(&writer) {
            emitter.review_at(emitter.now + QUIET_AFTER);
        }
    }

    /// The samples up to here went by before discovery had named their writer.
    pub fn pass(&mut self, writer: Guid, number: Number) {
        if let Some(stream) = self.all.get_mut(&writer) {
            stream.pass(number);
        }
    }

    /// A latched value that was asked for is news only if no sample has been seen.
    pub fn accept_latched(&mut self, writer: Guid, number: Number, now: Time) -> bool {
        let stream = self.all.entry(writer).or_default();
        let is_first = (std::mem::take(&mut stream.is_outdated) || !stream.order.has_given())
            && stream.order.held_count() == 0;
        if is_first {
            (stream.older, stream.started) = (Some(number), Some(now));
            stream.order.give(number, now);
            if !stream.traits().has_reader {
                stream.order.restart();
            }
        }
        is_first
    }

    /// Newcomers have been given this latched value, which may yet pass on its way to a reader.
    pub fn note_latched(&mut self, writer: Guid, number: Number) {
        if let Some(stream) = self.all.get_mut(&writer) {
            stream.is_broken |= stream.order.place(number) != Place::Given;
        }
    }

    pub fn lacks_any_before(&self, writer: Guid, number: Number) -> bool {
        (self.all.get(&writer)).is_some_and(|it| it.order.first_missing() < number)
    }

    /// Whether it has been seen to send anything to a reader.
    pub fn has_sent(&self, writer: Guid) -> bool {
        self.all.get(&writer).is_some_and(|it| it.has_sent)
    }

    /// Whether a sample has been given that is the writer's latest.
    pub fn has_latest(&self, writer: Guid) -> bool {
        self.all
            .get(&writer)
            .is_some_and(|it| it.order.has_given() && !it.is_outdated)
    }

    pub fn is_outdated(&self, writer: Guid) -> bool {
        self.all.get(&writer).is_some_and(|it| it.is_outdated)
    }

    pub fn set_traits(&mut self, writer: Guid, traits: Traits, now: Time) {
        let stream = self.all.entry(writer).or_default();
        if stream
            .traits
            .is_some_and(|it| it.has_reader != traits.has_reader)
        {
            stream.flush(writer, now, &mut self.output);
            stream.order.restart();
            // What it replays now may have been published while nobody listened.
            if !self.is_attaching {
                stream.older.get_or_insert(0);
            }
        }
        stream.traits = Some(traits);
    }

    /// Gives all that is held, and follows each writer afresh.
    pub fn restart_all(&mut self, now: Time) {
        for (writer, stream) in &mut self.all {
            stream.flush(*writer, now, &mut self.output);
            stream.order.restart();
            (stream.is_outdated, stream.may_lack_alone) = (true, true);
        }
    }

    pub fn contains(&self, writer: Guid) -> bool {
        self.all.contains_key(&writer)
    }

    /// Gives all that is held of the writer, whose holes can't be repaired any more.
    pub fn flush(&mut self, writer: Guid, now: Time) {
        if let Some(stream) = self.all.get_mut(&writer) {
            stream.flush(writer, now, &mut self.output);
        }
    }

    /// A sample that is still on its way when the run ends is no loss.
    pub fn finish(&mut self, now: Time) {
        for (writer, stream) in &mut self.all {
            let is_overdue = |since: Time| since + FRAGMENT_TIMEOUT <= now;
            if stream.order.held_count() > 0 || stream.order.stalled_since().is_some_and(is_overdue)
            {
                stream.flush(*writer, now, &mut self.output);
            }
        }
    }

    /// Gives all that is held of the writer, and forgets it.
    pub fn remove(&mut self, writer: Guid, emitter: &mut Emitter<'_>) {
        if let Some(mut stream) = self.all.remove(&writer) {
            stream.flush(writer, emitter.now, &mut self.output);
            stream.quiet_gap.inspect(|&it| emitter.close_gap(it, false));
            self.stalled.remove(&writer);
        }
    }

    /// Gives up the holes that are overdue, and says when the next is.
    pub fn review(&mut self, watches: &Watches, emitter: &mut Emitter<'_>) -> Time {
        let (now, mut next) = (emitter.now, Time::MAX);
        self.stalled.retain(|&writer| {
            let Some(stream) = self.all.get_mut(&writer) else {
                return false;
            };
            while (stream.order.stalled_since()).is_some_and(|it| it + stream.timeout() <= now) {
                stream.give_up_hole(writer, now, &mut self.output);
            }
            let Some(since) = stream.order.stalled_since() else {
                (self.output.items).extend(stream.quiet_gap.take().map(Item::GapEnd));
                return false;
            };
            next = next.min(since + stream.timeout());
            if since + QUIET_AFTER > now {
                next = next.min(since + QUIET_AFTER);
            } else if let Some(watch) = watches.get(writer).filter(|_| stream.quiet_gap.is_none()) {
                let reason = format!("{} waits for a sample to be sent again", watch.subject);
                stream.quiet_gap = Some(emitter.open_gap(watch.delay_scope(), reason, true));
            }
            true
        });
        next
    }

    pub fn sweep(&mut self, now: Time) {
        self.assemblies.sweep(now);
    }
}
