//! Automata, written as Graphviz DOT or laid out as SVG.

use std::fmt::Write;

use layout::backends::svg::SVGWriter;
use layout::core::base::Orientation;
use layout::core::color::Color;
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use rosmon_event::printable;
use unicode_width::UnicodeWidthStr;

use super::automaton::{Automaton, Role};

const LINE_WIDTH: usize = 36;
const TITLE_WIDTH: usize = 60;
const MAX_LINES: usize = 6;
const FONT_SIZE: usize = 14;

/// As 0xRRGGBB.
fn fill(role: Role) -> u32 {
    match role {
        Role::Running => 0xe8f1fb,
        Role::Pending => 0xfff3cd,
        Role::Verdict => 0xf8c9c9,
        Role::Omitted => 0xeeeeee,
    }
}

/// Short lines of text that can't act on a terminal, nor spoil XML.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .split(' ')
    {
        let word: String = word.chars().take(2 * width).collect();
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word),
        }
    }
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES - 1.., ["...".to_owned()]);
    }
    lines
}

fn edge_lines(conditions: &[String]) -> Vec<String> {
    let lines = conditions.iter().enumerate().map(|(index, text)| {
        if index == 0 {
            text.clone()
        } else {
            format!("or {text}")
        }
    });
    lines.flat_map(|line| wrapped(&line, LINE_WIDTH)).collect()
}

fn dot_string(lines: &[String]) -> String {
    // Graphviz reads entities even in a plain string.
    let escaped = lines.iter().map(|line| {
        line.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    });
    format!("\"{}\"", escaped.collect::<Vec<_>>().join(r"\n"))
}

pub fn dot(automata: &[Automaton]) -> String {
    let mut dot = "digraph rosmon {\n  node [shape=box, style=\"rounded,filled\"];\n".to_owned();
    for (number, automaton) in automata.iter().enumerate() {
        let title = dot_string(&wrapped(&automaton.title, TITLE_WIDTH));
        let _ = writeln!(
            dot,
            "  p{number} [shape=plaintext, style=\"\", label={title}];\n  p{number} -> p{number}s0;"
        );
        for (index, state) in automaton.states.iter().enumerate() {
            let label = dot_string(&wrapped(&state.label, LINE_WIDTH));
            let _ = writeln!(
                dot,
                "  p{number}s{index} [label={label}, fillcolor=\"#{:06x}\"];",
                fill(state.role)
            );
        }
        for edge in &automaton.edges {
            let label = dot_string(&edge_lines(&edge.conditions));
            let _ = writeln!(
                dot,
                "  p{number}s{} -> p{number}s{} [label={label}];",
                edge.from, edge.to
            );
        }
    }
    dot + "}\n"
}

fn node(lines: &[String], fill: u32, line_width: usize) -> Element {
    let shape = ShapeKind::new_box(&lines.join("\n"));
    let look = StyleAttr::new(
        Color::fast("black"),
        line_width,
        Some(Color::new(fill << 8 | 0xff)),
        8,
        FONT_SIZE,
    );
    // The layout's own guess is a square for each character, which is twice too wide.
    let columns = lines
        .iter()
        .map(|line| line.width())
        .max()
        .unwrap_or_default();
    let size =
        Point::new(0.62 * columns as f64 + 2.0, lines.len() as f64 + 1.0).scale(FONT_SIZE as f64);
    Element::create(shape, look, Orientation::LeftToRight, size)
}

/// One automaton, as a whole SVG document.
fn laid_out(automaton: &Automaton) -> String {
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let title = graph.add_node(node(&wrapped(&automaton.title, TITLE_WIDTH), 0xffffff, 0));
    let states = automaton.states.iter().map(|state| {
        graph.add_node(node(
            &wrapped(&state.label, LINE_WIDTH),
            fill(state.role),
            1,
        ))
    });
    let states: Vec<_> = states.collect();
    let arrow = |text: &str| Arrow {
        look: StyleAttr::new(Color::fast("gray"), 1, None, 0, FONT_SIZE),
        ..Arrow::simple(text)
    };
    if let Some(&first) = states.first() {
        graph.add_edge(arrow(""), title, first);
    }
    for edge in &automaton.edges {
        graph.add_edge(
            arrow(&edge_lines(&edge.conditions).join("\n")),
            states[edge.from],
            states[edge.to],
        );
    }
    let mut writer = SVGWriter::new();
    graph.do_it(false, false, false, &mut writer);
    writer.finalize()
}

fn dimension(svg: &str, attribute: &str) -> f64 {
    let value = svg
        .split_once(&format!(" {attribute}=\""))
        .and_then(|(_, rest)| rest.split_once('"'));
    value
        .and_then(|(value, _)| value.parse().ok())
        .unwrap_or_default()
}

/// The automata, one below another.
pub fn svg(automata: &[Automaton]) -> String {
    let (mut body, mut width, mut height) = (String::new(), 1_f64, 1_f64);
    for (number, automaton) in automata.iter().enumerate() {
        let document = laid_out(automaton);
        let drawing = document.find("<svg").map_or("", |start| &document[start..]);
        // Each drawing counts its arrows from 0. Quotes in a label are escaped, so only markup matches.
        let drawing = drawing
            .replace("id=\"arrow", &format!("id=\"p{number}arrow"))
            .replace("href=\"#arrow", &format!("href=\"#p{number}arrow"));
        let _ = writeln!(body, "<g transform=\"translate(0 {height})\">{drawing}</g>");
        width = width.max(dimension(&drawing, "width"));
        height += dimension(&drawing, "height");
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
    )
}
