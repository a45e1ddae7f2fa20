//! Feeds a recording's parts to a consumer, as it was fed live.

use std::io::Read;

use super::entry::{Entry, Mark};
use super::reader::{Item, PartReader};
use super::teller::Teller;
use super::unrecorded::Unrecorded;
use crate::event::Time;
use crate::monitor::Consumer;
use crate::report::{CaptureStats, diagnose};
use crate::source::files::Damage;

pub struct Playback {
    teller: Teller,
    /// `None` before the first part.
    unrecorded: Option<Unrecorded>,
    pub now: Option<Time>,
    pub stats: CaptureStats,
}

impl Playback {
    pub fn new(consumer: &impl Consumer) -> Self {
        Self {
            teller: Teller::new(consumer.demand().clone()),
            unrecorded: None,
            now: None,
            stats: CaptureStats::default(),
        }
    }

    /// Each part goes on from the one before.
    pub fn play(
        &mut self,
        mut part: PartReader<impl Read>,
        consumer: &mut impl Consumer,
    ) -> Result<(), Damage> {
        // To a consumer that has the past already, the checkpoint is no news.
        let mut knows_past = self.unrecorded.is_some();
        let mut checkpoint_lines = part.begin.checkpoint;
        let unrecorded = match &mut self.unrecorded {
            Some(unrecorded) => unrecorded,
            none => none.insert(
                Unrecorded::new(consumer.demand().clone(), &part.begin.watched)
                    .map_err(|error| part.damage(error))?,
            ),
        };
        while !consumer.output_closed()
            && let Some(item) = part.next_item()?
        {
            match item {
                Item::Begin(_) => return Err(part.damage("its journal begins twice")),
                Item::End(end) => {
                    self.stats = CaptureStats {
                        packets_lost: end.packets_lost,
                        bytes_copied: end.bytes_copied,
                    }
                }
                Item::State(_) if knows_past || self.now.is_some() => {}
                Item::State(state) => match consumer.restore(&state) {
                    Some(Ok(())) => knows_past = true,
                    Some(Err(why)) => diagnose(format_args!(
                        "the recording's start counts as an attach: {why}"
                    )),
                    None => {}
                },
                Item::Entry(mut entry) => {
                    // Consumers count on times that never decrease, whoever wrote the file.
                    entry.delay_until(self.now.unwrap_or(Time::MIN));
                    let is_old_news = checkpoint_lines > 0 && knows_past;
                    checkpoint_lines = checkpoint_lines.saturating_sub(1);
                    self.now = self.now.max(entry.time());
                    if !is_old_news {
                        self.teller.tell(&entry, consumer);
                        unrecorded.review(&entry, consumer);
                    } else if let Entry::Mark(Mark::ClockOffset(_)) = entry {
                        self.teller.tell(&entry, consumer);
                    }
                }
            }
        }
        Ok(())
    }
}
