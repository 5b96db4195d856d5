//! Credentials that are fetched once for all workers, and fetched again when they expire.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::exchange::{Headers, Prepared, Secrets};
use crate::http::Jar;
use crate::request::Auth;

/// What a token or a login adds to a request.
#[derive(Debug, Default)]
pub(crate) struct Granted {
    pub auth: Option<Auth>,
    pub headers: Headers,
    /// Each goes only where, and for as long as, its attributes say.
    pub cookies: Option<Jar>,
    pub expires: Option<Instant>,
    /// The API has accepted it, so a later 401 means that it expired.
    worked: AtomicBool,
    refused: AtomicBool,
}

impl Granted {
    pub fn new(auth: Option<Auth>, headers: Headers, expires: Option<Instant>) -> Self {
        Self { auth, headers, expires, ..Self::default() }
    }

    pub fn with_cookies(self, cookies: Option<Jar>) -> Self {
        Self { cookies, ..self }
    }

    pub fn is_empty(&self) -> bool {
        let has_cookies = self.cookies.as_ref().is_some_and(|jar| jar.iter_unexpired().next().is_some());
        self.auth.is_none() && self.headers.0.is_empty() && !has_cookies
    }

    pub fn apply(&self, request: &mut Prepared, secrets: &Secrets) {
        if let Some(auth) = &self.auth {
            auth.apply(request, secrets);
        }
        for (name, value) in self.headers.iter() {
            match name.eq_ignore_ascii_case("cookie").then(|| request.headers.get(name)).flatten() {
                Some(own) => request.headers.set(name, format!("{own}; {value}")),
                None => request.headers.set_default(name, value),
            }
        }
    }

    /// Notes how the API answered, and tells whether new credentials are worth a second attempt.
    pub fn answered(&self, status: u16) -> bool {
        let (flag, is_refusal) = if status == 401 { (&self.refused, true) } else { (&self.worked, false) };
        if !flag.load(Relaxed) && (!is_refusal || self.worked.load(Relaxed)) {
            flag.store(true, Relaxed);
        }
        is_refusal && self.refused.load(Relaxed)
    }
}

#[derive(Default)]
struct State {
    /// A failure is kept too, so that a bad password is tried once.
    current: Option<Result<Arc<Granted>, String>>,
    /// No renewal before this. An operation that always answers 401 must not cause a login for each request.
    rest_until: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Lease(Mutex<State>);

impl Lease {
    /// The lock is held while fetching, so that other workers wait for this one result.
    pub fn get(&self, fetch: impl FnOnce() -> Result<Granted, String>) -> Result<Arc<Granted>, String> {
        let mut state = self.0.lock();
        let may_renew = state.rest_until.is_none_or(|until| until <= Instant::now());
        let is_spent = |granted: &Arc<Granted>| {
            granted.expires.is_some_and(|expiry| expiry <= Instant::now())
                || (granted.refused.load(Relaxed) && may_renew)
        };
        state.current.take_if(|current| current.as_ref().is_ok_and(is_spent));
        state.current.get_or_insert_with(|| fetch().map(Arc::new)).clone()
    }

    /// Notes that new credentials were refused as well, so the old ones had not expired.
    pub fn renewal_was_futile(&self) {
        self.0.lock().rest_until = Some(Instant::now() + Duration::from_secs(2));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_renewed_only_after_they_have_worked() {
        let lease = Lease::default();
        let get = || lease.get(|| Ok(Granted::default())).unwrap();
        let first = get();
        assert!(!first.answered(401) && Arc::ptr_eq(&first, &get()));
        assert!(!first.answered(200) && first.answered(401));
        assert!(!Arc::ptr_eq(&first, &get()));
    }
}
