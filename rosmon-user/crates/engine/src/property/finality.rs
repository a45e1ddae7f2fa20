//! A rule with one verdict watches nothing once it has given it.

use rosmon_event::Time;

use super::{RunningProperty, Shared};
use crate::instances::InstanceId;
use crate::logic::Standing;
use crate::notice::News;

impl RunningProperty {
    fn has_finished(&self, id: InstanceId) -> bool {
        self.instances[id].monitor.standing() == Standing::Finished
    }

    /// After a step or a deadline of an instance that was still watching. Of a rule with
    /// parameters, one that ends well is no news: every goal does.
    pub(super) fn report_if_finished(
        &self,
        id: InstanceId,
        time: Time,
        had_rulings: bool,
        shared: &mut Shared,
    ) {
        if shared.is_live && (had_rulings || self.parameters.is_empty()) && self.has_finished(id) {
            let (property, binding) = (self.name.clone(), self.binding(id));
            shared
                .notices
                .push(time, News::Finished { property, binding });
        }
    }

    pub(super) fn finished_instances(&self) -> usize {
        let ids = self.instances.ids().filter(|_| !self.parameters.is_empty());
        ids.filter(|&id| self.instances.gives_verdicts(id) && self.has_finished(id))
            .count()
    }
}
