//! Where the values that decide a verdict came from.

use super::{Memory, Slot, Variables};
use crate::belief::Cause;
use crate::explanation::{Explanation, Story};

/// The `scan` of `age(scan)` or, with a window, of `rate(scan, 1s)`.
fn measured(history: &str, has_window: bool) -> &str {
    let arguments = history
        .split_once('(')
        .and_then(|(_, rest)| rest.rsplit_once(if has_window { ',' } else { ')' }));
    arguments.map_or(history, |(first, _)| first.trim())
}

impl Variables {
    /// `is_at_event` is false for a verdict by the clock.
    pub fn explain(&self, slot: Slot, is_at_event: bool, story: &mut Story) {
        let held = self.held(slot);
        let [latest, before] = held.marks.each_ref().map(|it| it.get());
        let is_new = is_at_event && self.was_updated(slot);
        match (&held.memory, latest, before) {
            // What is unknown has decided nothing.
            (Memory::Latest(_), ..) if matches!(self.read(slot).exact(), Err(cause) if !matches!(cause, Cause::NoValueYet(_) | Cause::Expired(_))) =>
                {}
            (Memory::Latest(kept), Some(mark), _) => {
                let verb = if kept.is_set() { "set" } else { "deleted" };
                story.value(&held.name, verb, mark, is_new);
                if kept.expiry().is_some_and(|expiry| expiry <= self.now) {
                    story.remark(Explanation::of(format!("{} has expired", held.name)));
                }
            }
            (Memory::Previous(_), _, Some(mark)) => story.value(&held.name, "set", mark, false),
            (Memory::Interval(_), Some(latest), Some(before))
                if self.read(slot).exact().is_ok() =>
            {
                let name = measured(&held.name, false);
                story.run(name, 1, before.time, before);
                story.run(name, 1, latest.time, latest);
            }
            (Memory::Age(age), ..) if !is_new => {
                let name = measured(&held.name, false);
                latest.inspect(|mark| story.last(name, mark));
                match age.quiet_since() {
                    _ if held.gaps > 0 => {}
                    since if latest.is_some_and(|it| it.time == since) => {
                        story.remark(Explanation::of(format!("no {name} since")));
                    }
                    since => story.remark(Explanation::of(format!("no {name} since ")).time(since)),
                }
            }
            (Memory::Count(count), ..) => {
                let name = measured(&held.name, true);
                match (count.held(), latest) {
                    (Some((count, first)), Some(latest)) => {
                        story.run(name, count as u64, first, latest)
                    }
                    _ => {
                        latest.inspect(|mark| story.last(name, mark));
                        story.remark(Explanation::of(format!("no {name} in the window")));
                    }
                }
            }
            _ => {}
        }
    }
}
