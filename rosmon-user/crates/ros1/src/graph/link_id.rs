//! The identity of a link, whatever transport carries it.

/// It is never given out twice, so an answer that comes late can't be taken for a newer link's.
/// A connection that carries calls has one too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinkId {
    /// Its place in the table of connections, which a later one may take.
    pub(super) slot: usize,
    pub(super) serial: u64,
}
