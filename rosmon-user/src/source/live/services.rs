//! Answers what the graph asks about services.

use super::Live;
use crate::graph::{Fact, ServiceRequest};

/// A fact that is not returned comes later, by `live.errands.spawn`.
pub fn serve(_: &mut Live, request: ServiceRequest) -> Option<Fact> {
    match request {}
}
