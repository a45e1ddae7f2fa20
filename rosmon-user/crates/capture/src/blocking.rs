//! Work that strangers can make slow or endless. Each kind has its own few threads, so that
//! it can't take them all, and whoever gives up waiting leaves nothing queued.

use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

const MAX_LOOKUPS: usize = 16;
const MAX_SEARCHES: usize = 4;
/// With some for reading /proc.
pub const MAX_THREADS: usize = MAX_LOOKUPS + MAX_SEARCHES + 4;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn look_up<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    static PERMITS: Semaphore = Semaphore::const_new(MAX_LOOKUPS);
    with_permit(&PERMITS, work).await
}

/// Of definition files, which may lie on a mount that hangs.
pub async fn search<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    static PERMITS: Semaphore = Semaphore::const_new(MAX_SEARCHES);
    finish_search(with_permit(&PERMITS, work)).await
}

/// Gives a search that is under way its time, and no more.
pub async fn finish_search<T>(
    search: impl Future<Output = Option<Result<T, String>>>,
) -> Result<T, String> {
    let found = timeout(SEARCH_TIMEOUT, search).await;
    found.ok().flatten().unwrap_or_else(|| {
        let seconds = SEARCH_TIMEOUT.as_secs();
        Err(format!("the search for its files took over {seconds} s"))
    })
}

async fn with_permit<T: Send + 'static>(
    permits: &'static Semaphore,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let permit = permits.acquire().await.ok()?;
    let done = spawn_blocking(move || {
        let _permit = permit;
        work()
    });
    done.await.ok()
}
