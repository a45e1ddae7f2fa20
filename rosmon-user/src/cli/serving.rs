//! The flags of the console.

use std::fs::File;
use std::io::Read;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::watching::parse_folder;
use crate::event::Glob;
use crate::report::diagnose;
use crate::web::{Folder, Gate, Input, Settings};

const TOKEN_BYTES: std::ops::RangeInclusive<usize> = 16..=1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Console")]
pub struct Serving {
    /// Serve the console, the event hub and metrics here, such as 127.0.0.1:9311
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    web: Option<SocketAddr>,
    /// Read the API's token from this file [default: make one, and print it in a link]
    #[arg(long, value_name = "FILE", requires = "web")]
    token_file: Option<PathBuf>,
    /// Where scenarios are saved [default: the first SPEC that is a folder]
    #[arg(long, value_name = "DIR", requires = "web", value_parser = parse_folder)]
    scenario_dir: Option<PathBuf>,
    /// A further host name by which the console may be called; may be repeated
    #[arg(long, value_name = "NAME", requires = "web")]
    web_host: Vec<String>,
    /// Measure the rates of these topics alone, beside the scenarios'; may be repeated [default: all]
    #[arg(long, value_name = "GLOB", requires = "web")]
    web_rates: Vec<String>,
    /// Put these topics' messages in the hub whole; may be repeated
    #[arg(long, value_name = "GLOB", requires = "web")]
    web_messages: Vec<String>,
}

fn parse_address(text: &str) -> Result<SocketAddr> {
    let first = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    first.context("expected an address and a port, such as 127.0.0.1:9311")
}

fn read_token(path: &Path) -> Result<String> {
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

impl Serving {
    pub fn is_on(&self) -> bool {
        self.web.is_some()
    }

    /// Listens, if it is asked to, and prints the link.
    pub fn listen(&self, specs: &[PathBuf], input: Input) -> Result<Option<Settings>> {
        let Some(address) = self.web else {
            return Ok(None);
        };
        let token = match &self.token_file {
            Some(path) => read_token(path)?,
            None => Gate::random_token().context("can't make a token")?,
        };
        let listener =
            TcpListener::bind(address).with_context(|| format!("can't listen at {address}"))?;
        let mut address = listener.local_addr()?;
        if !address.ip().to_canonical().is_loopback() {
            diagnose(format_args!(
                "warning: {address} is open to the network, and its traffic is not encrypted, the \
                 token included. Prefer 127.0.0.1 and an SSH tunnel"
            ));
        }
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        match self.token_file {
            Some(_) => diagnose(format_args!("console at http://{address}/")),
            None => diagnose(format_args!("console at http://{address}/#token={token}")),
        }
        let folder = self
            .scenario_dir
            .as_ref()
            .or(specs.iter().find(|it| it.is_dir()));
        let globs = |texts: &[String]| Vec::from_iter(texts.iter().map(|it| Glob::new(it)));
        Ok(Some(Settings {
            listener,
            gate: Gate::new(token, self.web_host.clone()),
            folder: folder.map(std::path::absolute).transpose()?.map(Folder),
            input,
            rated: match &self.web_rates[..] {
                [] => vec![Glob::new("*")],
                rated => globs(rated),
            },
            whole: globs(&self.web_messages),
        }))
    }
}
