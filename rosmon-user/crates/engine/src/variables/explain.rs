//! Where the values that decide a verdict came from.

use rosmon_event::Time;

use super::memory::Memory;
use super::variable::Held;
use crate::belief::Cause;
use crate::explanation::{Explanation, Story};
use crate::slot::Slot;

/// The `scan` of `age(scan)` or, with a window, of `rate(scan, 1s)`.
fn measured(history: &str, has_window: bool) -> &str {
    let arguments = history
        .split_once('(')
        .and_then(|(_, rest)| rest.rsplit_once(if has_window { ',' } else { ')' }));
    arguments.map_or(history, |(first, _)| first.trim())
}

/// `is_new` means that the event of the verdict has updated it.
pub fn explain(held: &Held, slot: Slot, is_new: bool, now: Time, story: &mut Story) {
    let [latest, before] = held.marks.each_ref().map(|it| it.get());
    match (&held.memory, latest, before) {
        // What is unknown has decided nothing.
        (Memory::Latest(_), ..) if matches!(held.read(slot, now).exact(), Err(cause) if !matches!(cause, Cause::NoValueYet(_) | Cause::Expired(_))) =>
            {}
        (Memory::Latest(kept), Some(mark), _) => {
            let verb = if kept.is_set() { "set" } else { "deleted" };
            story.value(&held.name, verb, mark, is_new);
            if kept.expiry().is_some_and(|expiry| expiry <= now) {
                story.remark(Explanation::of(format!("{} has expired", held.name)));
            }
        }
        (Memory::Previous(_), _, Some(mark)) => story.value(&held.name, "set", mark, false),
        (Memory::Interval(_), Some(latest), Some(before))
            if held.read(slot, now).exact().is_ok() =>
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
