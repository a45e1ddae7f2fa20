//! The node in a ROS 2 graph: its socket, its clock and the calls that wait for replies.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rosmon_event::Time;
use rosmon_msg::Definition;
use rosmon_ros2::graph::{Contact, Request};
use rosmon_ros2::node;
use rosmon_ros2::rtps::{EntityId, Number};
use rosmon_ros2_source::{ParticipantSocket, local_addresses, random_prefix};
use rosmon_spec::Target;
use tokio::net::UdpSocket;
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};

use crate::outlet::{Outlet, Type};
use crate::reply;
use crate::voice::{CALL_TIMEOUT, Line, MAX_WAITING, Standing, Voice};

const LONGEST_SLEEP: Duration = Duration::from_secs(1);

struct Call {
    target: Arc<Target>,
    response: Arc<Definition>,
    made: Instant,
}

struct State {
    node: node::Node,
    socket: ParticipantSocket,
    addresses: Vec<Ipv4Addr>,
    start: Instant,
    outlets: BTreeMap<Arc<Target>, (EntityId, Option<Arc<Definition>>)>,
    calls: BTreeMap<(EntityId, Number), Call>,
    line: Line,
}

pub struct Node {
    state: Rc<RefCell<State>>,
    /// Something may be due sooner than the task that reads the socket expects.
    hastened: Rc<Notify>,
}

impl State {
    fn now(&self) -> Time {
        Time::default() + self.start.elapsed()
    }

    /// Sends what is due, and says how soon more is.
    fn review(&mut self) -> Duration {
        let now = self.now();
        let next = self.node.review(now, &self.addresses);
        for request in self.node.requests.drain(..) {
            match request {
                Request::Send { to, bytes } => self.socket.send(to, &bytes),
                Request::SendAtExit { to, bytes } => self.socket.goodbye = (to, bytes),
                _ => {}
            }
        }
        for reply in self.node.replies.drain(..) {
            if let Some(call) = self.calls.remove(&(reply.outlet, reply.call))
                && let Err(why) = reply::check(&call.response, &reply.sample)
            {
                self.line.fail(&call.target, why);
            }
        }
        for (_, call) in self
            .calls
            .extract_if(.., |_, it| it.made.elapsed() > CALL_TIMEOUT)
        {
            self.line.fail(
                &call.target,
                format!("no answer within {} s", CALL_TIMEOUT.as_secs()),
            );
        }
        next.since(now).min(LONGEST_SLEEP)
    }
}

async fn serve(state: Rc<RefCell<State>>, socket: UdpSocket, hastened: Rc<Notify>) {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let pause = state.borrow_mut().review();
        state.borrow().line.changed.notify_one();
        tokio::select! {
            Ok((length, SocketAddr::V4(sender))) = socket.recv_from(&mut buffer) => {
                let mut state = state.borrow_mut();
                let now = state.now();
                state.node.receive(now, *sender.ip(), &buffer[..length]);
            }
            () = hastened.notified() => {}
            () = sleep(pause) => {}
        }
    }
}

impl Node {
    /// It says goodbye when its thread ends.
    pub fn start(line: Line, domain: u32, seeks_peers: bool) -> Result<Self> {
        let socket = ParticipantSocket::open()?;
        let reading = UdpSocket::from_std(socket.socket.try_clone()?)?;
        let mut node = node::Node::new(line.node.clone(), random_prefix()?, socket.port()?, domain);
        if seeks_peers {
            node.seek_peers();
        }
        let state = Rc::new(RefCell::new(State {
            node,
            socket,
            addresses: local_addresses(),
            start: Instant::now(),
            outlets: BTreeMap::new(),
            calls: BTreeMap::new(),
            line,
        }));
        let hastened = Rc::default();
        spawn_local(serve(Rc::clone(&state), reading, Rc::clone(&hastened)));
        Ok(Self { state, hastened })
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.borrow_mut());
        self.hastened.notify_one();
    }

    pub fn set_peers(&self, peers: &[Contact]) {
        self.change(|it| {
            it.addresses = local_addresses();
            it.node.set_peers(peers);
        });
    }
}

impl Voice for Node {
    fn type_of<'a>(&self, outlet: &'a Outlet) -> &'a Result<Type, String> {
        &outlet.ros2
    }

    fn open(&mut self, target: &Arc<Target>, its_type: &Type) {
        self.change(|it| {
            let writer = it.node.open(node::Outlet {
                name: target.name.clone(),
                message: Arc::clone(&its_type.message),
                response: its_type.response.clone(),
                is_latched: target.is_latched,
            });
            it.outlets
                .insert(Arc::clone(target), (writer, its_type.response.clone()));
        });
    }

    fn close(&mut self, target: &Target) {
        self.change(|it| {
            _ = it
                .outlets
                .remove(target)
                .inspect(|(writer, _)| it.node.close(*writer))
        });
    }

    fn send(&mut self, target: &Arc<Target>, message: Vec<u8>) {
        self.change(|it| {
            let (writer, response) = it.outlets[target].clone();
            if response.is_some() && it.calls.len() >= MAX_WAITING {
                return it.line.fail(
                    target,
                    format!("{MAX_WAITING} calls wait for their answers"),
                );
            }
            let (number, made) = (it.node.send(writer, message), Instant::now());
            let call = |response| Call {
                target: Arc::clone(target),
                response,
                made,
            };
            it.calls
                .extend(response.map(|it| ((writer, number), call(it))));
            it.review();
        });
    }

    fn standing(&self, target: &Target) -> Standing {
        let state = &mut *self.state.borrow_mut();
        let audience = state.node.audience(state.outlets[target].0);
        Standing {
            is_linked: audience.linked > 0,
            is_linking: audience.linking > 0 || !state.node.has_discovered(),
            cause: audience
                .misfit
                .map(|it| format!("the node at its other end {it}")),
        }
    }

    fn is_idle(&self) -> bool {
        let state = &mut *self.state.borrow_mut();
        state.calls.is_empty()
            && state
                .outlets
                .values()
                .all(|(it, _)| state.node.is_delivered(*it))
    }
}
