//! The page of `--report`: the run as JSON, with the script that draws it.

use std::io::{self, Write};

use serde::Serialize;

use super::episodes::{Episode, LIMITS, Limits};
use super::json::{Line, notice_line};
use super::keys::Seconds;
use super::{PropertyJson, RunReport};

macro_rules! asset {
    ($path:literal) => {
        include_str!(concat!("../../../assets/", $path))
    };
}

const STYLES: [&str; 3] = [
    asset!("vendor/uplot/uPlot.min.css"),
    asset!("page.css"),
    asset!("episode.css"),
];

/// Each after those that it imports.
const MODULES: [&str; 6] = [
    asset!("dom.js"),
    asset!("properties.js"),
    asset!("plots.js"),
    asset!("sequence.js"),
    asset!("episode.js"),
    asset!("report.js"),
];

#[derive(Serialize)]
struct Run<'a> {
    version: &'a str,
    command: &'a str,
    start: Option<Seconds>,
    end: Option<Seconds>,
    packets_lost: u64,
    properties: Vec<PropertyJson<'a>>,
    episodes: &'a [Episode],
    blind: Vec<Line<'a>>,
    blind_left_out: u64,
    limits: Limits,
}

pub fn write_html(report: &RunReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let properties = report.properties.iter().zip(report.formulas);
    let run = Run {
        version: env!("CARGO_PKG_VERSION"),
        command: report.command,
        start: report.span.map(|(start, _)| Seconds(start)),
        end: report.span.map(|(_, end)| Seconds(end)),
        packets_lost: report.stats.packets_lost,
        properties: properties
            .map(|(summary, formula)| PropertyJson::new(summary, formula))
            .collect(),
        episodes: &report.episodes.kept,
        blind: report.episodes.blind.iter().map(notice_line).collect(),
        blind_left_out: report.episodes.blind_left_out,
        limits: LIMITS,
    };
    write!(
        out,
        asset!("report.html"),
        styles = STYLES.concat(),
        // Without a `<`, no text can end the element that holds it.
        run = serde_json::to_string(&run)?.replace('<', "\\u003c"),
        uplot_licence = asset!("vendor/uplot/LICENSE"),
        uplot = asset!("vendor/uplot/uPlot.iife.min.js"),
        script = MODULES.map(without_imports).concat(),
    )
}

/// Modules that are joined into one find each other's names without them.
fn without_imports(module: &str) -> &str {
    let last_import = module.rsplit_once("\nimport ");
    let rest = last_import.and_then(|(_, rest)| rest.split_once(';'));
    rest.map_or(module, |(_, rest)| rest)
}
