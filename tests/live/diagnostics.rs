//! `--diagnostics`, as ROS's own tools and libraries see it.

use rosmon_bed::{Process, Ros2, Signal, Stream};

use crate::rig::{GUARDS, POLITE, Puppet, Robot, Run};

/// Waits for a line with each of these texts, from now on.
#[track_caller]
fn shows(viewer: &Process, texts: &[&str]) {
    let is_it = |line: &str| texts.iter().all(|it| line.contains(it));
    let earlier = viewer
        .lines(Stream::Stdout)
        .iter()
        .filter(|it| is_it(it))
        .count();
    viewer
        .await_lines(Stream::Stdout, earlier + 1, is_it)
        .unwrap();
}

/// `level` words one as the viewer prints it.
fn goes_through_its_states(
    viewer: &Process,
    (talker, listener): &(Puppet, Puppet),
    level: fn(u8) -> String,
) {
    talker.say(&["hello"], listener);
    shows(viewer, &[&level(0), "ok"]);
    talker.say(&["rude"], listener);
    shows(viewer, &[&level(2), "violated: [] !insult"]);
    talker.say(&["sorry"], listener);
    shows(viewer, &[&level(0), "ok"]);
    listener.order("unsubscribe /chatter");
    shows(viewer, &[&level(3), "blind: ", "no subscriber"]);
}

#[test]
fn rostopic_shows_a_property_go_to_error_and_back_and_stale_while_it_is_blind() {
    let robot = Robot::start();
    let nodes = Puppet::chatting(&robot.graph());
    let rosmon = Run::with_flags(&robot, POLITE, &["--diagnostics", "--guards"]);
    let mut echo = robot.graph().command("rostopic");
    let viewer = Process::start(
        "rostopic",
        echo.args(["echo", "-p", "/diagnostics/status[0]"]),
    )
    .unwrap();

    goes_through_its_states(&viewer, &nodes, |level| format!(",{level},rosmon: polite,"));

    let report = rosmon.stop();
    assert_eq!(
        (report.alarms(), report.records("target").len()),
        (vec!["polite"], 0)
    );
    GUARDS
        .iter()
        .for_each(|it| assert_eq!(report.tally(it).status, "ok", "{it}"));
}

#[test]
fn an_rclpy_subscriber_shows_the_same() {
    let robot = Robot::without_master();
    let domain = robot.domain(Ros2::Jazzy);
    let nodes = Puppet::chatting_in(&domain);
    let viewer = Process::start(
        "viewer",
        &mut domain.program("tests/nodes/ros2_diagnosed.py").unwrap(),
    )
    .unwrap();
    let rosmon = Run::with_flags(&robot, POLITE, &["--diagnostics", "--no-probes"]);

    goes_through_its_states(&viewer, &nodes, |level| format!("rosmon: polite {level} "));
    assert_eq!(rosmon.stop().alarms(), ["polite"]);
}

#[test]
fn the_heartbeat_stops_with_the_monitors_loop_though_its_node_lives() {
    let robot = Robot::start();
    let mut rosmon = Run::with_flags(&robot, POLITE, &["--diagnostics"]);
    let mut echo = robot.graph().command("rostopic");
    let viewer = Process::start("rostopic", echo.args(["echo", "/rosmon/heartbeat"])).unwrap();
    let beats = || {
        viewer
            .lines(Stream::Stdout)
            .iter()
            .filter(|it| *it == "data: False")
            .count()
    };
    shows(&viewer, &["data: False"]);

    // A tracer stops the one thread that it takes.
    let pid = rosmon.0.id().cast_signed();
    // SAFETY: neither request takes a pointer.
    unsafe {
        assert_eq!(libc::ptrace(libc::PTRACE_SEIZE, pid, 0, 0), 0);
        assert_eq!(libc::ptrace(libc::PTRACE_INTERRUPT, pid, 0, 0), 0);
        libc::waitpid(pid, std::ptr::null_mut(), libc::__WALL);
    }
    let is_still = |_| {
        let before = beats();
        std::thread::sleep(std::time::Duration::from_millis(700));
        beats() == before
    };
    assert!((0..10).any(is_still));
    let mut ping = robot.graph().command("rosnode");
    assert!(
        rosmon_bed::output_of(ping.args(["ping", "--all"]))
            .unwrap()
            .contains("xmlrpc reply")
    );

    // SAFETY: as above.
    assert_eq!(unsafe { libc::ptrace(libc::PTRACE_DETACH, pid, 0, 0) }, 0);
    shows(&viewer, &["data: False"]);
    rosmon.signal(Signal::INT);
}
