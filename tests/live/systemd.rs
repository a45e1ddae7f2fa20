//! What rosmon tells a service manager, and what a real journald makes of its entries.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::net::UnixDatagram;

use rosmon_bed::{Process, Signal, Stream, WAIT_TIMEOUT};
use serde_json::Value;

use crate::rig::{POLITE, Puppet, Robot, Run};

/// A journal with a namespace reads neither the kernel's log nor its audit records.
const JOURNALD: &str = "
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /var/log
    echo 0123456789abcdef0123456789abcdef > machine-id
    mount --bind machine-id /etc/machine-id
    mkdir -p /run/systemd/journal.test
    ln -s journal.test /run/systemd/journal
    SYSTEMD_LOG_TARGET=console exec /lib/systemd/systemd-journald test";
const JOURNALCTL: &str = "
    until journalctl --namespace=test --quiet 2> /dev/null | grep -q .; do sleep 0.05; done
    echo up >&2
    exec journalctl --namespace=test --follow --lines=all --all --output=json -t rosmon";

struct Manager(UnixDatagram);

impl Manager {
    fn next(&self) -> std::io::Result<String> {
        let mut message = [0; 4096];
        let length = self.0.recv(&mut message)?;
        Ok(String::from_utf8_lossy(&message[..length]).into_owned())
    }

    fn next_news(&self) -> String {
        let mut messages = std::iter::repeat_with(|| self.next().unwrap());
        messages.find(|it| it != "WATCHDOG=1").unwrap()
    }
}

#[test]
fn the_manager_hears_of_readiness_reloads_and_the_end_and_its_watchdog_is_fed() {
    let robot = Robot::without_master();
    let path = robot.host.home().join("notify");
    let manager = Manager(UnixDatagram::bind(&path).unwrap());
    manager.0.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
    let mut rosmon = robot.rosmon();
    rosmon.env("NOTIFY_SOCKET", path);
    rosmon.env("WATCHDOG_USEC", "400000");
    let mut rosmon = Run::of(rosmon, &robot, POLITE, &[]);

    assert_eq!(manager.next_news(), "READY=1\nSTATUS=monitoring");
    for _ in 0..3 {
        assert_eq!(manager.next().unwrap(), "WATCHDOG=1");
    }
    for (text, status) in [("nonsense", "earlier scenarios"), (POLITE, "monitoring")] {
        fs::write(robot.host.home().join("test.rosmon"), text).unwrap();
        rosmon.signal(Signal::HUP);
        let (begun, ended) = (manager.next_news(), manager.next_news());
        assert!(begun.starts_with("RELOADING=1\nMONOTONIC_USEC="), "{begun}");
        assert!(ended.starts_with("READY=1\n") && ended.contains(status));
    }

    rosmon.stop_by(Signal::TERM);
    assert_eq!(manager.next_news(), "STOPPING=1");
    manager.0.set_nonblocking(true).unwrap();
    assert_eq!(manager.next().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn the_journal_gets_each_record_with_its_priority_and_fields() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let shell = |name, script| {
        Process::start(name, robot.host.command("sh").args(["-ec", script])).unwrap()
    };
    let _journald = shell("journald", JOURNALD);
    let private =
        "until test -e machine-id -a -S /run/systemd/journal.test/socket; do sleep 0.02; done";
    shell("wait", private).await_exit().unwrap();
    let journal = shell("journalctl", JOURNALCTL);
    journal.await_text(Stream::Stderr, "up").unwrap();
    let entry = |kind: &str| {
        let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
        let found = journal.await_lines(Stream::Stdout, 1, |it| parse(it)["ROSMON_TYPE"] == kind);
        parse(&found.unwrap()[0])
    };
    let handler = r#"severity: critical
    @violation: print "{text}"; print "PRIORITY=7""#;
    let file = robot.host.home().join("test.rosmon");
    fs::write(&file, format!("{POLITE}    {handler}")).unwrap();
    let mut rosmon = robot.rosmon();
    rosmon.args(["run", "--journal", "test.rosmon"]);
    let mut rosmon = Process::start("rosmon", &mut rosmon).unwrap();
    assert_eq!(entry("ready")["PRIORITY"], "6");

    talker.say(&["rude"], &listener);

    let alert = entry("violation");
    let (pid, node) = (rosmon.id().to_string(), "/talker");
    for (field, value) in [
        ("PRIORITY", "2"),
        ("_PID", &pid),
        ("ROSMON_PROPERTY", "polite"),
        ("ROSMON_SEVERITY", "critical"),
        ("ROSMON_NODE", node),
        ("ROSMON_TOPIC", "/chatter"),
        // Its line break starts no field.
        ("ROSMON_MESSAGE", "rude\nPRIORITY=7"),
    ] {
        assert_eq!(alert[field], value, "{field} of {alert}");
    }
    assert!(alert["MESSAGE"].as_str().unwrap().contains(node));
    let record: Value = serde_json::from_str(alert["ROSMON_JSON"].as_str().unwrap()).unwrap();
    assert_eq!(record["values"]["text"], "rude");

    fs::write(&file, "nonsense").unwrap();
    rosmon.signal(Signal::HUP).unwrap();
    let refusal = entry("reload");
    assert_eq!(
        [&refusal["PRIORITY"], &refusal["ROSMON_OK"]],
        ["3", "false"]
    );
    rosmon.signal(Signal::TERM).unwrap();
    assert_eq!(rosmon.await_exit().unwrap().code(), Some(1));
    let summary = entry("summary");
    assert!(summary["MESSAGE"].as_str().unwrap().contains("1 violated"));
    assert_eq!(rosmon.lines(Stream::Stdout), [""; 0]);
}

#[test]
fn with_no_journal_it_says_so_and_does_not_start() {
    let robot = Robot::without_master();
    robot.host.shell("mount -t tmpfs tmpfs /run").unwrap();

    let mut rosmon = Process::start("rosmon", robot.rosmon().args(["run", "--journal"])).unwrap();

    assert_eq!(rosmon.await_exit().unwrap().code(), Some(2));
    rosmon.await_text(Stream::Stderr, "no journal").unwrap();
}
