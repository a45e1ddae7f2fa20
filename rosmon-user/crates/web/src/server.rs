//! The server's thread and its connections.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::net::sockopt;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::api::{self, Pulse, Site};
use super::seats::{Conduct, Seats};

const MAX_HEAD_BYTES: usize = 16 << 10;
/// For a request's head, and between the requests on one connection.
const HEAD_PATIENCE: Duration = Duration::from_secs(5);
/// For a peer that has vanished, or takes nothing.
const PEER_PATIENCE: Duration = Duration::from_secs(120);
/// For the readers to take the last lines.
const LAST_CALL: Duration = Duration::from_secs(1);
/// A scenario is parsed here as deeply as on the main thread.
const STACK_BYTES: usize = 8 << 20;

pub struct Server {
    runtime: Handle,
    /// Dropping the sender stops the thread.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(listener: std::net::TcpListener, site: Site) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .max_blocking_threads(4)
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        let handle = runtime.handle().clone();
        listener.set_nonblocking(true)?;
        let listener = {
            let _inside = handle.enter();
            TcpListener::from_std(listener)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("console".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(move || {
                runtime.block_on(serve(listener, Arc::new(site), stopped));
                runtime.shutdown_background();
            })?;
        Ok(Self {
            runtime: handle,
            running: Some((stop, thread)),
        })
    }

    pub fn catch_signals(&self, pulse: &Arc<Pulse>) -> io::Result<()> {
        let _inside = self.runtime.enter();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, pulse) = (signal(kind)?, Arc::clone(pulse));
            tokio::spawn(async move {
                signals.recv().await;
                pulse.is_stopping.store(true, Ordering::Relaxed);
            });
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

async fn serve(listener: TcpListener, site: Arc<Site>, stopped: oneshot::Receiver<()>) {
    tokio::select! {
        () = accept(listener, &site) => {}
        _ = stopped => {}
    }
    let _ = timeout(LAST_CALL, site.end_streams()).await;
}

async fn accept(listener: TcpListener, site: &Arc<Site>) {
    let (router, mut seats) = (api::router(Arc::clone(site)), Seats::default());
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let conduct = Arc::<Conduct>::default();
        // Whatever goes wrong with a connection is its client's business.
        let task = tokio::spawn(converse(
            stream,
            router.clone(),
            site.clone(),
            conduct.clone(),
        ));
        seats.add(peer.ip(), conduct, task.abort_handle());
        // Those that are seated have their turn before the next one comes.
        tokio::task::yield_now().await;
    }
}

async fn converse(
    stream: TcpStream,
    router: Router,
    site: Arc<Site>,
    conduct: Arc<Conduct>,
) -> io::Result<()> {
    let (peer, router) = (stream.peer_addr()?, TowerToHyperService::new(router));
    let service = service_fn(move |mut request: Request<Incoming>| {
        let is_authorised = site.gate.is_authorised(request.headers());
        conduct
            .is_trusted
            .fetch_or(is_authorised, Ordering::Relaxed);
        conduct.is_asking.store(true, Ordering::Relaxed);
        request.extensions_mut().insert(peer);
        let (answer, conduct) = (router.call(request), conduct.clone());
        async move {
            let answer = answer.await;
            conduct.is_asking.store(false, Ordering::Relaxed);
            answer
        }
    });
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, PEER_PATIENCE / 2)?;
    sockopt::set_tcp_user_timeout(&stream, PEER_PATIENCE.as_millis() as u32)?;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}
