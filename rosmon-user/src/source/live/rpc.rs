//! rosmon's own calls to the master and to nodes. All of them only read.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::hosts;
use crate::ros::api::Endpoint;
use crate::ros::http::HttpStream;
use crate::ros::xmlrpc::{self, Response, Value};

/// The master goes on listing nodes that will never answer.
pub const PATIENCE: Duration = Duration::from_secs(2);
const CALLER_ID: &str = "/rosmon";

/// Whether nothing listens there, as opposed to not answering.
pub fn was_refused(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionRefused)
}

pub async fn resolve(host: &str) -> Vec<IpAddr> {
    // An address need not queue behind look-ups that hang.
    if let Ok(address) = host.parse::<IpAddr>() {
        return vec![address.to_canonical()];
    }
    let host = host.to_owned();
    let found = spawn_blocking(move || hosts::resolve(&host)).await;
    found.unwrap_or_default()
}

pub async fn connect(server: &Endpoint) -> io::Result<TcpStream> {
    let mut failure = io::Error::other(format!("the name {} does not resolve", server.host));
    for address in resolve(&server.host).await {
        match TcpStream::connect((address, server.port)).await {
            Ok(socket) => return Ok(socket),
            // A refusal at one address tells more than no route to the next.
            Err(_) if failure.kind() == io::ErrorKind::ConnectionRefused => {}
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// The value of a successful reply to a call whose one argument is the caller's name.
pub async fn call(server: &Endpoint, method: &str) -> Result<Value> {
    let response = post(server, xmlrpc::encode_call(method, &[text(CALLER_ID)])).await?;
    successes(&response, false)
        .pop()
        .flatten()
        .with_context(|| format!("it refused {method}"))
}

/// Calls the method once for each argument, in one request.
pub async fn call_each(
    server: &Endpoint,
    method: &str,
    arguments: &[&str],
) -> Result<Vec<Option<Value>>> {
    let calls = arguments.iter().map(|argument| {
        let params = Value::Array(vec![text(CALLER_ID), text(argument)]);
        Value::Struct(vec![
            ("methodName".to_owned(), text(method)),
            ("params".to_owned(), params),
        ])
    });
    let request = xmlrpc::encode_call("system.multicall", &[Value::Array(calls.collect())]);
    let values = successes(&post(server, request).await?, true);
    if values.len() != arguments.len() {
        bail!("it refused a multicall of {method}");
    }
    Ok(values)
}

/// Where a publisher takes subscribers' connections.
pub async fn tcpros_port(publisher: &Endpoint, topic: &str) -> Result<u16> {
    let protocols = Value::Array(vec![Value::Array(vec![text("TCPROS")])]);
    let request = xmlrpc::encode_call("requestTopic", &[text(CALLER_ID), text(topic), protocols]);
    let chosen = successes(&post(publisher, request).await?, false)
        .pop()
        .flatten();
    let port = || chosen?.as_array()?.get(2)?.as_int()?.try_into().ok();
    port().context("it refused requestTopic")
}

fn text(text: &str) -> Value {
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

async fn post(server: &Endpoint, body: Vec<u8>) -> Result<Response> {
    let exchange = async {
        let mut socket = connect(server).await?;
        let head = format!(
            "POST /RPC2 HTTP/1.1\r\nHost: {server}\r\nUser-Agent: rosmon\r\n\
             Content-Type: text/xml\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        socket.write_all(&[head.as_bytes(), &body].concat()).await?;
        let (mut responses, mut buffer) = (HttpStream::responses(), vec![0; 16 << 10]);
        loop {
            let count = socket.read(&mut buffer).await?;
            if count == 0 {
                return responses.finish()?.context("it hung up without an answer");
            }
            responses.push(&buffer[..count]);
            if let Some(body) = responses.next_body()? {
                return Ok(body);
            }
        }
    };
    let answer = timeout(PATIENCE, exchange).await.ok();
    let body = answer.with_context(|| format!("no answer within {} s", PATIENCE.as_secs()))??;
    Ok(xmlrpc::parse_response(&body)?)
}
