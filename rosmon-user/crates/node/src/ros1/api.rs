//! The node's XML-RPC API. It tells what the node publishes, and takes no order.

use std::rc::Rc;

use anyhow::{Result, ensure};
use rosmon_ros1::api::{Endpoint, wire_name};
use rosmon_ros1::http::HttpStream;
use rosmon_ros1::xmlrpc::{Call, Value, encode_response, parse_call};
use rosmon_ros1_source::rpc::text;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{REQUEST_TIMEOUT, Shared};

const MAX_CALL_BYTES: usize = 64 << 10;

/// Answers one call.
pub(super) async fn serve(
    mut socket: TcpStream,
    shared: Rc<Shared>,
    tcpros: Rc<Endpoint>,
) -> Result<()> {
    let exchange = async {
        let (mut requests, mut buffer) =
            (HttpStream::requests().limited_to(MAX_CALL_BYTES), [0; 1024]);
        let call = loop {
            let count = socket.read(&mut buffer).await?;
            ensure!(count > 0, "it hung up");
            requests.push(&buffer[..count]);
            if let Some(body) = requests.next_body()? {
                break parse_call(&body)?;
            }
        };
        let reply = match answer(&call, &shared, &tcpros) {
            Ok(value) => [Value::Int(1), text(""), value],
            Err(why) => [Value::Int(0), text(why), Value::Int(0)],
        };
        let body = encode_response(&Value::Array(reply.into()));
        let head = format!(
            "HTTP/1.0 200 OK\r\nServer: rosmon\r\nConnection: close\r\n\
             Content-Type: text/xml\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        Ok(socket.write_all(&[head.as_bytes(), &body].concat()).await?)
    };
    timeout(REQUEST_TIMEOUT, exchange).await?
}

fn answer(call: &Call, shared: &Shared, tcpros: &Endpoint) -> Result<Value, &'static str> {
    let topics = shared.topics.borrow();
    let list = |values: &[Value]| Value::Array(values.to_vec());
    Ok(match call.method.as_str() {
        "requestTopic" => {
            let topic = call.params.get(1).and_then(Value::as_str).map(wire_name);
            topic
                .filter(|it| topics.contains_key(it))
                .ok_or("rosmon does not publish that")?;
            let mut offers = call
                .params
                .get(2)
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            let offer =
                offers.find_map(|it| it.as_array()?.first().filter(|it| **it == text("TCPROS")));
            list(&[
                offer.ok_or("rosmon speaks only TCPROS")?.clone(),
                text(&tcpros.host),
                Value::Int(tcpros.port.into()),
            ])
        }
        "getBusInfo" => Value::Array(
            topics
                .values()
                .flat_map(|it| it.bus_info(tcpros.port))
                .collect(),
        ),
        "getPublications" => {
            let rows = topics
                .values()
                .map(|it| list(&[text(it.target.name.as_str()), text(&it.target.type_name)]));
            Value::Array(rows.collect())
        }
        "getSubscriptions" => list(&[]),
        "getBusStats" => list(&[list(&[]), list(&[]), list(&[])]),
        "getPid" => Value::Int(std::process::id().into()),
        "getMasterUri" => text(&format!("http://{}/", shared.master.borrow())),
        "shutdown" => return Err("rosmon is stopped by a signal, and never from the graph"),
        _ => return Err("rosmon has no such method"),
    })
}
