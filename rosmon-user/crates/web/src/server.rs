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

use super::api;
use super::connections::{ConnectionState, Connections};
use super::server_state::{LoopStatus, ServerState};

const MAX_HEAD_BYTES: usize = 16 << 10;
/// For a request's head, and between the requests on one connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
/// For a peer that has vanished, or takes nothing.
const PEER_TIMEOUT: Duration = Duration::from_secs(120);
/// For the readers to take the last lines.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);
/// A scenario is parsed here as deeply as on the main thread.
const STACK_BYTES: usize = 8 << 20;

pub struct Server {
    runtime: Handle,
    /// Dropping the sender stops the thread.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(listener: std::net::TcpListener, server: ServerState) -> io::Result<Self> {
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
                runtime.block_on(serve(listener, Arc::new(server), stopped));
                runtime.shutdown_background();
            })?;
        Ok(Self {
            runtime: handle,
            running: Some((stop, thread)),
        })
    }

    pub fn catch_signals(&self, status: &Arc<LoopStatus>) -> io::Result<()> {
        let _inside = self.runtime.enter();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, status) = (signal(kind)?, Arc::clone(status));
            tokio::spawn(async move {
                signals.recv().await;
                status.is_stopping.store(true, Ordering::Relaxed);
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

async fn serve(listener: TcpListener, server: Arc<ServerState>, stopped: oneshot::Receiver<()>) {
    tokio::select! {
        () = accept(listener, &server) => {}
        _ = stopped => {}
    }
    let _ = timeout(SHUTDOWN_TIMEOUT, server.end_streams()).await;
}

async fn accept(listener: TcpListener, server: &Arc<ServerState>) {
    let (router, mut connections) = (api::router(Arc::clone(server)), Connections::default());
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let state = Arc::<ConnectionState>::default();
        // An error ends only this connection, and is not reported.
        let task = tokio::spawn(serve_connection(
            stream,
            router.clone(),
            server.clone(),
            state.clone(),
        ));
        connections.add(peer.ip(), state, task.abort_handle());
        // Let the open connections run before the next one is accepted.
        tokio::task::yield_now().await;
    }
}

async fn serve_connection(
    stream: TcpStream,
    router: Router,
    server: Arc<ServerState>,
    state: Arc<ConnectionState>,
) -> io::Result<()> {
    let (peer, router) = (stream.peer_addr()?, TowerToHyperService::new(router));
    let service = service_fn(move |mut request: Request<Incoming>| {
        let is_authorised = server.access.is_authorised(request.headers());
        state
            .is_authorised
            .fetch_or(is_authorised, Ordering::Relaxed);
        state.is_busy.store(true, Ordering::Relaxed);
        request.extensions_mut().insert(peer);
        let (answer, state) = (router.call(request), state.clone());
        async move {
            let answer = answer.await;
            state.is_busy.store(false, Ordering::Relaxed);
            answer
        }
    });
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, PEER_TIMEOUT / 2)?;
    sockopt::set_tcp_user_timeout(&stream, PEER_TIMEOUT.as_millis() as u32)?;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}
