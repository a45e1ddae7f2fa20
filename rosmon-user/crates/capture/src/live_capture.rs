//! The steps of an attach that need root, and what is still needed after them.

use anyhow::{Context, Result};
use aya::util::KernelVersion;
use rosmon_privileges::{self, CapabilitySet};

use super::kernel::{self, Kernel};
use super::{Ring, namespace};

/// A ring with its filter, which captures nothing yet.
pub struct LiveCapture {
    pub ring: Ring,
    pub kernel: Kernel,
}

impl LiveCapture {
    /// Starts no thread.
    pub fn open(ring_bytes: usize, debug_bpf: bool, notify: fn(&str)) -> Result<Self> {
        let mut ring =
            Ring::open().map_err(|error| kernel::explain(error.into(), "open a packet socket"))?;
        let kernel = Kernel::load(&ring, debug_bpf, notify)?;
        ring.allocate(ring_bytes)
            .context("can't allocate the packet ring; try a smaller --ring-size")?;
        Ok(Self { ring, kernel })
    }

    /// What watching takes. docs/security.md explains each.
    pub fn needed_capabilities() -> Result<CapabilitySet> {
        let version = KernelVersion::current().context("can't tell the kernel's version")?;
        let mut needed = CapabilitySet::SYS_PTRACE
            | CapabilitySet::DAC_READ_SEARCH
            | CapabilitySet::SYS_CHROOT
            | for_maps(version, rosmon_privileges::held()?);
        if namespace::resolver().is_some() {
            needed |= CapabilitySet::SYS_ADMIN;
        }
        Ok(needed)
    }

    /// Gives up all but those and `also`.
    pub fn drop_privileges(&self, also: CapabilitySet) -> Result<()> {
        rosmon_privileges::keep_only(also | Self::needed_capabilities()?)
            .context("can't give up privileges")?;
        (self.kernel.try_maps()).context("the kernel's maps are out of reach without privileges")
    }
}

/// Before 5.19, even a map that is open is closed to the unprivileged, where they may not load programs.
fn for_maps(version: KernelVersion, held: CapabilitySet) -> CapabilitySet {
    if version >= KernelVersion::new(5, 19, 0) {
        CapabilitySet::empty()
    } else if held.contains(CapabilitySet::BPF) {
        CapabilitySet::BPF
    } else {
        CapabilitySet::SYS_ADMIN
    }
}
