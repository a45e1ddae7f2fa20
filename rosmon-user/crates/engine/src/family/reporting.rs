//! The members' notices and summaries, as those of one property.

use std::collections::BTreeMap;

use rosmon_spec::SplitBy;
use serde::{Deserialize, Serialize};

use super::Family;
use crate::engine::Engine;
use crate::notice::{Misfit, News, Notice, Notices, PropertySummary, Status};

/// Stands for the blank, or for the family itself, among the members' indices.
const NO_MEMBER: usize = usize::MAX;

/// What the user has been told, and has yet to hear the end of.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Told {
    blind: Reasons,
    unchecked: Reasons,
}

/// By the member's index.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Reasons(BTreeMap<usize, String>);

impl Reasons {
    /// Whether it is news.
    fn begin(&mut self, member: usize, reason: &str) -> bool {
        let is_news = self.0.values().all(|known| known != reason);
        self.0.insert(member, reason.to_owned());
        is_news
    }

    /// Whether it was the last.
    fn end(&mut self, member: usize) -> bool {
        self.0.remove(&member).is_some() && self.0.is_empty()
    }
}

impl Told {
    /// Whether the user is to hear it.
    fn take(&mut self, member: usize, news: &News) -> bool {
        match news {
            News::Blind { reason, .. } => self.blind.begin(member, reason),
            News::Sighted { .. } => self.blind.end(member),
            News::Unchecked { reason, .. } => self.unchecked.begin(member, reason),
            News::Checked { .. } => self.unchecked.end(member),
            News::Violation(_) | News::Recovered { .. } | News::Finished { .. } => true,
        }
    }
}

impl Family {
    pub(super) fn forward_notices(&mut self, index: usize, notices: &mut Notices) {
        let member = &mut self.members[index];
        (member.engine.take_cuts().into_iter()).for_each(|it| notices.push_cut(it));
        for Notice { time, mut news } in member.engine.take_notices() {
            let binding = match &mut news {
                News::Violation(alert) => Some(&mut alert.binding),
                News::Recovered { binding, .. } | News::Finished { binding, .. } => Some(binding),
                _ => None,
            };
            if let Some(binding) = binding {
                binding.insert(0, (self.split.parameter.clone(), member.value.clone()));
            }
            if self.told.take(index, &news) {
                notices.push(time, news);
            }
        }
    }

    /// The blank gives no verdicts. While there is no member, it says why.
    pub(super) fn forward_blank_notices(&mut self, notices: &mut Notices) {
        if !self.blank.has_notices() {
            return;
        }
        self.blank.take_cuts();
        for Notice { time, news } in self.blank.take_notices() {
            let is_of_coverage = matches!(news, News::Unchecked { .. } | News::Checked { .. });
            if is_of_coverage && self.members.is_empty() && self.told.take(NO_MEMBER, &news) {
                notices.push(time, news);
            }
        }
    }

    fn say(&mut self, news: impl FnOnce(Vec<String>) -> News, notices: &mut Notices) {
        let news = news(vec![self.template.name.clone()]);
        if self.told.take(NO_MEMBER, &news) {
            notices.push(self.blank.now(), news);
        }
    }

    pub(super) fn note_first_member(&mut self, notices: &mut Notices) {
        self.say(|properties| News::Checked { properties }, notices);
    }

    pub(super) fn note_unseen(&mut self, reason: &str, notices: &mut Notices) {
        if self.unseen.is_none() {
            let reason = self.unseen.insert(reason.to_owned()).clone();
            self.say(|properties| News::Blind { properties, reason }, notices);
        }
    }

    /// Its handlers for the whole property read only what the members share.
    pub fn blank(&self) -> &Engine {
        &self.blank
    }

    pub fn name(&self) -> &str {
        &self.template.name
    }

    pub fn summary(&self) -> PropertySummary {
        let of_members = self.members.iter().flat_map(|it| it.engine.summaries());
        self.combine(of_members.collect(), self.blank.summaries())
    }

    /// The input has ended.
    pub fn finish(&mut self, notices: &mut Notices) -> PropertySummary {
        if self.blank.has_started() {
            self.tell_time(notices, |_, _| true);
        }
        let mut of_members = Vec::new();
        for index in 0..self.members.len() {
            of_members.extend(self.members[index].engine.finish());
            self.forward_notices(index, notices);
        }
        let of_blank = self.blank.finish();
        self.combine(of_members, of_blank)
    }

    pub fn misfits(&self) -> Vec<Misfit> {
        match self.members.is_empty() {
            true => self.blank.misfits(),
            false => self
                .members
                .iter()
                .flat_map(|it| it.engine.misfits())
                .collect(),
        }
    }

    /// The counts of all, with the status of the gravest.
    fn combine(
        &self,
        mut of_members: Vec<PropertySummary>,
        mut of_blank: Vec<PropertySummary>,
    ) -> PropertySummary {
        let gravest = (0..of_members.len())
            .rev()
            .max_by_key(|&it| of_members[it].gravity());
        let Some(gravest) = gravest else {
            return self.without_members(of_blank.remove(0));
        };
        let mut summary = of_members.swap_remove(gravest);
        for reason in summary
            .unchecked_reason
            .iter_mut()
            .chain(&mut summary.blind_reason)
        {
            let (parameter, value) = (&self.split.parameter, &self.members[gravest].value);
            *reason = format!("for ${parameter}={value}, {reason}");
        }
        summary.finished_instances += usize::from(std::mem::take(&mut summary.is_finished));
        for other in &of_members {
            summary.add_counts(other);
            summary.open_episodes += other.open_episodes;
            summary.finished_instances += other.finished_instances + usize::from(other.is_finished);
            summary.is_blind |= other.is_blind;
            summary.has_absence |= other.has_absence;
            summary.has_obligation |= other.has_obligation;
            summary.judged_after = summary.judged_after.max(other.judged_after);
            summary.unchecked_reason = summary
                .unchecked_reason
                .or_else(|| other.unchecked_reason.clone());
            summary.blind_reason = summary.blind_reason.or_else(|| other.blind_reason.clone());
        }
        if self.unseen.is_some() && matches!(summary.status, Status::Ok | Status::Pending) {
            (summary.status, summary.verdict) = (Status::Blind, Status::Blind);
            (summary.blind_spells, summary.blind_reason) =
                (summary.blind_spells + 1, self.unseen.clone());
        }
        summary
    }

    fn without_members(&self, blank: PropertySummary) -> PropertySummary {
        let may_be_absent = match &self.split.by {
            SplitBy::Namespace { used, .. } => used
                .iter()
                .all(|it| self.template.needs.optional.contains(it)),
            SplitBy::Element(keyed) => keyed.iter().all(|it| {
                let mut optional = self.template.needs.optional.iter();
                optional.any(|need| need.name == it.channel.subject)
            }),
        };
        let nothing = || format!("no value of ${} appeared", self.split.parameter);
        let reason = blank
            .unchecked_reason
            .clone()
            .or_else(|| self.unseen.clone());
        let reason = reason.or_else(|| (!may_be_absent).then(nothing));
        PropertySummary {
            status: if reason.is_some() {
                Status::Unchecked
            } else {
                Status::Ok
            },
            verdict: Status::Ok,
            severity: self.template.severity,
            unchecked_reason: reason,
            steps: 0,
            violations: 0,
            episodes: 0,
            open_episodes: 0,
            blind_spells: 0,
            is_blind: false,
            blind_reason: None,
            has_obligation: false,
            is_finished: false,
            finished_instances: 0,
            judged_after: None,
            margin: None,
            triggers: blank.triggers.map(|_| 0),
            ..blank
        }
    }
}
