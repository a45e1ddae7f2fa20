//! Looking up host names. A name from the wire may take any time, so the packet thread reads
//! only what earlier look-ups have found.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::hosts::{Locality, locality_of};
use crate::{blocking, name_service, namespace};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
/// An older result is still used, while the name is looked up again.
const FRESH_FOR: Duration = Duration::from_secs(60);
const MAX_CACHED: usize = 1024;

/// Every look-up fills it, and none holds its lock meanwhile.
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Cache(HashMap<String, Entry>);

#[derive(Default)]
struct Entry {
    looked_up_at: Option<Instant>,
    /// `None` until the first look-up has ended.
    addresses: watch::Sender<Option<Vec<IpAddr>>>,
}

impl Cache {
    fn entry(&mut self, host: &str) -> &mut Entry {
        if self.0.len() == MAX_CACHED && !self.0.contains_key(host) {
            self.0.clear();
        }
        self.0.entry(host.to_owned()).or_default()
    }
}

/// Empty for a name that does not resolve within `LOOKUP_TIMEOUT`.
pub async fn resolve(host: &str) -> Vec<IpAddr> {
    if let Some(addresses) = without_lookup(host) {
        return addresses;
    }
    let name = host.to_owned();
    let lookup = blocking::look_up(move || {
        let found = resolve_blocking(&name);
        let mut cache = CACHE.lock();
        let entry = cache.entry(&name);
        entry.looked_up_at = Some(Instant::now());
        entry.addresses.send_replace(Some(found.clone()));
        found
    });
    let found = timeout(LOOKUP_TIMEOUT, lookup).await.ok().flatten();
    if found.is_none() {
        let keep_or_empty = |it: &mut Option<_>| _ = it.get_or_insert_default();
        CACHE
            .lock()
            .entry(host)
            .addresses
            .send_modify(keep_or_empty);
    }
    found.unwrap_or_default()
}

fn without_lookup(host: &str) -> Option<Vec<IpAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Some(vec![address.to_canonical()]);
    }
    // Some resolvers ignore what follows a space, and the name goes into a request's head.
    let is_malformed = host.contains(|it: char| it.is_whitespace() || it.is_control());
    is_malformed.then(Vec::new)
}

/// Gives what the watched programs would get.
fn resolve_blocking(host: &str) -> Vec<IpAddr> {
    if let Some(found) = namespace::resolver().and_then(|inside| inside.resolve(host)) {
        return found;
    }
    let found = name_service::addresses_of(host);
    // Programs advertise their host's name even where it does not resolve.
    if found.is_empty() && host == own_host_name() {
        return vec![Ipv4Addr::LOCALHOST.into()];
    }
    found
}

fn own_host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().into_owned()
}

/// For the packet thread. None of its methods waits.
pub struct CachedResolver(Handle);

/// The first look-up of a name, which is still running.
pub struct PendingLookup(watch::Receiver<Option<Vec<IpAddr>>>);

impl CachedResolver {
    pub fn new(runtime: Handle) -> Self {
        let resolver = Self(runtime);
        resolver.prefetch("localhost");
        resolver.prefetch(&own_host_name());
        resolver
    }

    /// Starts a look-up in the background if the name is new, or its result is old.
    pub fn addresses(&self, host: &str) -> Result<Vec<IpAddr>, PendingLookup> {
        if let Some(addresses) = without_lookup(host) {
            return Ok(addresses);
        }
        let mut cache = CACHE.lock();
        let entry = cache.entry(host);
        if entry.looked_up_at.is_none_or(|at| at.elapsed() > FRESH_FOR) {
            entry.looked_up_at = Some(Instant::now());
            let host = host.to_owned();
            self.0.spawn(async move { resolve(&host).await });
        }
        let known = entry.addresses.borrow().clone();
        known.ok_or_else(|| PendingLookup(entry.addresses.subscribe()))
    }

    pub fn prefetch(&self, host: &str) {
        let _ = self.addresses(host);
    }

    /// A name that is still being looked up counts as one that does not resolve.
    pub fn is_this_host(&self, host: &str) -> bool {
        (self.addresses(host)).is_ok_and(|it| locality_of(&it) != Locality::Elsewhere)
    }
}

impl PendingLookup {
    pub async fn finish(mut self) -> Vec<IpAddr> {
        let found = self.0.wait_for(Option::is_some).await;
        found.ok().and_then(|it| it.clone()).unwrap_or_default()
    }
}
