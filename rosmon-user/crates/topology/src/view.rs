//! The graph at one moment. As JSON, it has the keys that docs/cli.md lists.

use rosmon_event::Housekeeping;
use serde::Serialize;

/// The coverage of a link whose messages can be read.
pub const SEEN: &str = "seen";

/// Under the node's own name: two of ROS 1, and then ROS 2's.
const EVERY_NODES_SERVICES: [&str; 11] = [
    "/get_loggers",
    "/set_logger_level",
    "/describe_parameters",
    "/get_logger_levels",
    "/get_parameter_types",
    "/get_parameters",
    "/get_type_description",
    "/list_parameters",
    "/set_logger_levels",
    "/set_parameters",
    "/set_parameters_atomically",
];

#[derive(Serialize)]
pub struct View<'a> {
    pub seconds: f64,
    pub nodes: Vec<Node<'a>>,
    pub topics: Vec<Topic<'a>>,
    pub services: Vec<Service<'a>>,
    pub blind: Vec<&'a str>,
    pub omitted: u64,
    /// Whether `drop_logging` took something out.
    #[serde(skip)]
    pub lacks_logging: bool,
}

#[derive(Serialize)]
pub struct Node<'a> {
    pub name: &'a str,
    pub host: Option<&'a str>,
    pub local: Option<bool>,
    pub pid: Option<u32>,
    pub exe: Option<&'a str>,
    pub script: Option<&'a str>,
    pub user: Option<&'a str>,
}

#[derive(Default, Serialize)]
pub struct Topic<'a> {
    pub name: &'a str,
    #[serde(rename = "type")]
    pub datatype: Option<&'a str>,
    pub rate: Option<f64>,
    pub bandwidth: Option<f64>,
    /// Sorted, as are the next two.
    pub publishers: Vec<Publisher<'a>>,
    pub subscribers: Vec<&'a str>,
    pub links: Vec<Link<'a>>,
}

#[derive(Serialize)]
pub struct Publisher<'a> {
    pub node: &'a str,
    #[serde(rename = "type")]
    pub datatype: Option<&'a str>,
    pub messages: Option<u64>,
    pub rate: Option<f64>,
    pub bandwidth: Option<f64>,
}

/// A link, or the lack of one.
#[derive(Serialize)]
pub struct Link<'a> {
    pub publisher: Option<&'a str>,
    pub subscriber: Option<&'a str>,
    pub transport: Option<&'a str>,
    /// ROS 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qos: Option<&'a str>,
    pub coverage: &'a str,
}

#[derive(Serialize)]
pub struct Service<'a> {
    pub name: &'a str,
    pub server: &'a str,
}

impl View<'_> {
    /// Takes out the topics and services that every node has.
    pub fn drop_logging(&mut self) {
        let before = self.topics.len() + self.services.len();
        self.topics
            .retain(|topic| !Housekeeping::of(topic.name).is_some_and(Housekeeping::is_log));
        self.services.retain(|service| {
            let own = service.name.strip_prefix(service.server);
            !own.is_some_and(|it| EVERY_NODES_SERVICES.contains(&it))
        });
        self.lacks_logging = self.topics.len() + self.services.len() < before;
    }
}

impl Topic<'_> {
    pub fn publisher(&self, node: &str) -> Option<&Publisher<'_>> {
        let found = self.publishers.binary_search_by_key(&node, |it| it.node);
        found.ok().map(|index| &self.publishers[index])
    }
}

/// As in `9.98 Hz`.
pub fn rate_text(rate: Option<f64>) -> String {
    scaled(rate, &["Hz", "kHz", "MHz"])
}

/// As in `27.6 MB/s`.
pub fn bandwidth_text(bandwidth: Option<f64>) -> String {
    scaled(bandwidth, &["B/s", "kB/s", "MB/s", "GB/s"])
}

fn scaled(value: Option<f64>, units: &[&str]) -> String {
    let Some(mut value) = value else {
        return rosmon_event::UNKNOWN.to_owned();
    };
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1000.0, unit + 1);
    }
    let decimals = match value {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        0.1.. => 2,
        _ => 4,
    };
    format!("{value:.decimals$} {}", units[unit])
}
