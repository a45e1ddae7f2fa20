//! The robot that runs all day, and a laptop on its network.

use std::process::Command;

use rosmon_bed::{Graph, Host, Process, Signal, Stream, in_checkout};

use crate::rig::{Library, Puppet, Robot};

pub const ROBOT: &str = "10.0.0.1";
pub const LAPTOP: &str = "10.0.0.2";

pub struct Day<'a> {
    pub here: Graph<'a>,
    pub laptop: Graph<'a>,
    /// The guard and the node of each alert of severity `info` that the day has earned.
    pub notes: Vec<String>,
    /// A rospy node that hears /chatter from the start.
    pub viewer: Puppet,
    /// A node on the laptop that hears /chatter, and is heard on /orders, from the start.
    pub console: Puppet,
    /// Copies /chatter to /relayed.
    relay: Process,
    nodelet_manager: Process,
    /// Runs the master, /rosout, /base and /arm.
    pub roslaunch: Supervisor,
}

impl<'a> Day<'a> {
    pub fn begin(robot: &'a Robot, laptop: &'a Host) -> Self {
        let package = in_checkout("tests/nodes/workaday");
        let here = Robot::graph_at(&robot.host, ROBOT, ROBOT)
            .searching("ROS_PACKAGE_PATH", &package, "/usr/share")
            .with_nodelet("tests/nodes/workaday/forward_nodelet.cpp")
            .unwrap();
        let laptop = Robot::graph_at(laptop, LAPTOP, ROBOT);

        let roslaunch = Supervisor::start(&here, "roslaunch workaday robot.launch");
        for up in ["up /base", "arm is up"] {
            roslaunch.0.await_text(Stream::Stdout, up).unwrap();
        }
        let relay = start(
            here.tool("topic_tools", "relay"),
            "/chatter /relayed __name:=relay",
        );
        let nodelet_manager = start(here.tool("nodelet", "nodelet"), "manager __name:=manager");
        let viewer = Puppet::start(&here, Library::Rospy, "/viewer");
        let console = Puppet::start(&laptop, Library::Roscpp, "/console");
        console.link("String", "/orders", &[&viewer]);
        hear(&console, "/chatter");
        hear(&viewer, "/chatter");
        hear(&viewer, "/relayed");
        Self {
            here,
            laptop,
            notes: Vec::new(),
            viewer,
            console,
            relay,
            nodelet_manager,
            roslaunch,
        }
    }

    /// Runs a command on the robot to its successful end, and checks what it printed.
    #[track_caller]
    pub fn run(&self, line: &str, expected: &str) {
        assert_prints(tool(&self.here, line), expected);
    }

    /// Starts a function of chores.py.
    pub fn chore(&self, arguments: &str) -> Process {
        let program = self.here.program("tests/nodes/workaday/chores.py");
        start(program.unwrap(), arguments)
    }

    pub fn expect_crash_of(&mut self, node: &str) {
        self.notes.push(format!("node_crashed {node}"));
    }

    /// A node starts and is killed, which leaves it listed at the master.
    pub fn lose(&mut self, name: &str) {
        let mut node = Puppet::start(&self.here, Library::Roscpp, name);
        node.order("advertise String /commands plain");
        end_by(&mut node.process, Signal::KILL);
        self.expect_crash_of(name);
    }

    /// Shuts everything down as an operator would, the master last. Returns the notes.
    pub fn end(mut self) -> Vec<String> {
        self.viewer.exit_cleanly();
        self.console.exit_cleanly();
        end_by(&mut self.relay, Signal::INT);
        end_by(&mut self.nodelet_manager, Signal::INT);
        end_by(&mut self.roslaunch.0, Signal::INT);
        self.notes
    }
}

/// A program with children of its own, which it must be asked to take with it.
pub struct Supervisor(pub Process);

impl Supervisor {
    pub fn start(graph: &Graph, line: &str) -> Self {
        Self(start(
            graph.command("setpriv"),
            &format!("--pdeathsig TERM {line}"),
        ))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if self.0.signal(Signal::TERM).is_ok() {
            let _ = self.0.await_exit();
        }
    }
}

/// The arguments are separated by spaces.
pub fn start(mut program: Command, arguments: &str) -> Process {
    Process::start(arguments, program.args(arguments.split_whitespace())).unwrap()
}

/// Starts one of ROS's command-line tools.
pub fn tool(graph: &Graph, line: &str) -> Process {
    start(graph.command("env"), line)
}

#[track_caller]
pub fn assert_prints(mut process: Process, expected: &str) {
    assert!(process.await_exit().unwrap().success());
    let printed = process.lines(Stream::Stdout).join("\n");
    assert!(printed.contains(expected), "no `{expected}` in: {printed}");
}

pub fn end_by(process: &mut Process, signal: Signal) {
    process.signal(signal).unwrap();
    process.await_exit().unwrap();
}

/// Subscribes, and waits for the first message.
#[track_caller]
pub fn hear(node: &Puppet, topic: &str) {
    node.order(&format!("subscribe String {topic}"));
    await_message(node, topic);
}

#[track_caller]
pub fn await_message(node: &Puppet, topic: &str) {
    let got = format!("got {topic} ");
    node.process.await_text(Stream::Stdout, &got).unwrap();
}
