//! Keeps the master's list of the node's topics right, through a restart of the master too.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::Rc;

use anyhow::{Context, Result};
use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::resolver::resolve;
use rosmon_event::Name;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::xmlrpc::Value;
use rosmon_ros1_source::rpc;
use tokio::net::{TcpListener, UdpSocket};
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::{POLL_PERIOD, Shared, accept, api, publisher};

struct Registration {
    shared: Rc<Shared>,
    host: Option<String>,
    /// `None` until the node listens.
    uri: Option<String>,
    listed: BTreeSet<Name>,
}

pub(super) async fn keep_registered(shared: Rc<Shared>, host: Option<String>) {
    let mut own = Registration {
        shared: Rc::clone(&shared),
        host,
        uri: None,
        listed: BTreeSet::new(),
    };
    loop {
        let (is_last, master) = (shared.is_leaving.get(), shared.master.borrow().clone());
        let fault = own.update(&master).await.err();
        shared.fault.replace(
            fault.map(|it| format!("it can't be registered with the master at {master}: {it:#}")),
        );
        shared.line.changed.notify_one();
        if is_last {
            return;
        }
        let _ = timeout(POLL_PERIOD, shared.has_news.notified()).await;
    }
}

/// The name under which a master of this host is known serves for this node too. For any other,
/// it is the address from which that is reached.
async fn own_host(master: &Endpoint) -> Result<String> {
    let uri = rpc::call(master, "getUri").await?;
    let addresses = resolve(&master.host).await;
    if let Some(named) = uri.as_str().and_then(Endpoint::parse)
        && locality_of(&addresses) != Locality::Elsewhere
        && locality_of(&resolve(&named.host).await) != Locality::Elsewhere
    {
        return Ok(named.host);
    }
    let address = *addresses.first().context("its name does not resolve")?;
    let socket = UdpSocket::bind((any_like(address), 0)).await?;
    socket.connect((address, master.port)).await?;
    Ok(socket.local_addr()?.ip().to_string())
}

fn any_like(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    }
}

impl Registration {
    /// As in ROS's own libraries, a node that is called localhost listens only there.
    async fn listen(&self, master: &Endpoint) -> Result<String> {
        let host = match &self.host {
            Some(host) => host.clone(),
            None => own_host(master).await?,
        };
        let at = |port| Endpoint {
            host: host.clone(),
            port,
        };
        let named = host.parse().unwrap_or(IpAddr::from(Ipv4Addr::LOCALHOST));
        let address = if at(0).is_loopback() {
            named
        } else {
            any_like(named)
        };
        let (calls, links) = (
            TcpListener::bind((address, 0)).await?,
            TcpListener::bind((address, 0)).await?,
        );
        let (own, tcpros) = (
            at(calls.local_addr()?.port()),
            Rc::new(at(links.local_addr()?.port())),
        );
        let shared = Rc::clone(&self.shared);
        spawn_local(accept(calls, move |it| {
            api::serve(it, Rc::clone(&shared), Rc::clone(&tcpros))
        }));
        let shared = Rc::clone(&self.shared);
        spawn_local(accept(links, move |it| {
            publisher::serve(it, Rc::clone(&shared))
        }));
        Ok(format!("http://{own}/"))
    }

    async fn update(&mut self, master: &Endpoint) -> Result<()> {
        let (shared, node) = (Rc::clone(&self.shared), self.shared.line.node.clone());
        let node = node.as_str();
        let uri = match &self.uri {
            Some(uri) => uri.clone(),
            None if shared.topics.borrow().is_empty() || shared.is_leaving.get() => return Ok(()),
            None => {
                let uri = self.listen(master).await?;
                self.uri.insert(uri).clone()
            }
        };
        if !self.listed.is_empty()
            && rpc::call_with(master, "lookupNode", &[node, node]).await? != Some(rpc::text(&uri))
        {
            self.listed.clear();
        }
        let is_over =
            |name: &&Name| shared.is_leaving.get() || !shared.topics.borrow().contains_key(*name);
        for name in Vec::from_iter(self.listed.iter().filter(is_over).cloned()) {
            rpc::call_with(master, "unregisterPublisher", &[node, name.as_str(), &uri]).await?;
            self.listed.remove(&name);
        }
        let unlisted = Vec::from_iter(shared.topics.borrow().values().filter_map(|it| {
            let is_listed = it.expected.is_some() && self.listed.contains(&it.target.name);
            (!is_listed && !shared.is_leaving.get()).then(|| it.target.clone())
        }));
        for target in unlisted {
            let arguments = [node, target.name.as_str(), &target.type_name, &uri];
            let subscribers = rpc::call_with(master, "registerPublisher", &arguments).await?;
            let subscribers = subscribers.context("it refused")?;
            self.listed.insert(target.name.clone());
            if let Some(topic) = shared.topics.borrow_mut().get_mut(&target.name) {
                topic.expected = Some(subscribers.as_array().map_or(0, <[Value]>::len));
            }
        }
        Ok(())
    }
}
