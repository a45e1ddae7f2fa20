//! What the user has chosen for a live run.

use std::path::PathBuf;

use rosmon_event::Name;
use rosmon_gate::Keeper;
use rosmon_ros1::api::Endpoint;

pub struct Options {
    /// As the user named it; else it is looked for.
    pub master: Option<Endpoint>,
    pub msg_paths: Vec<PathBuf>,
    /// Never connect to a publisher.
    pub passive: bool,
    /// `None` where nothing is checked.
    pub keeper: Option<Keeper>,
    /// It is given the master, each time that has answered.
    pub on_master: Box<dyn Fn(Endpoint)>,
    /// Tells the user something. The text may quote the wire.
    pub notify: fn(&str),
}

/// What the background tasks share.
pub struct Settings {
    pub msg_paths: Vec<PathBuf>,
    pub passive: bool,
    /// The name by which rosmon introduces itself to nodes.
    pub own_name: Name,
    pub notify: fn(&str),
}
