//! Datagrams to the ROS 2 node that handlers speak by.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Name, Time};
use rosmon_files::msg_files::find_ros2;
use rosmon_ros2::graph::Request;
use rosmon_ros2::node::{Node, Outlet};
use rosmon_ros2::rtps::GuidPrefix;

use super::DIVIDER;

pub fn run(mut input: &[u8]) {
    let text = Arc::new(find_ros2("std_msgs/String", None, &[], None).expect("it is built in"));
    let mut node = Node::new(Name::new("/rosmon"), GuidPrefix([7; 12]), 5000, 0);
    node.seek_peers();
    let outlets = [None, Some(Arc::clone(&text))].map(|response| {
        let (name, message) = (Name::new("/chatter"), Arc::clone(&text));
        node.open(Outlet {
            name,
            message,
            response,
            is_latched: true,
        })
    });
    let (mut now, sender) = (Time::default(), Ipv4Addr::LOCALHOST);
    while !input.is_empty() {
        let end = input
            .array_windows()
            .position(|it| it == DIVIDER)
            .unwrap_or(input.len());
        node.receive(now, sender, &input[..end]);
        input = input.get(end + DIVIDER.len()..).unwrap_or_default();
        for outlet in outlets {
            node.send(outlet, vec![0, 1, 0, 0, 1, 0, 0, 0, 0]);
            node.audience(outlet);
        }
        now = now + Duration::from_millis(20);
        node.review(now, &[sender]);
        // No locator can aim it at another host.
        for request in node.requests.drain(..) {
            assert!(
                !matches!(request, Request::Send { to, .. } if *to.ip() != sender && !to.ip().is_multicast())
            );
        }
    }
    outlets.into_iter().for_each(|it| node.close(it));
}
