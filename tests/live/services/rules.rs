//! Properties on calls and replies, and what they say of those that were not seen.

use rosmon_bed::{Host, Stream};

use super::cast::Party;
use crate::rig::{Library, Report, Robot, Run};

const REENTRANCY: &str = include_str!("../../../specs/reentrancy.rosmon");

const CALIBRATION: &str = r#"
Source:
    service: calibrate
Property:
    ltl narrow: [] calibrate.request.camera_info.width < 100
    ltl lucky: [] calibrate.reply and event.success => calibrate.response.status_message != "13"
    ltl works: [] calibrate.reply => event.success
"#;

/// With a second property, to show that the service was entered again at all.
fn bank_run(bank: &str, customers_account: &str) -> Report {
    let robot = Robot::start();
    let scenario = REENTRANCY.replace("Property:", "Property: ltl in_turn: [] not reentered");
    let rosmon = Run::start(&robot, &scenario);
    let _bank = robot.launch("bank.py", &[bank]);
    let customer = robot.launch("customer.py", &[]);
    let account = customer.await_text(Stream::Stdout, "answers").unwrap();
    assert_eq!(account, customers_account);
    let report = rosmon.stop();
    assert_eq!(report.tally("in_turn").violations, 1);
    report
}

#[test]
fn a_bank_that_pays_before_it_books_is_caught() {
    let report = bank_run("faulty", "answers ['paid', 'paid'], balances [0, -100]");
    report.assert_checked("reentrancy", 10, 1);
}

#[test]
fn a_bank_that_books_first_is_entered_again_to_no_harm() {
    let account = "answers ['not enough money', 'paid'], balances [0]";
    bank_run("corrected", account).assert_checked("reentrancy", 7, 0);
}

#[test]
fn rules_read_requests_responses_and_outcomes() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, CALIBRATION);
    let (client, _server) = Party::pair(&robot, Library::Rospy, Library::Roscpp);
    for call in ["once ok 100", "kept ok 13", "kept fail 1", "once ok 2"] {
        client.order(&format!("call /calibrate {call} 0 0"));
    }

    let report = rosmon.stop();
    for property in ["narrow", "lucky", "works"] {
        report.assert_checked(property, 4, 1);
    }
    report.assert_nothing_missed();
}

#[test]
fn without_a_definition_only_the_rules_on_fields_are_blind() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, CALIBRATION);
    let server = Party::start(&robot.graph(), Library::Rospy, "server");
    server.order("serve /calibrate own_srvs/Calibrate");
    server.order("call /calibrate once ok 100 0 0");

    rosmon.await_blind("no .srv file for own_srvs/Calibrate was found");
    let report = rosmon.stop();
    assert_eq!(report.tally("narrow").status, "blind");
    report.assert_checked("works", 1, 0);
}

#[test]
fn a_connection_older_than_the_attach_blinds_only_once_it_is_used() {
    let robot = Robot::start();
    let (client, _server) = Party::pair(&robot, Library::Rospy, Library::Roscpp);
    client.order("call /calibrate kept ok 1 0 0");
    let [early, late] = [(); 2].map(|()| Run::start(&robot, CALIBRATION));
    client.order("call /calibrate once ok 2 0 0");
    early.stop().assert_checked("narrow", 1, 0);

    client.order("call /calibrate kept ok 100 0 0");
    late.await_blind("a connection to /server is older than rosmon's watch");
    assert_eq!(late.stop().tally("narrow").status, "blind");
}

#[test]
fn a_server_on_another_host_is_never_ok_but_this_hosts_calls_are_checked() {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    robot.host.cable("10.0.0.1", &laptop, "10.0.0.2").unwrap();
    let here = Robot::graph_at(&robot.host, "10.0.0.1", "10.0.0.1");
    let there = Robot::graph_at(&laptop, "10.0.0.2", "10.0.0.1");
    let _master = here.start_master().unwrap();
    let rosmon = Run::start(&robot, CALIBRATION);
    let server = Party::start(&there, Library::Rospy, "server");
    server.order("serve /calibrate");
    server.order("call /calibrate once fail 1 0 0");
    Party::start(&here, Library::Rospy, "client").order("call /calibrate once ok 100 2000 0");

    rosmon.await_blind("the services of /server are on another host");
    let report = rosmon.stop();
    assert_eq!(report.tally("works").status, "blind");
    assert_eq!(report.tally("narrow").violations, 1);
}

#[test]
fn bulky_calls_are_checked_and_those_of_other_services_stay_in_the_kernel() {
    let robot = Robot::start();
    let (client, server) = Party::pair(&robot, Library::Roscpp, Library::Roscpp);
    server.order("serve /other");
    let [idle, busy] = [(); 2].map(|()| Run::start(&robot, CALIBRATION));
    for mode in ["once", "kept"] {
        client.order(&format!("call /other {mode} ok 100 1000000 8000000"));
    }
    let copied = idle.stop().summary.bytes_copied;
    println!("{copied} bytes of 32 MB were copied");
    assert!(copied < 100_000);

    client.order("call /calibrate once ok 100 4000000 0");
    client.order("call /calibrate once ok 1 4000000 20000000");
    let report = busy.stop();
    report.assert_checked("narrow", 2, 1);
    report.assert_checked("lucky", 2, 0);
    report.assert_nothing_missed();
}
