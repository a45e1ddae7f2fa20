//! Service connections: their frames to `call` and `reply` events.

use super::outlet::Outlet;
use super::taps::{Purpose, TapId};
use super::{Caller, Graph};
use crate::event::{Demand, Name, Time};
use crate::net::{Segment, Side};

pub enum ServiceRequest {}

pub enum ServiceFact {}

pub(super) struct Services;

pub(super) struct ServiceLink;

impl Services {
    pub fn new(_: &Demand) -> Self {
        Self
    }

    /// Holds back `ready`, for a second at most.
    pub fn is_attaching(&self) -> bool {
        false
    }
}

impl ServiceLink {
    pub fn buffered(&self) -> usize {
        0
    }

    /// It is about to be closed for holding too much.
    pub fn lose_sight(&mut self, _cause: &str, _: &mut Outlet<'_>) {}
}

impl Graph<'_> {
    /// What a connection that opens with a service client's header is for.
    pub(super) fn open_service(&mut self) -> Purpose {
        Purpose::Skipped
    }

    /// Pushes the segment through the tap's connection, and closes the tap when that is over.
    pub(super) fn take_service_segment(&mut self, _: TapId, _: Side, _: &Segment<'_>) {}

    pub(super) fn close_service(&mut self, _: ServiceLink, _client: &Caller) {}

    pub(super) fn take_service_fact(&mut self, _: ServiceFact) {}

    /// `self.registry.contacts(Role::Service, service)` may have changed.
    pub(super) fn service_changed(&mut self, _service: &Name) {}

    pub(super) fn services_lost_packets(&mut self) {}

    /// Says when to look again.
    pub(super) fn review_services(&mut self) -> Time {
        Time::MAX
    }

    pub(super) fn finish_services(&mut self) {}
}
