//! The scenarios that come with rosmon, in specs/ and in docs/language.md.

use std::collections::HashSet;
use std::fs;

use rosmon_engine::Engine;
use rosmon_files::jsonl::JsonLines;
use rosmon_spec::{self as spec, Example};
use serde_json::json;

use crate::rosmon::{Folder, in_repository, read, replay};

/// Each one's file name and text.
pub fn shipped(folder: &str) -> Vec<(String, String)> {
    let files = fs::read_dir(in_repository(folder)).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let shipped: Vec<_> = names
        .filter(|name| name.ends_with(".rosmon"))
        .map(|name| (name.clone(), read(&format!("{folder}/{name}"))))
        .collect();
    assert!(!shipped.is_empty());
    shipped
}

/// Every property passes one of the scenario's traces and fails another, and `check` has no complaint.
fn assert_proves_itself(name: &str, text: &str) {
    let scenario = spec::parse(text).expect(name);
    let folder = Folder::new(text, "");
    let check = folder.run("check --strict s.rosmon");
    assert_eq!(
        (check.status, &*check.stderr),
        (0, ""),
        "{name}: {}",
        check.stdout
    );
    for (index, property) in scenario.properties.iter().enumerate() {
        for status in ["ok", "violated"] {
            let expects = |example: &&Example| {
                example
                    .expectations
                    .iter()
                    .any(|it| (it.property, it.status) == (index, status))
            };
            let Some(example) = scenario.examples.iter().find(expects) else {
                panic!("{name} has no trace in which {} is {status}", property.name);
            };
            let run = replay(text, &example.json_lines);
            assert_eq!(run.column("status")[index], status, "{name}: {run:?}");
            assert_ne!(run.column("steps")[index], 0, "{name}: {run:?}");
        }
    }
}

#[test]
fn every_shipped_scenario_passes_one_trace_and_fails_another() {
    for (name, text) in ["specs", "specs/guards"].into_iter().flat_map(shipped) {
        assert_proves_itself(&name, &text);
    }
}

#[test]
fn so_does_every_example_of_an_automaton() {
    let page = read("docs/language.md");
    let (_, section) = page.split_once("\n## Automata\n").unwrap();
    let (section, _) = section.split_once("\n## ").unwrap();
    let examples: Vec<_> = section.split("```rosmon\n").skip(1).collect();
    assert!(examples.len() >= 3);
    for example in examples {
        let text = example.split("```").next().unwrap();
        assert_proves_itself(text, text);
    }
}

#[test]
fn the_cookbook_lists_every_scenario_and_their_names_do_not_clash() {
    let (page, mut names) = (read("docs/writing-rules.md"), HashSet::new());
    for (file, text) in shipped("specs") {
        assert!(page.contains(&format!("(../specs/{file})")), "{file}");
        for (number, property) in (1..).zip(spec::parse(&text).unwrap().properties) {
            let is_unnamed = property.name == format!("V{number}");
            assert!(is_unnamed || names.insert(property.name), "{file}");
        }
    }
}

#[test]
fn a_ros2_goal_that_has_ended_costs_no_further_step() {
    let [service, topic] =
        ["send_goal", "status"].map(|it| format!("/navigate_to_pose/_action/{it}"));
    let goal = |id: u32| {
        let call = json!({"node": "/patrol", "type": "call", "service": service});
        let status = json!({"status_list": [{"goal_info": {"goal_id": id}, "status": 4}]});
        let asked = json!({"time": id, "node_event": call, "message": {&service: {"goal_id": id}}});
        format!(
            "{asked}\n{}\n",
            json!({"time": id, "message": {&topic: status}})
        )
    };
    let goals: String = (0..100).map(goal).collect();
    let run = replay(&read("specs/goal_answered_ros2.rosmon"), &goals);
    let steps = run.column("steps")[0].as_u64().unwrap();
    assert!((200..300).contains(&steps), "{run:?}");
}

/// As text, since a NaN does not equal itself.
fn notices(engine: &mut Engine, lines: &[&str]) -> String {
    let text = lines.join("\n");
    let mut input = JsonLines::new(text.as_bytes(), engine.demand().clone());
    while input.read_line(engine).unwrap().is_some() {}
    format!("{:?}", engine.take_notices())
}

#[test]
fn every_shipped_trace_gives_the_same_notices_from_a_checkpoint_at_any_line() {
    let files = ["specs", "specs/guards"].into_iter().flat_map(shipped);
    let scenarios: Vec<_> = files
        .map(|(name, text)| spec::parse(&text).expect(&name))
        .collect();
    let mut alerts = 0;
    for example in scenarios.iter().flat_map(|it| &it.examples) {
        let lines: Vec<_> = example.json_lines.lines().collect();
        for (before, after) in (0..lines.len()).map(|cut| lines.split_at(cut)) {
            let [mut whole, mut resumed] = [(); 2].map(|()| Engine::new(&scenarios).unwrap());
            notices(&mut whole, before);
            resumed.restore(&whole.checkpoint()).unwrap();
            let expected = notices(&mut whole, after);
            assert_eq!(
                notices(&mut resumed, after),
                expected,
                "{} from {after:?}",
                example.name
            );
            alerts += expected.matches("Violation(").count();
        }
    }
    assert!(alerts > 100, "{alerts}");
}
