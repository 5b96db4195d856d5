//! Remembers addresses. ureq's own resolver starts a thread for every request that has a deadline.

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

#[derive(Debug, Default)]
pub(super) struct Cached(RwLock<FxHashMap<Host, (Instant, ResolvedSocketAddrs)>>);

impl Resolver for Cached {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let host = (uri.scheme_str() == Some("https"), uri.authority().cloned());
        if let Some((_, addresses)) = self.0.read().get(&host).filter(|(since, _)| since.elapsed() < KEPT_FOR) {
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
        self.0.write().insert(host, (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}
