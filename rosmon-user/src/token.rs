//! The console's token: read from a file, or made and shown to its user alone.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rosmon_output::give_to_caller;
use rosmon_report::diagnose;
use tempfile::{Builder, TempPath};

const TOKEN_BYTES: std::ops::RangeInclusive<usize> = 16..=1024;

pub fn read(path: &Path) -> Result<String> {
    let (name, mut text) = (path.display(), String::new());
    let file = File::open(path).with_context(|| format!("can't open {name}"))?;
    let read = (&file)
        .take(2 * *TOKEN_BYTES.end() as u64)
        .read_to_string(&mut text);
    read.with_context(|| format!("can't read {name}"))?;
    let token = text.trim();
    ensure!(
        TOKEN_BYTES.contains(&token.len()) && token.bytes().all(|it| it.is_ascii_graphic()),
        "{name} must hold one token of {} to {} visible ASCII characters, as `openssl rand -hex 16` prints",
        TOKEN_BYTES.start(),
        TOKEN_BYTES.end()
    );
    if file.metadata()?.permissions().mode() & 0o004 != 0 {
        diagnose(format_args!(
            "warning: every user can read the token in {name}"
        ));
    }
    Ok(token.to_owned())
}

/// Anything but a terminal may be a log that others read, so there the token goes to a private
/// file, which lasts as long as the returned path. systemd gives a service a folder for that.
pub fn store_unless_on_terminal(token: &str) -> Result<Option<TempPath>> {
    if io::stderr().is_terminal() {
        return Ok(None);
    }
    let runtime = std::env::var_os("RUNTIME_DIRECTORY").map(PathBuf::from);
    let in_runtime = |folder| {
        Builder::new()
            .prefix("token")
            .rand_bytes(0)
            .tempfile_in(folder)
            .ok()
    };
    let in_temporary = || Builder::new().prefix("rosmon-token-").tempfile();
    let mut file = (runtime.and_then(in_runtime).map_or_else(in_temporary, Ok))
        .context("can't store the console's token; give --token-file")?;
    give_to_caller(file.as_file());
    writeln!(file, "{token}")?;
    diagnose(format_args!(
        "the console's token is in {}",
        file.path().display()
    ));
    Ok(Some(file.into_temp_path()))
}
