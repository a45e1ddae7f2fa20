//! One run of the model, as data that can be printed and shrunk.

use std::fmt;

use crate::rules::Rule;

/// Microseconds since the model's start.
pub type Micros = i64;
pub const MS: Micros = 1000;

/// Each has one publisher, which is named after it.
pub const TOPICS: [&str; 3] = ["a", "b", "clock"];
/// The topics before it are those that the rules are about.
pub const CLOCK: usize = 2;
pub const SUBSCRIBERS: usize = 3;

#[derive(Clone, PartialEq)]
pub struct Case {
    pub protocol: Protocol,
    pub topics: [Topic; 3],
    /// `/use_sim_time` is set.
    pub simulates_time: bool,
    pub rules: Vec<Rule>,
    pub attach: Micros,
    /// How long the master and the nodes take to answer rosmon.
    pub latency: Micros,
    /// In order of time. One that makes no sense when its time comes is left out.
    pub steps: Vec<(Micros, Step)>,
    pub end: Micros,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Tcpros,
    /// A stall loses datagrams, a link with a short queue is best-effort, and `Cuts::Random` gives DATA_FRAGs.
    Rtps,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Topic {
    /// The length of its messages' array.
    pub size: usize,
    pub is_latched: bool,
    /// Its publisher's header has no `latching` field.
    pub omits_latching: bool,
    /// Its messages begin with a `Header`, which a latched replay renumbers.
    pub is_stamped: bool,
    /// Its messages are not numbered, so they repeat byte for byte.
    pub repeats: bool,
    /// Its messages tell the time, and nothing else.
    pub is_clock: bool,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    /// The topic's publisher starts, as a new process.
    Advertise(usize),
    /// It unregisters, sends its backlog and ends.
    Exit(usize),
    Crash(usize),
    Publish {
        topic: usize,
        x: i32,
        /// Its number is two more than the last one's.
        skips: bool,
    },
    /// A message on /clock.
    Tick(Micros),
    Subscribe(Subscription, Transport),
    Unsubscribe(Subscription),
    /// The subscriber reads nothing, and its window closes.
    Stall(Subscription, Micros),
    /// rosmon does not run.
    Pause(Micros, Option<Overflow>),
    Reload(Vec<Rule>),
    RestartMaster,
    ShiftClock(Micros),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Subscription {
    pub node: usize,
    pub topic: usize,
}

/// How a link carries its bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Transport {
    /// From a message's publication to its first byte on the wire.
    pub lag: Micros,
    pub cuts: Cuts,
    /// Segments are swapped and sent twice.
    pub is_unruly: bool,
    /// In a stall, the publisher's queue drops messages that other links have carried.
    pub has_short_queue: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Cuts {
    #[default]
    AtWrites,
    Ethernet,
    /// Anywhere, by this seed.
    Random(u64),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Overflow {
    /// The packets that the ring has room for.
    pub room: usize,
    /// rosmon learns of the drops before it has read the packets that precede them.
    pub is_told_early: bool,
}

impl Case {
    /// In ROS 2, only a subscription to /clock shows it.
    pub fn is_time_simulated(&self) -> bool {
        let reads_clock =
            |(_, step): &(_, Step)| matches!(step, Step::Subscribe(it, _) if it.topic == CLOCK);
        self.simulates_time
            && (self.protocol == Protocol::Tcpros || self.steps.iter().any(reads_clock))
    }
}

pub struct Millis(pub Micros);

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} ms", self.0 as f64 / MS as f64))
    }
}

fn remarks<const N: usize>(f: &mut fmt::Formatter<'_>, remarks: [(bool, &str); N]) -> fmt::Result {
    let mut remarks = remarks.into_iter().filter(|(applies, _)| *applies);
    remarks.try_for_each(|(_, remark)| write!(f, ", {remark}"))
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for rule in &self.rules {
            writeln!(f, "  {rule}")?;
        }
        for (name, topic) in TOPICS[..CLOCK].iter().zip(self.topics) {
            write!(f, "  /{name}: {} bytes of data", topic.size)?;
            remarks(
                f,
                [
                    (topic.is_latched, "latched"),
                    (topic.omits_latching, "no `latching` field"),
                    (topic.is_stamped, "with a Header"),
                    (topic.repeats, "not numbered"),
                ],
            )?;
            writeln!(f)?;
        }
        if self.simulates_time {
            writeln!(f, "  time is simulated")?;
        }
        let attach = format!("rosmon attaches; answers take {}", Millis(self.latency));
        let steps = self.steps.iter().map(|(at, step)| (*at, step.to_string()));
        let mut lines: Vec<_> = steps.collect();
        lines.extend([(self.attach, attach), (self.end, "rosmon ends".to_owned())]);
        lines.sort_by_key(|(at, _)| *at);
        (lines.iter()).try_for_each(|(at, line)| writeln!(f, "  {:>10}  {line}", Millis(*at)))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Advertise(topic) => write!(f, "/{}'s publisher starts", TOPICS[*topic]),
            Self::Exit(topic) => write!(f, "/{}'s publisher exits", TOPICS[*topic]),
            Self::Crash(topic) => write!(f, "/{}'s publisher crashes", TOPICS[*topic]),
            Self::Publish { topic, x, skips } => {
                write!(f, "publish on /{}: x = {x}", TOPICS[*topic])?;
                remarks(f, [(*skips, "n skips one")])
            }
            Self::Tick(time) => write!(f, "/clock says {}", Millis(*time)),
            Self::Subscribe(subscription, transport) => {
                write!(f, "{subscription} begins, lag {}", Millis(transport.lag))?;
                remarks(
                    f,
                    [
                        (transport.cuts == Cuts::Ethernet, "Ethernet's segments"),
                        (matches!(transport.cuts, Cuts::Random(_)), "cut anywhere"),
                        (transport.is_unruly, "swapped and doubled"),
                        (transport.has_short_queue, "a short queue"),
                    ],
                )
            }
            Self::Unsubscribe(subscription) => write!(f, "{subscription} ends"),
            Self::Stall(subscription, span) => {
                write!(f, "{subscription} stalls for {}", Millis(*span))
            }
            Self::Pause(span, overflow) => {
                write!(f, "rosmon is stopped for {}", Millis(*span))?;
                overflow.map_or(Ok(()), |it| {
                    write!(f, ", and its ring holds {} packets", it.room)?;
                    remarks(f, [(it.is_told_early, "the drops are told early")])
                })
            }
            Self::Reload(rules) => {
                write!(f, "reload with")?;
                rules.iter().try_for_each(|rule| write!(f, "  {rule};"))
            }
            Self::RestartMaster => write!(f, "the master restarts"),
            Self::ShiftClock(step) => write!(f, "the wall clock steps by {}", Millis(*step)),
        }
    }
}

impl fmt::Display for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { node, topic } = *self;
        write!(f, "/sub{node}'s subscription to /{}", TOPICS[topic])
    }
}
