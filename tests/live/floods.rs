//! Too much of anything meets a limit. Memory stays capped, and a watched topic is still checked.

use std::fs;

use rosmon_bed::Process;

use crate::rig::{EVERY_WORD, Library, Puppet, Report, Robot, Run};

struct Siege {
    rosmon: Run,
    talker: Puppet,
    listener: Puppet,
    crowd: Process,
    /// The ring is in it.
    resting_mib: usize,
    words: usize,
}

fn peak_mib(rosmon: &Run) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", rosmon.0.id())).unwrap();
    let line = status.lines().find(|it| it.starts_with("VmHWM:")).unwrap();
    let kib: usize = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    kib >> 10
}

impl Siege {
    fn lay(robot: &Robot) -> Self {
        let rosmon = Run::with_flags(robot, EVERY_WORD, &["--guards", "--ring-size=128"]);
        let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
        let listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
        talker.link("String", "/chatter", &[&listener]);
        Self {
            resting_mib: peak_mib(&rosmon),
            crowd: robot.launch("crowd.py", &[]),
            rosmon,
            talker,
            listener,
            words: 0,
        }
    }

    /// Each wave fits in the ring, and the word behind it shows that rosmon has come through.
    /// So the outcome does not depend on its speed.
    fn waves(&mut self, count: usize, order: &str) {
        for _ in 0..count {
            self.crowd.order(order).unwrap();
            self.words += 1;
            let word = format!("word{}", self.words);
            self.talker.say(&[&word], &self.listener);
            self.rosmon.await_nth(self.words, "violation", "heard");
        }
    }

    #[track_caller]
    fn lift(self, most_mib: usize) -> Report {
        let growth = peak_mib(&self.rosmon) - self.resting_mib;
        println!("rosmon grew by {growth} MiB");
        assert!(growth <= most_mib, "rosmon grew by {growth} MiB");
        let report = self.rosmon.stop();
        assert_eq!(report.tally("heard").violations, self.words);
        assert_eq!(report.summary.packets_lost, 0);
        report
    }
}

#[test]
fn a_hundred_thousand_short_connections() {
    let robot = Robot::start();
    let mut siege = Siege::lay(&robot);

    siege.waves(40, "connect 2500");

    let report = siege.lift(48);
    assert_eq!(report.alarms(), ["heard"; 40]);
}

#[test]
fn ten_thousand_node_names() {
    let robot = Robot::start();
    let mut siege = Siege::lay(&robot);

    siege.waves(40, "register 250");

    let report = siege.lift(64);
    assert_eq!(report.tally("forged_registration").violations, 8000);
}

#[test]
fn endless_headers_and_gzip_bombs() {
    let robot = Robot::start();
    let mut siege = Siege::lay(&robot);

    for (waves, order, limit) in [
        (
            1,
            "header 64",
            "head is longer than the limit of 65536 bytes",
        ),
        (2, "bomb 50", "expands past the limit of 32 times its size"),
        (
            8,
            "stall 400",
            "unfinished input is past the limit of 128 MiB",
        ),
    ] {
        siege.waves(waves, order);
        let blind = siege.rosmon.await_blind(limit);
        assert!(!blind["properties"].to_string().contains("heard"));
    }

    let report = siege.lift(256);
    assert_eq!(report.alarms(), ["heard"; 11]);
}
