//! Follows redirects and keeps cookies. Credentials stay within their origin.

use std::time::{Duration, Instant, SystemTime};

use url::Url;

use super::{Client, Live, Streams, timed};
use crate::exchange::{Exchange, NoReply, Prepared, Redirect, Response, Secrets, Stage};

pub(crate) type Jar = cookie_store::CookieStore;

/// What a request takes along from hop to hop.
pub(crate) struct Trip<'a> {
    /// The most redirects to follow. With none, a redirect is the reply.
    pub hops: u32,
    pub jar: Option<&'a mut Jar>,
    /// The cookies of a login. Those in `jar` are newer.
    pub granted: Option<&'a Jar>,
    pub streams: Streams,
    pub secrets: &'a Secrets,
    /// In place of the client's time limit.
    pub timeout: Option<Duration>,
    /// The connection that the last reply has left open.
    pub live: Option<Live>,
}

impl<'a> Trip<'a> {
    /// One that follows redirects, and keeps no cookies.
    pub fn plain(secrets: &'a Secrets) -> Self {
        Self { hops: 10, jar: None, granted: None, streams: Streams::Whole, secrets, timeout: None, live: None }
    }
}

/// Carries a request to a server. The engine knows no other way out.
pub(crate) trait Transport: Send + Sync {
    fn follow(&self, request: Prepared, trip: &mut Trip) -> Exchange;
}

impl Transport for Client {
    fn follow(&self, mut request: Prepared, trip: &mut Trip) -> Exchange {
        let (sent_at, started) = (SystemTime::now(), Instant::now());
        let own_cookies: Vec<_> = request.headers.all("cookie").map(str::to_owned).collect();
        trip.add_cookies(&mut request);
        let reply = self.hop_on(&request, &own_cookies, trip, started);
        timed(Exchange { sent_at, ..Exchange::new(request, reply) }, started)
    }
}

impl Client {
    fn hop_on(
        &self,
        first: &Prepared,
        mut own_cookies: &[String],
        trip: &mut Trip,
        started: Instant,
    ) -> Result<Response, NoReply> {
        let broken = |reason| NoReply { stage: Stage::Broken, reason };
        let mut latest = None;
        let mut redirects = Vec::new();
        loop {
            let request = latest.as_ref().unwrap_or(first);
            let limit = trip.timeout.or(latest.as_ref().map(|_| self.timeout));
            let time_left = limit.map(|limit| limit.saturating_sub(started.elapsed()));
            let (mut response, live) = self.call(request, time_left, trip.streams)?;
            trip.live = live;
            trip.keep_cookies(request, &response);
            let is_redirect = trip.hops > 0 && matches!(response.status, 301..=303 | 307 | 308);
            let Some(location) = response.headers.get("location").filter(|_| is_redirect) else {
                response.redirects = redirects;
                return Ok(response);
            };
            if redirects.len() >= trip.hops as usize {
                return Err(broken(format!("more than {} redirects", trip.hops)));
            }
            let mut next = redirected(request, response.status, location, trip.secrets).map_err(broken)?;
            // The line is gone if the redirect left the origin.
            if next.headers.get("cookie").is_none() {
                own_cookies = &[];
            }
            next.headers.remove("cookie");
            for line in own_cookies {
                next.headers.push("Cookie", line);
            }
            trip.add_cookies(&mut next);
            redirects.push(Redirect {
                status: response.status,
                location: next.url.clone(),
                headers: response.headers,
                next: next.clone(),
            });
            latest = Some(next);
        }
    }
}

fn redirected(request: &Prepared, status: u16, location: &str, secrets: &Secrets) -> Result<Prepared, String> {
    let nowhere = || format!("a redirect leads to `{}`, which is not an HTTP URL", crate::text::cut(location, 200));
    let from = Url::parse(&request.url).map_err(|_| nowhere())?;
    let mut to = from.join(location).ok().filter(|to| matches!(to.scheme(), "http" | "https")).ok_or_else(nowhere)?;
    to.set_fragment(None);
    let mut next = Prepared { url: to.to_string(), ..request.clone() };
    if (status == 303 && next.method != "HEAD") || (status < 303 && next.method == "POST") {
        next.method = "GET".into();
        next.body = None;
        for name in &["content-type", "content-length", "content-encoding"] {
            next.headers.remove(name);
        }
    }
    if from.origin() != to.origin() {
        next.headers.remove("host");
        next.headers.0.retain(|header| !secrets.is_in_header(&header.name, &header.value));
        let body = String::from_utf8_lossy(next.bytes());
        if !body.is_empty() && secrets.redactor().masked(&body) != body {
            return Err(format!(
                "a {status} redirect would carry a secret in the body to another origin, {}",
                to.origin().ascii_serialization()
            ));
        }
    }
    Ok(next)
}

impl Trip<'_> {
    /// Adds the cookies that are due at the request's URL. A `Cookie` line of its own takes the place of the jar's.
    fn add_cookies(&self, request: &mut Prepared) {
        let jar = self.jar.as_deref().filter(|_| request.headers.get("cookie").is_none());
        if jar.is_none() && self.granted.is_none() {
            return;
        }
        let Ok(url) = Url::parse(&request.url) else { return };
        let mut due: Vec<_> = jar.iter().flat_map(|jar| jar.get_request_values(&url)).collect();
        for (name, value) in self.granted.iter().flat_map(|granted| granted.get_request_values(&url)) {
            let is_replaced = due.iter().copied().chain(request.headers.cookies()).any(|(newer, _)| newer == name);
            if !is_replaced {
                due.push((name, value));
            }
        }
        if due.is_empty() {
            return;
        }
        due.sort_unstable();
        let pairs = due.iter().map(|(name, value)| format!("{name}={value}"));
        let line: Vec<_> = request.headers.all("cookie").map(str::to_owned).chain(pairs).collect();
        request.headers.set("Cookie", line.join("; "));
        self.secrets.add_headers(request.headers.iter());
    }

    fn keep_cookies(&mut self, request: &Prepared, response: &Response) {
        let Some((jar, url)) = self.jar.as_mut().and_then(|jar| Some((jar, Url::parse(&request.url).ok()?))) else {
            return;
        };
        for line in response.headers.all("set-cookie") {
            // A browser drops a malformed cookie too.
            let _ = jar.parse(line, &url);
        }
    }
}
