//! What rosmon may still do once it is attached, as the kernel tells it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use rosmon_bed::{Process, Stream};
use rustix::thread::CapabilitySet as Set;

use crate::rig::{POLITE, Puppet, ROSMON, Robot, Run};

fn field<'a>(status: &'a str, name: &str) -> &'a str {
    let value = |line: &'a str| line.strip_prefix(name)?.strip_prefix(':');
    status.lines().find_map(value).expect(name).trim()
}

pub fn set_in(status: &str, name: &str) -> Set {
    Set::from_bits_retain(u64::from_str_radix(field(status, name), 16).unwrap())
}

/// What an old kernel demands for the use of a map.
fn for_maps() -> Set {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let mut numbers = release.split('.').map(|it| it.parse::<u32>().unwrap());
    match (numbers.next().unwrap(), numbers.next().unwrap()) {
        (6.., _) | (5, 19..) => Set::empty(),
        (5, 8..) => Set::BPF,
        _ => Set::SYS_ADMIN,
    }
}

#[test]
fn every_thread_keeps_only_what_watching_takes() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let watching = Set::SYS_PTRACE | Set::DAC_READ_SEARCH | Set::SYS_CHROOT | for_maps();
    let writing = Set::DAC_OVERRIDE | Set::CHOWN | Set::FOWNER;
    let all_threads = ["--record=r.mcap", "--web=127.0.0.1:80", "--evidence=e"];

    for (flags, kept) in [(&[][..], watching), (&all_threads, watching | writing)] {
        let rosmon = Run::with_flags(&robot, POLITE, flags);
        talker.say(&["rude"], &listener);
        rosmon.await_violation("polite");

        let (mut held, mut names) = (Set::empty(), BTreeSet::new());
        for thread in fs::read_dir(format!("/proc/{}/task", rosmon.0.id())).unwrap() {
            let Ok(status) = fs::read_to_string(thread.unwrap().path().join("status")) else {
                continue;
            };
            for set in ["CapEff", "CapPrm", "CapInh", "CapAmb"] {
                held |= set_in(&status, set);
            }
            assert_eq!(field(&status, "NoNewPrivs"), "1", "{status}");
            names.insert(field(&status, "Name").to_owned());
        }
        assert_eq!(held, kept, "{flags:?}");
        for name in ["console", "recorder"] {
            assert_eq!(names.contains(name), !flags.is_empty(), "{names:?}");
        }
        rosmon.stop().assert_checked("polite", 1, 1);
    }
}

/// The status and environment of a handler, as it prints them.
fn handler_under(rosmon: Command, robot: &Robot, flags: &[&str], offend: impl Fn()) -> String {
    let handler = r#"exec ["sh", "-c", "cat /proc/self/status; env | tr = :"]"#;
    let scenario = format!("{POLITE}    @violation: {handler}");
    let rosmon = Run::of(rosmon, robot, &scenario, flags);
    offend();
    rosmon.stop().process.lines(Stream::Stderr).join("\n")
}

#[test]
fn handlers_have_no_privileges_unless_they_are_given_to_root() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let offend = || talker.say(&["rude"], &listener);
    let id = |flag, user| robot.host.shell(&format!("id {flag} {user}")).unwrap();
    // As a unit with User= and AmbientCapabilities= starts it.
    let install = format!("chmod 755 .; install '{ROSMON}' rosmon");
    robot.host.shell(&install).unwrap();
    let mut as_daemon = robot.host.command("setpriv");
    let ambient = "+net_raw,+sys_admin,+sys_ptrace,+dac_read_search";
    as_daemon.args(["--reuid=daemon", "--regid=daemon", "--init-groups"]);
    as_daemon.args(["--inh-caps", ambient, "--ambient-caps", ambient]);
    as_daemon.args(["--pdeathsig=keep", "./rosmon"]);

    for (mut rosmon, flags, user) in [
        (robot.rosmon(), &[][..], "nobody"),
        (robot.rosmon(), &["--exec-user=daemon"], "daemon"),
        (robot.rosmon(), &["--exec-user=root"], "root"),
        (as_daemon, &[], "daemon"),
    ] {
        rosmon.env("NOTIFY_SOCKET", "@nobody-listens");
        let seen = handler_under(rosmon, &robot, flags, offend);

        for (name, flag) in [("Uid", "-u"), ("Gid", "-g")] {
            let own = id(flag, user);
            let mut ids = field(&seen, name).split_whitespace();
            assert!(ids.all(|it| it == own.trim()), "{seen}");
        }
        if user != "root" {
            assert_eq!(field(&seen, "Groups"), id("-G", user).trim());
        }
        assert_eq!(set_in(&seen, "CapPrm").is_empty(), user != "root", "{seen}");
        assert!(!seen.contains("NOTIFY_SOCKET"));
    }
}

#[test]
fn handlers_are_never_run_as_root_for_want_of_another_user() {
    let robot = Robot::without_master();
    let scenario = format!(r#"{POLITE}    @violation: exec ["true"]"#);
    fs::write(robot.host.home().join("test.rosmon"), scenario).unwrap();
    let mut bound = robot.host.command("setpriv");
    bound.args(["--bounding-set=-setuid", ROSMON]);

    for (mut rosmon, flags, cause) in [
        (bound, &[][..], "can't become nobody"),
        (robot.rosmon(), &["--exec-user=no one"], "no user `no one`"),
    ] {
        rosmon.args(["run", "test.rosmon"]).args(flags);
        let mut rosmon = Process::start("rosmon", &mut rosmon).unwrap();

        assert_eq!(rosmon.await_exit().unwrap().code(), Some(2));
        rosmon.await_text(Stream::Stderr, cause).unwrap();
    }
}
