//! The process that runs handlers. It reads one request a line, until its input ends.

use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_event::printable;
use uzers::os::unix::UserExt;

use super::pool::Pool;
use super::program::ensure_runnable;
use super::protocol::{CheckResult, READY, Request, to_line};

const UNPRIVILEGED_USER: &str = "nobody";

pub fn run_handlers(timeout: Duration, user: Option<&str>, programs: &[String]) -> Result<()> {
    let check = |programs: &[String]| programs.iter().try_for_each(|it| ensure_runnable(it));
    let started = start_pool(timeout, user).and_then(|pool| check(programs).map(|()| pool));
    let mut pool = match started {
        Ok(pool) => pool,
        Err(error) => {
            let why = format!("{error:#}");
            return Ok(writeln!(io::stdout(), "{}", printable(&why))?);
        }
    };
    let mut answers = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    writeln!(io::stdout(), "{READY}")?;
    // A rosmon that was killed may leave half a line.
    let lines = io::stdin().lock().lines().map_while(Result::ok);
    for request in lines.map_while(|line| serde_json::from_str(&line).ok()) {
        match request {
            Request::Run(job) => pool.run(job),
            Request::Check { id, programs } => {
                let error = check(&programs).err().map(|it| it.to_string());
                // If rosmon has been killed, its input ends next.
                let _ = answers.write_all(&to_line(&CheckResult { id, error }));
            }
        }
    }
    pool.finish();
    Ok(())
}

fn start_pool(timeout: Duration, name: Option<&str>) -> Result<Pool> {
    let is_root = rustix::process::geteuid().is_root();
    let Some(name) = name.or(is_root.then_some(UNPRIVILEGED_USER)) else {
        rosmon_privileges::become_user(None)?;
        return Ok(Pool::start(timeout, Vec::new())?);
    };
    let user = uzers::get_user_by_name(name)
        .with_context(|| format!("there is no user `{name}`; name one with --exec-user"))?;
    rosmon_privileges::become_user(Some(&user)).with_context(|| format!("can't become {name}"))?;
    let environment = vec![
        ("HOME", user.home_dir().into()),
        ("USER", name.into()),
        ("LOGNAME", name.into()),
    ];
    Ok(Pool::start(timeout, environment)?)
}
