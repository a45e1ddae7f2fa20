//! The thread that judges links, and keeps the kernel's lease alive.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use rosmon_capture::LiveCapture;
use rosmon_capture::kernel::Owners;
use rosmon_event::{Actor, NAMELESS, Name, Subject, Usage};
use rosmon_net::{Flow, Segment};
use rosmon_privileges::CapabilitySet;
use rosmon_ros1::graph::{GateNews, OpenLink, Refusal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::Gate;
use crate::enforcer::{Enforcer, Held};
use crate::hook::remove_stale;
use crate::parties::Parties;
use crate::policy::Party;

const RENEWAL_PERIOD: Duration = Duration::from_millis(100);
const INTERFACES_PERIOD: Duration = Duration::from_secs(1);
const MAX_WAITING_LINKS: usize = 1 << 16;
const MAX_REMEMBERED: usize = 1 << 14;

/// What the keeper needs of the running monitor.
pub struct Wiring {
    pub owners: Option<Owners>,
    /// Says whether there was room for the news.
    pub tell: Box<dyn Fn(GateNews) -> bool + Send>,
}

/// Its thread ends with it, and takes the gate off the interfaces.
pub struct Keeper {
    gate: Gate,
    thread: Option<(mpsc::Sender<Wiring>, JoinHandle<()>)>,
    has_started: bool,
}

impl Keeper {
    /// For a gate that enforces, this needs root, and its thread keeps `CAP_NET_ADMIN`. Everything
    /// passes until the start. Any other has no thread until then.
    pub fn new(gate: Gate) -> Result<Self> {
        let mut keeper = Self {
            gate,
            thread: None,
            has_started: false,
        };
        remove_stale();
        if keeper.gate.is_enforcing() {
            ensure!(
                rosmon_privileges::held()?.contains(CapabilitySet::NET_ADMIN),
                "--enforce needs CAP_NET_ADMIN: use sudo on the host, give a container --cap-add NET_ADMIN, \
                 or give the service the drop-in from docs/gate.md"
            );
            let mut enforcer = Enforcer::load().context("can't load the gate")?;
            enforcer.hook.cover_interfaces()?;
            keeper.spawn(Some((
                enforcer,
                LiveCapture::needed_capabilities()? | CapabilitySet::NET_ADMIN,
            )))?;
        }
        Ok(keeper)
    }

    fn spawn(&mut self, enforcing: Option<(Enforcer, CapabilitySet)>) -> Result<()> {
        let ((sender, wiring), gate) = (mpsc::channel::<Wiring>(), self.gate.clone());
        let (dropped, has_dropped) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("gate".to_owned())
            .spawn(move || {
                let (enforcer, kept) = enforcing.unzip();
                let _ = dropped.send(kept.map_or(Ok(()), rosmon_privileges::keep_only));
                if let Ok(Wiring { owners, tell }) = wiring.recv() {
                    let parties = Parties::new(owners);
                    Watch {
                        gate,
                        enforcer,
                        parties,
                        tell,
                        reported: HashSet::default(),
                        lapse: None,
                    }
                    .run();
                }
            });
        self.thread = Some((sender, thread.context("can't start the gate's thread")?));
        has_dropped
            .recv()?
            .context("the gate's thread can't give up privileges")
    }

    /// The first call starts it.
    pub fn judge(&mut self, links: Vec<OpenLink>, wiring: impl FnOnce() -> Wiring) -> Result<()> {
        if !std::mem::replace(&mut self.has_started, true) {
            if self.thread.is_none() {
                self.spawn(None)?;
            }
            self.thread
                .iter()
                .zip([wiring()])
                .for_each(|((sender, _), it)| drop(sender.send(it)));
        }
        self.gate
            .post(|inbox| match inbox.links.len() < MAX_WAITING_LINKS {
                true => inbox.links.extend(links),
                false => inbox.has_overflowed = true,
            });
        Ok(())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.gate.post(|it| it.is_stopping = true);
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

struct Watch {
    gate: Gate,
    enforcer: Option<Enforcer>,
    parties: Parties,
    tell: Box<dyn Fn(GateNews) -> bool + Send>,
    /// The refused links that stay open, so that each is reported once.
    reported: HashSet<(Usage, Option<Flow>, [Name; 3])>,
    /// What the graph has yet to be told.
    lapse: Option<String>,
}

impl Watch {
    fn run(mut self) {
        let mut next_look = Instant::now();
        loop {
            let _ = rustix::io::read(&self.gate.0.wakeup, &mut [0; 8]);
            let (link, has_new_policy) = {
                let mut inbox = self.gate.0.inbox.lock();
                if inbox.is_stopping {
                    return;
                }
                if std::mem::take(&mut inbox.has_overflowed) {
                    self.lapse =
                        Some("links came faster than the gate could judge them".to_owned());
                }
                (
                    inbox.links.pop_front(),
                    std::mem::take(&mut inbox.has_new_policy),
                )
            };
            if let Err(error) = self.maintain(has_new_policy, &mut next_look) {
                self.lapse = Some(format!("{error:#}"));
            }
            self.renew_lease();
            // Whatever has passed meanwhile is judged now.
            if self
                .lapse
                .clone()
                .is_some_and(|it| (self.tell)(GateNews::Lapsed(it)))
                || has_new_policy
            {
                self.lapse = None;
                self.tell(GateNews::Relist);
            }
            // A handshake that is held comes before any further link that is open already.
            self.take_dropped();
            match link {
                Some(link) => self.judge_open(&link),
                None => self.wait(),
            }
        }
    }

    fn maintain(&mut self, has_new_policy: bool, next_look: &mut Instant) -> Result<()> {
        let Some(enforcer) = &mut self.enforcer else {
            return Ok(());
        };
        if has_new_policy {
            let guarded = Vec::from_iter(
                self.gate
                    .0
                    .policy
                    .lock()
                    .guarded()
                    .map(|(usage, name)| (usage, name.clone())),
            );
            enforcer.set_names(&guarded)?;
        }
        if *next_look <= Instant::now() {
            *next_look = Instant::now() + INTERFACES_PERIOD;
            enforcer.hook.cover_interfaces()?;
        }
        Ok(())
    }

    fn renew_lease(&mut self) {
        if self.enforcer.as_mut().is_some_and(Enforcer::renew_lease) {
            self.lapse = Some("rosmon was held up, so the gate stood open for a while".to_owned());
        }
    }

    fn wait(&self) {
        let dropped = self.enforcer.iter().flat_map(Enforcer::descriptors);
        let mut sources =
            Vec::from_iter(dropped.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)));
        sources.push(PollFd::new(&self.gate.0.wakeup, PollFlags::IN));
        let is_busy = self.enforcer.is_some() || self.lapse.is_some();
        // After an error, as from a signal, the loop just turns once more.
        let _ = poll(
            &mut sources,
            Timespec::try_from(RENEWAL_PERIOD)
                .ok()
                .filter(|_| is_busy)
                .as_ref(),
        );
    }

    fn tell(&mut self, news: GateNews) {
        if !(self.tell)(news) {
            self.lapse =
                Some("the gate refused links faster than that could be reported".to_owned());
        }
    }

    fn take_dropped(&mut self) {
        for (packet, length) in self
            .enforcer
            .as_mut()
            .map(Enforcer::take_dropped)
            .unwrap_or_default()
        {
            if let Some(segment) = Segment::parse(&packet, length)
                && let Some(held) = self.enforcer.as_mut().and_then(|it| it.take(&segment))
            {
                self.judge_held(&held, &segment);
                self.renew_lease();
            }
        }
    }

    fn judge_held(&mut self, held: &Held, segment: &Segment<'_>) {
        let actor = match held.usage {
            Usage::Publish => self.parties.server(held.link),
            Usage::Subscribe | Usage::Call => self.parties.client(held.link),
        };
        let party = Parties::party(held.node.clone(), actor);
        let verdict = match &held.name {
            Some(name) => self.gate.0.policy.lock().judge(held.usage, name, &party),
            None => Err("its header hides which name it asks for".to_owned()),
        };
        let Some(enforcer) = &mut self.enforcer else {
            return;
        };
        let Err(why) = verdict else {
            return enforcer.admit(held, segment);
        };
        enforcer.refuse(held, segment);
        let name = held.name.clone().unwrap_or_else(|| Name::new(NAMELESS));
        self.report(
            party,
            (held.usage, name),
            &why,
            "The link was refused",
            true,
        );
    }

    fn judge_open(&mut self, link: &OpenLink) {
        let usages: &[_] = match link.subject {
            Subject::Service => &[Usage::Call],
            _ => &[Usage::Publish, Usage::Subscribe],
        };
        for &usage in usages {
            let is_refused = link
                .flow
                .zip(self.enforcer.as_ref())
                .is_some_and(|(flow, it)| it.has_refused(flow));
            if is_refused || !self.gate.0.policy.lock().guards(usage, &link.name) {
                continue;
            }
            let (node, actor) = match (usage, link.flow) {
                (Usage::Publish, Some(flow)) => (link.server.0.clone(), self.parties.server(flow)),
                (Usage::Publish, None) => link.server.clone(),
                (_, Some(flow)) if is_unknown(&link.client.1) => {
                    (link.client.0.clone(), self.parties.client(flow))
                }
                _ => link.client.clone(),
            };
            if is_unknown(&actor) && link.flow.is_some_and(Parties::has_closed) {
                continue;
            }
            let party = Parties::party(node, actor);
            let verdict = self.gate.0.policy.lock().judge(usage, &link.name, &party);
            if let Err(why) = verdict {
                self.refuse_open(link, usage, party, &why);
            }
        }
    }

    fn refuse_open(&mut self, link: &OpenLink, usage: Usage, party: Party, why: &str) {
        let outcome = match (&mut self.enforcer, link.flow) {
            (Some(enforcer), Some(flow)) => {
                enforcer.close(flow);
                return self.report(
                    party,
                    (usage, link.name.clone()),
                    why,
                    "Its link was cut",
                    true,
                );
            }
            (_, None) => "The gate can't close its link, which is no TCP through this host",
            (None, _) => "With --enforce, its link would be closed",
        };
        if self.reported.len() == MAX_REMEMBERED {
            self.reported.clear();
        }
        let names = [&link.name, &link.client.0, &link.server.0].map(Name::clone);
        if self.reported.insert((usage, link.flow, names)) || !link.is_relisted {
            self.report(party, (usage, link.name.clone()), why, outcome, false);
        }
    }

    fn report(
        &mut self,
        party: Party,
        (usage, name): (Usage, Name),
        why: &str,
        outcome: &str,
        is_enforced: bool,
    ) {
        let verb = if usage == Usage::Subscribe {
            "subscribe to"
        } else {
            usage.as_str()
        };
        self.tell(GateNews::Refused(Refusal {
            reason: format!("may not {verb} {name}: {why}. {outcome}"),
            node: party.node,
            actor: party.actor,
            usage,
            name,
            is_enforced,
        }));
    }
}

/// Of this host, as for a process that has ended, or of no known one.
fn is_unknown(actor: &Arc<Actor>) -> bool {
    actor.peer.is_none() || actor.process.as_ref().is_some_and(|it| it.exe.is_none())
}
