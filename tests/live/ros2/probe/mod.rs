//! ROS 2 with its default settings, which the probe shows.

mod counting;
mod harmless;
mod libraries;
mod limits;

use rosmon_bed::{Domain, Process, Ros2, Stream};

use crate::rig::{Puppet, Robot};

const LIMIT: &str = "
Source:
    topic: cmd_vel
Property:
    ltl limit: [] cmd_vel.linear.x <= 16
";

fn as_shipped(robot: &Robot, ros: Ros2) -> Domain<'_> {
    Domain::on(&robot.host, ros)
}

/// The tests' ROS is in none of the usual places, so a library is found only once a node has it.
pub fn await_libraries(rosmon: &Process, count: usize) {
    let is_ours = |line: &str| line.contains("probing Fast DDS") && !line.contains("/opt/ros/");
    rosmon.await_lines(Stream::Stderr, count, is_ours).unwrap();
}

/// Has a C /planner publish on /cmd_vel to a C /base.
fn link_up([planner, base]: &[Puppet; 2]) {
    planner.order("advertise Twist /cmd_vel");
    base.order("subscribe Twist /cmd_vel");
    planner.order("await-subscribers 1");
}

fn planner_and_base(domain: &Domain) -> [Puppet; 2] {
    ["/planner", "/base"].map(|name| Puppet::on_rcl(domain, name))
}

/// The subscriber gets all that was published since the last time, of which a tenth is at fault.
#[track_caller]
fn assert_got(subscriber: &Puppet, count: usize) {
    subscriber.order(&format!("await {count}"));
    let expected = format!("{count} {}", count / 10);
    // Its latencies follow.
    let got = subscriber.reported("got ").pop().unwrap();
    assert!(
        got.starts_with(&format!("{expected} ")),
        "{got} for {expected}"
    );
}
