//! A view as tables for a terminal.

use std::io::{self, Write};

use rosmon_event::UNKNOWN;
use rosmon_event::printable;
use unicode_width::UnicodeWidthStr;

use super::view::{Node, SEEN, Topic, View, bandwidth_text, rate_text};

/// A longer cell pushes the rest of its own row aside, and no other.
const MAX_COLUMN_WIDTH: usize = 40;

pub fn write(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    let nodes = view.nodes.iter().map(node_row);
    write_table(
        ["NODE", "PID", "USER", "HOST", "EXECUTABLE"],
        &[1],
        nodes,
        out,
    )?;

    let heading = [
        "TOPIC",
        "TYPE",
        "PUBLISHER",
        "RATE",
        "BANDWIDTH",
        "SUBSCRIBER",
        "TRANSPORT",
        "QOS",
        "COVERAGE",
    ];
    let rows = view.topics.iter().flat_map(topic_rows);
    match (view.topics.iter().flat_map(|it| &it.links)).any(|it| it.qos.is_some()) {
        true => write_table(heading, &[3, 4], rows, out)?,
        false => write_table(without_qos(heading), &[3, 4], rows.map(without_qos), out)?,
    }

    let services = view
        .services
        .iter()
        .map(|it| [it.name, it.server].map(str::to_owned));
    write_table(["SERVICE", "SERVER"], &[], services, out)?;

    write_summary(view, out)
}

/// For ROS 1, whose links have no QoS and nearly all one transport.
fn without_qos<T>([a, b, c, d, e, f, _, _, coverage]: [T; 9]) -> [T; 7] {
    [a, b, c, d, e, f, coverage]
}

fn write_summary(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    let links = view.topics.iter().flat_map(|topic| &topic.links);
    let links = links.filter(|link| link.publisher.is_some() && link.subscriber.is_some());
    let seen = links.clone().filter(|link| link.coverage == SEEN).count();
    let (nodes, topics, services) = (view.nodes.len(), view.topics.len(), view.services.len());

    let (links, seconds) = (links.count(), view.seconds);
    writeln!(
        out,
        "nodes: {nodes}  topics: {topics}  services: {services}  \
         links seen: {seen} of {links}  watched: {seconds:.1} s"
    )?;
    if view.lacks_logging {
        writeln!(
            out,
            "--all adds /rosout and the services that every node has"
        )?;
    }
    for reason in &view.blind {
        writeln!(out, "blind: {}", printable(reason))?;
    }
    if view.omitted > 0 {
        writeln!(out, "left out, past the limits: {}", view.omitted)?;
    }
    Ok(())
}

fn node_row(node: &Node<'_>) -> [String; 5] {
    let lacking = if node.local == Some(false) {
        "-"
    } else {
        UNKNOWN
    };
    let program = match (node.exe, node.script) {
        (Some(exe), Some(script)) => format!("{exe} {script}"),
        _ if node.local == Some(false) => "on another host".to_owned(),
        (exe, _) => exe.unwrap_or(UNKNOWN).to_owned(),
    };
    [
        node.name.to_owned(),
        node.pid.map_or(lacking.to_owned(), |pid| pid.to_string()),
        node.user.unwrap_or(lacking).to_owned(),
        node.host.unwrap_or(UNKNOWN).to_owned(),
        program,
    ]
}

/// One for each link. What a row shares with the one above is left blank.
fn topic_rows(topic: &Topic<'_>) -> Vec<[String; 9]> {
    let mut rows: Vec<[String; 9]> = Vec::new();
    for links in topic.links.chunk_by(|a, b| a.publisher == b.publisher) {
        let first = rows.len();
        for link in links {
            let mut row = <[String; 9]>::default();
            row[5] = link.subscriber.unwrap_or("-").to_owned();
            row[6] = link.transport.unwrap_or("-").to_owned();
            row[7] = link.qos.unwrap_or("-").to_owned();
            row[8] = link.coverage.to_owned();
            rows.push(row);
        }
        let (node, row) = (links[0].publisher, &mut rows[first]);
        let publisher = node.and_then(|node| topic.publisher(node));
        let datatype = publisher.and_then(|it| it.datatype);
        if datatype != topic.datatype {
            row[1] = datatype.unwrap_or_default().to_owned();
        }
        row[2] = node.unwrap_or("-").to_owned();
        (row[3], row[4]) = match publisher {
            Some(publisher) if publisher.rate == Some(0.0) => ("silent".into(), "-".into()),
            Some(it) => (rate_text(it.rate), bandwidth_text(it.bandwidth)),
            None if node.is_some() => (UNKNOWN.into(), UNKNOWN.into()),
            None => ("-".into(), "-".into()),
        };
    }
    if rows.is_empty() {
        rows.push(Default::default());
    }
    rows[0][0] = topic.name.to_owned();
    rows[0][1] = topic.datatype.unwrap_or(UNKNOWN).to_owned();
    rows
}

/// Writes nothing for no rows. The columns in `numbers` are aligned to the right.
fn write_table<const N: usize>(
    heading: [&str; N],
    numbers: &[usize],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rows = rows.map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<_> = [heading.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    if rows.len() == 1 {
        return Ok(());
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].width());
        widths.max().unwrap_or_default().min(MAX_COLUMN_WIDTH)
    });
    for row in &rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
            line.extend(if numbers.contains(&column) {
                [&padding, cell, "  "]
            } else {
                [cell, &padding, "  "]
            });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}
