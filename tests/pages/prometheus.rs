//! A real Prometheus, on a host of the test's own.

use rosmon_bed::{Host, Process, Stream};
use serde_json::Value;

use crate::served::{connect, eventually, exchange, request};

const ADDRESS: &str = "127.0.0.1:9090";

pub struct Prometheus<'h> {
    host: &'h Host,
    _process: Process,
}

impl<'h> Prometheus<'h> {
    /// With the prometheus.yml in the host's home.
    pub fn start(host: &'h Host) -> Self {
        let mut command = host.command("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            &format!("--storage.tsdb.path={}/data", host.home().display()),
            &format!("--web.listen-address={ADDRESS}"),
        ]);
        let process = Process::start("prometheus", &mut command).unwrap();
        process
            .await_text(Stream::Stderr, "Server is ready")
            .unwrap();
        Self {
            host,
            _process: process,
        }
    }

    /// The series that an expression gives, once it gives any.
    pub fn await_series(&self, expression: &str) -> Vec<Value> {
        let encoded: String = expression.bytes().map(|it| format!("%{it:02x}")).collect();
        let form = ["Content-Type: application/x-www-form-urlencoded".to_owned()];
        let asking = request("POST /api/v1/query", &form, &format!("query={encoded}"));
        eventually(expression, || {
            let answer = exchange(connect(self.host, 9090).ok()?, &asking).json();
            let series = answer["data"]["result"].as_array();
            let series = series.unwrap_or_else(|| panic!("{expression}: {answer}"));
            (!series.is_empty()).then(|| series.clone())
        })
    }
}
