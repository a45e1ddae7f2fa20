//! Giving up privileges. Capabilities belong to a thread, and a new thread gets its parent's. So
//! the main thread drops them before it starts others, and the few that start earlier drop their own.
#![forbid(unsafe_code)]

use std::io;

use anyhow::{Context, Result};
use rustix::process::{Gid, Uid, geteuid};
pub use rustix::thread::CapabilitySet;
use rustix::thread::{
    CapabilitySets, capabilities, set_capabilities, set_no_new_privs, set_thread_groups,
    set_thread_res_gid, set_thread_res_uid,
};
use uzers::User;

pub fn held() -> io::Result<CapabilitySet> {
    Ok(capabilities(None)?.effective)
}

/// With none inheritable, none is ambient either.
fn lower_to(wanted: CapabilitySet) -> io::Result<()> {
    let kept = held()? & wanted;
    let sets = CapabilitySets {
        effective: kept,
        permitted: kept,
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, sets)?)
}

/// For good: root would otherwise get all of them back by starting a program.
pub fn keep_only(wanted: CapabilitySet) -> io::Result<()> {
    lower_to(wanted)?;
    Ok(set_no_new_privs(true)?)
}

/// Takes on a user's ids and groups, with no capability unless it is root. `None` stays the same
/// user. The process must have one thread.
pub fn become_user(user: Option<&User>) -> Result<()> {
    if let Some(user) = user.filter(|user| user.uid() != geteuid().as_raw()) {
        let groups = user.groups().context("its groups can't be listed")?;
        let groups: Vec<_> = groups.iter().map(|it| Gid::from_raw(it.gid())).collect();
        let uid = Uid::from_raw(user.uid());
        let gid = Gid::from_raw(user.primary_group_id());
        set_thread_groups(&groups)
            .and_then(|()| set_thread_res_gid(gid, gid, gid))
            .and_then(|()| set_thread_res_uid(uid, uid, uid))
            .context("that needs root, with CAP_SETUID and CAP_SETGID")?;
    }
    if !geteuid().is_root() {
        lower_to(CapabilitySet::empty())?;
    }
    Ok(())
}
