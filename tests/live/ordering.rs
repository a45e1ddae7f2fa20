//! Each message counts once and in order, however its links lag and whenever rosmon attaches.

use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use rosmon_bed::{Process, Signal};

use crate::rig::{Library, Puppet, Report, Robot, Run, Streamer};

/// The streamer marks a run of images once rosmon is ready, and says which.
pub const NUMBERED: &str = "
Source:
    topic: image
Property:
    ltl in_order: [] image.width == prev(image.width) + 1
    ltl count_marked: [] image.height == 0
";

const COUNTED: &str = "
Source:
    topic: chatter
Property:
    ltl count_sends: [] !chatter.send
";

/// What is wrong with rosmon's account of `marked` images in an unbroken run.
fn faults_in(report: &Report, marked: usize) -> Option<String> {
    let (order, count) = (report.tally("in_order"), report.tally("count_marked"));
    let is_exact = order.status == "ok" && count.violations == marked;
    let faults = report.faults();
    (!is_exact || !faults.is_empty())
        .then(|| format!("{marked} marked, but {order:?}, {count:?}, blind for {faults:?}"))
}

/// `ROSMON_ATTACHES` sets how many.
#[test]
fn late_attaches_on_busy_cores_give_exact_counts() {
    let attaches = std::env::var("ROSMON_ATTACHES").map_or(4, |count| count.parse().unwrap());
    let robot = Robot::start();
    let libraries = [Library::Rospy, Library::Roscpp, Library::Rospy];
    let streamer = Streamer::start(&robot, &libraries, &[]);
    let spin = |_| {
        let mut shell = robot.host.command("sh");
        Process::start("load", shell.args(["-c", "while :; do :; done"])).unwrap()
    };
    let _load: Vec<_> = (0..available_parallelism().unwrap().get())
        .map(spin)
        .collect();
    streamer.order("start 200 8000");

    let attach = |_| {
        let rosmon = Run::start(&robot, NUMBERED);
        let first = streamer.set_mark(true);
        streamer.await_image(first + 100);
        let end = streamer.set_mark(false);
        streamer.await_image(end);
        faults_in(&rosmon.stop(), end - first)
    };
    let faults: Vec<_> = (0..attaches).filter_map(attach).collect();

    println!("{} of {attaches} were exact", attaches - faults.len());
    assert_eq!(faults, [""; 0]);
}

#[test]
fn a_subscribers_backlog_from_before_the_attach_is_not_sent_again() {
    let robot = Robot::start();
    let buffers = "cd /proc/sys/net/ipv4
        echo 4096 65536 65536 > tcp_wmem
        echo 4096 65536 65536 > tcp_rmem";
    robot.host.shell(buffers).unwrap();
    let mut streamer = Streamer::start(&robot, &[Library::Roscpp, Library::Rospy], &[]);
    let slow = &mut streamer.subscribers[1].process;
    slow.signal(Signal::STOP).unwrap();
    streamer.order("start 200 8000");
    streamer.subscribers[0].await_messages("/image", 100);
    let rosmon = Run::start(&robot, NUMBERED);
    let first = streamer.set_mark(true);
    streamer.subscribers[0].await_messages("/image", first + 20);

    let slow = &mut streamer.subscribers[1].process;
    slow.signal(Signal::CONT).unwrap();

    let sent = streamer.stop().count;
    streamer.await_image(sent);
    assert_eq!(faults_in(&rosmon.stop(), sent + 1 - first), None);
}

fn listener(robot: &Robot, talker: &Process, library: Library, number: usize) -> Puppet {
    let listener = Puppet::start(&robot.graph(), library, &format!("/listener{number}"));
    listener.order("subscribe String /chatter");
    let order = format!("await-subscribers {number}");
    talker.order(&order).unwrap();
    listener
}

#[test]
fn a_message_after_a_silence_counts_once_though_one_link_lags() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, COUNTED);
    let talker = robot.launch("uneven_publisher.py", &["plain"]);
    let listeners = [1, 2].map(|number| listener(&robot, &talker, Library::Rospy, number));

    for word in ["go", "stop"] {
        sleep(Duration::from_millis(2100));
        // The lag spans a look at the idle links, whenever that falls.
        talker.order(&format!("say {word} 0.3")).unwrap();
    }

    (listeners.iter()).for_each(|it| it.await_messages("/chatter", 2));
    let report = rosmon.stop();
    report.assert_checked("count_sends", 2, 2);
    report.assert_nothing_missed();
}

#[test]
fn a_replay_counts_once_though_the_header_does_not_say_latching() {
    for (mode, replays) in [("latched", 1), ("plain", 0)] {
        let robot = Robot::start();
        let rosmon = Run::start(&robot, COUNTED);
        let talker = robot.launch("uneven_publisher.py", &[mode]);
        let first = listener(&robot, &talker, Library::Rospy, 1);
        talker.order("say manual 0").unwrap();

        let second = listener(&robot, &talker, Library::Roscpp, 2);
        talker.order("say manual 0").unwrap();

        first.await_messages("/chatter", 2);
        second.await_messages("/chatter", 1 + replays);
        rosmon.stop().assert_checked("count_sends", 2, 2);
    }
}
