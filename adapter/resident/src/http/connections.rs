//! Accepts connections, within limits, and closes them without losing a reply.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

use super::{ApiError, authorize, router};
use crate::shared::Shared;

const MAX_CONNECTIONS: usize = 512;
/// How many connections beyond those are told why they are refused. The rest are just closed.
const MAX_REFUSALS: usize = 128;
const MAX_HEAD_BYTES: usize = 16 << 10;
/// How long a connection may take to send a request's head, idle time included.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(2);
/// Enough for every connection, the journal that it follows, and the running jobs.
const OPEN_FILES: u64 = 8192;

/// Binds the address, and gives the URL at which this machine reaches it.
pub(crate) fn listen(address: SocketAddr) -> io::Result<(TcpListener, String)> {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = OPEN_FILES.min(limit.maximum.unwrap_or(u64::MAX));
    limit.current = limit.current.map(|current| current.max(wanted));
    setrlimit(Resource::Nofile, limit)?;

    let (socket, loopback) = match address {
        SocketAddr::V4(_) => (TcpSocket::new_v4()?, Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => (TcpSocket::new_v6()?, Ipv6Addr::LOCALHOST.into()),
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let listener = socket.listen(1024)?;
    let mut local = listener.local_addr()?;
    if local.ip().is_unspecified() {
        local.set_ip(loopback);
    }
    Ok((listener, format!("http://{local}")))
}

/// Serves until the resident drains, and then until the open connections have closed.
pub(crate) async fn serve(shared: Arc<Shared>, listener: TcpListener) {
    let router = router(Arc::clone(&shared));
    let mut connections = JoinSet::new();
    while let Some(accepted) = shared
        .stop
        .draining
        .run_until_cancelled(listener.accept())
        .await
    {
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, _)) if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(converse(Arc::clone(&shared), router.clone(), stream));
            }
            Ok((stream, _)) if connections.len() < MAX_CONNECTIONS + MAX_REFUSALS => {
                connections.spawn(refuse(stream));
            }
            Ok(_) => {}
            // Out of descriptors, most likely, which a closing connection will mend.
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn converse(shared: Arc<Shared>, router: Router, mut stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request: Request<Incoming>| {
        let allowed = authorize(&shared, &request).map(|()| router.clone().oneshot(request));
        async {
            match allowed {
                Ok(response) => response.await,
                Err(refusal) => Ok(refusal.into_response()),
            }
        }
    });
    {
        let mut connection =
            pin!(settings(HEAD_TIMEOUT).serve_connection(TokioIo::new(&mut stream), service));
        let draining = &shared.stop.draining;
        if draining
            .run_until_cancelled(connection.as_mut())
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return;
        }
    }
    linger(stream).await;
}

async fn refuse(mut stream: TcpStream) {
    let service = service_fn(|_| async {
        let message = format!("the resident already has {MAX_CONNECTIONS} connections");
        let refusal = ApiError::unavailable("too_many_connections", message);
        Ok::<_, std::convert::Infallible>(refusal.into_response())
    });
    let io = TokioIo::new(&mut stream);
    let _ = settings(LINGER)
        .keep_alive(false)
        .serve_connection(io, service)
        .await;
    linger(stream).await;
}

fn settings(head_timeout: Duration) -> http1::Builder {
    let mut settings = http1::Builder::new();
    settings
        .timer(TokioTimer::new())
        .header_read_timeout(head_timeout)
        .max_header_size(MAX_HEAD_BYTES);
    settings
}

/// Closing with unread input resets the connection, and the peer would lose a refusal that was
/// sent before it had finished writing.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
