//! What `events` prints of a recording replays to that recording's verdicts, or is blind.

use serde_json::json;

use crate::rig::{Bag, Folder};

const RULES: &str = "ltl: [] age(a) <= 300ms\nltl: [] a.point.x < 5\nltl: [] b.point.x < 5";

fn print(folder: &Folder, flags: &str) {
    let printed = folder.shell(&format!("rosmon events {flags} > r.jsonl"));
    assert_eq!(printed.status, 0, "{printed:?}");
}

#[test]
fn the_gaps_of_a_bag_and_the_silence_at_its_end_are_carried_over() {
    let part = |name, millis: std::ops::Range<u64>| {
        (Bag::named(name).steady("/a", millis.clone())).steady("/b", millis)
    };
    let folder = Folder::of([
        part("r_0.bag", 0..3000),
        part("r_2.bag", 6000..9000),
        part("dying.bag", 0..3000).steady("/c", 3000..9000),
    ]);
    let rules = format!(
        "{RULES}\nltl: [] not robot.unregister\nltl: [] a.send => event.exe != \"/bin/sh\""
    );
    for (bags, expected) in [
        ("r_0.bag", ["ok", "ok", "ok", "blind", "blind"]),
        ("r_0.bag r_2.bag", ["blind"; 5]),
        ("dying.bag", ["violated", "ok", "ok", "blind", "blind"]),
    ] {
        let inputs = bags.replace(' ', " --input ");
        print(&folder, &format!("--topic a --topic b --input {inputs}"));

        let (direct, again) = (
            folder.replay(bags, &rules),
            folder.replay("r.jsonl", &rules),
        );

        again.assert_statuses(&expected);
        assert_eq!(again.times_of("violation"), direct.times_of("violation"));
        assert_eq!(again.column("steps"), direct.column("steps"));
    }
}

#[test]
fn what_was_not_printed_is_not_silent() {
    let bag = Bag::named("r.bag").steady("/a", 0..3000);
    let folder = Folder::of([bag.with("/b", 9.0, [1000])]);

    print(&folder, "--topic a --input r.bag");
    let run = folder.replay("r.jsonl", RULES);
    assert_eq!(run.column("status").as_array().unwrap()[..2], ["ok", "ok"]);
    assert_ne!(run.column("status")[2], "ok");
    run.assert_says("left out the messages of /b (see its --topic)");

    print(&folder, "--topic '*' --type send --input r.bag");
    let run = folder.replay("r.jsonl", "ltl: [] not robot.register");
    run.assert_statuses(&["blind"]);
    run.assert_says("left out events of the type register (see its --type)");
}

#[test]
fn the_time_between_two_outputs_is_a_gap_but_a_split_output_is_whole() {
    let folder = Folder::of([
        Bag::named("early.bag").steady("/a", 0..3000),
        Bag::named("late.bag").steady("/a", 9000..12_000),
    ]);
    let rule = "ltl: [] age(a) <= 300ms";
    folder.shell(
        "for bag in early late; do rosmon events --topic a --input $bag.bag > $bag; done
         cat early late > both; split -l 20 early part",
    );

    folder
        .replay("partaa partab", rule)
        .assert_statuses(&["ok"]);
    for inputs in ["early late", "both"] {
        let run = folder.replay(inputs, rule);
        run.assert_statuses(&["blind"]);
        run.assert_says("between two runs");
    }
}

#[test]
fn a_message_with_neither_a_sender_nor_a_definition_still_has_its_topic() {
    let header = json!({"callerid": null, "type": "own/Spot", "message_definition": ""});
    let folder = Folder::of([Bag::named("r.bag")
        .header("/a", header)
        .steady("/a", 0..300)]);

    print(&folder, "--topic a --input r.bag");

    let run = folder.replay("r.jsonl", "ltl: [] not a.send");
    assert_eq!(run.column("violations"), json!([3]));
}

#[test]
fn a_message_with_a_spare_byte_is_shown_as_rosbag_reads_it() {
    let folder = Folder::of([Bag::named("r.bag")
        .set("padding", 1)
        .with("/a", 9.5, [0, 7])]);
    let read = rosmon_bed::output_of(crate::rig::rosbag().arg("read").arg(folder.path("r.bag")));
    let read = read.unwrap();
    let read: Vec<_> = read.lines().map(|it| it.parse().unwrap()).collect();

    let run = folder.events("r.bag");

    assert_eq!(run.messages(), crate::rig::by_topic(&read));
    assert_eq!((read.len(), &*run.stderr), (2, ""));
}

#[test]
fn printed_lines_without_their_notes_are_never_ok() {
    let folder = Folder::of([Bag::named("r.bag")
        .steady("/a", 0..1000)
        .with("/a", 9.0, [1000])]);
    print(&folder, "--topic a --input r.bag");
    folder.shell(r#"sed 's/,"coverage":.*/}/' r.jsonl > bare; tail -n 5 r.jsonl > tail"#);
    let send =
        r#""time":1,"node_event":{"node":"/n","type":"send"},"message":{"/a":{"point":{"x":9}}}}"#;
    folder.write("written", format!("{{{send}"));
    folder.write("console", format!(r#"{{"cursor":1,{send}"#));

    for (input, status) in [
        ("r.jsonl", "ok"),
        ("written", "ok"),
        ("bare", "blind"),
        ("tail", "blind"),
        ("console", "blind"),
    ] {
        let run = folder.replay(input, "ltl: [] a.point.x < 5\nltl: [] a.point.x < 10");
        run.assert_statuses(&["violated", status]);
        assert_eq!(run.stdout.contains("`coverage` notes"), status == "blind");
    }
}
