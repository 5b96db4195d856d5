//! Remembers addresses. ureq's own resolver starts a thread for every request that has a deadline.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::http::uri::Authority;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

const KEPT_FOR: Duration = Duration::from_secs(60);

type Host = (bool, Option<Authority>);

/// Where hosts are, whatever DNS says.
#[derive(Debug, Clone, Default)]
pub struct Pins {
    hosts: Vec<(String, SocketAddr)>,
    /// Every connection goes to a socket on this machine.
    is_all_local: bool,
}

impl Pins {
    /// Each entry is `HOST:PORT:ADDRESS`. Of two for one host and port, the later counts.
    pub fn new(entries: &[String], is_all_local: bool) -> Result<Self, String> {
        let pin = |entry: &str| {
            let (host, (port, address)) =
                entry.split_once(':').and_then(|(host, rest)| Some((host, rest.split_once(':')?)))?;
            Some((host.to_owned(), SocketAddr::new(address.trim_matches(['[', ']']).parse().ok()?, port.parse().ok()?)))
        };
        let wrong = |entry| format!("resolve: `{entry}` is not HOST:PORT:ADDRESS, as in api.test:443:127.0.0.1");
        let hosts =
            entries.iter().rev().map(|entry| pin(entry).ok_or_else(|| wrong(entry))).collect::<Result<_, _>>()?;
        Ok(Self { hosts, is_all_local })
    }

    pub(crate) fn address(&self, uri: &Uri) -> Option<SocketAddr> {
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        if self.is_all_local {
            return Some((Ipv4Addr::LOCALHOST, port).into());
        }
        let is_it = |(host, address): &&(String, SocketAddr)| {
            address.port() == port && uri.host().is_some_and(|own| own.eq_ignore_ascii_case(host))
        };
        self.hosts.iter().find(is_it).map(|(_, address)| *address)
    }
}

#[derive(Debug)]
pub(super) struct Cached {
    pins: Pins,
    known: RwLock<FxHashMap<Host, (Instant, ResolvedSocketAddrs)>>,
}

impl Cached {
    pub fn new(pins: Pins) -> Self {
        Self { pins, known: RwLock::default() }
    }
}

impl Resolver for Cached {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        if let Some(address) = self.pins.address(uri) {
            let mut addresses = self.empty();
            addresses.push(address);
            return Ok(addresses);
        }
        let host = (uri.scheme_str() == Some("https"), uri.authority().cloned());
        if let Some((_, addresses)) = self.known.read().get(&host).filter(|(since, _)| since.elapsed() < KEPT_FOR) {
            return Ok(addresses.clone());
        }
        // An address needs no look-up, so it needs no thread to time one.
        let is_address =
            uri.host().is_some_and(|host| host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok());
        let addresses = DefaultResolver::default().resolve(
            uri,
            config,
            if is_address { NextTimeout::default() } else { timeout },
        )?;
        self.known.write().insert(host, (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}
