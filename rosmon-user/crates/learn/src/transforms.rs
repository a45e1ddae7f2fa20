//! The rules on /tf, which is many streams on one topic: each transform must stay fresh.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{Message, Time};
use serde::Deserialize;

use super::bounds::{number_text, significant};
use super::draft::{Draft, Rule};

const MAX_LINKS: usize = 200;
const MIN_UPDATES: u64 = 20;
/// A transform that rests for longer comes on demand.
const MAX_PAUSE: Duration = Duration::from_secs(5);
const LEAST_LIMIT: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct TfMessage {
    transforms: Vec<Stamped>,
}

#[derive(Deserialize)]
struct Stamped {
    header: Header,
    child_frame_id: String,
}

#[derive(Deserialize)]
struct Header {
    frame_id: String,
}

struct Link {
    updates: u64,
    /// How long after the start it first came.
    delay: Duration,
    latest: Time,
    longest_pause: Duration,
}

/// By parent and child.
#[derive(Default)]
pub struct Links(BTreeMap<[String; 2], Link>);

/// `None` unless it can stand in a scenario as it is.
fn frame(name: &str) -> Option<String> {
    let name = name.trim_start_matches('/');
    let is_plain = |it: char| it.is_alphanumeric() || "_/-.".contains(it);
    ((1..256).contains(&name.len()) && name.chars().all(is_plain)).then(|| name.to_owned())
}

impl Links {
    /// `json` is a buffer.
    pub fn take(&mut self, message: &dyn Message, now: Time, uptime: Duration, json: &mut Vec<u8>) {
        json.clear();
        let read = (message.write_json(json).ok()).and_then(|()| serde_json::from_slice(json).ok());
        for stamped in read.map_or(Vec::new(), |it: TfMessage| it.transforms) {
            let ends = frame(&stamped.header.frame_id).zip(frame(&stamped.child_frame_id));
            let Some(ends) = ends.filter(|(a, b)| a != b).map(<[String; 2]>::from) else {
                continue;
            };
            if self.0.len() < MAX_LINKS || self.0.contains_key(&ends) {
                let link = self.0.entry(ends).or_insert(Link {
                    updates: 0,
                    delay: uptime,
                    latest: now,
                    longest_pause: Duration::ZERO,
                });
                link.longest_pause = link.longest_pause.max(now.since(link.latest));
                (link.updates, link.latest) = (link.updates + 1, now);
            }
        }
    }

    pub fn write(&self, end: Time, draft: &mut Draft<'_>) {
        draft.heading(&["TRANSFORMS. Each may rest for three times its longest pause."]);
        for ([parent, child], link) in &self.0 {
            let what = format!("the transform from {parent} to {child}");
            let pause = link.longest_pause.max(end.since(link.latest));
            if link.updates < MIN_UPDATES || pause > MAX_PAUSE {
                draft.note(&format!("{what}: it was not steady"));
                continue;
            }
            let [pause, limit] = [pause, LEAST_LIMIT.max(3 * pause)]
                .map(|it| number_text(significant(it.as_secs_f64(), 2)));
            let (name, mut rule) = (draft.fresh(child, "fresh"), Rule::default());
            rule.comment = format!("{what} paused for at most {pause} s");
            rule.lines = vec![
                format!("ltl {name}: [] age(tf(\"{parent}\", \"{child}\")) <= {limit}s"),
                format!("@violation: print \"{what} is stale\""),
            ];
            if link.delay > LEAST_LIMIT / 2 {
                let grace = (2 * link.delay).as_secs() + 1;
                rule.lines.push(format!("grace: {grace}s"));
            }
            draft.add(rule);
        }
    }
}
