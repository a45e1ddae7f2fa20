//! The strings of tests/nodes/puppet.py and ros2_puppet.py, which list their orders.

use rosmon_bed::{Domain, Graph, Process, Stream};

use super::events::text_digest;

#[derive(Clone, Copy, Debug)]
pub enum Library {
    Roscpp,
    Rospy,
}

pub struct Puppet {
    /// As ROS resolves it, such as `/fleet/talker`.
    pub name: String,
    pub api_uri: String,
    pub process: Process,
}

impl Puppet {
    pub fn start(graph: &Graph, library: Library, name: &str) -> Self {
        Self::of_kind("puppet", graph, library, name)
    }

    /// A node of tests/nodes/service_puppet.py, which has orders of its own.
    pub fn for_services(graph: &Graph, library: Library, name: &str) -> Self {
        Self::of_kind("service_puppet", graph, library, name)
    }

    fn of_kind(kind: &str, graph: &Graph, library: Library, name: &str) -> Self {
        let ending = match library {
            Library::Roscpp => "cpp",
            Library::Rospy => "py",
        };
        let (namespace, base) = name.rsplit_once('/').expect("a resolved name");
        let mut program = graph
            .program(&format!("tests/nodes/{kind}.{ending}"))
            .unwrap();
        program.arg(format!("__name:={base}"));
        if !namespace.is_empty() {
            program.env("ROS_NAMESPACE", namespace);
        }
        let process = Process::start(&format!("{name} ({library:?})"), &mut program).unwrap();
        Self::once_up(name, process)
    }

    /// An rclpy node, or in a domain of `Ros2::Peers` one of Cyclone DDS.
    pub fn ros2(domain: &Domain, name: &str) -> Self {
        let mut program = domain.program(domain.ros.puppet()).unwrap();
        let process = Process::start(&format!("{name} ({:?})", domain.ros), program.arg(name));
        Self::once_up(name, process.unwrap())
    }

    /// A node of tests/nodes/rcl_node.c, which has orders of its own.
    pub fn on_rcl(domain: &Domain, name: &str) -> Self {
        let mut program = domain.program("tests/nodes/rcl_node.c").unwrap();
        Self::once_up(name, Process::start(name, program.arg(name)).unwrap())
    }

    /// A node of tests/nodes/other_library.py, which lists the libraries.
    pub fn of_other(robot: &super::Robot, library: &str, name: &str) -> Self {
        Self::once_up(name, robot.launch("other_library.py", &[library, name]))
    }

    /// For any program that takes a puppet's orders.
    pub fn once_up(name: &str, process: Process) -> Self {
        let up = process.await_lines(Stream::Stdout, 1, |line| line.starts_with("up "));
        Self {
            name: name.to_owned(),
            api_uri: up.unwrap()[0]["up ".len()..].to_owned(),
            process,
        }
    }

    /// A rospy /talker that a rospy /listener hears on /chatter.
    pub fn chatting(graph: &Graph) -> (Self, Self) {
        let talker = Self::start(graph, Library::Rospy, "/talker");
        let listener = Self::start(graph, Library::Rospy, "/listener");
        talker.link("String", "/chatter", &[&listener]);
        (talker, listener)
    }

    #[track_caller]
    pub fn order(&self, order: &str) {
        self.process.order(order).unwrap();
    }

    /// Advertises a topic, and waits until the listeners are connected to it.
    pub fn link(&self, kind: &str, topic: &str, listeners: &[&Puppet]) {
        self.order(&format!("advertise {kind} {topic} plain"));
        for listener in listeners {
            listener.order(&format!("subscribe {kind} {topic}"));
        }
        self.order(&format!("await-subscribers {topic} {}", listeners.len()));
    }

    /// The same for ROS 2, where each end learns of the other by itself.
    pub fn link_with_qos(&self, kind: &str, topic: &str, qos: &str, listeners: &[&Puppet]) {
        self.order(&format!("advertise {kind} {topic} {qos}"));
        for listener in listeners {
            listener.order(&format!("subscribe {kind} {topic} {qos}"));
        }
        self.order(&format!("await-subscribers {topic} {}", listeners.len()));
        for listener in listeners {
            listener.order(&format!("await-publishers {topic} 1"));
        }
    }

    /// A ROS 2 /talker that a /listener hears on /chatter.
    pub fn chatting_in(domain: &Domain) -> (Self, Self) {
        let [talker, listener] = ["/talker", "/listener"].map(|name| Self::ros2(domain, name));
        talker.link_with_qos("String", "/chatter", "plain", &[&listener]);
        (talker, listener)
    }

    /// Says each word on /chatter, and waits until the listener has them.
    pub fn say(&self, words: &[&str], listener: &Puppet) {
        for word in words {
            self.order(&format!("say /chatter {word}"));
        }
        listener.hears_all("/chatter", self);
    }

    /// Waits for all that `talker` has sent, and checks that it came unchanged.
    #[track_caller]
    pub fn hears_all(&self, topic: &str, talker: &Puppet) {
        let sent = talker.sent(topic);
        self.await_messages(topic, sent.len());
        assert!(self.got(topic) == sent, "ROS itself garbled {topic}");
    }

    #[track_caller]
    pub fn await_messages(&self, topic: &str, count: usize) {
        let prefix = format!("got {topic} ");
        let is_message = |line: &str| line.starts_with(&prefix);
        let process = &self.process;
        process
            .await_lines(Stream::Stdout, count, is_message)
            .unwrap();
    }

    /// A digest of each message that it published.
    pub fn sent(&self, topic: &str) -> Vec<String> {
        self.reported(&format!("sent {topic} "))
    }

    /// A digest of each message that its callback was given.
    pub fn got(&self, topic: &str) -> Vec<String> {
        self.reported(&format!("got {topic} "))
    }

    /// Waits for this many Strings, and checks that they are these.
    #[track_caller]
    pub fn hears(&self, topic: &str, texts: &[&str]) {
        self.await_messages(topic, texts.len());
        assert_eq!(
            self.got(topic),
            Vec::from_iter(texts.iter().map(|it| text_digest(it))),
            "{texts:?}"
        );
    }

    /// The rest of each line that starts so.
    pub fn reported(&self, prefix: &str) -> Vec<String> {
        let lines = self.process.lines(Stream::Stdout);
        let digests = lines.iter().filter_map(|line| line.strip_prefix(prefix));
        digests.map(str::to_owned).collect()
    }

    pub fn api_port(&self) -> &str {
        let (_, port) = self.api_uri.rsplit_once(':').expect("a URI with a port");
        port.trim_end_matches('/')
    }

    /// From now on, no call reaches its API.
    pub fn deafen(&self, robot: &super::Robot) {
        let rules = format!(
            "nft 'add table ip t; add chain ip t c {{ type filter hook input priority 0; }}'
             nft add rule ip t c tcp dport {} drop",
            self.api_port()
        );
        robot.host.shell(&rules).unwrap();
    }

    pub fn exit_cleanly(&mut self) {
        self.process.tell("exit").unwrap();
        assert!(self.process.await_exit().unwrap().success());
    }
}
