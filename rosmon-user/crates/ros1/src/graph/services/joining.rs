//! Services after a change of demand.

use std::sync::Arc;

use super::{Services, Stage};
use crate::graph::Graph;
use crate::graph::taps::Purpose;

impl Graph<'_> {
    /// `self.demand` has just changed.
    pub(in crate::graph) fn redirect_services(&mut self) {
        let Services { demand, codecs, .. } = &mut self.services;
        *demand = Arc::clone(&self.demand);
        codecs.forget_all();
        for tap in self.taps.iter_mut() {
            if let Purpose::Service(link) = &mut tap.purpose
                && let Stage::Open(session) = &mut link.stage
            {
                session.codec =
                    codecs.recompile(&session.signature, &session.codec, demand, &mut self.outlet);
            }
        }
        self.services.tell_kernel(&mut self.outlet);
    }
}
