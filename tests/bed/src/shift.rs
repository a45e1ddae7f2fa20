//! A robot's shift: two nodes stay, and in each round others come, work and go.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{Process, Signal, Stream};
use crate::ros::Graph;
use crate::summary::Summary;

const SCENARIO: &str = r#"
Source:
    topic: chatter, camera
    service: calibrate
Property:
    ltl polite: [] chatter.data != "rude"
    ltl wide: [] camera.width == 1280
    ltl answered: [] calibrate.call => <>[0,60s] calibrate.reply
    ltl registered: [] $n.send($t) => (not $n.unregister S $n.register)
"#;
/// So many small datagrams fit a socket's buffer.
const BURST: usize = 50;

/// What one round sends, beside a rude word and a call.
#[derive(Clone, Copy)]
pub struct Load {
    pub words: usize,
    /// Of 2.76 MB each.
    pub images: usize,
    /// Further nodes with new names, which subscribe and leave.
    pub visitors: usize,
}

pub struct Shift<'a> {
    graph: Graph<'a>,
    base: Process,
    _server: Process,
    pub rounds: usize,
    /// What the base has heard.
    pub words: usize,
    pub images: usize,
}

fn start_node(graph: &Graph, file: &str, name: &str) -> Result<Process> {
    let mut program = graph.program(&format!("tests/nodes/{file}"))?;
    let node = Process::start(name, program.arg(format!("__name:={name}")))?;
    node.await_text(Stream::Stdout, "up ")?;
    Ok(node)
}

fn await_messages(node: &Process, topic: &str, count: usize) -> Result<()> {
    let start = format!("got {topic} ");
    node.await_lines(Stream::Stdout, count, |line| line.starts_with(&start))
        .map(drop)
}

impl<'a> Shift<'a> {
    /// Gives a rosmon, which may stand behind a tool, the shift's scenario and waits until it is ready.
    pub fn watch(graph: &Graph, mut rosmon: Command, flags: &[&str]) -> Result<Process> {
        fs::write(graph.host().home().join("shift.rosmon"), SCENARIO)?;
        rosmon.args(["run", "--json", "shift.rosmon"]).args(flags);
        let rosmon = Process::start("rosmon", &mut rosmon)?;
        rosmon.await_text(Stream::Stdout, r#""ready""#)?;
        Ok(rosmon)
    }

    /// Starts the nodes that stay.
    pub fn begin(graph: &Graph<'a>) -> Result<Self> {
        let base = start_node(graph, "puppet.cpp", "base")?;
        base.order("subscribe String /chatter")?;
        base.order("subscribe Image /camera")?;
        let server = start_node(graph, "service_puppet.py", "server")?;
        server.order("serve /calibrate")?;
        Ok(Self {
            graph: graph.clone(),
            base,
            _server: server,
            rounds: 0,
            words: 0,
            images: 0,
        })
    }

    /// A talker and a listener with new names leave cleanly, and a client is killed. Of
    /// every four talkers the first is rospy's, and the second is heard by UDPROS.
    pub fn round(&mut self, load: Load) -> Result<()> {
        let number = self.rounds;
        let (file, subscription) = match number % 4 {
            0 => ("puppet.py", "subscribe String /chatter"),
            1 => ("puppet.cpp", "subscribe-udp String /chatter 1500"),
            _ => ("puppet.cpp", "subscribe String /chatter"),
        };
        let mut talker = start_node(&self.graph, file, &format!("talker_{number}"))?;
        let mut listener = start_node(&self.graph, "puppet.cpp", &format!("listener_{number}"))?;
        let mut visitors = Vec::new();
        for visitor in 0..load.visitors {
            let name = format!("visitor_{number}_{visitor}");
            visitors.push(start_node(&self.graph, "puppet.cpp", &name)?);
            visitors[visitor].order(&format!("subscribe Empty /status_{number}"))?;
        }
        talker.order(&format!("advertise Empty /status_{number} latched"))?;
        talker.order("advertise String /chatter plain")?;
        talker.order("advertise Image /camera plain")?;
        listener.order(&format!("subscribe Empty /status_{number}"))?;
        listener.order(subscription)?;
        talker.order(&format!(
            "await-subscribers /status_{number} {}",
            1 + load.visitors
        ))?;
        talker.order("await-subscribers /chatter 2")?;
        talker.order("await-subscribers /camera 1")?;

        talker.order("say /chatter rude")?;
        let mut words = 1;
        while words <= load.words {
            let burst = BURST.min(1 + load.words - words);
            talker.order(&format!("publish /chatter {burst} 20 numbered"))?;
            words += burst;
            await_messages(&listener, "/chatter", words)?;
        }
        talker.order(&format!("publish /camera {} 1280 numbered", load.images))?;
        (self.words, self.images) = (self.words + words, self.images + load.images);
        await_messages(&self.base, "/chatter", self.words)?;
        await_messages(&self.base, "/camera", self.images)?;

        let mut client = start_node(&self.graph, "service_puppet.cpp", "client")?;
        client.order(&format!("call /calibrate once ok {number} 3 3"))?;
        client.signal(Signal::KILL)?;
        client.await_exit()?;
        for node in [&mut talker, &mut listener]
            .into_iter()
            .chain(&mut visitors)
        {
            node.tell("exit")?;
            ensure!(node.await_exit()?.success(), "a node failed as it left");
        }
        self.rounds += 1;
        Ok(())
    }

    /// Waits until the episode of the latest round's crash is over, or the next crash would join it.
    pub fn await_verdicts(&self, rosmon: &Process) -> Result<()> {
        let is_crash = |line: &str| line.contains(r#""recovered","property":"node_crashed""#);
        (rosmon.await_lines(Stream::Stdout, self.rounds, is_crash)).map(drop)
    }

    /// Stops a rosmon, and fails unless it counted just what the nodes did.
    pub fn check(&self, rosmon: &mut Process) -> Result<()> {
        self.await_verdicts(rosmon)?;
        rosmon.signal(Signal::INT)?;
        let status = rosmon.await_exit()?;
        let stderr = rosmon.lines(Stream::Stderr).join("\n");
        ensure!(
            status.code() == Some(1),
            "rosmon ended with {status}:\n{stderr}"
        );
        let summary = Summary::ending(&rosmon.lines(Stream::Stdout))?;
        ensure!(summary.packets_lost == 0, "packets were lost: {summary:?}");
        for tally in &summary.properties {
            let expected = match tally.name.as_str() {
                "polite" | "node_crashed" => ("violated", self.rounds),
                _ => ("ok", 0),
            };
            let found = (tally.status.as_str(), tally.violations);
            ensure!(found == expected, "{expected:?} was staged, not {tally:?}");
        }
        let steps = [
            ("polite", self.words),
            ("wide", self.images),
            ("answered", 2 * self.rounds),
        ];
        for (property, steps) in steps {
            let tally = summary.of(property)?;
            ensure!(
                tally.steps == steps,
                "{steps} steps were staged, not {tally:?}"
            );
        }
        Ok(())
    }
}
