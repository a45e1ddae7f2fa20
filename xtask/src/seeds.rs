//! The fuzzers' seeds, made of what real ROS and its tools write.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use rosmon_bed::shift::{Load, Shift};
use rosmon_bed::{
    Domain, Graph, Host, Process, Ros, Ros2, Signal, Stream, in_checkout, in_target, output_of,
};

use crate::shell::{self, cargo, command};
use crate::{oracles, packages};

const PACKAGES: &[&str] = &["python3-venv", "tcpdump", "wireshark-common"];
const BAGS: &str = "tests/files/bags.py";
/// It hands its packets over this often.
const TCPDUMP_DELAY: Duration = Duration::from_secs(1);

/// Builds rosmon and the program that writes and replays a corpus, without a sanitizer.
pub fn build_plain(flags: &[&str]) -> Result<[PathBuf; 2]> {
    let mut build = cargo();
    build.args(["build", "--locked", "--workspace"]).args(flags);
    shell::run(build.args(["--bin", "rosmon", "--example", "corpus"]))?;
    Ok(["debug/rosmon", "debug/examples/corpus"].map(in_target))
}

/// Gives a folder with one for each target.
pub fn make() -> Result<PathBuf> {
    packages::install(&[&packages::for_tests(), PACKAGES].concat())?;
    oracles::install_mcap()?;
    let ([rosmon, corpus], host) = (build_plain(&[])?, Host::boot("seeds")?);
    let graph = Graph::on(&host, &Ros::find()?);
    record_shift(&graph, &rosmon)?;
    write_bags(&graph)?;
    for ros in Ros2::ALL {
        ros.install()?;
        record_ros2(&host, ros)?;
    }

    let folder = in_target("fuzz/seeds");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let files = host.shell("realpath *.bag *.active *.mcap *.pcap *.pcapng samples/none.bag")?;
    shell::run(command(corpus).arg("seed").arg(&folder).args(files.lines()))?;
    Ok(folder)
}

fn start_tcpdump(host: &Host, file: &str) -> Result<Process> {
    let mut tcpdump = host.command("tcpdump");
    tcpdump.args(["-Z", "root", "-i", "lo", "-w", file]);
    let tcpdump = Process::start("tcpdump", &mut tcpdump)?;
    tcpdump.await_text(Stream::Stderr, "listening on")?;
    Ok(tcpdump)
}

/// Two nodes' samples, of which one needs fragments, a service call and their goodbyes.
fn record_ros2(host: &Host, ros: Ros2) -> Result<()> {
    let mut tcpdump = start_tcpdump(host, &format!("{ros:?}.pcap"))?;
    let domain = Domain::on(host, ros).over_udp();
    let start = |name| Process::start(name, domain.program(ros.puppet())?.arg(name));
    let [talker, listener] = [start("/talker")?, start("/listener")?];
    for (node, order) in [
        (&talker, "advertise String /chatter latched"),
        (&listener, "subscribe String /chatter latched"),
        (&listener, "serve /arm"),
        (&talker, "await-subscribers /chatter 1"),
        (&talker, "publish /chatter 3 20 numbered"),
        (&talker, "call /arm true"),
        (&talker, "publish /chatter 1 15000 numbered"),
    ] {
        node.order(order)?;
    }
    for mut node in [talker, listener] {
        node.tell("exit")?;
        node.await_exit()?;
    }
    sleep(TCPDUMP_DELAY);
    tcpdump.signal(Signal::INT)?;
    tcpdump.await_exit().map(drop)
}

fn record_shift(graph: &Graph, rosmon: &Path) -> Result<()> {
    let (host, _master) = (graph.host(), graph.start_master()?);
    let mut tcpdump = start_tcpdump(host, "shift.pcap")?;
    let flags = ["--ring-size", "16", "--record", "shift.mcap"];
    let mut rosmon = Shift::watch(graph, host.command(rosmon), &flags)?;
    let mut shift = Shift::begin(graph)?;
    for _ in 0..2 {
        shift.round(Load {
            words: 2,
            images: 0,
            visitors: 0,
        })?;
    }
    sleep(TCPDUMP_DELAY);
    for process in [&mut rosmon, &mut tcpdump] {
        process.signal(Signal::INT)?;
        process.await_exit()?;
    }
    host.shell("editcap -r shift.pcap start.pcapng 1-60")
        .map(drop)
}

/// With the file tests' writers: a small bag and MCAP of each kind, and a large bag of many types.
fn write_bags(graph: &Graph) -> Result<()> {
    let decoders = in_checkout("tests/decoders");
    let graph = graph.clone().searching("PYTHONPATH", &decoders, "");
    let home = graph.host().home();
    fs::create_dir(home.join("samples"))?;
    output_of(graph.program(BAGS)?.args(["samples", "samples"]))?;

    let plans = ["none", "bz2", "lz4"].map(|compression| {
        format!(
            r#"{{"name": "{compression}.bag", "compression": "{compression}", "chunk": 200,
                "encrypted": false, "frame": 3, "padding": 0, "headers": {{"/b": {{"latching": "1"}}}},
                "messages": [[0, "/a", 1], [20, "/b", 2], [10, "/a", 3], [30, "/a", 4]]}}"#
        )
    });
    fs::write(home.join("plans"), format!("[{}]", plans.join(",")))?;
    let plans = fs::File::open(home.join("plans"))?;
    output_of(graph.program(BAGS)?.arg("write").stdin(plans))?;

    let messages = output_of(graph.program(BAGS)?.args(["read", "none.bag"]))?;
    let messages = messages.lines().collect::<Vec<_>>().join(",");
    fs::write(home.join("none.json"), format!("[{messages}]"))?;
    let mut python = command(in_target("oracles/mcap/bin/python"));
    output_of(python.arg("tests/files/mcaps.py").arg(home))?;
    // rosmon refuses it whole.
    Ok(fs::remove_file(home.join("foreign.mcap"))?)
}
