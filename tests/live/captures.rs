//! What tcpdump and Wireshark's tools write gives the live verdicts, or says why it can't.

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant};

use rosmon_bed::crossroads::{Drive, SCENARIO};
use rosmon_bed::{Host, Process, Signal, Stream, in_checkout};

use crate::rig::{Library, POLITE, Puppet, Robot, Run, assert_survives_damage, replay};

pub struct Tcpdump<'a> {
    robot: &'a Robot,
    file: &'a str,
    process: Process,
}

impl<'a> Tcpdump<'a> {
    pub fn start(robot: &'a Robot, file: &'a str, flags: &str) -> Self {
        let mut tcpdump = robot.host.command("tcpdump");
        tcpdump
            .args(["-Z", "root", "-U", "-B", "16384", "-w", file])
            .args(flags.split(' '));
        let process = Process::start(file, &mut tcpdump).unwrap();
        process.await_text(Stream::Stderr, "listening on").unwrap();
        Self {
            robot,
            file,
            process,
        }
    }

    /// Once a last packet is in the file, so are all before it.
    pub fn stop(mut self) {
        let mark = format!("end of {}", self.file);
        let send = format!("bash -c 'echo {mark} > /dev/udp/127.0.0.1/9'");
        self.robot.host.shell(&send).unwrap();
        let (path, started) = (self.robot.host.home().join(self.file), Instant::now());
        while !fs::read(&path)
            .unwrap()
            .windows(mark.len())
            .any(|bytes| bytes == mark.as_bytes())
        {
            assert!(started.elapsed().as_secs() < 60, "tcpdump has stalled");
            std::thread::sleep(Duration::from_millis(20));
        }
        self.process.signal(Signal::INT).unwrap();
        self.process.await_exit().unwrap();
    }
}

/// This kernel may have no VLANs, so the tags go into a little-endian Ethernet capture afterwards.
fn with_vlan_tags(capture: &[u8]) -> Vec<u8> {
    let (header, mut rest) = capture.split_at(24);
    let mut tagged = header.to_vec();
    while let Some((head, after)) = rest.split_at_checked(16) {
        let length = u32::from_le_bytes(head[8..12].try_into().unwrap());
        let (frame, after) = after.split_at(length as usize);
        let longer = (length + 4).to_le_bytes();
        tagged.extend(
            [
                &head[..8],
                &longer,
                &longer,
                &frame[..12],
                &[0x81, 0, 0, 7],
                &frame[12..],
            ]
            .concat(),
        );
        rest = after;
    }
    tagged
}

#[test]
fn one_drive_gives_the_live_verdicts_from_a_recording_each_kind_of_capture_and_a_bag() {
    let robot = Robot::start();
    let (scenario, drive) = (
        fs::read_to_string(in_checkout(SCENARIO)).unwrap(),
        Drive::PAPER,
    );
    let tcpdumps = [
        ("ethernet.pcap", "-i lo"),
        ("cooked.pcap", "-i any -y LINUX_SLL"),
        (
            "cooked2.pcap",
            "-i any -y LINUX_SLL2 --time-stamp-precision=nano",
        ),
    ]
    .map(|(file, flags)| Tcpdump::start(&robot, file, flags));
    let rosmon = Run::with_flags(&robot, &scenario, &["--record", "drive.mcap"]);
    let commands = 26 + drive.speeding + drive.sharp_turns + drive.zombie_sends;
    let mut record = robot.graph().tool("rosbag", "record");
    // A roscpp subscriber hangs up on a publisher that has unregistered.
    let bagged = commands - drive.zombie_sends;
    record.args(["-O", "drive.bag", "-l", &bagged.to_string(), "/cmd_vel"]);

    let rosbag = Cell::new(None::<Process>);
    let await_rosbag = |story: &str| {
        if story.contains("unregisters") {
            assert!(rosbag.take().unwrap().await_exit().unwrap().success());
        }
    };
    let start_rosbag = || {
        rosbag.set(Some(Process::start("rosbag", &mut record).unwrap()));
        1
    };
    let _nodes = drive
        .stage_for(&robot.graph(), await_rosbag, start_rosbag)
        .unwrap();

    let live = rosmon.stop();
    drive.check(&live.summary).unwrap();
    tcpdumps.into_iter().for_each(Tcpdump::stop);
    let home = robot.host.home();
    robot.host.shell("editcap -F pcapng cooked2.pcap wireshark.pcapng; editcap -F pcap -c 100 ethernet.pcap split.pcap").unwrap();
    let tagged = with_vlan_tags(&fs::read(home.join("ethernet.pcap")).unwrap());
    fs::write(home.join("vlan.pcap"), tagged).unwrap();
    let split = robot.host.shell("ls split_*").unwrap();

    for files in [
        "drive.mcap",
        "ethernet.pcap",
        "cooked.pcap",
        "cooked2.pcap",
        "wireshark.pcapng",
        "vlan.pcap",
        &split,
    ] {
        let report = replay(&robot, &Vec::from_iter(files.split_whitespace()), &scenario);
        drive
            .check(&report.summary)
            .unwrap_or_else(|error| panic!("{files}: {error}"));
        assert_eq!(report.tally("V3").steps, commands, "{files}");
    }
    let bag = replay(&robot, &["drive.bag"], &scenario);
    bag.assert_checked("V3", bagged, drive.speeding);
    bag.assert_checked("V4", bagged, drive.sharp_turns);
    for of_nodes in ["V1", "V2"] {
        assert_eq!(bag.tally(of_nodes).status, "blind");
    }
    for file in ["drive.mcap", "ethernet.pcap", "wireshark.pcapng"] {
        assert_survives_damage(&robot, file, &scenario);
    }
}

#[test]
fn a_capture_that_starts_in_mid_stream_reads_new_links_and_is_blind_to_old_ones() {
    let scenario =
        format!("{POLITE}    ltl announced: [] $n.send(chatter) => <*> $n.publish(chatter)\n");
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let tcpdumps = ["old.pcap", "both.pcap"].map(|file| Tcpdump::start(&robot, file, "-i lo"));
    let [old, both] = tcpdumps;

    talker.say(&["rude"], &listener);
    old.stop();
    let newcomer = Puppet::start(&robot.graph(), Library::Roscpp, "/newcomer");
    newcomer.order("subscribe String /chatter");
    talker.order("await-subscribers /chatter 2");
    talker.say(&["hello", "rude"], &listener);
    newcomer
        .process
        .await_lines(Stream::Stdout, 2, |line| line.starts_with("got"))
        .unwrap();
    both.stop();

    let old = replay(&robot, &["old.pcap"], &scenario);
    assert_eq!(
        (&*old.tally("polite").status, old.tally("polite").steps),
        ("unchecked", 0)
    );
    assert!(old.faults()[0].contains("is older than the capture"));
    let both = replay(&robot, &["both.pcap"], &scenario);
    both.assert_checked("polite", 2, 1);
    assert_eq!(both.tally("announced").violations, 0);
}

#[test]
fn a_short_snap_length_gives_the_fields_that_it_kept() {
    let scenario = "
Source:
    topic: image
    node: camera
Property:
    ltl narrow: [] image.width <= 640
    ltl dark: [] image.data[5000] == 0
    ltl stays: [] !camera.unregister
";
    let robot = Robot::start();
    let tcpdump = Tcpdump::start(&robot, "short.pcap", "-i lo -s 256");
    let camera = Puppet::start(&robot.graph(), Library::Roscpp, "/camera");
    let viewer = Puppet::start(&robot.graph(), Library::Roscpp, "/viewer");
    camera.link("Image", "/image", &[&viewer]);
    for width in [640, 1280, 320] {
        camera.order(&format!("publish /image 1 {width} numbered"));
        viewer.hears_all("/image", &camera);
    }
    tcpdump.stop();

    let report = replay(&robot, &["short.pcap"], scenario);
    report.assert_checked("narrow", 3, 1);
    for unseen in ["dark", "stays"] {
        assert_eq!(
            (
                &*report.tally(unseen).status,
                report.tally(unseen).violations
            ),
            ("blind", 0)
        );
    }
}

#[test]
fn a_capture_shows_a_crash_by_a_refused_connection_and_vouches_for_no_caller() {
    let robot = Robot::start();
    let tcpdump = Tcpdump::start(&robot, "crash.pcap", "-i lo");
    let (mut talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["hello"], &listener);
    talker.process.signal(Signal::KILL).unwrap();
    talker.process.await_exit().unwrap();
    robot
        .graph()
        .command("rosnode")
        .args(["ping", "-c1", "/talker"])
        .output()
        .unwrap();
    tcpdump.stop();

    let report = replay(&robot, &["crash.pcap", "--guards"], POLITE);
    let alerts = report.records("violation");
    assert_eq!(alerts.len(), 1, "{alerts:?}");
    assert_eq!(
        [&alerts[0]["property"], &alerts[0]["node"]],
        ["node_crashed", "/talker"]
    );
    for guard in ["forged_registration", "unregistered_link"] {
        assert_eq!(report.tally(guard).status, "blind", "{guard}");
    }
}

#[test]
fn a_publisher_on_an_interface_that_was_not_captured_is_a_gap() {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    robot.host.cable("10.7.0.1", &laptop, "10.7.0.2").unwrap();
    let here = Robot::graph_at(&robot.host, "10.7.0.1", "10.7.0.1");
    let there = Robot::graph_at(&laptop, "10.7.0.2", "10.7.0.1");
    let _master = here.start_master().unwrap();
    let tcpdumps = [
        ("any.pcap", "-i any"),
        ("lo.pcap", "-i lo"),
        ("links.pcap", "-i any not port 11311"),
    ]
    .map(|(file, flags)| Tcpdump::start(&robot, file, flags));
    let (talker, listener) = Puppet::chatting(&here);
    let remote = Puppet::start(&there, Library::Roscpp, "/remote");
    remote.order("advertise String /chatter plain");
    remote.order("await-subscribers /chatter 1");
    talker.order("say /chatter hello");
    remote.order("say /chatter bye");
    listener.await_messages("/chatter", 2);
    tcpdumps.into_iter().for_each(Tcpdump::stop);

    let whole = replay(&robot, &["any.pcap"], POLITE);
    whole.assert_checked("polite", 2, 0);
    assert_eq!(whole.tally("polite").status, "ok");
    for (file, reason) in [
        ("lo.pcap", "that the capture does not show"),
        ("links.pcap", "lacks the master's list"),
    ] {
        let report = replay(&robot, &[file], POLITE);
        assert_eq!(report.tally("polite").status, "blind", "{file}");
        let faults = report.faults();
        assert!(faults.iter().any(|it| it.contains(reason)), "{faults:?}");
    }
}

#[test]
fn an_interface_that_is_not_read_costs_only_what_it_could_have_carried() {
    let robot = Robot::start();
    let tcpdump = Tcpdump::start(&robot, "ros.pcap", "-i lo");
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["hello", "bye"], &listener);
    tcpdump.stop();
    // A SocketCAN frame, and the same bytes as a PPP one.
    let merge = "for link in 227 9; do
        echo '0 00 00 01 23 02 00 00 00 be ef' | text2pcap -q -l $link - $link.pcapng
        mergecap -F pcapng -w with_$link.pcapng $link.pcapng ros.pcap
    done";
    robot.host.shell(merge).unwrap();

    let with_can = replay(&robot, &["with_227.pcapng"], POLITE);
    with_can.assert_checked("polite", 2, 0);
    let with_ppp = replay(&robot, &["with_9.pcapng"], POLITE);
    let polite = with_ppp.tally("polite");
    assert_eq!((&*polite.status, polite.steps), ("blind", 2));
    assert!(with_ppp.faults()[0].contains("link type 9"));
    let only_can = replay(&robot, &["227.pcapng"], POLITE);
    assert_eq!(only_can.exit_status, 2);
    let said = only_can.process.lines(Stream::Stderr);
    assert!(said[0].contains("its link type is 227"), "{said:?}");
}

#[test]
fn a_udpros_link_that_is_older_than_the_capture_is_blind() {
    let robot = Robot::start();
    let [talker, listener] =
        ["/talker", "/listener"].map(|name| Puppet::start(&robot.graph(), Library::Roscpp, name));
    talker.order("advertise String /chatter plain");
    listener.order("subscribe-udp String /chatter 1500");
    talker.order("await-subscribers /chatter 1");
    let tcpdump = Tcpdump::start(&robot, "old.pcap", "-i lo");
    talker.say(&["rude"], &listener);
    tcpdump.stop();

    let report = replay(&robot, &["old.pcap"], POLITE);

    assert_ne!(report.tally("polite").status, "ok");
    let faults = report.faults();
    assert!(
        faults
            .iter()
            .any(|it| it.contains("UDPROS link that is older")),
        "{faults:?}"
    );
}

#[test]
fn a_capture_with_a_clock_of_unknown_use_is_blind_on_time_until_it_is_told_which() {
    let scenario = format!("{POLITE}    ltl prompt: [] chatter.send => <>[0,1000s] chatter.send\n");
    let robot = Robot::start();
    let tcpdump = Tcpdump::start(&robot, "sim.pcap", "-i lo");
    let mut program = robot.graph().program("tests/nodes/ticker.py").unwrap();
    let ticker = Process::start("ticker", &mut program).unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let hearer = Puppet::start(&robot.graph(), Library::Rospy, "/hearer");
    hearer.order("subscribe Any /clock");
    ticker.await_lines(Stream::Stdout, 3, |_| true).unwrap();
    talker.say(&["hello"], &listener);
    tcpdump.stop();

    let report = replay(&robot, &["sim.pcap"], &scenario);
    report.assert_checked("polite", 1, 0);
    assert_eq!(report.tally("prompt").status, "blind");
    assert!(report.faults()[0].contains("give --clock ros or --clock wall"));
    for clock in ["--clock=ros", "--clock=wall"] {
        replay(&robot, &["sim.pcap", clock], &scenario).assert_checked("prompt", 1, 0);
    }
}
