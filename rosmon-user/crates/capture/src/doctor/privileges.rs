//! The capabilities that rosmon uses.

use std::io;

use rustix::thread::{CapabilitySet, capabilities};

use super::check::{Check, Status};

pub struct Need {
    pub name: &'static str,
    capability: CapabilitySet,
    /// Another that the kernel accepts in its place.
    substitute: Option<(&'static str, CapabilitySet)>,
    purpose: &'static str,
    /// The check that a run can't do without, and that takes this.
    vital_for: Option<&'static str>,
}

const SYS_ADMIN: Option<(&str, CapabilitySet)> = Some(("CAP_SYS_ADMIN", CapabilitySet::SYS_ADMIN));

pub const NET_RAW: Need = Need {
    name: "CAP_NET_RAW",
    capability: CapabilitySet::NET_RAW,
    substitute: None,
    purpose: "open a packet socket",
    vital_for: Some("packet socket"),
};
pub const BPF: Need = Need {
    name: "CAP_BPF",
    capability: CapabilitySet::BPF,
    substitute: SYS_ADMIN,
    purpose: "load the kernel filter",
    vital_for: Some("filter"),
};
pub const PERFMON: Need = Need {
    name: "CAP_PERFMON",
    capability: CapabilitySet::PERFMON,
    substitute: SYS_ADMIN,
    purpose: "trace which process opens each socket",
    vital_for: Some("filter"),
};
pub const SYS_PTRACE: Need = Need {
    name: "CAP_SYS_PTRACE",
    capability: CapabilitySet::SYS_PTRACE,
    substitute: None,
    purpose: "inspect other users' processes",
    vital_for: None,
};
pub const DAC_READ_SEARCH: Need = Need {
    name: "CAP_DAC_READ_SEARCH",
    capability: CapabilitySet::DAC_READ_SEARCH,
    substitute: Some(("CAP_DAC_OVERRIDE", CapabilitySet::DAC_OVERRIDE)),
    purpose: "read other users' socket lists and .msg files",
    vital_for: None,
};

pub struct Privileges(CapabilitySet);

impl Privileges {
    pub fn ours() -> io::Result<Self> {
        Ok(Self(capabilities(None)?.effective))
    }

    pub fn meet(&self, need: &Need) -> bool {
        self.granted_by(need).is_some()
    }

    pub fn can_inspect_others(&self) -> bool {
        self.meet(&SYS_PTRACE) && self.meet(&DAC_READ_SEARCH)
    }

    fn granted_by(&self, need: &Need) -> Option<&'static str> {
        let mut ways = std::iter::once((need.name, need.capability)).chain(need.substitute);
        let held = ways.find(|(_, capability)| self.0.contains(*capability));
        held.map(|(name, _)| name)
    }

    /// A missing one fails only if the kernel, when tried, would not do without it.
    pub fn checks(&self, kernel: &[Check]) -> Vec<Check> {
        let passed = |name| (kernel.iter()).any(|it| it.name == name && it.status == Status::Ok);
        let check = |need: Need| {
            let Need { name, purpose, .. } = need;
            let missing = format!("missing, and needed to {purpose}");
            match self.granted_by(&need) {
                Some(by) if by == name => Check::ok(name, format!("held, to {purpose}")),
                Some(by) => Check::ok(name, format!("covered by {by}, to {purpose}")),
                None if need.vital_for.is_none_or(passed) => {
                    Check::warning(name, missing, fix(&need))
                }
                None => Check::failed(name, missing, fix(&need)),
            }
        };
        [NET_RAW, BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]
            .map(check)
            .into()
    }
}

fn fix(need: &Need) -> String {
    if !rustix::process::geteuid().is_root() {
        return "run rosmon with sudo".to_owned();
    }
    let name = need.name.trim_start_matches("CAP_");
    let older = match need.substitute {
        substitute if substitute == SYS_ADMIN => " (SYS_ADMIN before Linux 5.8)",
        _ => "",
    };
    format!("run rosmon with sudo on the host, or start its container with --cap-add {name}{older}")
}
