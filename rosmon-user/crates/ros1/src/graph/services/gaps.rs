//! The gaps for service calls that may go unseen.

use rosmon_event::{EventKind, GapId, Name, Scope};

use crate::graph::emitter::Emitter;

/// They close together.
#[derive(Default)]
pub struct ServiceGaps(Vec<GapId>);

impl ServiceGaps {
    /// Unless some are open already.
    pub fn open(&mut self, services: &[Name], cause: &str, emitter: &mut Emitter<'_>) {
        if self.0.is_empty() {
            self.add(services, cause, emitter);
        }
    }

    /// With no service named, it may be any.
    pub fn add(&mut self, services: &[Name], cause: &str, emitter: &mut Emitter<'_>) {
        for service in services {
            let reason = format!("calls to {service} may go unseen: {cause}");
            (self.0).push(emitter.open_gap(Scope::Service(service.clone()), reason));
        }
        if services.is_empty() {
            for kind in [EventKind::Call, EventKind::Reply] {
                let reason = format!("calls to any service may go unseen: {cause}");
                self.0.push(emitter.open_gap(Scope::Kind(kind), reason));
            }
        }
    }

    pub fn close(&mut self, emitter: &mut Emitter<'_>) {
        self.0
            .drain(..)
            .for_each(|gap| emitter.close_gap(gap, true));
    }
}

pub fn report_missed(services: &[Name], cause: &str, emitter: &mut Emitter<'_>) {
    let mut gaps = ServiceGaps::default();
    gaps.open(services, cause, emitter);
    gaps.close(emitter);
}
