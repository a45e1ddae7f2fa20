//! The responder on a live host. It hands each of the graph's requests to the part that answers it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use rosmon_capture::kernel::{self, Writers};
use rosmon_capture::{BackgroundTasks, Host, LiveResponder, Started};
use rosmon_event::{Demand, Observer, Pid, Time};
use rosmon_ros2::graph::{Answer, Contact, Graph, HostReport, Request, Settings, WriterMode};
use rosmon_ros2::rtps::GuidPrefix;

use crate::definitions::DefinitionSearches;
use crate::domains::{self, Choice, NamedDomain};
use crate::holders::Holders;
use crate::probe::{self, Attacher, Probes};
use crate::scan::{self, Participant};
use crate::socket::{ParticipantSocket, local_addresses, random_prefix};
use crate::unreadable::Search;

pub struct Options {
    /// As the user named it; else it is looked for.
    pub domain: Option<NamedDomain>,
    pub msg_paths: Vec<PathBuf>,
    /// Send nothing.
    pub passive: bool,
    /// `None` if no probe may be attached.
    pub attacher: Option<Attacher>,
    /// The probe may read the samples of a secured participant, before they are encrypted.
    pub reads_secured: bool,
    /// Nobody is there to choose among several domains, so the run goes on with none of them.
    pub is_service: bool,
    /// The run is of no use without a ROS 1 graph.
    pub is_enforcing: bool,
    /// It is given the domain and its participants, whenever they change.
    pub on_peers: Box<dyn Fn(u32, Vec<Contact>)>,
    /// Tells the user something. The text may quote the wire.
    pub notify: fn(&str),
}

pub struct Live {
    options: Options,
    own_prefix: GuidPrefix,
    writers: Writers,
    tasks: BackgroundTasks<Answer>,
    holders: Holders,
    definitions: DefinitionSearches,
    socket: Option<ParticipantSocket>,
    /// `None` until the start.
    probes: Option<Probes>,
}

fn lost(error: anyhow::Error) -> Answer {
    Answer::ProbesLost(format!("{error:#}"))
}

impl Live {
    pub fn open(host: &mut Host, mut options: Options) -> Result<Self> {
        Ok(Self {
            own_prefix: random_prefix()?,
            writers: Writers::take(&mut host.kernel)?,
            tasks: host.tasks(),
            holders: Holders::default(),
            definitions: DefinitionSearches::new(std::mem::take(&mut options.msg_paths)),
            socket: None,
            probes: None,
            options,
        })
    }

    /// Says what is left out. An error asks the user to choose.
    fn choose_domain(
        &self,
        participants: &[Participant],
        has_other_graph: bool,
    ) -> Result<HostReport> {
        let Options {
            domain: named,
            notify,
            ..
        } = &self.options;
        let mut report = HostReport::default();
        match domains::choose(participants, named.as_ref()) {
            Choice::Open => {}
            Choice::One { domain, others } => {
                let members = participants.iter().filter(|it| it.domain == domain);
                report.processes = members.map(Participant::report).collect();
                report.domain = (!report.processes.is_empty()).then_some(domain);
                let pids = participants.iter().filter_map(|it| Some(it.program()?.pid));
                let is_stranger =
                    |pid: &Pid| report.processes.iter().all(|it| it.pid != Some(*pid));
                report.strangers = pids.filter(is_stranger).collect();
                let all = participants.iter().map(|it| it.domain);
                report.lesser_domains = all.filter(|it| *it != domain).collect();
                if let Some(others) = others {
                    let source = named
                        .as_ref()
                        .map_or("--domain N chooses another".to_owned(), |it| {
                            format!("from {}", it.source)
                        });
                    notify(&format!(
                        "watching ROS 2 domain {domain} ({source}), and not {others}"
                    ));
                }
            }
            Choice::Several(all) if has_other_graph || self.options.is_service => {
                report.has_several_domains = true;
                notify(&format!(
                    "ROS 2 is not watched, since this host has {all}; choose one with --domain N"
                ));
            }
            Choice::Several(all) => {
                bail!("this host has several ROS 2 graphs, {all}; choose one with --domain N")
            }
        }
        Ok(report)
    }

    /// Gives the reasons that there are now, and has later ones come as answers.
    fn seek_unreadable(&self, domain: Option<u32>) -> Vec<String> {
        let mut search = Search::new(domain);
        search.look();
        let reasons = search.reasons();
        (self.tasks.runtime()).spawn(search.go_on(self.tasks.sender()));
        reasons
    }

    fn start_probes(&mut self, host: &mut Host) -> Result<()> {
        if let Some(attacher) = self.options.attacher.take() {
            let probes = Probes::start(attacher, host, &self.tasks, self.options.notify)?;
            self.probes
                .insert(probes)
                .take_maps(host, &mut self.writers)?;
        }
        Ok(())
    }

    fn open_socket(&mut self) -> Result<u16, String> {
        if self.options.passive {
            return Err("--passive forbids it".to_owned());
        }
        let opened =
            ParticipantSocket::open_for_sending().and_then(|it| self.socket.insert(it).port());
        opened.map_err(|error| error.to_string())
    }
}

impl LiveResponder for Live {
    type Request = Request;
    type Answer = Answer;
    type Decoder<'o> = Graph<'o>;

    fn decoder<'o>(&self, demand: Demand, start: Time, observer: impl Observer + 'o) -> Graph<'o> {
        let settings = Settings {
            domain: self.options.domain.as_ref().map(|it| it.id),
            is_passive: self.options.passive,
            own_prefix: self.own_prefix,
            has_probes: self.options.attacher.is_some(),
            reads_secured: self.options.reads_secured,
        };
        Graph::new(demand, settings, start, observer)
    }

    fn start(&mut self, host: &mut Host, has_other_graph: bool) -> Result<Started<Answer>> {
        let failure = self.start_probes(host).err();
        let participants = scan::participants()?;
        self.holders.note_older(&participants);
        let mut report = self.choose_domain(&participants, has_other_graph)?;
        if self.options.is_enforcing && report.domain.is_some() && !has_other_graph {
            bail!(
                "--enforce works only on ROS 1, and this is a ROS 2 graph. Its nodes open no connection \
                 that could be refused, and mostly talk through shared memory; use SROS2's access control"
            );
        }
        report.local_addresses = local_addresses();
        if !report.has_several_domains {
            report.unreadable = self.seek_unreadable(self.options.domain.as_ref().map(|it| it.id));
        }
        Ok(Started {
            has_graph: report.domain.is_some(),
            answers: Vec::from_iter(failure.map(lost).into_iter().chain([Answer::Host(report)])),
        })
    }

    fn respond(&mut self, request: Request, host: &mut Host) -> Option<Answer> {
        match request {
            Request::SetMode(writer, mode) => {
                let mode = match mode {
                    WriterMode::Skip => kernel::WriterMode::SKIP,
                    WriterMode::Prefix(bytes) => kernel::WriterMode::prefix(bytes),
                    WriterMode::Full => kernel::WriterMode::FULL,
                };
                self.writers.set_mode(writer.to_bytes(), mode);
            }
            Request::ExpectBulk => host.expects_bulk = true,
            Request::SetSieve(writer, sieve) => {
                self.writers.set_sieve(writer.to_bytes(), sieve.as_deref());
            }
            Request::Forget(writer) => self.writers.forget(writer.to_bytes()),
            Request::LocalAddresses => return Some(Answer::LocalAddresses(local_addresses())),
            Request::Identify {
                participant,
                address,
                ports,
            } => {
                let caller = (self.holders).identify(participant, address, &ports, &host.clock);
                return Some(Answer::Identified {
                    participant,
                    caller,
                });
            }
            Request::WatchProcess(pid) => host.watch_process(pid, self.options.notify),
            Request::Definition { type_id, process } => {
                return self.definitions.find(type_id, process, &self.tasks);
            }
            Request::Probe(pid) => return self.probes.as_ref()?.request(pid),
            Request::Recall(pid) => probe::recall(pid, &self.tasks),
            Request::OpenSocket => return Some(Answer::Socket(self.open_socket())),
            Request::Send { to, bytes } => self.socket.as_ref()?.send(to, &bytes),
            Request::SendAtExit { to, bytes } => self.socket.as_mut()?.goodbye = (to, bytes),
            Request::Peers(domain, contacts) => (self.options.on_peers)(domain, contacts),
            Request::Notice(text) => (self.options.notify)(&text),
        }
        None
    }

    fn collect(&mut self, ended: &[Pid]) {
        (self.tasks).collect(ended.iter().copied().map(Answer::Exited));
    }

    #[inline]
    fn next_answer_at(&self) -> Time {
        self.tasks.next_answer_at()
    }

    fn take_answer(&mut self, host: &mut Host) -> Option<Answer> {
        let answer = self.tasks.take_answer()?;
        match (&answer, &self.probes) {
            (Answer::Probed(..), Some(probes)) => {
                Some((probes.take_maps(host, &mut self.writers)).map_or_else(lost, |()| answer))
            }
            _ => Some(answer),
        }
    }
}
