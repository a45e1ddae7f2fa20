//! The kernel programs, and the maps through which they are steered and asked.

mod keys;
mod layout;
mod older_connections;
mod owners;
mod programs;
mod shortcuts;
mod writers;

use std::io;
use std::os::fd::AsFd;

use anyhow::{Context, Result, anyhow};
use aya::maps::{HashMap, Map, MapData, MapError};
use aya::{Ebpf, EbpfLoader, include_bytes_aligned};
use aya_log::EbpfLogger;
use rosmon_common::batch::PacketRecord;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::flow::{Excerpt, FlowKey, Mode};
use rosmon_common::sieve::Sieve;
use rosmon_net::{Flow, Segment};
use rustix::process::{Resource, Rlimit, setrlimit};

pub use self::keys::key;
use self::keys::segment_key;
pub use self::older_connections::OlderConnections;
pub use self::owners::{Owners, STAMP_TOLERANCE, Traced};
use self::programs::{Stage, attach_entry, load_stage, set_stage};
pub use self::programs::{descriptor, take_map};
use self::shortcuts::Shortcuts;
pub use self::writers::{WriterMode, Writers};
use crate::RecordRing;

const ORDINARY: &[u8] = include_bytes_aligned!("../../../bpf/rosmon.o");
const DIAGNOSTIC: &[u8] = include_bytes_aligned!("../../../bpf/rosmon-diagnostic.o");
const COPIER: &[u8] = include_bytes_aligned!("../../../bpf/rosmon-copier.o");

pub struct Kernel {
    modes: HashMap<MapData, FlowKey, Mode>,
    cursors: HashMap<MapData, FlowKey, u64>,
    excerpts: HashMap<MapData, u64, Excerpt>,
    withheld: HashMap<MapData, u64, FirstBytes>,
    /// `None` without the small ring.
    shortcuts: Option<Shortcuts>,
    /// `None` where the kernel can't tell who opens sockets.
    pub owners: Option<Owners>,
    pub older_connections: OlderConnections,
    logger: Option<EbpfLogger<FilterLog>>,
    /// Making one parses the kernel's types, which takes 30 MB for a moment, so it serves both objects.
    loader: EbpfLoader<'static>,
    /// The programs stay attached for as long as this lives.
    programs: Ebpf,
}

/// Adds what to do about it to an error from the kernel.
pub fn explain(error: anyhow::Error, action: &str) -> anyhow::Error {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    if !causes.any(|cause| cause.raw_os_error() == Some(libc::EPERM)) {
        return error.context(format!(
            "can't {action}; rosmon needs Linux 5.4 or newer, and 5.8 for --debug-bpf"
        ));
    }
    if rustix::process::geteuid().is_root() {
        return anyhow!(
            "not permitted to {action}, even as root: run rosmon with sudo on the host, or give \
             its container the capabilities NET_RAW, SYS_ADMIN and SYS_PTRACE"
        );
    }
    let program = std::env::current_exe().unwrap_or_else(|_| "rosmon".into());
    let words = std::iter::once(program.into_os_string()).chain(std::env::args_os().skip(1));
    let words: Vec<_> = words
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    anyhow!("not permitted to {action}: watching a live graph needs root. Run: sudo {line}")
}

impl Kernel {
    pub fn load(socket: impl AsFd, is_diagnostic: bool, notify: fn(&str)) -> Result<Self> {
        // Before 5.11, maps count as locked memory. Where this is refused, the load says so.
        let _ = setrlimit(
            Resource::Memlock,
            Rlimit {
                current: None,
                maximum: None,
            },
        );
        let mut loader = EbpfLoader::new();
        let load = || {
            let object = if is_diagnostic { DIAGNOSTIC } else { ORDINARY };
            let mut programs = loader.btf(None).load(object)?;
            let filter = load_stage(&mut programs, "filter")?;
            set_stage(&mut programs, Stage::Filter, &filter)?;
            attach_entry(&mut programs, "enter_large", socket)?;
            Ok(programs)
        };
        let mut programs = load().map_err(|error| explain(error, "load the kernel filter"))?;
        let logger =
            is_diagnostic.then(|| EbpfLogger::init_with_logger(&mut programs, FilterLog(notify)));
        let owners = Owners::attach(&mut programs, notify).inspect_err(|error| {
            notify(&format!(
                "can't trace who opens sockets, so the guards are blind to a caller that exits at once: {error:#}"
            ));
        });
        Ok(Self {
            modes: take_map(&mut programs, "MODES")?,
            cursors: take_map(&mut programs, "CURSORS")?,
            excerpts: take_map(&mut programs, "EXCERPTS")?,
            withheld: take_map(&mut programs, "WITHHELD")?,
            shortcuts: None,
            older_connections: owners
                .as_ref()
                .map(|_| OlderConnections::read())
                .unwrap_or_default(),
            owners: owners.ok(),
            logger: logger.transpose()?,
            loader,
            programs,
        })
    }

    /// Has what the filter wants of this socket's packets copied to a ring of so many bytes.
    pub fn add_small_ring(
        &mut self,
        socket: impl AsFd,
        bytes: usize,
    ) -> Result<RecordRing<PacketRecord>> {
        let mut copier = (self.loader.map_max_entries("PACKETS", bytes as u32)).load(COPIER)?;
        let program = load_stage(&mut copier, "copy")?;
        let own = |name| {
            let map = copier.map(name).and_then(descriptor);
            anyhow::Ok(
                map.context("the copier lacks a map")?
                    .try_clone_to_owned()?,
            )
        };
        let ring = RecordRing::open(own("PACKETS")?, own("STATE")?)?;
        set_stage(&mut self.programs, Stage::Copier, &program)?;
        attach_entry(&mut self.programs, "enter_small", socket)?;
        let buckets = self.take_map("SHORTCUTS")?;
        self.shortcuts = Some(Shortcuts::new(buckets, take_map(&mut copier, "SIEVES")?));
        Ok(ring)
    }

    /// Checks once that the maps can be used, since later uses ignore their errors.
    pub fn try_maps(&self) -> Result<(), MapError> {
        match self.cursors.keys().next() {
            Some(Err(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// The map has room for every connection that a decoder follows. Should a write
    /// fail all the same, the flow stays as it was, and any bytes missed show as a gap.
    pub fn set_mode(&mut self, flow: Flow, mode: Mode) {
        let key = key(flow);
        // The filter stops following lengths in full mode, so its cursor is stale.
        if self.modes.get(&key, 0).is_ok_and(|old| old.is_full()) {
            let _ = self.cursors.remove(&key);
        }
        let _ = self.modes.insert(key, mode, 0);
        if let Some(shortcuts) = &mut self.shortcuts {
            shortcuts.set_mode(flow, mode);
        }
    }

    /// `flow` is from a link's publisher to its subscriber.
    pub fn set_sieve(&mut self, flow: Flow, sieve: Option<&Sieve>) {
        if let Some(shortcuts) = &mut self.shortcuts {
            let mode = sieve.and_then(|_| self.modes.get(&key(flow), 0).ok());
            shortcuts.set_sieve(flow, sieve, mode.unwrap_or(Mode::SKIP));
        }
    }

    pub fn forget(&mut self, flow: Flow) {
        for flow in [flow, flow.reversed()] {
            self.set_sieve(flow, None);
            let _ = self.modes.remove(&key(flow));
        }
    }

    /// For a map that only one protocol uses.
    pub fn take_map<M: TryFrom<Map, Error = MapError>>(&mut self, name: &str) -> Result<M> {
        take_map(&mut self.programs, name)
    }

    /// The part of a segment that the filter put in a map. If newer ones have displaced it,
    /// the segment looks wrongly trimmed.
    pub fn excerpt(&self, segment: &Segment<'_>) -> Option<Excerpt> {
        if segment.payload.len() != Excerpt::MARK as usize || segment.trimmed == 0 {
            return None;
        }
        self.excerpts.get(&segment_key(segment), 0).ok()
    }

    /// The connection's earlier bytes, if the filter recognised its protocol only at this segment.
    pub fn withheld_before(&self, segment: &Segment<'_>) -> Option<FirstBytes> {
        self.withheld.get(&segment_key(segment), 0).ok()
    }

    pub fn flush_log(&mut self) {
        if let Some(logger) = &mut self.logger {
            logger.flush();
        }
    }
}

struct FilterLog(fn(&str));

impl log::Log for FilterLog {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        (self.0)(&format!("bpf: {}", record.args()));
    }

    fn flush(&self) {}
}
