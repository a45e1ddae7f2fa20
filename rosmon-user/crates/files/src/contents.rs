//! A file's table of contents, from its index or from reading all of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use rosmon_event::{Demand, EventKind, LOG_TOPIC, Name, Time, TopicDemand};
use rosmon_msg::{Encoding, UnknownEncoding};

use super::block::{Block, Entry, LoadedBlock};
use super::damage::Damage;

const MAX_CONNECTIONS: usize = 65_536;
/// Names and definitions together, which a few compressed bytes could make endless.
const MAX_TEXT_BYTES: usize = 256 << 20;
pub const UNDECLARED: &str = "a message belongs to a connection that was never declared";

/// A connection or a channel, as the file describes it.
pub struct Declared<'a> {
    pub topic: &'a str,
    pub node: Option<&'a str>,
    pub type_name: &'a str,
    pub type_hash: Option<&'a str>,
    pub definition: &'a [u8],
    pub is_latched: bool,
    /// As MCAP names them.
    pub encoding: &'a str,
    pub definition_format: &'a str,
}

impl Declared<'_> {
    fn service(&self) -> Option<&str> {
        let is_of_events =
            self.encoding == Encoding::Cdr.name() && self.type_name.ends_with("_Event");
        self.topic
            .strip_suffix("/_service_event")
            .filter(|_| is_of_events)
    }
}

#[derive(PartialEq)]
pub struct Connection {
    pub topic: Name,
    pub node: Option<Name>,
    pub is_latched: bool,
    /// For its topic's sake or for its service's.
    pub is_wanted: bool,
    pub is_topic_wanted: bool,
    /// The ROS 2 service whose events it carries.
    pub service: Option<Name>,
    pub is_service_wanted: bool,
    pub kind: MessageType,
}

impl Connection {
    pub fn is_log(&self) -> bool {
        self.topic.as_str() == LOG_TOPIC && self.kind.name == "rosgraph_msgs/Log"
    }
}

/// The `name` of a `rosgraph_msgs/Log`, which follows its header and its level.
fn author_of(log: &[u8]) -> Option<&[u8]> {
    let (frame_length, rest) = log.get(12..)?.split_first_chunk()?;
    let rest = rest.get(u32::from_le_bytes(*frame_length) as usize..)?;
    let (length, rest) = rest.get(1..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MessageType {
    pub name: String,
    /// An MD5, or in ROS 2 a RIHS01.
    pub type_hash: Option<String>,
    /// Empty also where it is not needed.
    pub definition: String,
    pub definition_format: String,
    pub encoding: Result<Encoding, UnknownEncoding>,
}

impl MessageType {
    pub fn is_ros2(&self) -> bool {
        self.encoding == Ok(Encoding::Cdr)
    }

    /// What its ROS calls `type_hash`.
    pub fn hash_name(&self) -> &'static str {
        if self.is_ros2() { "type hash" } else { "MD5" }
    }
}

/// When messages came, and how far out of order.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub bounds: Option<(Time, Time)>,
    lateness: Duration,
}

impl Span {
    /// In file order.
    pub fn note(&mut self, time: Time) {
        let (first, last) = self.bounds.get_or_insert((time, time));
        self.lateness = self.lateness.max(last.since(time));
        (*first, *last) = (time.min(*first), time.max(*last));
    }

    /// Messages that would have come next in the file were probably no earlier than this.
    pub fn complete_until(&self) -> Option<Time> {
        self.bounds.map(|(_, last)| last - self.lateness)
    }
}

#[derive(Default)]
pub struct Contents {
    pub connections: BTreeMap<u32, Connection>,
    /// Those that hold a wanted message, in file order.
    pub blocks: Vec<Block>,
    /// Of all messages, wanted or not.
    pub span: Span,
    /// What hides the messages after it.
    pub damage: Option<Damage>,
    /// Something amiss that hides none. It follows the file's name.
    pub warning: Option<String>,
    /// A log message names another author than its connection does.
    pub has_merged_log: bool,
    /// Set if a connection's node sent its first message, but others may have sent the rest.
    /// It is the start of a sentence that goes on with "all publishers".
    pub merged_by: Option<&'static str>,
}

impl Contents {
    /// Whether some topic has two publishers, which no writer that merges them would leave.
    pub fn keeps_publishers_apart(&self) -> bool {
        let mut first = BTreeMap::new();
        (self.connections.values())
            .any(|it| *first.entry(&it.topic).or_insert(&it.node) != &it.node)
    }
}

pub struct ContentsBuilder<'a> {
    pub contents: Contents,
    demand: &'a Demand,
    text_bytes: usize,
    /// The connections in an index that could not be used.
    indexed: BTreeMap<u32, Connection>,
}

impl<'a> ContentsBuilder<'a> {
    pub fn new(demand: &'a Demand) -> Self {
        Self {
            contents: Contents::default(),
            demand,
            text_bytes: 0,
            indexed: BTreeMap::new(),
        }
    }

    /// An empty builder, which refuses a connection that this one has under other names.
    pub fn start_over(self) -> Self {
        Self {
            indexed: self.contents.connections,
            ..Self::new(self.demand)
        }
    }

    /// Counts text that is kept against the limit.
    pub fn count_text(&mut self, bytes: usize) -> Result<(), String> {
        self.text_bytes += bytes;
        if self.text_bytes > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            return Err(format!("its definitions pass the limit of {limit} MiB"));
        }
        Ok(())
    }

    /// Files repeat these; the first counts.
    pub fn declare(&mut self, id: u32, declared: &Declared<'_>) -> Result<(), String> {
        if self.contents.connections.contains_key(&id) {
            return Ok(());
        }
        if self.contents.connections.len() == MAX_CONNECTIONS {
            return Err(format!(
                "it passes the limit of {MAX_CONNECTIONS} connections"
            ));
        }
        let topic = Name::new(declared.topic);
        let service = declared.service().map(Name::new);
        let of_service = |kind| self.demand.of(kind, service.as_ref()?);
        let wanted = [
            self.demand.for_topic(&topic),
            of_service(EventKind::Call),
            of_service(EventKind::Reply),
        ];
        let is_decoded = wanted.iter().flatten().any(TopicDemand::needs_definition);
        let [send, call, reply] = wanted.map(|it| it.is_some());
        let definition = if is_decoded { declared.definition } else { &[] };
        let optional = [declared.node, declared.type_hash];
        let texts = [
            declared.topic,
            declared.type_name,
            declared.definition_format,
        ]
        .into_iter()
        .chain(optional.into_iter().flatten());
        self.count_text(texts.map(str::len).sum::<usize>() + definition.len())?;
        let type_hash = declared.type_hash.filter(|it| !["", "*"].contains(it));
        let connection = Connection {
            topic,
            node: declared.node.filter(|it| !it.is_empty()).map(Name::new),
            is_latched: declared.is_latched,
            is_wanted: send || call || reply,
            is_topic_wanted: send,
            service,
            is_service_wanted: call || reply,
            kind: MessageType {
                name: declared.type_name.to_owned(),
                type_hash: type_hash.map(str::to_owned),
                definition: String::from_utf8_lossy(definition).into_owned(),
                definition_format: declared.definition_format.to_owned(),
                encoding: Encoding::named(declared.encoding),
            },
        };
        // Either copy may be the damaged one. A definition is checked by its hash.
        let identity = |it: &Connection| (it.topic.clone(), it.node.clone(), it.is_latched);
        if (self.indexed.get(&id)).is_some_and(|it| identity(it) != identity(&connection)) {
            return Err("a connection differs from its copy in the index".to_owned());
        }
        self.contents.connections.insert(id, connection);
        Ok(())
    }

    /// `None` for a connection that has not been declared.
    pub fn is_wanted(&self, id: u32) -> Option<bool> {
        self.contents.connections.get(&id).map(|it| it.is_wanted)
    }

    /// A block as an index describes it.
    pub fn list(&mut self, bytes: Range<u64>, (start, end): (Time, Time), is_wanted: bool) {
        self.contents.span.note(start);
        self.contents.span.note(end);
        (self.contents.blocks).extend(is_wanted.then_some(Block { bytes, start }));
    }

    /// Each log message names its author, so the log shows whether publishers were merged.
    pub fn check_log(&mut self, load: &LoadedBlock) {
        let is_merged = |entry: &Entry| {
            let connection = self.contents.connections.get(&entry.source);
            let node = connection.filter(|it| it.is_log())?.node.as_ref()?;
            Some(author_of(load.message(entry))? != node.as_str().as_bytes())
        };
        self.contents.has_merged_log |= load.entries.iter().any(|it| is_merged(it) == Some(true));
    }

    /// A block that has been read.
    pub fn take(&mut self, bytes: Range<u64>, load: &LoadedBlock) -> Result<(), Damage> {
        self.check_log(load);
        let is_declared = |entry: &&Entry| self.is_wanted(entry.source).is_some();
        let valid = &load.entries[..load.entries.iter().take_while(is_declared).count()];
        let wanted = valid
            .iter()
            .filter(|it| self.is_wanted(it.source) == Some(true));
        let (start, offset) = (wanted.map(|it| it.time).min(), bytes.start);
        (self.contents.blocks).extend(start.map(|start| Block { bytes, start }));
        valid.iter().for_each(|it| self.contents.span.note(it.time));
        if valid.len() < load.entries.len() {
            return Err(Damage::at(offset, UNDECLARED));
        }
        Ok(())
    }
}
