//! Whatever becomes of rosmon, the nodes lose nothing and are left as they were.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use rosmon_bed::{Ros2, Signal, Stream};
use rustix::process::{Pid, kill_process};
use rustix::thread::CapabilitySet as Set;

use super::libraries::install;
use super::{LIMIT, as_shipped, assert_got, link_up, planner_and_base};
use crate::privileges::set_in;
use crate::rig::{Puppet, Robot, Run};

/// How many bytes of the library's code differ from its file's.
fn breakpoints(node: &Puppet) -> usize {
    let process = format!("/proc/{}", node.process.id());
    let maps = fs::read_to_string(format!("{process}/maps")).unwrap();
    let line = maps
        .lines()
        .find(|it| it.contains("r-xp") && it.contains("libfastrtps"));
    let words = Vec::from_iter(line.unwrap().split([' ', '-']));
    let [start, end, offset] = [0, 1, 4].map(|at| u64::from_str_radix(words[at], 16).unwrap());
    let read = |path: String, at| {
        let mut bytes = vec![0; (end - start) as usize - 4096];
        File::open(path)
            .unwrap()
            .read_exact_at(&mut bytes, at)
            .unwrap();
        bytes
    };
    let in_file = read(format!("{process}/map_files/{start:x}-{end:x}"), offset);
    let in_memory = read(format!("{process}/mem"), start);
    in_file
        .iter()
        .zip(in_memory)
        .filter(|(one, other)| *one != other)
        .count()
}

fn await_no_breakpoint(node: &Puppet) {
    let started = Instant::now();
    while breakpoints(node) > 0 {
        assert!(
            started.elapsed().as_secs() < 60,
            "a probe has outlived rosmon"
        );
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn attacher_of(rosmon: &Run) -> i32 {
    let children = format!("/proc/{0}/task/{0}/children", rosmon.0.id());
    let children = fs::read_to_string(children).unwrap();
    let is_it = |pid: &&str| {
        (fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap()).contains("attach-probes")
    };
    children
        .split_whitespace()
        .find(is_it)
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_frozen_or_killed_rosmon_costs_no_message_and_leaves_no_probe() {
    let robot = Robot::without_master();
    install(&robot, &[]);
    let nodes @ [planner, base] = &planner_and_base(&as_shipped(&robot, Ros2::Jazzy));
    link_up(nodes);
    let unprobed = Run::with_flags(&robot, LIMIT, &["--no-probes"]);
    assert_eq!(breakpoints(planner), 0);
    drop(unprobed);
    let mut rosmon = Run::with_flags(&robot, LIMIT, &["--ring-size=1"]);
    assert_eq!(breakpoints(planner), 2);

    planner.process.tell("run 6000 2000").unwrap();
    rosmon.await_violation("limit");
    rosmon.signal(Signal::STOP);
    planner.process.await_text(Stream::Stdout, "took").unwrap();
    assert_got(base, 6000);
    rosmon.signal(Signal::CONT);
    planner.process.tell("run 2000 2000").unwrap();
    rosmon.signal(Signal::KILL);

    assert_got(base, 2000);
    await_no_breakpoint(planner);
}

#[test]
fn after_an_overflow_rules_are_blind_and_never_violated() {
    const SCENARIO: &str = "
Source:
    topic: cmd_vel
Var:
    serial: cmd_vel.linear.y
Property:
    ltl numbered: [] serial == 0 or serial == prev(serial) + 1
";
    let robot = Robot::without_master();
    let planner = Puppet::on_rcl(&as_shipped(&robot, Ros2::Kilted), "/planner");
    planner.order("advertise Twist /cmd_vel");
    let mut rosmon = Run::with_flags(&robot, SCENARIO, &["--ring-size=1"]);

    rosmon.signal(Signal::STOP);
    planner.order("run 5000 0");
    planner.process.tell("run 3000 2000").unwrap();
    rosmon.signal(Signal::CONT);
    rosmon.await_blind("ring overflowed");
    rosmon.await_record("sighted");

    let report = rosmon.stop();
    let tally = report.tally("numbered");
    assert_eq!((tally.status.as_str(), tally.violations), ("blind", 0));
    assert!(report.summary.packets_lost >= 3000);
}

#[test]
fn only_a_process_that_reads_no_traffic_may_attach_and_its_end_is_a_gap() {
    let robot = Robot::without_master();
    let nodes = planner_and_base(&as_shipped(&robot, Ros2::Jazzy));
    link_up(&nodes);
    let rosmon = Run::start(&robot, LIMIT);

    let attacher = attacher_of(&rosmon);
    let read = |name: &str| fs::read_to_string(format!("/proc/{attacher}/{name}")).unwrap();
    let attaching = Set::SYS_ADMIN | Set::BPF | Set::PERFMON;
    assert_eq!(
        set_in(&read("status"), "CapPrm"),
        attaching | Set::SYS_PTRACE | Set::DAC_READ_SEARCH
    );
    assert!(!read("maps").contains("bpf-map") && !read("maps").contains("socket:"));
    kill_process(Pid::from_raw(attacher).unwrap(), Signal::KILL).unwrap();

    rosmon.await_blind("the process that holds the probes has ended");
    assert_eq!(rosmon.stop().exit_status, 3);
}
