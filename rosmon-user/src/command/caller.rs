//! The user who typed `sudo rosmon`, and the environment that sudo took away.

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::{Context, Result};
use procfs::process::Process;
use rustix::process::geteuid;
use uzers::os::unix::UserExt;

type Environment = HashMap<OsString, OsString>;

/// If sudo started rosmon, which started this process. The kernel keeps it as sudo got it.
fn environment_of_sudo() -> Option<Environment> {
    let parent = |process: Process| Process::new(process.stat().ok()?.ppid).ok();
    let sudo = parent(parent(Process::myself().ok()?)?)?;
    (sudo.stat().ok()?.comm == "sudo").then(|| sudo.environ().ok())?
}

/// Gives the variables that the command is to have, over this process's own.
pub fn become_caller() -> Result<Environment> {
    let uid = std::env::var("SUDO_UID")
        .ok()
        .filter(|_| geteuid().is_root());
    let Some(uid) = uid.and_then(|it| it.parse().ok()) else {
        return rosmon_privileges::become_user(None).map(|()| Environment::new());
    };
    let user = uzers::get_user_by_uid(uid)
        .with_context(|| format!("can't run the command: no user has the id {uid}"))?;
    let name = user.name().to_owned();
    let mut environment = Environment::from([
        ("HOME".into(), user.home_dir().into()),
        ("USER".into(), name.clone()),
        ("LOGNAME".into(), name),
    ]);
    environment.extend(environment_of_sudo().unwrap_or_default());
    rosmon_privileges::become_user(Some(&user)).context("can't run the command as its caller")?;
    Ok(environment)
}
