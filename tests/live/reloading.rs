//! SIGHUP swaps the scenarios, with no gap and no loss of state.

use std::fs;
use std::path::PathBuf;

use rosmon_bed::{Signal, WAIT_TIMEOUT};
use serde_json::Value;

use crate::rig::{GUARDS, POLITE, Puppet, Robot, Run};

/// `greeted` holds only for a monitor that remembers the hello.
fn manners(insult: &str) -> String {
    format!(
        r#"
Source:
    topic: chatter
Event:
    hello: chatter.data == "hello"
    bye: chatter.data == "bye"
Property:
    ltl greeted: [] bye => (true S hello)
    ltl polite: [] chatter.data != "{insult}"
"#
    )
}

struct Served {
    folder: PathBuf,
    rosmon: Run,
}

impl Served {
    fn start(robot: &Robot, files: &[(&str, &str)]) -> Self {
        Self::with_flags(robot, files, &[])
    }

    fn with_flags(robot: &Robot, files: &[(&str, &str)], flags: &[&str]) -> Self {
        let folder = robot.host.home().join("rules");
        fs::create_dir(&folder).unwrap();
        for (name, text) in files {
            fs::write(folder.join(name), text).unwrap();
        }
        let rosmon = Run::ready(robot.rosmon().args(["run", "--json", "rules"]).args(flags));
        Self { folder, rosmon }
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
    }

    /// Does `meanwhile` over and over until the reload has ended, and gives its record.
    fn reload(&mut self, meanwhile: impl Fn()) -> Value {
        let (earlier, since) = (self.rosmon.count("reload"), std::time::Instant::now());
        self.rosmon.signal(Signal::HUP);
        while self.rosmon.count("reload") == earlier && since.elapsed() < WAIT_TIMEOUT {
            meanwhile();
        }
        self.rosmon.await_records(earlier + 1, "reload")
    }
}

#[test]
fn unchanged_properties_keep_their_state_and_miss_no_message() {
    let robot = Robot::start();
    let spare = "Source: topic: chatter  Property: ltl spare: [] chatter.data != \"spare\"";
    let files = [("a.rosmon", &*manners("rude")), ("b.rosmon", spare)];
    let mut served = Served::start(&robot, &files);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let chat = || talker.say(&["well"], &listener);
    talker.say(&["hello", "rude"], &listener);

    // One property changes, one file goes, and one comes that has a namesake of `greeted`.
    served.write(
        "a.rosmon",
        &format!("\u{feff}# Moved.\r\n{}", manners("crude")),
    );
    fs::remove_file(served.folder.join("b.rosmon")).unwrap();
    served.write("c.rosmon", &spare.replace("spare", "greeted"));
    assert_eq!(served.reload(chat)["ok"], true);
    assert_eq!(served.reload(chat)["ok"], true, "with nothing changed");
    talker.say(&["rude", "crude", "spare", "greeted", "bye"], &listener);

    let report = served.rosmon.stop();
    report.assert_checked("greeted", talker.sent("/chatter").len(), 0);
    assert_eq!(report.alarms(), ["polite", "polite", "c:greeted"]);
    let insults = report.records("violation");
    assert_eq!(insults[1]["values"]["chatter.data"], "crude");
    assert!(report.summary.of("spare").is_err());
    assert_eq!(report.summary.properties.len(), 3 + GUARDS.len());
    report.assert_nothing_missed();
}

#[test]
fn a_bad_file_leaves_the_whole_old_set_running_and_is_named() {
    let robot = Robot::start();
    let mut served = Served::start(&robot, &[("a.rosmon", POLITE)]);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let chat = || talker.say(&["well"], &listener);
    let refusal = |served: &mut Served| {
        let record = served.reload(chat);
        assert_eq!(record["ok"], false);
        record["reason"].as_str().unwrap().to_owned()
    };

    served.write("a.rosmon", &manners("crude"));
    served.write("b.rosmon", "Source: topic: t\nProperty: ltl: [] nonsense");
    let reason = refusal(&mut served);
    for part in ["rules/b.rosmon", "line 2", "nonsense"] {
        assert!(reason.contains(part), "{reason}");
    }
    let pipe = "rm rules/b.rosmon; mkfifo rules/b.rosmon";
    robot.host.shell(pipe).unwrap();
    assert!(refusal(&mut served).contains("no plain file"));
    robot.host.shell("rm -r rules").unwrap();
    assert!(refusal(&mut served).contains("can't read rules"));
    talker.say(&["crude", "rude"], &listener);

    let report = served.rosmon.stop();
    report.assert_checked("polite", talker.sent("/chatter").len(), 1);
    assert_eq!(report.summary.properties.len(), 1 + GUARDS.len());
    report.assert_nothing_missed();
}

#[test]
fn an_empty_folder_is_filled_before_ros_starts_and_its_first_handler_runs() {
    let robot = Robot::without_master();
    let mut served = Served::start(&robot, &[]);

    let handler = r#"@violation: exec ["id", "-un"]"#;
    served.write("a.rosmon", &format!("{POLITE}    {handler}"));
    served.rosmon.signal(Signal::HUP);
    assert_eq!(served.rosmon.await_record("reload")["ok"], true);
    let _master = robot.graph().start_master().unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["hello", "rude"], &listener);

    assert_eq!(served.rosmon.await_notice("nobody"), "nobody");
    served.rosmon.stop().assert_checked("polite", 2, 1);
}

#[test]
fn a_reload_is_refused_if_only_root_could_run_its_handler() {
    let robot = Robot::without_master();
    let mut served = Served::start(&robot, &[]);
    served.write(
        "a.rosmon",
        &format!(r#"{POLITE}    @violation: exec ["./alert"]"#),
    );
    let mut reload_with_mode = |mode| {
        let install = format!("chmod 755 .; install -m {mode} /bin/true alert");
        robot.host.shell(&install).unwrap();
        served.reload(std::thread::yield_now)
    };

    let refused = reload_with_mode("700");
    assert_eq!(refused["ok"], false);
    assert!(refused["reason"].as_str().unwrap().contains("`./alert`"));
    assert_eq!(reload_with_mode("755")["ok"], true);
}

#[test]
fn a_violation_and_a_dropped_deadline_outlive_the_rules_that_had_them() {
    let rules = |insult: &str, bound: &str| {
        format!(
            r#"Source: topic: chatter
            Property:
                ltl polite: [] chatter.data != "{insult}"
                @violation: print "said {{chatter.data}}"
                ltl answered: [] chatter.data == "why" => <>[0,{bound}] chatter.data == "because""#
        )
    };
    let robot = Robot::start();
    let gone = POLITE.replace("polite", "gone");
    let files = [("a.rosmon", &*rules("rude", "1h")), ("b.rosmon", &*gone)];
    let mut served = Served::with_flags(&robot, &files, &["--junit", "out.xml"]);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["why", "rude"], &listener);
    served.rosmon.await_violation("polite");

    served.write("a.rosmon", &rules("crude", "30min"));
    fs::remove_file(served.folder.join("b.rosmon")).unwrap();
    served.reload(|| talker.say(&["well"], &listener));
    talker.say(&["well"], &listener);

    let dropped = served.rosmon.await_blind("while an obligation was open");
    assert_eq!(dropped["properties"][0], "answered");
    let report = served.rosmon.stop();
    for name in ["polite", "gone"] {
        let tally = report.tally(name);
        assert_eq!((&*tally.status, tally.violations), ("violated", 1));
    }
    assert_eq!(report.tally("answered").status, "blind");
    assert_eq!(report.exit_status, 1);
    let junit = fs::read_to_string(robot.host.home().join("out.xml")).unwrap();
    assert!(junit.contains(r#"failures="2" errors="1""#), "{junit}");
    assert!(junit.contains(r#"message="said rude""#), "{junit}");
}
