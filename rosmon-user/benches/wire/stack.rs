//! ROS 1 or ROS 2, for the benchmarks that run on both.

use std::time::Duration;

use anyhow::Result;
use rosmon_bed::{Domain, Process, Ros2};

use crate::rig::Rig;

/// A subscriber may learn of a link this long after its publisher.
pub const MATCHING_TIME: Duration = Duration::from_secs(1);

pub struct Stack<'a> {
    pub rig: &'a Rig<'a>,
    /// Jazzy with its defaults, and so Fast DDS in shared memory. `None` is ROS 1.
    pub domain: Option<Domain<'a>>,
}

impl<'a> Stack<'a> {
    pub fn ros1(rig: &'a Rig<'a>) -> Self {
        Self { rig, domain: None }
    }

    pub fn ros2<'r: 'a>(rig: &'a mut Rig<'r>) -> Result<Self> {
        Ros2::Jazzy.install()?;
        rig.end_master()?;
        let domain = Some(Domain::on(&rig.host, Ros2::Jazzy));
        Ok(Self { rig, domain })
    }

    pub fn name(&self) -> &'static str {
        self.domain.as_ref().map_or("ROS 1", |_| "ROS 2")
    }

    pub fn python(&self) -> &'static str {
        self.domain.as_ref().map_or("rospy", |_| "rclpy")
    }

    /// A node in C++ or in C, which has carried out these orders.
    pub fn node(&self, name: &str, orders: &[impl AsRef<str>]) -> Result<Process> {
        let Some(domain) = &self.domain else {
            return self.rig.node(name, orders);
        };
        let mut program = domain.program("tests/nodes/rcl_node.c")?;
        let node = Process::start(name, program.arg(format!("/{name}")))?;
        orders.iter().try_for_each(|it| node.order(it.as_ref()))?;
        Ok(node)
    }

    /// A Python node that subscribes to these topics. On ROS 1 they are Twists.
    pub fn python_monitor(
        &self,
        kind: &str,
        topics: impl Iterator<Item = String>,
    ) -> Result<Process> {
        let mut program = match &self.domain {
            None => (self.rig.graph()).program("rosmon-user/benches/wire/nodes/monitor_node.py")?,
            Some(domain) => domain.program("rosmon-user/benches/wire/nodes/monitor_node2.py")?,
        };
        let kind = self.domain.as_ref().map(|_| kind);
        Process::start("monitor", program.args(kind).args(topics))
    }
}

pub fn dismiss(mut node: Process) -> Result<()> {
    node.tell("exit")?;
    node.await_exit().map(drop)
}
