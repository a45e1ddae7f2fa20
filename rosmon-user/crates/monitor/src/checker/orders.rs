//! What an operator may ask of a live run, on the command line or over HTTP.

use rosmon_event::Name;
use rosmon_report::Act;

use super::Checker;
use crate::control::{Answer, Control, Order};
use crate::mutes::MAX_MUTE;

impl Checker {
    pub(super) fn take_orders(&mut self) {
        while let Some(property) = self.mutes.first_expired() {
            self.unmute(property, None);
        }
        for call in self.control.as_mut().map(Control::poll).unwrap_or_default() {
            let answer = call
                .order
                .as_ref()
                .map_err(String::clone)
                .and_then(|it| self.obey(it, &call.by));
            self.control
                .iter()
                .for_each(|it| it.answer(&call, answer.clone()));
        }
    }

    /// `by` says who has given it, for the record.
    pub fn obey(&mut self, order: &Order, by: &str) -> Answer {
        if self.service.is_none() {
            return Err("that is only for a live run".to_owned());
        }
        self.diagnostics
            .iter_mut()
            .for_each(|it| it.has_news = true);
        match order {
            Order::Mute { length, .. } if length.is_zero() || *length > MAX_MUTE => Err(format!(
                "a mute lasts more than no time, and {} hours at most",
                MAX_MUTE.as_secs() / 3600
            )),
            Order::Mute { property, length } => {
                self.ensure_running(property)?;
                self.mutes.begin(property, *length);
                let seconds = length.as_secs_f64();
                self.report_act(&Act::Muted {
                    property: property.clone(),
                    seconds,
                    by: by.to_owned(),
                });
                Ok(format!("{property} is muted for {seconds} s"))
            }
            Order::Unmute { property } if self.mutes.contains(property) => {
                self.unmute(property.clone(), Some(by.to_owned()));
                Ok(format!("{property} is no longer muted"))
            }
            Order::Unmute { property } => self
                .ensure_running(property)
                .map(|()| format!("{property} was not muted")),
            Order::Release { node } => self.release(node.as_deref().map(Name::new), by),
        }
    }

    fn ensure_running(&self, property: &str) -> Result<(), String> {
        if self.engines.engine_of(property).is_some() {
            return Ok(());
        }
        let names = self.engines.members().map(|it| it.property.name.as_str());
        Err(match rosmon_spec::nearest(property, names) {
            Some(name) => format!("no property is called `{property}`; did you mean `{name}`?"),
            None => format!("no property is called `{property}`"),
        })
    }

    /// What is still wrong then is no longer kept from anyone.
    fn unmute(&mut self, property: String, by: Option<String>) {
        let held = self.mutes.end(&property).unwrap_or_default();
        self.report_act(&Act::Unmuted {
            property: property.clone(),
            by,
        });
        let summary = self
            .engines
            .engine_of(&property)
            .and_then(|it| it.summary(&property));
        if summary.is_some_and(|it| it.open_episodes > 0) {
            held.iter().for_each(|it| self.announce(it));
        }
        self.reactions
            .end_mute(&property, self.reached, &self.engines);
    }

    fn release(&mut self, node: Option<Name>, by: &str) -> Answer {
        let released = self
            .actors
            .gate
            .iter()
            .flat_map(|it| it.release(node.as_ref()));
        let released = Vec::from_iter(released.map(|it| it.to_string()));
        for node in &released {
            self.report_act(&Act::Released {
                node: node.clone(),
                by: by.to_owned(),
            });
        }
        match (released.is_empty(), node) {
            (false, _) => Ok(format!("released {}", released.join(", "))),
            (true, Some(node)) => Err(format!(
                "the gate has neither cut {node} off nor tied it to a program"
            )),
            (true, None) => Ok("nobody was cut off".to_owned()),
        }
    }
}
