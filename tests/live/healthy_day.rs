//! A day of honest work raises no warning, whether rosmon was there from the start or came late.

mod day;
mod oddities;
mod tools;

use day::{Day, LAPTOP, ROBOT};
use rosmon_bed::{Host, Stream};

use crate::rig::{GUARDS, Library, Puppet, Report, Robot, Run};

/// Its value was latched before the attach, which takes a handshake to learn.
const NEEDS_A_HANDSHAKE: &str = r#"
Source:
    topic: mode, chatter
Property:
    ltl working: [] chatter.send => mode.data == "work"
"#;

#[test]
fn a_healthy_day_raises_no_warning() {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    robot.host.cable(ROBOT, &laptop, LAPTOP).unwrap();
    let early = Run::guards(&robot, &["--strict"]);

    let mut day = Day::begin(&robot, &laptop);
    day.lose("/died_at_dawn");
    let unseen_by_late = day.notes.len();
    let late = Run::guards(&robot, &["--strict"]);

    tools::rostopic(&day);
    tools::rosservice_and_rosparam(&day);
    tools::rosbag(&day);
    tools::nodelets(&day);
    tools::actionlib_and_dynamic_reconfigure(&day);
    tools::rosnode(&mut day);
    oddities::a_node_exits_with_a_backlog(&day);
    oddities::messages_arrive_after_unsubscribe(&day);
    oddities::roscpp_leaves_its_registrations_behind(&mut day);
    oddities::a_forked_child_shares_the_sockets(&day);
    oddities::roslaunch_respawns_a_node(&mut day);
    oddities::subscribe_param_takes_a_dead_nodes_name(&mut day);
    oddities::a_node_that_has_shut_down_is_replaced(&day);
    oddities::a_service_outlives_its_servers(&mut day);
    oddities::the_laptop_joins_in(&mut day);
    oddities::rosnode_cleanup(&day);
    another_rosmon_makes_its_handshake(&robot, &day);
    let notes = day.end();

    assert_quiet("early", &early.stop(), &notes);
    assert_quiet("late", &late.stop(), &notes[unseen_by_late..]);
}

fn another_rosmon_makes_its_handshake(robot: &Robot, day: &Day) {
    let mut switch = Puppet::start(&day.here, Library::Roscpp, "/switch");
    switch.order("advertise String /mode latched");
    switch.order("say /mode rest");
    day.viewer.order("subscribe String /mode");
    day.viewer.hears_all("/mode", &switch);

    let rosmon = Run::with_flags(robot, NEEDS_A_HANDSHAKE, &["--guards"]);

    rosmon.await_violation("working");
    let report = rosmon.stop();
    let said = "/mode in one brief handshake";
    report.process.await_text(Stream::Stderr, said).unwrap();
    for guard in GUARDS {
        assert_eq!(report.tally(guard).status, "ok", "{guard}");
    }
    switch.exit_cleanly();
}

/// Its only alerts are these, each of severity `info`, and every guard saw all that there was.
#[track_caller]
fn assert_quiet(attach: &str, report: &Report, notes: &[String]) {
    let alerts = report.records("violation");
    let mut warnings = alerts.clone();
    warnings.retain(|alert| alert["severity"] != "info");
    assert!(warnings.is_empty(), "{attach}: {warnings:#?}");

    let words = |key: &str, alert: &serde_json::Value| alert[key].as_str().unwrap().to_owned();
    let mut noted: Vec<_> = alerts
        .iter()
        .map(|alert| format!("{} {}", words("property", alert), words("node", alert)))
        .collect();
    let mut notes = notes.to_vec();
    noted.sort();
    notes.sort();
    assert_eq!(noted, notes, "{attach}");

    for guard in GUARDS {
        let tally = report.tally(guard);
        let is_noted = notes.iter().any(|note| note.starts_with(guard));
        let status = if is_noted { "violated" } else { "ok" };
        assert_eq!(tally.status, status, "{attach}: {tally:?}");
        assert_ne!(tally.steps, 0, "{attach}: {tally:?}");
    }
    assert_eq!(report.exit_status, 0, "{attach}");
}
