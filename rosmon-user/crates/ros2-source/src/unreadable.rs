//! Finds the ROS 2 processes that send no RTPS over UDP and IPv4, so that no packet tells of them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rosmon_capture::AnswerSender;
use rosmon_capture::processes::all_pids;
use rosmon_event::Pid;
use rosmon_ros2::graph::Answer;
use tokio::task::spawn_blocking;

use crate::program::{Environment, Program, Vendor, age, neighbour_test};

const PERIOD: Duration = Duration::from_secs(2);
/// A process that has not loaded its middleware by this age is left alone.
const LAST_LOOK: Duration = Duration::from_secs(600);
const TRANSPORTS_VARIABLE: &str = "FASTDDS_BUILTIN_TRANSPORTS";
/// The libraries of a process that has none of these are not looked at.
const SIGNS_OF_ROS: [&str; 3] = [
    "AMENT_PREFIX_PATH",
    "RMW_IMPLEMENTATION",
    TRANSPORTS_VARIABLE,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Zenoh,
    /// Fast DDS has been told to use only shared memory, or IPv6.
    NoUdp,
}

impl Cause {
    pub fn of(program: &Program) -> Option<Self> {
        let transports = program.environment.get(TRANSPORTS_VARIABLE);
        // Options may follow a question mark.
        let transports = transports.and_then(|it| it.split('?').next());
        if program.name == "rmw_zenohd" || program.has_library("librmw_zenoh") {
            Some(Self::Zenoh)
        } else if transports.is_some_and(|it| it == "SHM" || it.ends_with("v6"))
            && program.vendor_by_library() == Some(Vendor::FastDds)
        {
            Some(Self::NoUdp)
        } else {
            None
        }
    }

    pub fn fault(self) -> &'static str {
        match self {
            Self::Zenoh => "uses Zenoh, which rosmon can't read",
            Self::NoUdp => "has turned off UDP over IPv4, which is all that rosmon reads",
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::Zenoh => {
                "start the nodes with RMW_IMPLEMENTATION=rmw_cyclonedds_cpp, or check a recording"
            }
            Self::NoUdp => "start the nodes with FASTDDS_BUILTIN_TRANSPORTS=UDPv4",
        }
    }
}

/// `domain` leaves out the processes of the others.
pub fn examine(pid: Pid, domain: Option<u32>) -> Option<(Cause, Program)> {
    let environment = Environment::of(pid);
    SIGNS_OF_ROS.iter().find_map(|it| environment.get(it))?;
    if domain.is_some_and(|it| it != environment.domain()) {
        return None;
    }
    let program = Program::read(pid, environment);
    Some((Cause::of(&program)?, program))
}

/// Looks at each process when it is new, and again whenever its age has doubled, because a node
/// loads its middleware some time after its start.
pub struct Search {
    domain: Option<u32>,
    /// When each is next looked at, if ever.
    known: HashMap<Pid, Option<Instant>>,
    /// The id that the kernel had last handed out at the last look.
    newest_pid: Option<u32>,
    /// Each cause that there is now: the sentence that was given for it, and its processes.
    causes: BTreeMap<Cause, (String, Vec<Pid>)>,
}

fn newest_pid() -> Option<u32> {
    use procfs::Current;
    Some(procfs::LoadAverage::current().ok()?.latest_pid)
}

impl Search {
    pub fn new(domain: Option<u32>) -> Self {
        Self {
            domain,
            known: HashMap::default(),
            newest_pid: None,
            causes: BTreeMap::new(),
        }
    }

    fn is_due(&self) -> bool {
        let (now, mut looks) = (Instant::now(), self.known.values());
        looks.any(|next| next.is_some_and(|it| it <= now))
            || newest_pid() != self.newest_pid
            || !self.causes.is_empty()
    }

    /// The sentence for each cause, with its fix.
    pub fn reasons(&self) -> Vec<String> {
        self.causes
            .values()
            .map(|(reason, _)| reason.clone())
            .collect()
    }

    /// Says which causes have begun or ended.
    pub fn look(&mut self) -> Vec<Answer> {
        self.newest_pid = newest_pid();
        let (now, is_neighbour) = (Instant::now(), neighbour_test());
        let (earlier, mut news) = (std::mem::take(&mut self.known), Vec::new());
        for pid in all_pids() {
            let mut next = earlier.get(&pid).copied().unwrap_or(Some(now));
            if next.is_some_and(|it| it <= now) {
                next = age(pid).filter(|age| *age < LAST_LOOK).map(|age| now + age);
                if is_neighbour(pid)
                    && let Some((cause, program)) = examine(pid, self.domain)
                {
                    next = None;
                    news.extend(self.note(cause, &program));
                }
            }
            self.known.insert(pid, next);
        }
        let ended = self.causes.extract_if(.., |_, (_, pids)| {
            pids.retain(|&pid| is_neighbour(pid));
            pids.is_empty()
        });
        news.extend(ended.map(|(_, (reason, _))| Answer::Readable(reason)));
        news
    }

    fn note(&mut self, cause: Cause, program: &Program) -> Option<Answer> {
        let reason = || format!("{} {}; {}", program.label(), cause.fault(), cause.fix());
        let (reason, pids) = (self.causes.entry(cause)).or_insert_with(|| (reason(), Vec::new()));
        pids.push(program.pid);
        (pids.len() == 1).then(|| Answer::Unreadable(reason.clone()))
    }

    /// Goes on for the rest of the run. While no process starts, that costs one small read in each period.
    pub async fn go_on(mut self, answers: AnswerSender<Answer>) -> Option<()> {
        loop {
            tokio::time::sleep(PERIOD).await;
            if self.is_due() {
                let news;
                (news, self) = spawn_blocking(move || (self.look(), self)).await.ok()?;
                for answer in news {
                    answers.send(answer).await;
                }
            }
        }
    }
}
