//! Chooses the proxy for a request, by the conventions that curl follows.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

use crate::Result;
use crate::exchange::Secret;

/// Whether a host, as a URL writes it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.to_canonical().is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// One `T` for each scheme that has a proxy.
pub(super) struct Routes<T> {
    http: Option<T>,
    https: Option<T>,
    /// `NO_PROXY`, when the proxies came from the environment.
    exceptions: Option<String>,
}

impl<T> Routes<T> {
    pub fn new(chosen: Option<&Secret>, through: impl Fn(Proxy) -> T) -> Result<Self> {
        let variable = |name: &str| {
            [name.to_owned(), name.to_uppercase()]
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        };
        let route = |name: &str| {
            let url = chosen.map(|url| url.0.clone()).or_else(|| variable(name)).or_else(|| variable("all_proxy"));
            let source =
                if chosen.is_some() { "the proxy".into() } else { format!("the proxy in ${name} or $all_proxy") };
            url.map(|url| Proxy::new(&url).map(&through).map_err(|_| format!("{source} is not a valid proxy URL")))
                .transpose()
        };
        let exceptions = chosen.is_none().then(|| variable("no_proxy").unwrap_or_default());
        Ok(Self { http: route("http_proxy")?, https: route("https_proxy")?, exceptions })
    }

    pub fn to(&self, uri: &Uri) -> Option<&T> {
        let route = if uri.scheme_str() == Some("https") { self.https.as_ref() } else { self.http.as_ref() }?;
        let host = uri.host()?;
        // Through a proxy, loopback would be the proxy's own machine.
        let direct = self.exceptions.as_ref().is_some_and(|list| is_loopback(host) || is_excepted(list, host));
        (!direct).then_some(route)
    }
}

fn is_excepted(list: &str, host: &str) -> bool {
    let host = host.to_ascii_lowercase();
    list.split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']).to_ascii_lowercase();
        let in_range = entry
            .parse::<ipnet::IpNet>()
            .ok()
            .zip(address(&host))
            .is_some_and(|(range, address)| range.contains(&address));
        entry == "*" || in_range || host.trim_matches(['[', ']']) == domain || host.ends_with(&format!(".{domain}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_cover_subdomains_and_ranges() {
        let list = "example.com, .test,192.0.2.0/24";
        for (host, excepted) in [
            ("api.example.com", true),
            ("notexample.com", false),
            ("a.test", true),
            ("192.0.2.9", true),
            ("192.0.3.9", false),
        ] {
            assert_eq!(is_excepted(list, host), excepted, "{host}");
        }
    }

    #[test]
    fn only_this_machine_is_loopback() {
        assert!(["localhost", "127.0.0.1", "127.8.8.8", "[::1]"].into_iter().all(is_loopback));
        assert!(
            !["localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", "192.0.2.1"].into_iter().any(is_loopback)
        );
    }
}
