//! tf2 drops a leading slash from a frame's name, and so do comparisons.

use serde_json::json;

use crate::rosmon::replay;

/// With the frame spelt one way in the message, and the other way in the rule.
fn statuses(rule: &str) -> [serde_json::Value; 2] {
    [("/base", "base"), ("base", "/base")].map(|(sent, written)| {
        let header = json!({"frame_id": sent});
        let transforms = json!([
            {"header": {"frame_id": "map"}, "child_frame_id": "odom", "x": 1},
            {"header": header, "child_frame_id": sent, "x": 2},
        ]);
        let pose = json!({"header": header, "name": sent, "allowed": [written], "other": written});
        let lines = [
            json!({"message": {"goal": {"header": {"frame_id": written}, "target": written}}}),
            json!({"message": {"tf": {"transforms": transforms}}}),
            json!({"message": {"pose": pose}}),
        ];
        let scenario = format!(
            "Source: topic: tf, pose, goal  Var: frame: pose.header.frame_id  base: \"{written}\"
             Property: ltl: [] {rule}"
        );
        let trace: String = lines.iter().map(|it| format!("{it}\n")).collect();
        let run = replay(&scenario.replace("BASE", &format!("{written:?}")), trace);
        run.column("status")[0].clone()
    })
}

#[test]
fn a_frame_is_the_same_with_and_without_its_slash() {
    for condition in [
        "pose.header.frame_id == BASE",
        "!(BASE != frame)",
        "frame == base",
        "frame == pose.other",
        "frame in [\"map\", BASE]",
        "BASE in [frame]",
        "frame in pose.allowed",
        "frame != \"//base\" and frame != \"robot/base\"",
        "tf.transforms[child_frame_id == BASE].x == 2",
        "any t in tf.transforms: t.header.frame_id == BASE",
    ] {
        assert_eq!(statuses(condition), ["ok"; 2], "{condition}");
        let negated = format!("!({condition})");
        assert_eq!(statuses(&negated), ["violated"; 2], "{negated}");
    }
}

#[test]
fn so_is_a_parameter_that_a_frame_binds() {
    for consequence in [
        "<*> goal.header.frame_id == $f",
        "<*> goal.target == $f",
        "$f == BASE",
        "$f in [BASE]",
        "tf.transforms[child_frame_id == $f].x == 2",
    ] {
        let rule = |sign| format!("frame == $f => {sign}({consequence})");
        assert_eq!(statuses(&rule("")), ["ok"; 2], "{consequence}");
        assert_eq!(statuses(&rule("!")), ["violated"; 2], "{consequence}");
    }
}

#[test]
fn other_strings_stay_exact() {
    for rule in [
        "pose.name == BASE",
        "pose.name in pose.allowed",
        "pose.name == $f => <*> goal.target == $f",
    ] {
        assert_eq!(statuses(rule), ["violated"; 2], "{rule}");
    }
}
