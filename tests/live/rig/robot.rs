//! The computer that a test runs on.

use std::process::Command;
use std::sync::{Condvar, LazyLock, Mutex};

use rosmon_bed::{Domain, Graph, Host, Process, Ros, Ros2, is_root};

use super::ROSMON;

static ROS: LazyLock<Ros> =
    LazyLock::new(|| Ros::find().expect("`cargo xtask test` installs what is missing"));

/// Each rosmon's ring takes about 100 MB of kernel memory, and each graph half a core.
const ROBOTS_AT_ONCE: usize = 4;
static ROBOTS: Mutex<usize> = Mutex::new(0);
static ROBOT_ENDED: Condvar = Condvar::new();

struct Turn;

impl Turn {
    fn wait() -> Self {
        let crowded = |robots: &mut usize| *robots == ROBOTS_AT_ONCE;
        let robots = ROBOTS.lock().unwrap();
        *ROBOT_ENDED.wait_while(robots, crowded).unwrap() += 1;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *ROBOTS.lock().unwrap() -= 1;
        ROBOT_ENDED.notify_one();
    }
}

pub struct Robot {
    master: Option<Process>,
    pub host: Host,
    _turn: Turn,
}

impl Robot {
    /// A host named `robot`, with a master on port 11311.
    pub fn start() -> Self {
        let mut robot = Self::without_master();
        robot.master = Some(robot.graph().start_master().unwrap());
        robot
    }

    pub fn without_master() -> Self {
        assert!(
            is_root(),
            "the live tests need root: see docs/dev/testing.md"
        );
        let turn = Turn::wait();
        Self {
            master: None,
            host: Host::boot("robot").unwrap(),
            _turn: turn,
        }
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph::on(&self.host, &ROS)
    }

    /// The settings for ROS 2 nodes that use no shared memory.
    pub fn domain(&self, ros: Ros2) -> Domain<'_> {
        Domain::on(&self.host, ros).over_udp()
    }

    /// The settings for nodes of a graph that spans hosts.
    pub fn graph_at<'a>(host: &'a Host, address: &str, master_address: &str) -> Graph<'a> {
        Graph::on(host, &ROS)
            .with("ROS_IP", address)
            .with("ROS_MASTER_URI", &format!("http://{master_address}:11311"))
    }

    /// Starts a program of tests/nodes.
    pub fn launch(&self, file: &str, arguments: &[&str]) -> Process {
        let source = format!("tests/nodes/{file}");
        let mut program = self.graph().program(&source).unwrap();
        Process::start(file, program.args(arguments)).unwrap()
    }

    /// On this host alone, as for `std_msgs/msg/String.msg`.
    pub fn hide_definition(&self, file: &str) {
        let hide = format!(
            "for path in /usr/share/{file} /opt/ros/*/share/{file}; do
                 test ! -e $path || mount --bind /dev/null $path
             done"
        );
        self.host.shell(&hide).unwrap();
    }

    /// rosmon, with no ROS variable set.
    pub fn rosmon(&self) -> Command {
        self.host.command(ROSMON)
    }

    /// What a command such as `mute polite 1h` prints, on stderr if it fails.
    pub fn give(&self, order: &str) -> Result<String, String> {
        let output = self.rosmon().args(order.split(' ')).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        match output.status.success() {
            true => Ok(text(&output.stdout)),
            false => Err(text(&output.stderr)),
        }
    }
}

/// When rosmon starts: before the nodes, or once they are linked.
#[derive(Clone, Copy, Debug)]
pub enum Attach {
    Early,
    Late,
}

impl Attach {
    pub fn order<M, N>(self, rosmon: impl FnOnce() -> M, nodes: impl FnOnce() -> N) -> (M, N) {
        match self {
            Self::Early => (rosmon(), nodes()),
            Self::Late => {
                let nodes = nodes();
                (rosmon(), nodes)
            }
        }
    }
}
