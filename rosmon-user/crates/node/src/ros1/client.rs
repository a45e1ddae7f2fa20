//! A service's client. It keeps a connection open, so that a call has only to be written.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rosmon_common::opening::MAX_HEADER;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::tcpros::Header;
use rosmon_ros1_source::rpc::{self, Budget, read_frame};
use rosmon_spec::Target;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::{POLL_PERIOD, Shared};
use crate::outlet::Type;
use crate::reply;
use crate::voice::{CALL_TIMEOUT, MAX_WAITING, Standing};

const MAX_RESPONSE_BYTES: u32 = 16 << 20;

#[derive(Default)]
enum State {
    #[default]
    Looking,
    Linked,
    /// With a cause, unless the master lists no server.
    Unlinked(Option<String>),
}

struct Service {
    shared: Rc<Shared>,
    target: Arc<Target>,
    its_type: Type,
    state: RefCell<State>,
    unfinished: Cell<usize>,
}

/// Its task ends with it.
pub(super) struct Client {
    service: Rc<Service>,
    requests: mpsc::Sender<Vec<u8>>,
}

struct Link {
    server: Endpoint,
    socket: TcpStream,
}

impl Client {
    pub fn start(shared: Rc<Shared>, target: &Arc<Target>, its_type: &Type) -> Self {
        let service = Rc::new(Service {
            shared,
            target: Arc::clone(target),
            its_type: its_type.clone(),
            state: RefCell::default(),
            unfinished: Cell::new(0),
        });
        let (requests, receiver) = mpsc::channel(MAX_WAITING);
        spawn_local(Rc::clone(&service).serve(receiver));
        Self { service, requests }
    }

    /// Says whether there was room for it.
    pub fn call(&self, frame: Vec<u8>) -> bool {
        let has_room = self.requests.try_send(frame).is_ok();
        self.service
            .unfinished
            .update(|it| it + usize::from(has_room));
        has_room
    }

    pub fn is_idle(&self) -> bool {
        self.service.unfinished.get() == 0
    }

    pub fn standing(&self) -> Standing {
        let state = self.service.state.borrow();
        Standing {
            is_linked: matches!(*state, State::Linked),
            is_linking: matches!(*state, State::Looking),
            cause: match &*state {
                State::Unlinked(cause) => cause.clone(),
                _ => None,
            },
        }
    }
}

async fn hang_up(link: &mut Option<Link>) {
    match link {
        Some(link) => drop(link.socket.read(&mut [0]).await),
        None => std::future::pending().await,
    }
}

impl Service {
    fn set(&self, state: State) {
        self.state.replace(state);
        self.shared.line.changed.notify_one();
    }

    async fn serve(self: Rc<Self>, mut requests: mpsc::Receiver<Vec<u8>>) {
        let (mut link, mut pause) = (None::<Link>, Duration::ZERO);
        loop {
            let known = link.as_ref().map(|it| it.server.clone());
            let polled = async {
                sleep(pause).await;
                self.find(known.as_ref()).await
            };
            tokio::select! {
                biased;
                () = hang_up(&mut link) => {
                    link = None;
                    self.set(State::Unlinked(None));
                }
                request = requests.recv() => {
                    let Some(request) = request else { return };
                    if let Err(why) = self.call(&mut link, &request).await {
                        self.shared.line.fail(&self.target, format!("{why:#}"));
                    }
                    self.unfinished.update(|it| it - 1);
                    self.shared.line.changed.notify_one();
                }
                found = polled => {
                    self.take(found, &mut link);
                    pause = POLL_PERIOD;
                }
            }
        }
    }

    /// A link outlasts its master, and a server that the master has forgotten.
    fn take(&self, found: Result<Option<Link>>, link: &mut Option<Link>) {
        let cause = found.map(|found| *link = found.or(link.take())).err();
        self.set(match link {
            Some(_) => State::Linked,
            None => State::Unlinked(cause.map(|it| format!("{it:#}"))),
        });
    }

    /// Links to the server that the master lists, unless that is the `known` one.
    async fn find(&self, known: Option<&Endpoint>) -> Result<Option<Link>> {
        let (node, name) = (self.shared.line.node.as_str(), self.target.name.as_str());
        let master = self.shared.master.borrow().clone();
        let uri = rpc::call_with(&master, "lookupService", &[node, name]).await;
        let uri = uri.with_context(|| format!("the master at {master} can't be asked"))?;
        let server = uri.and_then(|it| Endpoint::parse(it.as_str()?));
        let Some(server) = server.filter(|it| Some(it) != known) else {
            return Ok(None);
        };
        let handshake = async {
            rpc::ensure_node_port(server.port)?;
            let mut socket = rpc::connect(&server).await?;
            socket.set_nodelay(true)?;
            let fields = [
                ("callerid", node),
                ("md5sum", &self.its_type.md5),
                ("persistent", "1"),
                ("service", name),
            ];
            socket.write_all(&Header::encode(&fields)).await?;
            let answer =
                Header::new(read_frame(&mut socket, MAX_HEADER, &Budget::default()).await?);
            match answer.get("error") {
                Some(why) => bail!("it refused: {}", reply::quote(why.as_bytes())),
                None => Ok(socket),
            }
        };
        let socket = timeout(rpc::CALL_TIMEOUT, handshake)
            .await
            .context("it does not answer")
            .flatten();
        let socket = socket.with_context(|| format!("its server at {server} can't be used"))?;
        Ok(Some(Link { server, socket }))
    }

    async fn call(&self, link: &mut Option<Link>, request: &[u8]) -> Result<()> {
        if link.is_none() {
            self.take(Ok(self.find(None).await?), link);
        }
        let socket = &mut link.as_mut().context("it has no server")?.socket;
        let exchange = async {
            socket.write_all(request).await?;
            let is_done = socket.read_u8().await? != 0;
            anyhow::Ok((
                is_done,
                read_frame(socket, MAX_RESPONSE_BYTES, &Budget::default()).await?,
            ))
        };
        let answer = timeout(CALL_TIMEOUT, exchange).await.ok();
        let answer =
            answer.with_context(|| format!("no answer within {} s", CALL_TIMEOUT.as_secs()));
        match (
            answer.flatten().inspect_err(|_| *link = None)?,
            &self.its_type.response,
        ) {
            ((false, why), _) => bail!("it failed: {}", reply::quote(&why)),
            ((true, body), Some(response)) => {
                reply::check(response, &body).map_err(anyhow::Error::msg)
            }
            ((true, _), None) => Ok(()),
        }
    }
}
