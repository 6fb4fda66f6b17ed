//! The only way out of a sandbox: an HTTP proxy on loopback that reaches the permitted hosts.
//!
//! It resolves names itself and dials only addresses that it has judged. It never looks inside TLS.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use holdpoint_language::permits::is_blocked_port;
use holdpoint_protocol::{Category, Failure};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::net::{TcpListener, TcpStream};
use url::{Position, Url};

use crate::{Context, Progress, Resolver, Sink};

const MAX_HEAD_BYTES: u64 = 64 << 10;
/// Further connections wait their turn.
const MAX_CONNECTIONS: usize = 128;

/// The variables by which programs find a proxy.
pub(super) fn variables(proxy: SocketAddr) -> impl Iterator<Item = (&'static str, String)> {
    let names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
    let urls = names.map(|name| (name, format!("http://{proxy}")));
    urls.into_iter()
        .chain([("NODE_USE_ENV_PROXY", "1".to_owned())])
}

/// The proxy of one command.
pub(crate) struct Proxy<'a> {
    context: &'a Context,
    resolver: &'a Resolver,
    listener: TcpListener,
    address: SocketAddr,
    first_refusal: OnceLock<Failure>,
}

impl<'a> Proxy<'a> {
    pub(crate) async fn bind(context: &'a Context, resolver: &'a Resolver) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        Ok(Self {
            context,
            resolver,
            listener,
            address,
            first_refusal: OnceLock::new(),
        })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(crate) fn into_refusal(self) -> Option<Failure> {
        self.first_refusal.into_inner()
    }

    pub(crate) async fn serve_during<T>(&self, command: impl Future<Output = T>) -> T {
        let mut command = std::pin::pin!(command);
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                outcome = &mut command => return outcome,
                Ok((client, _)) = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    connections.push(self.serve(client));
                }
                // The command learns of a broken connection from the connection.
                Some(_) = connections.next() => {}
            }
        }
    }

    async fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let (from_client, mut to_client) = client.split();
        let mut from_client = BufReader::new(from_client);
        let request = Request::parse(&read_head(&mut from_client).await?)
            .ok_or(io::ErrorKind::InvalidData)?;
        let mut verdict = Verdict {
            sink: &self.context.progress,
            request: &request,
            allowed: true,
            bytes: AtomicU64::new(0),
        };
        let addresses = match self.resolve(&request).await {
            Ok(addresses) => addresses,
            Err(failure) => {
                verdict.allowed = false;
                self.first_refusal.get_or_init(|| failure);
                // A plain request gets no reply, which the command could take for the host's.
                if request.forwarded.is_none() {
                    to_client
                        .write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n")
                        .await?;
                }
                return Ok(());
            }
        };
        let mut host = TcpStream::connect(&addresses[..]).await?;
        let (from_host, mut to_host) = host.split();
        match &request.forwarded {
            Some(head) => to_host.write_all(head.as_bytes()).await?,
            None => {
                to_client
                    .write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
                    .await?;
            }
        }
        let outward = relay(from_client, to_host, &verdict.bytes);
        let inward = relay(BufReader::new(from_host), to_client, &verdict.bytes);
        tokio::try_join!(outward, inward).map(drop)
    }

    async fn resolve(
        &self,
        Request { host, port, .. }: &Request,
    ) -> Result<Vec<SocketAddr>, Failure> {
        if is_blocked_port(*port) {
            let message = format!("no permit lets a command reach port {port} of `{host}`");
            return Err(Failure::new(
                "NIKA-SEC-005",
                Category::SecurityError,
                message,
            ));
        }
        let permits = &self.context.permits;
        permits.check_host(host)?;
        let found = match host.trim_matches(['[', ']']).parse() {
            Ok(literal) => vec![literal],
            // A name with no address is no refusal: there is just nothing to dial.
            Err(_) => self.resolver.lookup(host).await.unwrap_or_default(),
        };
        let judged = found.into_iter().map(|ip| {
            permits
                .check_address(host, ip)
                .map(|()| SocketAddr::new(ip, *port))
        });
        judged.collect()
    }
}

/// What a client asks of the proxy.
struct Request {
    host: String,
    port: u16,
    /// The head to send on, for plain HTTP. A tunnel has none.
    forwarded: Option<String>,
}

impl Request {
    fn parse(head: &str) -> Option<Self> {
        let mut lines = head.lines();
        let [method, target, version] = lines.next()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_tunnel = method == "CONNECT";
        let url = Url::parse(&format!(
            "{}{target}",
            if is_tunnel { "http://" } else { "" }
        ))
        .ok()?;
        let forwarded = (!is_tunnel).then(|| {
            let is_ours = |line: &&str| {
                let line = line.to_ascii_lowercase();
                line.is_empty() || line.starts_with("proxy-") || line.starts_with("connection:")
            };
            let start = format!(
                "{method} {} {version}",
                &url[Position::BeforePath..Position::AfterQuery]
            );
            let kept = lines.filter(|line| !is_ours(line));
            // The client's next request may be for another host, so it needs another connection.
            let head: Vec<_> = kept.chain(["Connection: close"]).collect();
            format!("{start}\r\n{}\r\n\r\n", head.join("\r\n"))
        });
        let (host, port) = (url.host_str()?.to_owned(), url.port_or_known_default()?);
        (url.scheme() == "http").then_some(Self {
            host,
            port,
            forwarded,
        })
    }
}

/// Reports a connection when it ends, however that happens.
struct Verdict<'a> {
    sink: &'a Sink,
    request: &'a Request,
    allowed: bool,
    bytes: AtomicU64,
}

impl Drop for Verdict<'_> {
    fn drop(&mut self) {
        self.sink.send(Progress::Egress {
            host: self.request.host.clone(),
            port: self.request.port,
            allowed: self.allowed,
            bytes: *self.bytes.get_mut(),
        });
    }
}

async fn read_head(client: impl AsyncBufRead + Unpin) -> io::Result<String> {
    let mut client = client.take(MAX_HEAD_BYTES);
    let mut head = String::new();
    while !head.ends_with("\n\r\n") && !head.ends_with("\n\n") {
        if client.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

async fn relay(
    mut from: impl AsyncBufRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    total: &AtomicU64,
) -> io::Result<()> {
    loop {
        let bytes = from.fill_buf().await?;
        let length = bytes.len();
        if length == 0 {
            return to.shutdown().await;
        }
        to.write_all(bytes).await?;
        from.consume(length);
        total.fetch_add(length as u64, Ordering::Relaxed);
    }
}
