//! The page's files, which are part of the binary.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use bytes::Bytes;
use rosmon_event::Housekeeping;

use super::server_state::ServerState;

macro_rules! embedded {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../assets/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "console.html",
    "console.css",
    "episode.css",
    "page.css",
    "api.js",
    "completion.js",
    "console.js",
    "diagram.js",
    "dialog.js",
    "dom.js",
    "drafts.js",
    "editor.js",
    "episode.js",
    "episodes.js",
    "feed.js",
    "field.js",
    "graph.js",
    "layout.js",
    "orders.js",
    "overview.js",
    "plots.js",
    "properties.js",
    "review.js",
    "scenarios.js",
    "sequence.js",
    "sheet.js",
    "standing.js",
    "store.js",
    "timeline.js",
    "topology.js",
    "trial.js",
    "versions.js",
    "vendor/dagre/dagre.min.js",
    "vendor/dagre/LICENSE",
    "vendor/diff/diff.min.js",
    "vendor/diff/LICENSE",
    "vendor/uplot/LICENSE",
    "vendor/uplot/uPlot.iife.min.js",
    "vendor/uplot/uPlot.min.css",
];

pub fn routes() -> Router<Arc<ServerState>> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (path, kind) = match name.rsplit('.').next() {
            Some("html") => ("", "html"),
            Some("css") => (name, "css"),
            Some("js") => (name, "javascript"),
            _ => (name, "plain"),
        };
        let text = match kind {
            "html" => Bytes::from(with_log_topics(text)),
            _ => Bytes::from(text),
        };
        let kind = [(header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))];
        router.route(
            &format!("/{path}"),
            get(move || async move { (kind, text) }),
        )
    })
}

fn with_log_topics(page: &str) -> String {
    let topics: Vec<_> = Housekeeping::topics(Housekeeping::is_log).collect();
    page.replace("{log_topics}", &topics.join(" "))
}
