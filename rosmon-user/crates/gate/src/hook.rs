//! Loads the gate's program, and keeps it on each interface that has an address.

use std::collections::BTreeMap;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use anyhow::{Context, Result};
use aya::programs::tc::{SchedClassifierLink, qdisc_add_clsact, qdisc_detach_program};
use aya::programs::{SchedClassifier, TcAttachType};
use aya::util::KernelVersion;
use aya::{Ebpf, EbpfLoader, include_bytes_aligned};
use rosmon_capture::processes::abstract_sockets;

const OBJECT: &[u8] = include_bytes_aligned!("../../../bpf/rosmon-gate.o");
const PROGRAM: &str = "rosmon_gate";
pub const LOOPBACK: &str = "lo";
/// Each running gate has a socket of this name, with its process id.
const SIGN_OF_LIFE: &str = "rosmon-gate/";
const SIDES: [TcAttachType; 2] = [TcAttachType::Egress, TcAttachType::Ingress];

/// It is taken off the interfaces when it is dropped.
pub struct Hook {
    pub programs: Ebpf,
    /// By each interface's index. One that has refused has none.
    links: BTreeMap<u32, Vec<SchedClassifierLink>>,
    _sign_of_life: Option<UnixDatagram>,
}

/// From here on the kernel takes a program off when its process ends.
fn has_links() -> bool {
    KernelVersion::current().is_ok_and(|it| it >= KernelVersion::new(6, 6, 0))
}

fn interfaces() -> io::Result<BTreeMap<u32, String>> {
    let named = |it: if_addrs::Interface| Some((it.index?, it.name.split(':').next()?.to_owned()));
    Ok(if_addrs::get_if_addrs()?
        .into_iter()
        .filter_map(named)
        .collect())
}

/// What a rosmon that was killed has left on an older kernel. Its lease has run out, so it is no
/// harm if that stays for lack of privileges.
pub fn remove_stale() {
    if !has_links() && abstract_sockets(SIGN_OF_LIFE).is_empty() {
        for name in interfaces().unwrap_or_default().values() {
            SIDES
                .into_iter()
                .for_each(|side| drop(qdisc_detach_program(name, side, PROGRAM)));
        }
    }
}

impl Hook {
    pub fn load() -> Result<Self> {
        let name = SocketAddr::from_abstract_name(format!("{SIGN_OF_LIFE}{}", std::process::id()))?;
        let mut hook = Self {
            programs: EbpfLoader::new().btf(None).load(OBJECT)?,
            links: BTreeMap::new(),
            _sign_of_life: UnixDatagram::bind_addr(&name).ok(),
        };
        hook.program()?.load()?;
        Ok(hook)
    }

    fn program(&mut self) -> Result<&mut SchedClassifier> {
        Ok(self
            .programs
            .program_mut(PROGRAM)
            .context("no program")?
            .try_into()?)
    }

    pub fn attach(&mut self, interface: &str) -> Result<Vec<SchedClassifierLink>> {
        if !has_links() {
            // It may be there already. If it can't be, the next step says so.
            let _ = qdisc_add_clsact(interface);
        }
        let program = self.program()?;
        // Loopback shows each packet on both sides.
        let sides = &SIDES[..if interface == LOOPBACK { 1 } else { 2 }];
        let attach = |side: &TcAttachType| {
            let id = program.attach(interface, *side)?;
            Ok(program.take_link(id)?)
        };
        sides.iter().map(attach).collect()
    }

    /// An error names the first new interface that has refused it. That is not tried again.
    pub fn cover_interfaces(&mut self) -> Result<()> {
        let present = interfaces().context("can't list the interfaces")?;
        self.links.retain(|index, _| present.contains_key(index));
        for (index, name) in present {
            if !self.links.contains_key(&index) {
                let links = self.attach(&name);
                let place = self.links.entry(index).or_default();
                *place = links.with_context(|| format!("can't attach the gate to {name}"))?;
            }
        }
        Ok(())
    }
}
