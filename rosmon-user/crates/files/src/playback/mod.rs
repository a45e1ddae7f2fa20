//! The messages of bags, MCAPs and `.db3`s, as events in time order.

mod calls;
mod codec;
mod coverage;
mod definitions;
mod latches;
mod loaders;
mod merge;
mod service;
mod streams;
mod timeline;

use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result};
use rosmon_event::{Demand, NameKind, Observation, Observer, Scope, Time};

use self::loaders::{Job, Loaded, Loaders};
use self::merge::Merge;
use self::streams::Streams;
use self::timeline::Timeline;
use super::damage::Damage;
use super::part::Part;

/// An observer that also takes warnings and progress.
pub trait PlaybackObserver: Observer {
    fn notice(&mut self, text: &str);

    /// `done` and `total` are bytes. False stops the playback.
    fn report_progress(&mut self, done: u64, total: u64) -> bool;
}

struct Playback<'a, A> {
    parts: &'a [Part],
    observer: &'a mut A,
    streams: Streams,
    timeline: Timeline,
    merge: Merge,
    /// For each part, what was found only as it played.
    damage: Vec<Option<Damage>>,
    has_reported_disorder: bool,
}

/// Gives the damage of each part.
pub fn play(
    parts: &[Part],
    demand: &Demand,
    msg_paths: &[PathBuf],
    observer: &mut impl PlaybackObserver,
) -> Result<Vec<Option<Damage>>> {
    let (streams, numbering) =
        Streams::new(parts, demand, msg_paths, &mut |text| observer.notice(text));
    let mut jobs: Vec<_> = (parts.iter().zip(&numbering).enumerate())
        .flat_map(|(index, (part, numbering))| {
            let job = move |block| Job {
                index,
                part,
                numbering,
                block,
            };
            part.contents.blocks.iter().map(job)
        })
        .collect();
    jobs.sort_by_key(|job| job.block.start);
    let mut playback = Playback {
        parts,
        timeline: coverage::plan(parts, demand),
        observer,
        streams,
        merge: Merge::default(),
        damage: vec![None; parts.len()],
        has_reported_disorder: false,
    };
    thread::scope(|scope| playback.run(&jobs, Loaders::start(scope, &jobs)?))?;
    let found = playback.damage.into_iter().zip(parts);
    Ok((found.map(|(damage, part)| damage.or_else(|| part.contents.damage.clone()))).collect())
}

impl<A: PlaybackObserver> Playback<'_, A> {
    fn run(&mut self, jobs: &[Job<'_>], mut loaders: Loaders<'_>) -> Result<()> {
        const NO_ROOM: &str = "can't sort the messages in a temporary file (see TMPDIR)";
        let size = |job: &Job<'_>| job.block.bytes.end - job.block.bytes.start;
        let (mut done, total) = (0, jobs.iter().map(size).sum());
        self.timeline.begin(self.observer);
        for connection in self
            .parts
            .iter()
            .flat_map(|it| it.contents.connections.values())
        {
            let node = Some(NameKind::Node).zip(connection.node.as_ref());
            let service = Some(NameKind::Service).zip(connection.service.as_ref());
            for (kind, name) in node
                .into_iter()
                .chain(service)
                .chain([(NameKind::Topic, &connection.topic)])
            {
                self.observer.observe(Observation::Listed(kind, name));
            }
        }
        for job in jobs {
            // Of messages at one time, those that come first in their file go first.
            self.deliver_before(Some(job.block.start))
                .context(NO_ROOM)?;
            if !self.observer.report_progress(done, total) {
                return Ok(());
            }
            done += size(job);
            let loaded = loaders.next(self.merge.take_spare())?;
            self.admit(job, loaded).context(NO_ROOM)?;
        }
        self.deliver_before(None).context(NO_ROOM)?;
        self.streams.finish(&mut self.timeline);
        self.timeline.finish(self.observer);
        Ok(())
    }

    /// Nothing more is read of a part once it has shown damage.
    fn admit(&mut self, job: &Job<'_>, Loaded { load, fault }: Loaded) -> std::io::Result<()> {
        if self.damage[job.index].is_some() {
            return Ok(());
        }
        let is_new = |damage: &Damage| !job.part.knows_of(job.block, damage);
        if let Some((damage, complete_until)) = fault.filter(|(damage, _)| is_new(damage)) {
            let from = complete_until.unwrap_or(job.block.start);
            coverage::plan_damage(self.parts, job.index, &damage, from, &mut self.timeline);
            self.damage[job.index] = Some(damage);
        }
        self.merge.add((job.index, job.block.bytes.start), load)
    }

    fn deliver_before(&mut self, limit: Option<Time>) -> std::io::Result<()> {
        let mut last = None;
        self.merge
            .drain_before(limit, |stated, stream, message, following| {
                let time = self.timeline.advance(stated, self.observer);
                if time > stated && !std::mem::replace(&mut self.has_reported_disorder, true) {
                    let name = &self.parts[self.streams.part_of(stream)].name;
                    let fault = format!("the index of {name} misstates its times");
                    self.observer.notice(&format!(
                        "{fault}; a message that comes late takes the time of the one before"
                    ));
                    coverage::plan_from_now(Scope::Time, fault, &mut self.timeline);
                    self.timeline.advance(time, self.observer);
                }
                self.streams
                    .deliver(stream, time, message, &mut self.timeline, self.observer);
                last = Some(time);
                let Some((load, entries)) =
                    following.filter(|_| time == stated && self.streams.backoff.is_due())
                else {
                    return 0;
                };
                let end = limit.unwrap_or(Time::MAX).min(self.timeline.next_change());
                let run = entries
                    .iter()
                    .take_while(|it| it.source == stream && it.time < end);
                let taken = (self.streams).skim(
                    stream,
                    run.map(|it| (it.time, load.message(it))),
                    self.observer,
                );
                if let Some(entry) = entries[..taken].last() {
                    last = Some(self.timeline.advance(entry.time, self.observer));
                }
                taken
            })?;
        // Results are printed at a tick.
        if let Some(time) = last {
            self.observer.observe(Observation::Tick(time));
        }
        Ok(())
    }
}
