//! rosmon's own calls to the master and to nodes, and the frames of its own TCPROS connections.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rosmon_capture::resolver::resolve;
use rosmon_ros1::api::{Endpoint, MAX_NODE_REPLY_BYTES};
use rosmon_ros1::http::{HttpError, HttpStream};
use rosmon_ros1::xmlrpc::{self, Response, Value};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

/// The master goes on listing nodes that will never answer.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// For all the calls that stand in for one multicall.
const SINGLE_CALLS_TIMEOUT: Duration = Duration::from_secs(30);
const CALLER_ID: &str = "/rosmon";
/// Nodes take their ports from the kernel. Below this one are the web, SSH and their like.
const LOWEST_NODE_PORT: u16 = 1024;
const MAX_ROUND_BYTES: usize = 256 << 20;

/// What all nodes together have sent in one round of questions.
#[derive(Clone, Default)]
pub struct Budget(Arc<AtomicUsize>);

impl Budget {
    pub fn spend(&self, bytes: usize) -> Result<()> {
        ensure!(
            self.0.fetch_add(bytes, Ordering::Relaxed) + bytes <= MAX_ROUND_BYTES,
            "the nodes' answers together are past the limit of {} MiB",
            MAX_ROUND_BYTES >> 20
        );
        Ok(())
    }
}

/// For a port that the wire has named.
pub fn ensure_node_port(port: u16) -> Result<()> {
    ensure!(
        port >= LOWEST_NODE_PORT,
        "rosmon calls no node at a port below {LOWEST_NODE_PORT}"
    );
    Ok(())
}

/// Where to call a listener on this host.
pub fn local_endpoint(address: SocketAddr) -> Endpoint {
    let host: IpAddr = match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        specific => specific,
    };
    Endpoint {
        host: host.to_string(),
        port: address.port(),
    }
}

/// Whether nothing listens there, as opposed to not answering.
pub fn was_refused(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionRefused)
}

pub async fn connect(server: &Endpoint) -> io::Result<TcpStream> {
    let addresses = resolve(&server.host).await;
    if addresses.is_empty() {
        let reason = format!("the name {} does not resolve", server.host);
        return Err(io::Error::other(reason));
    }
    connect_to_any(&addresses, server.port).await
}

pub async fn connect_to_any(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
    for &address in addresses {
        match TcpStream::connect((address, port)).await {
            Ok(socket) => return Ok(socket),
            // A refusal at one address tells more than no route to the next.
            Err(_) if failure.kind() == io::ErrorKind::ConnectionRefused => {}
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// The value of the master's successful reply to a call whose one argument is the caller's name.
pub async fn call(server: &Endpoint, method: &str) -> Result<Value> {
    call_as(CALLER_ID, server, method).await
}

pub async fn call_as(caller: &str, server: &Endpoint, method: &str) -> Result<Value> {
    let value = call_with(server, method, &[caller]).await?;
    value.with_context(|| format!("it refused {method}"))
}

/// For a method that not every master has.
pub async fn call_optional(server: &Endpoint, method: &str) -> Result<Option<Value>> {
    match call_with(server, method, &[CALLER_ID]).await {
        Err(error) if matches!(error.downcast_ref(), Some(HttpError::Status(_))) => Ok(None),
        answer => answer,
    }
}

/// `None` if the master answers with a failure.
pub async fn call_with(
    server: &Endpoint,
    method: &str,
    arguments: &[&str],
) -> Result<Option<Value>> {
    let arguments: Vec<_> = arguments.iter().copied().map(text).collect();
    let response = ask_master(server, xmlrpc::encode_call(method, &arguments)).await?;
    Ok(successes(&response, false).pop().flatten())
}

/// Calls the method once for each argument: in one request, if the master takes that.
pub async fn call_each(
    server: &Endpoint,
    method: &str,
    arguments: &[&str],
) -> Result<Vec<Option<Value>>> {
    if arguments.len() > 1
        && let Ok(Some(values)) = multicall(server, method, arguments).await
    {
        return Ok(values);
    }
    let in_turn = async {
        let mut values = Vec::new();
        for argument in arguments {
            values.push(call_with(server, method, &[CALLER_ID, argument]).await?);
        }
        Ok(values)
    };
    let seconds = SINGLE_CALLS_TIMEOUT.as_secs();
    timeout(SINGLE_CALLS_TIMEOUT, in_turn)
        .await
        .with_context(|| {
            format!(
                "it takes no multicall, and needs over {seconds} s to answer each {method} in turn"
            )
        })?
}

async fn multicall(
    server: &Endpoint,
    method: &str,
    arguments: &[&str],
) -> Result<Option<Vec<Option<Value>>>> {
    let calls = arguments.iter().map(|argument| {
        let params = Value::Array(vec![text(CALLER_ID), text(argument)]);
        Value::Struct(vec![
            ("methodName".to_owned(), text(method)),
            ("params".to_owned(), params),
        ])
    });
    let request = xmlrpc::encode_call("system.multicall", &[Value::Array(calls.collect())]);
    let values = successes(&ask_master(server, request).await?, true);
    Ok((values.len() == arguments.len()).then_some(values))
}

/// The first thing that any node is asked. Its host aside, no byte of it comes from the wire.
pub async fn bus_info(node: &Endpoint, budget: &Budget) -> Result<Value> {
    let request = xmlrpc::encode_call("getBusInfo", &[text(CALLER_ID)]);
    let rows = successes(&ask_node(node, request, budget).await?, false).pop();
    rows.flatten().context("it refused getBusInfo")
}

/// The reply as it is, since roscpp's has no status code.
pub async fn bus_stats(node: &Endpoint, budget: &Budget) -> Result<Value> {
    let request = xmlrpc::encode_call("getBusStats", &[text(CALLER_ID)]);
    match ask_node(node, request, budget).await? {
        Response::Value(stats) => Ok(stats),
        Response::Fault(_) => anyhow::bail!("it refused getBusStats"),
    }
}

/// Where a publisher takes subscribers' connections.
pub async fn tcpros_port(publisher: &Endpoint, topic: &str, budget: &Budget) -> Result<u16> {
    let protocols = Value::Array(vec![Value::Array(vec![text("TCPROS")])]);
    let request = xmlrpc::encode_call("requestTopic", &[text(CALLER_ID), text(topic), protocols]);
    let chosen = successes(&ask_node(publisher, request, budget).await?, false)
        .pop()
        .flatten();
    let port = || chosen?.as_array()?.get(2)?.as_int()?.try_into().ok();
    port().context("it refused requestTopic")
}

pub fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn successes(response: &Response, is_multicall: bool) -> Vec<Option<Value>> {
    let replies = response.flatten(is_multicall).into_iter();
    replies
        .map(|reply| {
            reply
                .filter(|reply| reply.code == 1)
                .map(|reply| reply.value)
        })
        .collect()
}

async fn ask_master(master: &Endpoint, body: Vec<u8>) -> Result<Response> {
    post(master, body, HttpStream::responses(), &Budget::default()).await
}

async fn ask_node(node: &Endpoint, body: Vec<u8>, budget: &Budget) -> Result<Response> {
    ensure_node_port(node.port)?;
    let responses = HttpStream::responses().limited_to(MAX_NODE_REPLY_BYTES);
    post(node, body, responses, budget).await
}

/// It follows no redirection.
async fn post(
    server: &Endpoint,
    body: Vec<u8>,
    mut responses: HttpStream,
    budget: &Budget,
) -> Result<Response> {
    let mut received = 0;
    let exchange = async {
        let mut socket = connect(server).await?;
        let head = format!(
            "POST /RPC2 HTTP/1.1\r\nHost: {server}\r\nUser-Agent: rosmon\r\n\
             Content-Type: text/xml\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        socket.write_all(&[head.as_bytes(), &body].concat()).await?;
        let mut buffer = vec![0; 16 << 10];
        loop {
            let count = socket.read(&mut buffer).await?;
            if count == 0 {
                return responses.finish()?.context("it hung up without an answer");
            }
            budget.spend(count)?;
            received += count;
            responses.push(&buffer[..count]);
            if let Some(body) = responses.next_body()? {
                return Ok(body);
            }
        }
    };
    let answer = timeout(CALL_TIMEOUT, exchange).await.ok();
    let body =
        answer.with_context(|| format!("no answer within {} s", CALL_TIMEOUT.as_secs()))??;
    // It may have been compressed.
    budget.spend(body.len().saturating_sub(received))?;
    Ok(xmlrpc::parse_response(&body)?)
}

pub async fn read_frame(socket: &mut TcpStream, limit: u32, budget: &Budget) -> Result<Vec<u8>> {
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
