//! What an alert says.

use rosmon_event::{Event, Name, Time};
use rosmon_spec::{Occasion, Scalar, Severity};

use super::{Carrier, RunningProperty};
use crate::explanation::{Mark, Story};
use crate::instances::InstanceId;
use crate::notice::Alert;
use crate::reasons;
use crate::variables::{Slot, Variables};

impl RunningProperty {
    pub(super) fn binding(&self, id: InstanceId) -> Vec<(String, Scalar)> {
        let named = self.parameters.iter().zip(&self.instances[id].values);
        named
            .filter_map(|((name, _), value)| Some((name.clone(), value.clone()?)))
            .collect()
    }

    pub(super) fn alert(
        &self,
        id: InstanceId,
        (occasion, severity): (Occasion, Severity),
        time: Time,
        event: Option<&Event<'_>>,
        by_nan: bool,
        variables: &Variables,
    ) -> Alert {
        let binding = self.binding(id);
        let mut message = self.wording.message(occasion, variables);
        if by_nan {
            message += &reasons::blame_nan(&self.read, variables);
        }
        // With no event to blame, an instance still knows whom it is about.
        let bound = |wanted: fn(&Carrier) -> bool| {
            let (parameter, _) = self
                .carriers
                .iter()
                .flatten()
                .find(|(_, carrier)| wanted(carrier))?;
            Some(Name::new(
                &self.instances[id].values[*parameter].as_ref()?.to_string(),
            ))
        };
        let named_value = |&slot: &Slot| (variables.name(slot).to_owned(), variables.value(slot));
        let mut story = Story::new(Mark::new(time, event), self.instances.has_forgotten);
        self.instances[id].monitor.explain(occasion, &mut story);
        for test in std::mem::take(&mut story.tests) {
            let mut read = Vec::new();
            self.tests[test].collect_slots(&mut read);
            read.into_iter()
                .for_each(|slot| variables.explain(slot, event.is_some(), &mut story));
        }
        let (explanation, causes) = story.tell();
        Alert {
            explanation,
            causes,
            property: self.name.clone(),
            severity,
            verdict: self.wording.verdict(occasion),
            message,
            node: event.map_or_else(
                || bound(|it| matches!(it, Carrier::Node)),
                |it| it.node.cloned(),
            ),
            subject: event.map_or_else(
                || {
                    self.triggers
                        .bound_subject()
                        .zip(bound(|it| matches!(it, Carrier::Topic)))
                },
                |it| it.kind.subject().zip(it.topic.cloned()),
            ),
            actor: event
                .map_or_else(
                    || self.instances[id].blame.as_ref()?.actor(time),
                    |it| it.actor,
                )
                .cloned(),
            values: self
                .read
                .iter()
                .filter(|&&slot| variables.is_single(slot))
                .map(named_value)
                .chain(self.keys.shown(event))
                .collect(),
            binding,
            commands: self.wording.commands(occasion),
        }
    }
}
