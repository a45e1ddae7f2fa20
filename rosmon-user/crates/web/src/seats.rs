//! Which connections stay open. A new one is never turned away for those that have shown no
//! token, so strangers can't crowd out a scrape.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::task::AbortHandle;

const MAX_STRANGERS: usize = 128;
/// Those that have shown the token.
const MAX_TRUSTED: usize = 64;

/// What a connection has done.
#[derive(Default)]
pub struct Conduct {
    pub is_trusted: AtomicBool,
    pub is_asking: AtomicBool,
}

struct Seat {
    peer: IpAddr,
    conduct: Arc<Conduct>,
    task: AbortHandle,
}

/// Oldest first.
#[derive(Default)]
pub struct Seats(Vec<Seat>);

impl Seats {
    /// One that is too many closes another of its kind: of the address with the most, an idle one first, and the oldest.
    pub fn add(&mut self, peer: IpAddr, conduct: Arc<Conduct>, task: AbortHandle) {
        self.0.retain(|it| !it.task.is_finished());
        for (is_trusted, most) in [(false, MAX_STRANGERS - 1), (true, MAX_TRUSTED)] {
            let alike = self.0.iter().enumerate();
            let alike =
                alike.filter(|(_, it)| it.conduct.is_trusted.load(Ordering::Relaxed) == is_trusted);
            if alike.clone().count() <= most {
                continue;
            }
            let neighbours =
                |seat: &Seat| alike.clone().filter(|(_, it)| it.peer == seat.peer).count();
            let claim = |(_, seat): &(usize, &Seat)| {
                let is_asking = seat.conduct.is_asking.load(Ordering::Relaxed);
                (std::cmp::Reverse(neighbours(seat)), is_asking)
            };
            if let Some((index, _)) = alike.clone().min_by_key(claim) {
                self.0.remove(index).task.abort();
            }
        }
        self.0.push(Seat {
            peer,
            conduct,
            task,
        });
    }
}
