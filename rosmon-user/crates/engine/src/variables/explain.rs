//! Where the values that decide a verdict came from.

use rosmon_event::Time;

use super::memory::Memory;
use super::variable::{Source, Variable};
use crate::explanation::{Explanation, ExplanationBuilder};
use crate::slot::Slot;
use crate::truth::Cause;

/// The `scan` of `age(scan)` or, with a window, of `rate(scan, 1s)`.
fn measured(history: &str, has_window: bool) -> &str {
    let arguments = history
        .split_once('(')
        .and_then(|(_, rest)| rest.rsplit_once(if has_window { ',' } else { ')' }));
    arguments.map_or(history, |(first, _)| first.trim())
}

/// `is_new` means that the event of the verdict has updated it.
pub fn explain(
    variable: &Variable,
    slot: Slot,
    is_new: bool,
    now: Time,
    builder: &mut ExplanationBuilder,
) {
    let [latest, before] = variable.marks.each_ref().map(|it| it.get());
    match (&variable.memory, latest, before) {
        // What is unknown has decided nothing.
        (Memory::Latest(_), ..) if matches!(variable.read(slot, now).exact(), Err(cause) if !matches!(cause, Cause::NoValueYet(_) | Cause::Expired(_))) =>
            {}
        (Memory::Latest(kept), Some(mark), _) => {
            let verb = if kept.is_set() { "set" } else { "deleted" };
            builder.value(&variable.name, verb, mark, is_new);
            if kept.expiry().is_some_and(|expiry| expiry <= now) {
                builder.remark(Explanation::of(format!("{} has expired", variable.name)));
            }
        }
        (Memory::Held(_), Some(mark), _) => builder.value(&variable.name, "taken", mark, is_new),
        (Memory::Age(_), ..) if variable.patterns.is_empty() => {}
        (Memory::Age(_), latest, _) if let Source::Lookup(_) = variable.source => {
            let name = variable.name.trim_end_matches(".age");
            latest.inspect(|mark| builder.value(name, "set", mark, is_new));
        }
        (Memory::Previous(_), _, Some(mark)) => builder.value(&variable.name, "set", mark, false),
        (Memory::Interval(_), Some(latest), Some(before))
            if variable.read(slot, now).exact().is_ok() =>
        {
            let name = measured(&variable.name, false);
            builder.run(name, 1, before.time, before);
            builder.run(name, 1, latest.time, latest);
        }
        (Memory::Age(age), ..) if !is_new => {
            let name = measured(&variable.name, false);
            latest.inspect(|mark| builder.last(name, mark));
            match age.quiet_since() {
                _ if variable.gaps > 0 => {}
                since if latest.is_some_and(|it| it.time == since) => {
                    builder.remark(Explanation::of(format!("no {name} since")));
                }
                since => builder.remark(Explanation::of(format!("no {name} since ")).time(since)),
            }
        }
        (Memory::Count(count), ..) => {
            let name = measured(&variable.name, true);
            match (count.held(), latest) {
                (Some((count, first)), Some(latest)) => {
                    builder.run(name, count as u64, first, latest)
                }
                _ => {
                    latest.inspect(|mark| builder.last(name, mark));
                    builder.remark(Explanation::of(format!("no {name} in the window")));
                }
            }
        }
        _ => {}
    }
}
