//! This host's sockets and their holders, as one survey sees them.

use std::sync::Arc;

use foldhash::HashMap;
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_event::Pid;
use rosmon_net::Flow;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

/// Finding a socket's holder takes a look through every process, so it waits until it is needed.
pub struct LocalSockets {
    pub sockets: Arc<Sockets>,
    listeners: OnceCell<ListenerHolders>,
    connections: OnceCell<HashMap<Flow, Vec<Pid>>>,
}

impl LocalSockets {
    pub async fn read() -> Option<Self> {
        Some(Self {
            sockets: Arc::new(spawn_blocking(Sockets::read).await.ok()?.ok()?),
            listeners: OnceCell::new(),
            connections: OnceCell::new(),
        })
    }

    pub async fn listener_holders(&self) -> &ListenerHolders {
        let search = || self.search(Sockets::listener_holders);
        self.listeners.get_or_init(search).await
    }

    /// By each connection as a flow out of this host.
    pub async fn connection_holders(&self) -> &HashMap<Flow, Vec<Pid>> {
        let search = || self.search(Sockets::all_connection_holders);
        self.connections.get_or_init(search).await
    }

    async fn search<T: Default + Send + 'static>(&self, search: fn(&Sockets) -> T) -> T {
        let sockets = self.sockets.clone();
        let found = spawn_blocking(move || search(&sockets)).await;
        found.unwrap_or_default()
    }
}
