//! The flags of the console.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rosmon_event::Glob;
use rosmon_report::diagnose;
use rosmon_web::{AccessControl, Folder, Input, Settings};

use super::token;
use super::watching::parse_folder;

#[derive(clap::Args)]
#[command(next_help_heading = "Console")]
pub struct Serving {
    /// Serve the console, the event hub and metrics here, such as 127.0.0.1:9311
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    web: Option<SocketAddr>,
    /// Read the API's token from this file [default: make one; print it on a terminal, and else store it in a private file]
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

impl Serving {
    pub fn is_on(&self) -> bool {
        self.web.is_some()
    }

    /// Listens, if it is asked to, and prints the link.
    pub fn listen(
        &self,
        specs: &[PathBuf],
        constants: &[(String, String)],
        input: Input,
    ) -> Result<Option<Settings>> {
        let Some(address) = self.web else {
            return Ok(None);
        };
        let token = match &self.token_file {
            Some(path) => token::read(path)?,
            None => AccessControl::random_token().context("can't make a token")?,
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
        let stored = match self.token_file {
            Some(_) => None,
            None => token::store_unless_on_terminal(&token)?,
        };
        match self.token_file.is_some() || stored.is_some() {
            true => diagnose(format_args!("console at http://{address}/")),
            false => diagnose(format_args!("console at http://{address}/#token={token}")),
        }
        let folder = self
            .scenario_dir
            .as_ref()
            .or(specs.iter().find(|it| it.is_dir()));
        let globs = |texts: &[String]| Vec::from_iter(texts.iter().map(|it| Glob::new(it)));
        Ok(Some(Settings {
            listener,
            token_file: stored,
            access: AccessControl::new(token, self.web_host.clone()),
            folder: folder.map(std::path::absolute).transpose()?.map(Folder),
            constants: constants.to_vec(),
            input,
            rated: match &self.web_rates[..] {
                [] => vec![Glob::new("*")],
                rated => globs(rated),
            },
            whole: globs(&self.web_messages),
        }))
    }
}
