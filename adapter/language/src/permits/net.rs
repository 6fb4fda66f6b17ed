//! Which hosts a workflow may reach: the address floor, then `permits.net.http`.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use holdpoint_protocol::Failure;
use url::{Host, Url};

use super::{Grant, Permits, refusal};

impl Permits {
    /// Judges the host of a URL, as [`Self::check_host`] does. Call it again for each redirect.
    pub fn check_url(&self, url: &Url) -> Result<(), Failure> {
        match url.host_str() {
            Some(host) if matches!(url.scheme(), "http" | "https") => self.check_host(host),
            _ => {
                let message = format!(
                    "only http and https can be reached, not `{}:`",
                    url.scheme()
                );
                Err(refusal("NIKA-SEC-005", message))
            }
        }
    }

    /// Judges a host by name: the floor first (`NIKA-SEC-005`), then the list (`NIKA-SEC-004`).
    pub fn check_host(&self, host: &str) -> Result<(), Failure> {
        self.check_floor(host)?;
        self.check(&Grant::Host(host.to_owned()))
    }

    /// Refuses with `NIKA-SEC-005` a host that is not public, unless it is a loopback host that
    /// the block spells out.
    pub fn check_floor(&self, host: &str) -> Result<(), Failure> {
        if !is_blocked_host(host) || self.declassifies(host) {
            return Ok(());
        }
        let message = if is_loopback_literal(host) {
            format!("`{host}` is this machine, and is reached only if `permits.net.http` names it")
        } else {
            format!("`{host}` is not a public host, and no permit can admit it")
        };
        Err(refusal("NIKA-SEC-005", message))
    }

    /// Judges an address that `host` resolved to (`NIKA-SEC-005`).
    pub fn check_address(&self, host: &str, address: IpAddr) -> Result<(), Failure> {
        let allowed = if is_loopback_literal(host) {
            self.declassifies(host) && address.to_canonical().is_loopback()
        } else {
            is_public(address)
        };
        if allowed {
            return Ok(());
        }
        let message =
            format!("`{host}` resolves to {address}, which no permit admits for that host");
        Err(refusal("NIKA-SEC-005", message))
    }

    fn declassifies(&self, host: &str) -> bool {
        is_loopback_literal(host) && self.hosts.names(host)
    }
}

/// A host in lower case and punycode, with no trailing dot, and an address in its usual spelling.
pub fn canonical_host(host: &str) -> Cow<'_, str> {
    let host = host.strip_suffix('.').unwrap_or(host);
    // A name that ends in a number may be an address in octal or hexadecimal.
    let last_label = host.rsplit('.').next().unwrap_or_default();
    let plain =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte);
    if host.bytes().all(plain) && !last_label.starts_with(|first: char| first.is_ascii_digit()) {
        return host.into();
    }
    if let Ok(address) = host.parse::<Ipv6Addr>() {
        return address.to_string().into();
    }
    match Host::parse(host) {
        Ok(Host::Domain(name)) => name.trim_end_matches('.').to_owned().into(),
        Ok(Host::Ipv4(address)) => address.to_string().into(),
        Ok(Host::Ipv6(address)) => address.to_string().into(),
        Err(_) => host.to_lowercase().into(),
    }
}

/// Whether naming `host` in `permits.net.http` lifts the floor for it.
pub fn is_loopback_literal(host: &str) -> bool {
    let host = canonical_host(host);
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

/// Whether the floor refuses `host` on its name alone.
pub fn is_blocked_host(host: &str) -> bool {
    const METADATA: [&str; 3] = ["metadata", "metadata.goog", "metadata.google.internal"];
    let host = canonical_host(host);
    match host.parse() {
        Ok(address) => !is_public(address),
        Err(_) => host.rsplit('.').next() == Some("localhost") || METADATA.contains(&&*host),
    }
}

/// Whether an address is on the public internet, by the IANA special-purpose registries.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0 | 2, _]
                | [192, 88, 99, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address, which is the one reached.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// Whether a port belongs to a remote shell, mail, a container daemon or a database: no permit
/// lets a sandboxed program reach it.
pub fn is_blocked_port(port: u16) -> bool {
    const PORTS: [u16; 25] = [
        22, 23, 25, 135, 139, 445, 465, 587, 1433, 1521, 2375, 2376, 2379, 2380, 3306, 3389, 5432,
        5900, 6379, 6443, 9042, 10250, 10255, 11211, 27017,
    ];
    PORTS.contains(&port)
}

/// The class of a download that runs code when it is loaded, by the extension of the URL's path.
pub fn code_class(url: &Url) -> Option<&'static str> {
    let name = percent_encoding::percent_decode_str(url.path_segments()?.next_back()?);
    let name = name.decode_utf8_lossy().to_lowercase();
    let is_version =
        |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (_, extensions) = name.split_once('.')?;
    // Only a native library is loaded under a versioned name such as `libz.so.1.3`.
    let unversioned = extensions.rsplit('.').find(|part| !is_version(part))?;
    if matches!(unversioned, "exe" | "dll" | "so" | "dylib" | "wasm" | "jar") {
        return Some("an executable or a module");
    }
    match extensions.rsplit('.').next()? {
        "pkl" | "pickle" | "dill" | "joblib" | "pt" | "pth" | "ckpt" => {
            Some("a serialized program")
        }
        "py" | "sh" | "bash" | "zsh" | "ps1" | "bat" | "cmd" | "rb" | "pl" | "php" | "js"
        | "mjs" | "ipynb" => Some("a script"),
        _ => None,
    }
}
