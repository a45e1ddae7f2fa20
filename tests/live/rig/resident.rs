//! tests/nodes/workaday/resident.py: a node with a registration of each kind.

use rosmon_bed::{Graph, Process, Stream};

pub struct Resident {
    pub api_uri: String,
    pub service_uri: String,
    pub process: Process,
}

impl Resident {
    pub fn start(graph: &Graph, name: &str, remappings: &[&str]) -> Self {
        let mut program = graph.program("tests/nodes/workaday/resident.py").unwrap();
        program.arg(format!("__name:={}", name.trim_start_matches('/')));
        let process = Process::start(name, program.args(remappings)).unwrap();
        let up = process.await_text(Stream::Stdout, "up /").unwrap();
        let words: Vec<_> = up.split(' ').collect();
        Self {
            api_uri: words[3].to_owned(),
            service_uri: words[4].to_owned(),
            process,
        }
    }
}
