//! The socket tracer's records.

use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use aya::Ebpf;
use aya::maps::{Array, HashMap, MapData};
use rosmon_common::flow::FlowKey;
use rosmon_common::owners::{Home, Listener, Opener, Outgoing};
use rosmon_common::portrait::{PidLayout, Portrait, ProgramLayout};
use rosmon_common::probe::Scope;
use rosmon_event::Pid;
use rosmon_net::Flow;

use super::keys::key;
use super::layout::LayoutFinder;
use super::programs::{attach_tracer, take_map};
use crate::hosts::{Locality, locality_of};
use crate::process_info::ProcessInfo;

/// How far a packet's stamp and the tracer's may disagree, in nanoseconds.
pub const STAMP_TOLERANCE: u64 = 50_000;
/// How long after a connection's end a decoder may still ask about it.
const KEPT_AFTER_CLOSE: u64 = 100_000_000;

#[derive(Clone)]
pub struct Owners {
    callers: Arc<HashMap<MapData, FlowKey, Outgoing>>,
    listeners: Arc<HashMap<MapData, u32, Listener>>,
    portraits: Arc<HashMap<MapData, Opener, Portrait>>,
    /// False in a PID namespace, where a process outside it has no id that we could use.
    pub shares_our_pids: bool,
    /// A local port that is forwarded to another host. If NAT does that, the wire shows
    /// other addresses than the caller's socket has.
    pub forwarded_port: Option<u16>,
    /// `None` if this kernel's records of a process can't be read.
    pub probe_scope: Option<Scope>,
}

/// What the tracer knows of a connection at some moment.
pub enum Traced {
    By(Opener),
    /// It has a record of another connection with these addresses and ports.
    Displaced,
    /// It is older than the tracer, or not from this host.
    Never,
}

impl Owners {
    pub(super) fn attach(programs: &mut Ebpf, notify: fn(&str)) -> Result<Self> {
        attach_tracer(programs, "owners", "inet_sock_set_state")?;
        let mut home: Array<_, Home> = take_map(programs, "HOME")?;
        // Listening again on a port of its own shows the tracer which namespace is ours.
        let probe = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?.local_addr()?;
        let pointer = Home {
            probe_port: probe.port().into(),
            ..Home::default()
        };
        home.set(0, pointer, 0)?;
        drop(TcpListener::bind(probe)?);
        let home = home.get(&0, 0)?;
        let mut owners = Self {
            callers: Arc::new(take_map(programs, "CALLERS")?),
            listeners: Arc::new(take_map(programs, "LISTENERS")?),
            portraits: Arc::new(take_map(programs, "PORTRAITS")?),
            shares_our_pids: home.pid == std::process::id(),
            forwarded_port: None,
            probe_scope: None,
        };
        owners.trace_self()?;
        if let Err(error) = owners.set_layouts(programs, home) {
            notify(&format!(
                "can't read this kernel's records of a process, so a caller that exits at once \
                 is not fully named: {error:#}"
            ));
        }
        Ok(owners)
    }

    /// Has the tracer record this very process.
    fn trace_self(&self) -> Result<Opener> {
        let socket = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        let listener = self.listener(socket.local_addr()?.port());
        Ok(listener
            .context("this kernel lays its sockets out differently")?
            .opener)
    }

    fn set_layouts(&mut self, programs: &mut Ebpf, home: Home) -> Result<()> {
        let mut program_layout: Array<_, ProgramLayout> = take_map(programs, "PROGRAM_LAYOUT")?;
        let mut pid_layout: Array<_, _> = take_map(programs, "PID_LAYOUT")?;
        let mut finder = LayoutFinder::attach(programs)?;
        let layout = finder.program_layout()?;
        program_layout.set(0, layout, 0)?;
        let portrait = self.portrait(&self.trace_self()?);
        if !portrait.is_some_and(|it| ProcessInfo::from_portrait(None, &it).is_of_this_process()) {
            program_layout.set(0, ProgramLayout::default(), 0)?;
            anyhow::bail!("they do not give the path of rosmon's own executable");
        }
        let mut pids = PidLayout::default();
        if !self.shares_our_pids {
            pids = finder.pid_layout(layout.task_mm, home.pid)?;
            pid_layout.set(0, pids, 0)?;
            let pid = self.trace_self()?.inner_pid;
            ensure!(
                pid == std::process::id(),
                "they do not give rosmon's own process id"
            );
        }
        self.probe_scope = finder.probe_scope(layout.task_mm, home.namespace, pids);
        Ok(())
    }

    /// Who opened a connection from this host that was open at `at`.
    pub fn caller(&self, flow: Flow, at: u64) -> Traced {
        let before_nat = |address: IpAddr| {
            let flow = Flow {
                source: (address, flow.source.port()).into(),
                destination: (address, self.forwarded_port?).into(),
            };
            self.callers.get(&key(flow), 0).ok()
        };
        let record = self.callers.get(&key(flow), 0).or_else(|error| {
            let addresses = [Ipv4Addr::LOCALHOST.into(), flow.source.ip()];
            let records = addresses.into_iter().filter_map(before_nat);
            let is_outbound = |_: &Outgoing| {
                [flow.source, flow.destination]
                    .map(|it| locality_of(&[it.ip()]) == Locality::Elsewhere)
                    == [false, true]
            };
            let latest = records.max_by_key(|it| it.opener.at);
            latest.filter(is_outbound).ok_or(error)
        });
        match record {
            Ok(Outgoing { opener, closed })
                if opener.at <= at + STAMP_TOLERANCE
                    && (closed == 0 || at <= closed + KEPT_AFTER_CLOSE) =>
            {
                Traced::By(opener)
            }
            Ok(_) => Traced::Displaced,
            Err(_) => Traced::Never,
        }
    }

    pub fn listener(&self, port: u16) -> Option<Listener> {
        self.listeners.get(&port.into(), 0).ok()
    }

    /// `None` once the records of later connections have displaced it.
    pub fn portrait(&self, opener: &Opener) -> Option<Portrait> {
        self.portraits.get(opener, 0).ok()
    }

    /// The id in rosmon's own PID namespace.
    pub fn pid(&self, opener: &Opener) -> Option<Pid> {
        let pid = match self.shares_our_pids {
            true => opener.kernel_pid,
            false => opener.inner_pid,
        };
        (pid != 0).then_some(Pid(pid))
    }
}
