//! One brief handshake with a publisher, for its definition and its latched value.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rosmon_common::opening::MAX_HEADER;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::hosts::{Locality, locality_of};
use super::processes::Sockets;
use super::rpc::{self, Budget, PATIENCE};
use crate::event::Name;
use crate::graph::{Contact, Pid};
use crate::ros::api::Endpoint;
use crate::ros::tcpros::Header;

const MAX_LATCHED: u32 = 64 << 20;
/// A latching publisher that has yet to publish sends nothing.
const LATCH_PATIENCE: Duration = Duration::from_millis(500);

pub struct Answer {
    pub header: Header,
    pub latched: Option<Vec<u8>>,
}

/// `publisher` is the port that an existing link already uses. A UDPROS link has none,
/// and the publisher's API is then asked for one.
pub async fn ask(
    (mut publisher, contact): (SocketAddr, &Contact),
    topic: &Name,
    own_name: &Name,
    budget: &Budget,
) -> Result<Answer> {
    let api = Endpoint::parse(&contact.api).context("its URI has no host and port")?;
    if publisher.port() == 0 {
        publisher.set_port(rpc::tcpros_port(&api, topic.as_str(), budget).await?);
    }
    ensure_own(publisher, &api, contact.pid).await?;
    let handshake = async {
        let mut socket = TcpStream::connect(publisher).await?;
        let fields = [
            ("callerid", own_name.as_str()),
            ("md5sum", "*"),
            ("topic", topic.as_str()),
            ("type", "*"),
        ];
        socket.write_all(&Header::encode(&fields)).await?;
        anyhow::Ok((
            Header::new(read_frame(&mut socket, MAX_HEADER, budget).await?),
            socket,
        ))
    };
    let (header, mut socket) = timeout(PATIENCE, handshake)
        .await
        .ok()
        .context("it did not answer")??;
    header.validate().context("its header is malformed")?;
    if let Some(refusal) = header.get("error") {
        bail!("it refused: {refusal}");
    }
    let mut latched = None;
    if header.is_latching() {
        latched = timeout(LATCH_PATIENCE, read_frame(&mut socket, MAX_LATCHED, budget))
            .await
            .ok()
            .and_then(Result::ok);
    }
    Ok(Answer { header, latched })
}

/// The port is only a node's word, and could be that of any program with a connection.
async fn ensure_own(port: SocketAddr, api: &Endpoint, pid: Option<Pid>) -> Result<()> {
    rpc::ensure_node_port(port.port())?;
    let addresses = timeout(PATIENCE, rpc::resolve(&api.host)).await;
    let addresses = addresses.unwrap_or_default();
    let is_own = match (locality_of(&addresses), locality_of(&[port.ip()]), pid) {
        (Locality::Elsewhere, _, _) => addresses.contains(&port.ip()),
        (_, Locality::Elsewhere, _) => false,
        (_, _, Some(pid)) => {
            let holds = move || Sockets::read().map(|it| it.holds_listener(pid, port.port()));
            spawn_blocking(holds).await??
        }
        (_, _, None) => true,
    };
    ensure!(is_own, "{port} is not its own port");
    Ok(())
}

async fn read_frame(socket: &mut TcpStream, limit: u32, budget: &Budget) -> Result<Vec<u8>> {
    let length = socket.read_u32_le().await?;
    ensure!(
        length <= limit,
        "it sent {length} bytes, past the limit of {limit}"
    );
    budget.spend(length as usize)?;
    let mut frame = Vec::new();
    socket.take(length.into()).read_to_end(&mut frame).await?;
    ensure!(frame.len() == length as usize, "it hung up");
    Ok(frame)
}
