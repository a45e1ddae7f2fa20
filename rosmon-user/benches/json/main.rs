//! What the JSON Lines reader's own scanner saves over serde_json.
//!
//! Each reader checks a whole line and finds the text of a few values in it. The figure is the
//! number of instructions, as callgrind counts them, which does not depend on the machine's load.

#[allow(dead_code, reason = "only a part of it is measured")]
#[path = "../../crates/files/src/jsonl/outline.rs"]
mod outline;
mod with_serde;

use std::hint::black_box;
use std::process::Command;

use outline::{Json, Member};

const LINES: usize = 20_000;

/// The members to find in an object. One without inner members is a value to read.
struct Wanted(&'static str, &'static [Wanted]);

struct Workload {
    name: &'static str,
    line: fn(usize) -> String,
    wanted: &'static [Wanted],
}

const WORKLOADS: [Workload; 2] = [
    Workload {
        name: "a row of a trace",
        line: |n| {
            let [p, q, r] = [2, 3, 5].map(|period| n % period == 0);
            format!(r#"{{"time": {n}, "p": {p}, "q": {q}, "r": {r}}}"#)
        },
        wanted: &[
            Wanted("time", &[]),
            Wanted("p", &[]),
            Wanted("q", &[]),
            Wanted("r", &[]),
        ],
    },
    Workload {
        name: "a Twist from `events`",
        line: |n| {
            let sender = r#""node":"/twist_mux","type":"send","topic":"/cmd_vel","peer":"127.0.0.1","pid":4711,"exe":"/usr/bin/python3.11","user":"robot","bytes":48"#;
            let twist = format!(
                r#""linear":{{"x":0.{n},"y":0.0,"z":0.0}},"angular":{{"x":0.0,"y":0.0,"z":0.25}}"#
            );
            format!(
                r#"{{"time":1700000000.{n:09},"node_event":{{{sender}}},"message":{{"/cmd_vel":{{{twist}}}}}}}"#
            )
        },
        wanted: &[
            Wanted("time", &[]),
            Wanted(
                "node_event",
                &[
                    Wanted("node", &[]),
                    Wanted("type", &[]),
                    Wanted("topic", &[]),
                ],
            ),
            Wanted(
                "message",
                &[Wanted("/cmd_vel", &[Wanted("linear", &[Wanted("x", &[])])])],
            ),
        ],
    },
];

/// Returns the total length of the values that it found.
type Reader = fn(&[u8], &[Wanted], &mut Vec<Member>) -> usize;

/// The first only makes the lines. Its count is subtracted from the others'.
const READERS: [(&str, Reader); 3] = [
    ("nothing", |_, _, _| 0),
    ("outline", |line, wanted, members| {
        read_outline(checked(line), wanted, members)
    }),
    ("serde_json", |line, wanted, _| {
        with_serde::read(checked(line), wanted)
    }),
];

fn checked(line: &[u8]) -> &str {
    str::from_utf8(line).expect("the lines are text")
}

fn read_outline(line: &str, wanted: &[Wanted], members: &mut Vec<Member>) -> usize {
    fn find(json: Json<'_>, wanted: &[Wanted]) -> usize {
        let lengths = wanted.iter().filter_map(|Wanted(name, inner)| {
            let value = json.get(name)?;
            Some(if inner.is_empty() {
                value.text().len()
            } else {
                find(value, inner)
            })
        });
        lengths.sum()
    }
    find(
        Json::outline(line, members).expect("the lines are JSON"),
        wanted,
    )
}

fn run(workload: &Workload, reader: Reader) -> usize {
    let (lines, mut members) = ((0..LINES).map(workload.line), Vec::new());
    let read = |line: String| {
        reader(
            black_box(line.as_bytes()),
            black_box(workload.wanted),
            &mut members,
        )
    };
    lines.map(read).sum()
}

/// Runs this program again, under callgrind.
fn instructions(workload: usize, reader: usize) -> u64 {
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
        .arg(std::env::current_exe().expect("it has a path"))
        .args([workload, reader].map(|it| it.to_string()))
        .output()
        .expect("valgrind is installed");
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");
    let count = report
        .lines()
        .find_map(|line| line.split_once("Collected : ")?.1.parse().ok());
    count.expect(&report)
}

fn main() {
    let numbers: Vec<usize> = std::env::args().filter_map(|it| it.parse().ok()).collect();
    if let [workload, reader] = numbers[..] {
        black_box(run(&WORKLOADS[workload], READERS[reader].1));
        return;
    }
    println!("{:22}  {:24}  instructions a line  ratio", "line", "reader");
    for (index, workload) in WORKLOADS.iter().enumerate() {
        let counts: Vec<_> = (0..READERS.len())
            .map(|it| instructions(index, it))
            .collect();
        let per_line = |count: u64| (count - counts[0]) as f64 / LINES as f64;
        for ((name, reader), &count) in READERS.iter().zip(&counts).skip(1) {
            assert_eq!(
                run(workload, *reader),
                run(workload, READERS[1].1),
                "{name} finds other values"
            );
            let (count, ratio) = (per_line(count), per_line(count) / per_line(counts[1]));
            println!("{:22}  {name:24}  {count:19.0}  {ratio:5.2}", workload.name);
        }
    }
}
