//! A view as Graphviz DOT: a box for each node, and an arrow for each link.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rosmon_event::printable;

use super::view::{Node, SEEN, View, bandwidth_text, rate_text};

/// Graphviz refuses a string of over 16 kB.
const MAX_LINE_CHARS: usize = 120;
const UNSEEN: &str = r#", style=dashed, color="firebrick", fontcolor="firebrick""#;

pub fn write(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph ros {{\n  rankdir=LR;\n  node [shape=box];")?;
    // Names appear only in labels, so none can be mistaken for syntax or for another.
    let mut ids = BTreeMap::new();
    for (id, node) in view.nodes.iter().enumerate() {
        ids.insert(node.name, id);
        writeln!(out, "  n{id} [label={}];", label(&node_lines(node)))?;
    }
    let mut next_id = view.nodes.len();
    for topic in &view.topics {
        for link in &topic.links {
            let mut ends = [0; 2];
            for (id, name) in ends.iter_mut().zip([link.publisher, link.subscriber]) {
                if let Some(known) = name.and_then(|name| ids.get(name)) {
                    *id = *known;
                    continue;
                }
                (*id, next_id) = (next_id, next_id + 1);
                if let Some(name) = name {
                    ids.insert(name, *id);
                    let lines = [name, "not registered"].map(str::to_owned);
                    writeln!(out, "  n{id} [label={}];", label(&lines))?;
                } else {
                    writeln!(out, "  n{id} [shape=point, label=\"\"];")?;
                }
            }
            let mut lines = vec![topic.name.to_owned()];
            let publisher = link.publisher.and_then(|node| topic.publisher(node));
            lines.extend(publisher.and_then(|it| it.datatype).map(str::to_owned));
            lines.extend(publisher.map(|it| match it.rate {
                Some(0.0) => "silent".to_owned(),
                None => "rate unknown".to_owned(),
                _ => format!("{}, {}", rate_text(it.rate), bandwidth_text(it.bandwidth)),
            }));
            let is_seen = link.coverage == SEEN;
            lines.extend((!is_seen).then(|| link.coverage.to_owned()));
            let ([from, to], style) = (ends, if is_seen { "" } else { UNSEEN });
            writeln!(out, "  n{from} -> n{to} [label={}{style}];", label(&lines))?;
        }
    }
    for (id, reason) in view.blind.iter().enumerate() {
        let lines = ["blind", reason].map(str::to_owned);
        writeln!(out, "  blind{id} [label={}{UNSEEN}];", label(&lines))?;
    }
    writeln!(out, "}}")
}

fn node_lines(node: &Node<'_>) -> Vec<String> {
    let place = match (node.pid, node.host) {
        (Some(pid), _) => Some(format!("pid {pid}")),
        (None, host) => host.map(|host| format!("on {host}")),
    };
    [node.name.to_owned()].into_iter().chain(place).collect()
}

/// A quoted string that Graphviz shows as these lines.
fn label(lines: &[String]) -> String {
    let mut quoted = String::from('"');
    for (number, line) in lines.iter().enumerate() {
        quoted += if number == 0 { "" } else { "\\n" };
        for (position, character) in printable(line).chars().enumerate() {
            match character {
                _ if position == MAX_LINE_CHARS => {
                    quoted += "...";
                    break;
                }
                '"' | '\\' => quoted.extend(['\\', character]),
                '&' => quoted += "&amp;",
                // No XML, and so no SVG, may hold these.
                '\u{fffe}' | '\u{ffff}' => quoted.push('\u{fffd}'),
                _ => quoted.push(character),
            }
        }
    }
    quoted + "\""
}
