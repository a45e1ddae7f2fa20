//! Offers the observer, in bulk, the lines that are like the one just read.

use rosmon_event::{Backoff, Event, EventKind, Observer, Table};

use super::{CachedName, LineDecoder, send};
use crate::jsonl::line::Line;
use crate::jsonl::message::JsonMessage;
use crate::jsonl::outline::Json;
use crate::jsonl::template::Template;
use crate::jsonl::time_key::TimeKey;

#[derive(Default)]
pub struct Runs {
    pub backoff: Backoff,
    table: Table,
    ends: Vec<usize>,
}

impl LineDecoder {
    /// `text` is the line that has just been read, and `rest` are whole lines that follow it. Says how
    /// many of those were taken, and how many bytes they have.
    #[inline(never)]
    pub fn skim(&mut self, text: &str, rest: &str, observer: &mut dyn Observer) -> (usize, usize) {
        let mut runs = std::mem::take(&mut self.runs);
        let taken = self.offer(text, rest, &mut runs, observer).unwrap_or(0);
        runs.backoff.note(taken);
        let last = taken.checked_sub(1);
        self.time = last.map(|it| runs.table.times[it]).or(self.time);
        let bytes = last.map_or(0, |it| runs.ends[it]);
        self.runs = runs;
        (taken, bytes)
    }

    fn offer(
        &self,
        text: &str,
        rest: &str,
        runs: &mut Runs,
        observer: &mut dyn Observer,
    ) -> Option<usize> {
        let mut members = Vec::new();
        let json = Json::outline(text, &mut members)?;
        let line = Line::read(json).ok()?;
        let is_usual = matches!(self.time_key, TimeKey::Usual) && !self.is_interrupted;
        (is_usual && line.node_event.is_none() && line.coverage.is_none()).then_some(())?;
        let (topic, message, actor) = match line.is_trace {
            true => (&self.trace, json, None),
            false => {
                let (topic, message) = self.only_message(line.messages?)?;
                (topic, message, self.unknown_actor.as_ref())
            }
        };
        let (_, wanted) = topic
            .wanted
            .iter()
            .find(|(kind, _)| *kind == EventKind::Send)?;
        let message = JsonMessage::outlined(message, &wanted.fields);
        let template = Template::of((text, json), message.outlined_fields())?;
        let (now, room) = (self.time?, runs.backoff.room());
        template.gather(
            rest,
            (now, self.clock_offset),
            room,
            (&mut runs.table, &mut runs.ends),
        );
        let event = Event {
            topic: Some(&topic.name),
            actor,
            ..send(now)
        };
        Some(observer.skim(runs.table.rows_from(0, &event)))
    }

    fn only_message<'a>(&self, messages: Json<'a>) -> Option<(&CachedName, Json<'a>)> {
        let mut messages = messages.members();
        let (topic, message) = messages.next().filter(|_| messages.next().is_none())?;
        Some((&self.cache[*self.names.get(&*topic.text())?], message))
    }
}
