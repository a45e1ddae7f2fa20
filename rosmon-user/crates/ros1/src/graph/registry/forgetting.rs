//! Forgetting the nodes whose process has ended, so that new names don't pile up for hours.

use rosmon_event::{Name, NameSet, Time};

use super::Registry;

impl Registry {
    /// A subscriber is judged when its publisher answers, however late, so those that `wait` stay.
    pub fn forget_exited(&mut self, now: Time, wait: impl FnOnce() -> NameSet<Name>) {
        let gone = self.exited.take_long_gone(now);
        if !gone.is_empty() {
            self.history.forget(&gone, &wait());
            self.directory.forget(&gone);
            self.processes.forget(&gone);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use rosmon_event::{Actor, Demand, Observation, Observer, Origin, Pid, Process, Visibility};

    use super::*;
    use crate::api::Role;
    use crate::graph::emitter::{Emitter, Provenance};
    use crate::graph::requests::Owner;

    struct Deaf;

    impl Observer for Deaf {
        fn observe(&mut self, _: Observation<'_>) {}
    }

    fn at(seconds: u64) -> Time {
        Time::default() + Duration::from_secs(seconds)
    }

    fn name(port: u16) -> Name {
        Name::new(&format!("/node_{port}"))
    }

    /// The node of process `owner` has a subscription, which `caller` makes and ends.
    fn visit(registry: &mut Registry, port: u16, owner: u32, caller: u32) {
        let process = Some(Process {
            pid: Some(caller),
            ..Process::default()
        });
        let actor = Arc::new(Actor {
            peer: None,
            process,
        });
        let mut observer = Deaf;
        let emitter = &mut Emitter::new(Demand::default(), Visibility::ALL, at(0), &mut observer);
        let (node, api) = (&name(port), &format!("http://robot:{port}/"));
        let provenance = Provenance::new(Origin::Seen, &actor);
        let subscription = (Role::Subscriber, Name::new("/scan"));
        registry.directory.expect(node, api);
        registry.admit(
            node,
            api,
            Owner::Genuine(Some(Pid(owner))),
            provenance,
            emitter,
        );
        registry.add(node, subscription.clone(), None, provenance, emitter);
        registry.remove(node, &subscription, provenance, emitter);
    }

    /// Whether its subscription and its port are known.
    fn remembers(registry: &Registry, port: u16) -> (bool, bool) {
        let subscribers = (registry.history).subscribers(&name(port), &Name::new("/scan"));
        (
            subscribers.count() > 0,
            registry.node_at(port, true).is_some(),
        )
    }

    #[test]
    fn a_node_is_forgotten_a_minute_after_its_process_ends_and_never_before() {
        let mut registry = Registry::default();
        visit(&mut registry, 5001, 1, 1);
        visit(&mut registry, 5002, 2, 2);
        registry.process_exited(Pid(1), at(10));

        registry.forget_exited(at(69), NameSet::default);
        assert_eq!(remembers(&registry, 5001), (true, true));
        registry.forget_exited(at(85), NameSet::default);
        assert_eq!(remembers(&registry, 5001), (false, false));
        registry.forget_exited(at(86_400), NameSet::default);
        assert_eq!(remembers(&registry, 5002), (true, true));
    }

    #[test]
    fn a_subscription_stays_while_it_can_still_excuse_a_link() {
        let mut registry = Registry::default();
        let (reused, unanswered, by_a_tool, of_a_tool) = (5001, 5002, 5003, 5004);
        visit(&mut registry, unanswered, 2, 2);
        visit(&mut registry, by_a_tool, 30, 3);
        visit(&mut registry, of_a_tool, 4, 40);
        for pid in 1..=4 {
            registry.process_exited(Pid(pid), at(0));
        }
        visit(&mut registry, reused, 1, 1);

        registry.forget_exited(at(600), || NameSet::from_iter([name(unanswered)]));

        for port in [reused, unanswered, by_a_tool, of_a_tool] {
            assert!(remembers(&registry, port).0, "{port}");
        }
    }
}
