//! A topic's TCPROS links.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use rosmon_event::Name;
use rosmon_ros1::api::wire_name;
use rosmon_ros1::tcpros::Header;
use rosmon_ros1::xmlrpc::Value;
use rosmon_ros1_source::rpc::{Budget, read_frame, text};
use rosmon_spec::Target;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{REQUEST_TIMEOUT, Shared};
use crate::NAME_START;
use crate::outlet::Type;
use crate::voice::{MAX_WAITING, Standing};

/// rospy sends its copy of the definition.
const MAX_HEADER_BYTES: u32 = 256 << 10;

struct Link {
    subscriber: Name,
    address: SocketAddr,
    frames: mpsc::Sender<Rc<[u8]>>,
}

pub(super) struct Topic {
    pub target: Arc<Target>,
    its_type: Type,
    /// How many subscribers the master listed. `None` while it is to be registered.
    pub expected: Option<usize>,
    latched: Option<Rc<[u8]>>,
    links: BTreeMap<i64, Link>,
    /// Why the last subscriber to be refused was.
    misfit: Option<String>,
}

impl Topic {
    pub fn new(target: &Arc<Target>, its_type: &Type) -> Self {
        Self {
            target: Arc::clone(target),
            its_type: its_type.clone(),
            expected: None,
            latched: None,
            links: BTreeMap::new(),
            misfit: None,
        }
    }

    /// Says whether some subscriber had room for it, if there are any.
    pub fn publish(&mut self, frame: Rc<[u8]>) -> bool {
        let links = self.links.values();
        let served = links
            .filter(|it| it.frames.try_send(Rc::clone(&frame)).is_ok())
            .count();
        self.latched = self.target.is_latched.then_some(frame);
        served > 0 || self.links.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.links
            .values()
            .all(|it| it.frames.capacity() == MAX_WAITING)
    }

    pub fn standing(&self, fault: Option<String>) -> Standing {
        // A rosmon links for a moment, to learn the type.
        let links = self
            .links
            .values()
            .filter(|it| !it.subscriber.as_str().starts_with(NAME_START));
        let count = links.count();
        Standing {
            is_linked: count > 0,
            is_linking: fault.is_none() && self.expected.is_none_or(|it| count < it),
            cause: fault.or_else(|| self.misfit.clone()),
        }
    }

    /// As roscpp words it.
    pub fn bus_info(&self, port: u16) -> impl Iterator<Item = Value> {
        self.links.iter().map(move |(id, link)| {
            let (host, peers_port) = (link.address.ip().to_canonical(), link.address.port());
            let words = [
                link.subscriber.as_str(),
                "o",
                "TCPROS",
                self.target.name.as_str(),
            ]
            .map(text);
            let place =
                format!("TCPROS connection on port {port} to [{host}:{peers_port} on socket {id}]");
            Value::Array(
                [
                    &[Value::Int(*id)],
                    &words[..],
                    &[Value::Bool(true), text(&place)],
                ]
                .concat(),
            )
        })
    }

    fn header(&self, node: &Name) -> Vec<u8> {
        Header::encode(&[
            ("callerid", node.as_str()),
            ("latching", if self.target.is_latched { "1" } else { "0" }),
            ("md5sum", &self.its_type.md5),
            ("message_definition", self.its_type.message.text()),
            ("topic", self.target.name.as_str()),
            ("type", &self.target.type_name),
        ])
    }
}

/// Gives the topic and the header for it, or else why it is refused.
fn admit(asked: &Header, id: i64, link: Link, shared: &Shared) -> Result<(Name, Vec<u8>), String> {
    let (name, mut topics) = (
        wire_name(&asked.get("topic").unwrap_or_default()),
        shared.topics.borrow_mut(),
    );
    let topic = topics
        .get_mut(&name)
        .ok_or("rosmon does not publish that topic")?;
    let md5 = &topic.its_type.md5;
    if asked.get("md5sum").is_none_or(|it| it != "*" && it != *md5) {
        if !link.subscriber.as_str().starts_with(NAME_START) {
            topic.misfit = Some(format!(
                "its subscriber {} uses another type",
                link.subscriber
            ));
        }
        return Err(format!(
            "rosmon publishes {name} as {}/{md5}",
            topic.target.type_name
        ));
    }
    topic
        .latched
        .iter()
        .for_each(|it| _ = link.frames.try_send(Rc::clone(it)));
    topic.links.insert(id, link);
    topic.misfit = None;
    Ok((name, topic.header(&shared.line.node)))
}

pub(super) async fn serve(mut socket: TcpStream, shared: Rc<Shared>) -> Result<()> {
    socket.set_nodelay(true)?;
    let asked = timeout(
        REQUEST_TIMEOUT,
        read_frame(&mut socket, MAX_HEADER_BYTES, &Budget::default()),
    )
    .await??;
    let (asked, (sender, mut frames)) = (Header::new(asked), mpsc::channel(MAX_WAITING));
    let link = Link {
        subscriber: wire_name(&asked.get("callerid").unwrap_or_default()),
        address: socket.peer_addr()?,
        frames: sender,
    };
    let id = shared.last_link.replace(shared.last_link.get() + 1);
    let admitted = admit(&asked, id, link, &shared);
    shared.line.changed.notify_one();
    let (name, header) = match admitted {
        Ok(admitted) => admitted,
        Err(why) => {
            return Ok(socket
                .write_all(&Header::encode(&[("error", &why)]))
                .await?);
        }
    };
    let carried = async {
        socket.write_all(&header).await?;
        loop {
            let mut byte = [0];
            tokio::select! {
                frame = frames.recv() => socket.write_all(&frame.context("the topic is closed")?).await?,
                // A subscriber says nothing more, until it hangs up.
                _ = socket.read(&mut byte) => return Ok(()),
            }
            shared.line.changed.notify_one();
        }
    };
    let outcome = carried.await;
    if let Some(topic) = shared.topics.borrow_mut().get_mut(&name)
        && topic
            .links
            .remove(&id)
            .is_some_and(|it| !it.subscriber.as_str().starts_with(NAME_START))
        && topic.links.is_empty()
    {
        // Someone may have unregistered the topic in rosmon's name.
        topic.expected = None;
    }
    shared.line.changed.notify_one();
    outcome
}
