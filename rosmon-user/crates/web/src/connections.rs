//! Which connections stay open. A new one is always accepted, and closes an older one if
//! need be, so that clients without the token can't lock out a scrape.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::task::AbortHandle;

const MAX_ANONYMOUS: usize = 128;
/// Those that have shown the token.
const MAX_AUTHORISED: usize = 64;

/// What a connection has done.
#[derive(Default)]
pub struct ConnectionState {
    pub is_authorised: AtomicBool,
    pub is_busy: AtomicBool,
}

struct Connection {
    peer: IpAddr,
    state: Arc<ConnectionState>,
    task: AbortHandle,
}

/// Oldest first.
#[derive(Default)]
pub struct Connections(Vec<Connection>);

impl Connections {
    /// Past a limit, it closes one of the address that has the most: an idle one if there is one, and the oldest.
    pub fn add(&mut self, peer: IpAddr, state: Arc<ConnectionState>, task: AbortHandle) {
        self.0.retain(|it| !it.task.is_finished());
        for (is_authorised, most) in [(false, MAX_ANONYMOUS - 1), (true, MAX_AUTHORISED)] {
            let alike = self.0.iter().enumerate();
            let alike = alike
                .filter(|(_, it)| it.state.is_authorised.load(Ordering::Relaxed) == is_authorised);
            if alike.clone().count() <= most {
                continue;
            }
            let neighbours = |connection: &Connection| {
                alike
                    .clone()
                    .filter(|(_, it)| it.peer == connection.peer)
                    .count()
            };
            let priority = |(_, connection): &(usize, &Connection)| {
                let is_busy = connection.state.is_busy.load(Ordering::Relaxed);
                (std::cmp::Reverse(neighbours(connection)), is_busy)
            };
            if let Some((index, _)) = alike.clone().min_by_key(priority) {
                self.0.remove(index).task.abort();
            }
        }
        self.0.push(Connection { peer, state, task });
    }
}
