//! Whether `--enforce` would work here. It is tried in a network namespace that holds nothing else.

use std::thread;

use anyhow::{Context, Result};
use rosmon_capture::doctor::Check;
use rosmon_privileges::CapabilitySet;
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::enforcer::Enforcer;
use crate::hook::LOOPBACK;

const NAME: &str = "gate";

fn try_out() -> Result<()> {
    #[allow(unsafe_code, reason = "std can't give a thread its own network")]
    // SAFETY: the thread goes on sharing its memory and its descriptors.
    unsafe { unshare_unsafe(UnshareFlags::NEWNET) }.context("can't make a network namespace")?;
    Enforcer::load()?.hook.attach(LOOPBACK).map(drop)
}

pub fn examine() -> Check {
    let needed = CapabilitySet::NET_ADMIN | CapabilitySet::NET_RAW | CapabilitySet::SYS_ADMIN;
    if !rosmon_privileges::held().is_ok_and(|it| it.contains(needed)) {
        return Check::unchecked(
            NAME,
            "needs CAP_NET_ADMIN, CAP_NET_RAW and CAP_SYS_ADMIN; only --enforce uses it",
        );
    }
    let tried = thread::Builder::new().spawn(try_out).map(|it| it.join());
    match tried
        .map_err(anyhow::Error::from)
        .and_then(|it| it.ok().context("the trial failed")?)
    {
        Ok(()) => Check::ok(
            NAME,
            "it loads and attaches, so --enforce can be used on ROS 1",
        ),
        Err(error) => Check::warning(
            NAME,
            // A verifier's log runs to thousands of lines.
            format!(
                "--enforce can't be used: {}",
                format!("{error:#}").lines().next().unwrap_or_default()
            ),
            "use a kernel built with CONFIG_NET_CLS_BPF and CONFIG_NET_SCH_INGRESS",
        ),
    }
}
