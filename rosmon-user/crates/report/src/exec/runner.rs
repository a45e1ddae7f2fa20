//! The process that runs handlers. It reads one job a line, until its input ends.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_event::printable;
use uzers::os::unix::UserExt;

use super::pool::Pool;
use super::{READY, ensure_runnable};

const UNPRIVILEGED_USER: &str = "nobody";

pub fn run_handlers(patience: Duration, user: Option<&str>, programs: &[String]) -> Result<()> {
    let can_run = |pool| {
        programs
            .iter()
            .try_for_each(|it| ensure_runnable(it))
            .map(|()| pool)
    };
    let mut pool = match start_pool(patience, user).and_then(can_run) {
        Ok(pool) => pool,
        Err(error) => {
            let why = format!("{error:#}");
            return Ok(writeln!(io::stdout(), "{}", printable(&why))?);
        }
    };
    writeln!(io::stdout(), "{READY}")?;
    // A rosmon that was killed may leave half a line.
    let lines = io::stdin().lock().lines().map_while(Result::ok);
    for job in lines.map_while(|line| serde_json::from_str(&line).ok()) {
        pool.run(job);
    }
    pool.finish();
    Ok(())
}

fn start_pool(patience: Duration, name: Option<&str>) -> Result<Pool> {
    let is_root = rustix::process::geteuid().is_root();
    let Some(name) = name.or(is_root.then_some(UNPRIVILEGED_USER)) else {
        rosmon_privileges::become_user(None)?;
        return Ok(Pool::start(patience, Vec::new())?);
    };
    let user = uzers::get_user_by_name(name)
        .with_context(|| format!("there is no user `{name}`; name one with --exec-user"))?;
    rosmon_privileges::become_user(Some(&user)).with_context(|| format!("can't become {name}"))?;
    let environment = vec![
        ("HOME", user.home_dir().into()),
        ("USER", name.into()),
        ("LOGNAME", name.into()),
    ];
    Ok(Pool::start(patience, environment)?)
}
