//! Turns a host's name into addresses that may be dialled.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use holdpoint_language::permits::{Grant, Permits};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

type Lookup = dyn Fn(&str) -> Vec<IpAddr> + Send + Sync;

/// Where host names are looked up. The default asks the system.
#[derive(Clone, Default)]
pub struct Resolver(Option<Arc<Lookup>>);

impl Resolver {
    /// Answers from `lookup` alone, which must not block. Its addresses are judged like any others.
    pub fn new(lookup: impl Fn(&str) -> Vec<IpAddr> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(lookup)))
    }

    pub(crate) async fn lookup(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        let addresses: Vec<_> = match &self.0 {
            Some(lookup) => lookup(host),
            None => (tokio::net::lookup_host((host, 0)).await?)
                .map(|found| found.ip())
                .collect(),
        };
        if addresses.is_empty() {
            return Err(io::Error::other("the name has no address"));
        }
        Ok(addresses)
    }
}

/// The client's resolver. The client dials exactly what this returns, so a name cannot be judged
/// by one address and reached at another.
pub(super) struct Guard(pub(super) Resolver);

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.0.clone();
        Box::pin(async move {
            let host = name.as_str();
            // Callers with different permits share the client, and each has had its host admitted.
            let admitted = Permits::from_iter([Grant::Host(host.to_owned())]);
            let addresses = resolver.lookup(host).await?;
            for address in &addresses {
                admitted.check_address(host, *address)?;
            }
            let sockets = addresses
                .into_iter()
                .map(|address| SocketAddr::new(address, 0));
            Ok(Box::new(sockets) as Addrs)
        })
    }
}
