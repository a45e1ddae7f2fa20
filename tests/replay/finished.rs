//! A rule that has given its one verdict shows that it no longer watches.

use serde_json::json;

use crate::rosmon::{Folder, values_of_x};

const SCENARIO: &str = r#"Source: topic: t  Event: low: t.x < 5  high: t.x >= 5  own: t.x == $x
    Property:
        fsm machine: calm [ low -> calm  high -> hot ] hot [ ]
        ere pattern: low* high
        cfg grammar: S -> low S | high
        ltl once: <> high
        ere restarted: low* high  @fail: print "again"; RESET
        ltl always: [] low
        ere each: own"#;

#[test]
fn the_summary_tells_which_have_finished() {
    let folder = Folder::new(SCENARIO, values_of_x(&["1", "9", "1", "9", "2"]));

    let run = folder.run("replay r.jsonl s.rosmon --json");
    let table = folder.run("replay r.jsonl s.rosmon").stdout;

    assert_eq!(
        run.column("finished"),
        json!([true, true, true, true, null, null, null])
    );
    assert_eq!(run.column("finished_instances")[6], 2);
    let row = |name| table.lines().find(|it| it.starts_with(name)).unwrap();
    for name in ["machine", "pattern", "grammar", "once"] {
        assert!(row(name).contains("no longer watches"), "{table}");
    }
    assert!(!row("restarted").contains("no longer"), "{table}");
    assert!(
        row("each").contains("no longer watches 2 instances"),
        "{table}"
    );
}
