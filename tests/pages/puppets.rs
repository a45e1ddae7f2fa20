//! The nodes of tests/nodes that take orders.

use rosmon_bed::{Graph, Process, Stream};

pub fn node(graph: &Graph, source: &str, name: &str) -> Process {
    let mut command = graph.program(&format!("tests/nodes/{source}")).unwrap();
    let node = Process::start(name, command.arg(format!("__name:={name}"))).unwrap();
    node.await_text(Stream::Stdout, "up").unwrap();
    node
}

pub fn link(talker: &Process, listener: &Process, kind: &str, topic: &str, mode: &str) {
    talker
        .order(&format!("advertise {kind} {topic} {mode}"))
        .unwrap();
    listener
        .order(&format!("subscribe {kind} {topic}"))
        .unwrap();
    talker
        .order(&format!("await-subscribers {topic} 1"))
        .unwrap();
}
