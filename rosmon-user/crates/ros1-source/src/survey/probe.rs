//! One brief handshake with a publisher, for its name, its definition or its latched value.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::processes::Sockets;
use rosmon_capture::resolver::resolve;
use rosmon_common::opening::MAX_HEADER;
use rosmon_event::Name;
use rosmon_net::Flow;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::Contact;
use rosmon_ros1::tcpros::Header;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::activity;
use crate::rpc::{self, Budget, CALL_TIMEOUT, read_frame};

const MAX_LATCHED: u32 = 64 << 20;
/// A latching publisher that has yet to publish sends nothing.
const LATCH_TIMEOUT: Duration = Duration::from_millis(500);
/// The publisher quotes it in its log, so it says what it is for.
const WRONG_MD5: &str = "none (rosmon is only checking the MD5)";

pub struct Probe<'a> {
    /// One that exists. A UDPROS link has no port at its publisher, whose API is then asked for one.
    pub link: Flow,
    pub publisher: &'a Contact,
    pub topic: &'a Name,
    pub own_name: &'a Name,
    pub budget: &'a Budget,
    /// As they were when the survey began. To read them for each topic would take seconds.
    pub sockets: Option<&'a Arc<Sockets>>,
}

pub struct Answer {
    pub header: Header,
    /// An error if it has a value, or may have one, that did not come.
    pub latched: Result<Option<Vec<u8>>>,
}

impl Probe<'_> {
    pub async fn subscribe(&self, wants_value: bool) -> Result<Answer> {
        let (header, mut socket) = self
            .exchange_headers(&[("md5sum", "*"), ("type", "*")])
            .await?;
        if let Some(refusal) = header.get("error") {
            bail!("it refused: {refusal}");
        }
        let mut latched = Ok(None);
        if wants_value && header.may_latch() {
            latched = self.read_latched(&header, &mut socket).await;
        }
        Ok(Answer { header, latched })
    }

    /// A refusal names the publisher's own MD5, and makes no subscriber.
    pub async fn is_refused_with(&self, md5: &str) -> bool {
        let answer = self.exchange_headers(&[("md5sum", WRONG_MD5)]).await;
        answer.is_ok_and(|(header, _)| header.get("error").is_some_and(|it| it.contains(md5)))
    }

    async fn exchange_headers(&self, type_fields: &[(&str, &str)]) -> Result<(Header, TcpStream)> {
        let (mut port, topic) = (self.link.source, self.topic.as_str());
        let api = Endpoint::parse(&self.publisher.api).context("its URI has no host and port")?;
        if port.port() == 0 {
            port.set_port(rpc::tcpros_port(&api, topic, self.budget).await?);
        }
        self.ensure_own(port, &api).await?;
        let handshake = async {
            let mut socket = TcpStream::connect(port).await?;
            let names = [("callerid", self.own_name.as_str()), ("topic", topic)];
            let request = Header::encode(&[&names, type_fields].concat());
            socket.write_all(&request).await?;
            let header = Header::new(read_frame(&mut socket, MAX_HEADER, self.budget).await?);
            header.validate().context("its header is malformed")?;
            Ok((header, socket))
        };
        let answer = timeout(CALL_TIMEOUT, handshake).await;
        answer.ok().context("it did not answer")?
    }

    async fn read_latched(
        &self,
        header: &Header,
        socket: &mut TcpStream,
    ) -> Result<Option<Vec<u8>>> {
        // A message has four bytes at least, and the kernel may count a SYN as one.
        let past_header = header.as_sent().len() as u64 + 4;
        let is_expected = header.is_latching()
            && activity::carried_by(self.link).is_some_and(|it| it.bytes >= past_header);
        if !is_expected && timeout(LATCH_TIMEOUT, socket.peek(&mut [0])).await.is_err() {
            return Ok(None);
        }
        let frame = timeout(CALL_TIMEOUT, read_frame(socket, MAX_LATCHED, self.budget)).await;
        frame.ok().context("it did not come in time")?.map(Some)
    }

    /// The port is only a node's word, and could be that of any program with a connection.
    async fn ensure_own(&self, port: SocketAddr, api: &Endpoint) -> Result<()> {
        rpc::ensure_node_port(port.port())?;
        let (addresses, pid) = (resolve(&api.host).await, self.publisher.pid);
        let is_own = match (locality_of(&addresses), locality_of(&[port.ip()]), pid) {
            (Locality::Elsewhere, _, _) => addresses.contains(&port.ip()),
            (_, Locality::Elsewhere, _) => false,
            (_, _, Some(pid)) => {
                let earlier = self.sockets.cloned();
                let holds = move |it: &Sockets| it.holds_listener(pid, port.port());
                let check = move || match earlier.as_deref().is_some_and(holds) {
                    true => Ok(true),
                    false => Sockets::read().map(|it| holds(&it)),
                };
                spawn_blocking(check).await??
            }
            (_, _, None) => true,
        };
        ensure!(is_own, "{port} is not its own port");
        Ok(())
    }
}
