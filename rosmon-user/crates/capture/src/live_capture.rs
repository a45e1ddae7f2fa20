//! The steps of an attach that need root, and what is still needed after them.

use anyhow::{Context, Result};
use aya::util::KernelVersion;
use rosmon_privileges::{self, CapabilitySet};

use super::kernel::{self, Kernel};
use super::rings::{LARGE_RING_BYTES, SMALL_RING_BYTES};
use super::{Ring, Rings, namespace};

/// The rings with their filter, which captures nothing yet.
pub struct LiveCapture {
    pub rings: Rings,
    pub kernel: Kernel,
}

impl LiveCapture {
    /// Without `ring_bytes`, it starts on the small ring where the kernel has that. Starts no thread.
    pub fn open(ring_bytes: Option<usize>, debug_bpf: bool, notify: fn(&str)) -> Result<Self> {
        let open = || Ring::open().map_err(|it| kernel::explain(it.into(), "open a packet socket"));
        let large = open()?;
        let mut kernel = Kernel::load(&large, debug_bpf, notify)?;
        let is_new = KernelVersion::current().is_ok_and(|it| it >= KernelVersion::new(5, 8, 0));
        if ring_bytes.is_none() && is_new {
            let small = open()?;
            match kernel.add_small_ring(&small, SMALL_RING_BYTES) {
                Ok(ring) => {
                    let rings = Rings::small(ring, small, large);
                    return Ok(Self { rings, kernel });
                }
                Err(error) => notify(&format!(
                    "can't use the small ring, so rosmon takes more memory and CPU: {error:#}"
                )),
            }
        }
        let rings = Rings::large(large, ring_bytes.unwrap_or(LARGE_RING_BYTES))?;
        Ok(Self { rings, kernel })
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
