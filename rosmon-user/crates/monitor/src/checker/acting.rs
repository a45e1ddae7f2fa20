//! From what the engines say to records, and to the handlers' actions.

use std::time::Duration;

use rosmon_engine::{News, Notice};
use rosmon_report::{Act, Record};
use rosmon_spec::Occasion;

use super::Checker;
use crate::Diagnostics;

/// While it has a node, whose news come by no descriptor.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

impl Checker {
    pub(super) fn report_notices(&mut self) {
        for cut in std::mem::take(&mut self.engines.output.cuts) {
            if !self.mutes.contains(&cut.property) {
                self.actors.cut(cut);
            }
        }
        for notice in std::mem::take(&mut self.engines.output.notices) {
            if let News::Violation(alert) = &notice.news
                && (self.episode.as_ref()).is_none_or(|(_, severity)| *severity < alert.severity)
            {
                self.episode = Some((alert.property.clone(), alert.severity));
            }
            if !self.mutes.hold(&notice) {
                self.announce(&notice);
            }
            self.diagnostics
                .iter_mut()
                .for_each(|it| it.has_news = true);
        }
    }

    /// The robot is told first.
    pub(super) fn announce(&mut self, notice: &Notice) {
        let record = Record::Notice(notice);
        if let News::Violation(alert) = &notice.news {
            self.actors
                .perform(&alert.property, alert.node.as_ref(), &alert.actions, record);
        }
        self.report(record);
        self.reactions
            .note(&notice.news, self.reached, &self.engines);
    }

    pub(super) fn react(&mut self) {
        for (property, occasion) in self
            .reactions
            .review(self.reached, &self.engines, |it| self.mutes.contains(it))
        {
            let engine = self.engines.engine_of(&property);
            let Some((time, (message, actions))) =
                engine.and_then(|it| Some((it.now(), it.respond(&property, occasion)?)))
            else {
                continue;
            };
            let act = Act::Reaction {
                property: property.clone(),
                handler: if occasion == Occasion::Blind {
                    "blind"
                } else {
                    "recovered"
                },
                message,
            };
            self.actors
                .perform(&property, None, &actions, Record::Act(time, &act));
            self.report(Record::Act(time, &act));
        }
    }

    pub(super) fn report_act(&mut self, act: &Act) {
        self.report(Record::Act(self.wall_time(self.reached), act));
    }

    pub(super) fn report_acts(&mut self) {
        let (acts, lost) = self.actors.poll();
        acts.iter().for_each(|it| self.report_act(it));
        lost.inspect(|it| self.report_lost_handlers(*it));
    }

    pub(super) fn publish_diagnostics(&mut self) {
        let reached = self.wall_time(self.reached);
        if let Some(diagnostics) = &mut self.diagnostics {
            diagnostics.poll(reached, &self.engines, &self.mutes, &self.actors.node);
        }
    }

    /// A silence that is to stop a robot can't wait for the next packet or sweep.
    pub(super) fn time_to_act(&self) -> Duration {
        if !self.actors.node.is_running() {
            return Duration::MAX;
        }
        let beat = self
            .diagnostics
            .as_ref()
            .map_or(LONGEST_SLEEP, Diagnostics::time_to_beat);
        self.engines.time_to_deadline().min(beat)
    }
}
