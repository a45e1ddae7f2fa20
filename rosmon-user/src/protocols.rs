//! The one place that chooses the protocols for the loops: ROS 1 and ROS 2, side by side.

use std::path::PathBuf;

use anyhow::Result;
use rosmon_capture::{Host, LiveResponder};
use rosmon_event::Transport;
use rosmon_gate::Keeper;
use rosmon_node::Directions;
use rosmon_protocol::{Both, Responder};
use rosmon_report::diagnose;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1_source as ros1;
use rosmon_ros2_source as ros2;

/// What the user has chosen for a live run.
pub struct Options {
    pub master: Option<Endpoint>,
    pub domain: Option<ros2::NamedDomain>,
    pub msg_paths: Vec<PathBuf>,
    pub passive: bool,
    pub attacher: Option<ros2::probe::Attacher>,
    pub reads_secured: bool,
    pub is_service: bool,
    pub is_enforcing: bool,
    pub keeper: Option<Keeper>,
    /// For rosmon's own node.
    pub directions: Directions,
}

pub fn notify(text: &str) {
    diagnose(text);
}

/// Before any scenario is read.
pub fn declare() {
    let only_of_ros2 = (ros2::TRANSPORTS.into_iter()).filter(|it| !ros1::TRANSPORTS.contains(it));
    Transport::declare_all(&Vec::from_iter(
        ros1::TRANSPORTS.into_iter().chain(only_of_ros2),
    ));
}

pub fn for_host(host: &mut Host, options: Options) -> Result<impl LiveResponder + use<>> {
    let [to_master, to_peers] = [options.directions.clone(), options.directions];
    let of_ros1 = ros1::Options {
        master: options.master,
        msg_paths: options.msg_paths.clone(),
        passive: options.passive,
        keeper: options.keeper,
        on_master: Box::new(move |it| to_master.set_master(it)),
        notify,
    };
    let of_ros2 = ros2::Options {
        domain: options.domain,
        msg_paths: options.msg_paths,
        passive: options.passive,
        attacher: options.attacher,
        reads_secured: options.reads_secured,
        is_service: options.is_service,
        is_enforcing: options.is_enforcing,
        on_peers: Box::new(move |domain, peers| to_peers.set_domain(domain, Some(peers))),
        notify,
    };
    Ok(Both {
        first: ros1::Live::open(host, of_ros1)?,
        second: ros2::Live::open(host, of_ros2)?,
        notify,
    })
}

pub fn for_capture(msg_paths: &[PathBuf], domain: Option<u32>) -> impl Responder {
    Both {
        first: ros1::Captured { msg_paths, notify },
        second: ros2::Captured {
            msg_paths,
            domain,
            notify,
        },
        notify,
    }
}
