//! The node in a ROS 1 graph.

mod api;
mod client;
mod master;
mod publisher;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Name, Usage};
use rosmon_ros1::api::Endpoint;
use rosmon_spec::Target;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::sleep;

use self::client::Client;
use self::publisher::Topic;
use crate::outlet::{Outlet, Type};
use crate::voice::{Line, Standing, Voice};

/// At each of its two ports.
const MAX_CONNECTIONS: usize = 1024;
/// For a peer to say what it wants.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How often the master is asked whether it still lists this node, and where each service is.
const POLL_PERIOD: Duration = Duration::from_secs(1);

struct Shared {
    line: Line,
    master: RefCell<Endpoint>,
    topics: RefCell<BTreeMap<Name, Topic>>,
    /// Why the topics could not be registered.
    fault: RefCell<Option<String>>,
    /// The master's list of this node's topics may have to change.
    has_news: Notify,
    is_leaving: Cell<bool>,
    last_link: Cell<i64>,
}

pub struct Node {
    shared: Rc<Shared>,
    clients: BTreeMap<Name, Client>,
    registration: JoinHandle<()>,
}

/// A connection past the limit is closed at once.
async fn accept<F: Future + 'static>(listener: TcpListener, serve: impl Fn(TcpStream) -> F) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        match (
            listener.accept().await,
            Arc::clone(&room).try_acquire_owned(),
        ) {
            (Ok((socket, _)), Ok(place)) => {
                let served = serve(socket);
                spawn_local(async move { drop((served.await, place)) });
            }
            (Ok(_), Err(_)) => {}
            // As when the process has no descriptor left.
            (Err(_), _) => sleep(POLL_PERIOD).await,
        }
    }
}

impl Node {
    pub fn start(line: Line, master: Endpoint, host: Option<String>) -> Self {
        let shared = Rc::new(Shared {
            line,
            master: master.into(),
            topics: RefCell::default(),
            fault: RefCell::default(),
            has_news: Notify::new(),
            is_leaving: Cell::new(false),
            last_link: Cell::new(0),
        });
        Self {
            registration: spawn_local(master::keep_registered(Rc::clone(&shared), host)),
            clients: BTreeMap::new(),
            shared,
        }
    }

    pub fn set_master(&self, master: &Endpoint) {
        self.shared.master.replace(master.clone());
        self.shared.has_news.notify_one();
    }

    pub async fn leave(self) {
        self.shared.is_leaving.set(true);
        self.shared.has_news.notify_one();
        let _ = self.registration.await;
    }
}

impl Voice for Node {
    fn type_of<'a>(&self, outlet: &'a Outlet) -> &'a Result<Type, String> {
        &outlet.ros1
    }

    fn open(&mut self, target: &Arc<Target>, its_type: &Type) {
        let (name, shared) = (target.name.clone(), &self.shared);
        match target.usage {
            Usage::Call => drop(
                self.clients
                    .insert(name, Client::start(Rc::clone(shared), target, its_type)),
            ),
            _ => drop(
                shared
                    .topics
                    .borrow_mut()
                    .insert(name, Topic::new(target, its_type)),
            ),
        }
        shared.has_news.notify_one();
    }

    fn close(&mut self, target: &Target) {
        match target.usage {
            Usage::Call => drop(self.clients.remove(&target.name)),
            _ => drop(self.shared.topics.borrow_mut().remove(&target.name)),
        }
        self.shared.has_news.notify_one();
    }

    fn send(&mut self, target: &Arc<Target>, message: Vec<u8>) {
        let frame = [&(message.len() as u32).to_le_bytes(), &message[..]].concat();
        let mut topics = self.shared.topics.borrow_mut();
        let has_room = match target.usage {
            Usage::Call => self.clients[&target.name].call(frame),
            _ => topics
                .get_mut(&target.name)
                .is_some_and(|it| it.publish(frame.into())),
        };
        if !has_room {
            self.shared
                .line
                .fail(target, "the node at its other end has fallen behind");
        }
    }

    fn standing(&self, target: &Target) -> Standing {
        match target.usage {
            Usage::Call => self.clients[&target.name].standing(),
            _ => self.shared.topics.borrow()[&target.name]
                .standing(self.shared.fault.borrow().clone()),
        }
    }

    fn is_idle(&self) -> bool {
        self.clients.values().all(Client::is_idle)
            && self.shared.topics.borrow().values().all(Topic::is_idle)
    }
}
