//! What a check is given, and the questions that several checks ask of it.

use std::cell::OnceCell;

use serde_json::{Map, Value};

use crate::exchange::media::{self, Syntax};
use crate::exchange::{Exchange, Response};
use crate::openapi::{Document, Inputs, Operation, Received};
use crate::resources::{unwrap, words};

type Members = Map<String, Value>;

/// An earlier step of a series.
#[derive(Debug, Clone)]
pub(crate) struct Past {
    pub exchange: Exchange,
    pub user: usize,
}

pub(crate) struct Subject<'a> {
    pub document: &'a Document,
    pub operation: &'a Operation,
    pub exchange: &'a Exchange,
    /// Whose credentials it carried: 0 where they were left out on purpose.
    pub user: usize,
    /// For a step of a series, the steps before it.
    pub earlier: Option<&'a [Past]>,
    inputs: OnceCell<Inputs>,
}

impl<'a> Subject<'a> {
    pub fn new(document: &'a Document, operation: &'a Operation, exchange: &'a Exchange) -> Self {
        Self { document, operation, exchange, user: 1, earlier: None, inputs: OnceCell::new() }
    }

    pub fn in_series(self, user: usize, earlier: Option<&'a [Past]>) -> Self {
        Self { user, earlier, ..self }
    }

    pub fn inputs(&self) -> &Inputs {
        self.inputs.get_or_init(|| self.document.decode(self.operation, &self.exchange.request))
    }

    pub fn response(&self) -> Option<&'a Response> {
        self.exchange.response()
    }

    pub fn is(&self, status: u16) -> bool {
        self.exchange.status() == Some(status)
    }

    pub fn method(&self) -> &'a str {
        &self.exchange.request.method
    }

    pub fn path(&self) -> &'a str {
        self.exchange.request.url_parts().1
    }

    pub fn lacks_header(&self, name: &str) -> bool {
        self.response().is_some_and(|response| response.headers.get(name).is_none())
    }

    /// Whether the reply has or announces a body. After a 204, the client does not read one.
    pub fn announces_body(&self) -> bool {
        self.response().filter(|_| self.exchange.request.method != "HEAD").is_some_and(|response| {
            !response.body().is_empty() || response.headers.get("content-length").is_some_and(|length| length != "0")
        })
    }

    /// The reply, if it has a body to judge.
    pub fn reply_with_body(&self) -> Option<&'a Response> {
        self.response().filter(|response| {
            (!response.body().is_empty() || response.cut_short.is_some())
                && self.method() != "HEAD"
                && !matches!(response.status, 204 | 304)
        })
    }

    /// A document is not expected to say how a body that it never promised to take is refused.
    pub fn sent_undeclared_type(&self) -> bool {
        matches!(self.exchange.intent, crate::exchange::Intent::Broken(_))
            && matches!(self.inputs().body, Received::Undeclared)
    }

    /// Whether the request keeps to the document, and was meant to.
    pub fn is_valid_request(&self) -> bool {
        self.exchange.intent == crate::exchange::Intent::Acceptable
            && self.document.violations(self.operation, self.inputs()).is_empty()
    }

    /// The earlier steps on this same path, the latest first.
    pub fn trail(&self) -> impl Iterator<Item = &'a Past> + use<'a> {
        let path = self.path();
        self.earlier.unwrap_or_default().iter().rev().filter(move |past| past.exchange.request.url_parts().1 == path)
    }

    /// For a read that follows a write, which follows a read: the resource before, the write, and the resource now.
    pub fn around_write(&self) -> Option<(&'a Members, &'a Exchange, &'a Members)> {
        let mut trail = self.trail().map(|past| &past.exchange);
        let (write, before) = (trail.next()?, trail.next()?);
        let is_pattern = self.method() == "GET"
            && before.request.method == "GET"
            && matches!(write.request.method.as_str(), "PUT" | "PATCH");
        is_pattern.then_some((
            unwrap(before.success()?.json().ok()?)?,
            write,
            unwrap(self.exchange.success()?.json().ok()?)?,
        ))
    }
}

/// The members that a request sent as JSON, less those that servers keep for themselves.
pub(crate) fn sent_members(exchange: &Exchange) -> Map<String, Value> {
    let is_json = media::syntax(exchange.request.headers.get("content-type").unwrap_or_default()) == Syntax::Json;
    let body = serde_json::from_slice(exchange.request.bytes()).ok().filter(|_| is_json).unwrap_or(Value::Null);
    let mut members = unwrap(&body).cloned().unwrap_or_default();
    members.retain(|name, _| !is_bookkeeping(name));
    members
}

fn is_bookkeeping(name: &str) -> bool {
    const WORDS: [&str; 9] =
        ["version", "revision", "etag", "updated", "modified", "time", "timestamp", "count", "last"];
    let words = words(name);
    words != ["last", "name"] && words.iter().any(|word| WORDS.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn bookkeeping_is_told_by_whole_words() {
        assert!(["updatedAt", "last_login", "ETag", "view-count"].into_iter().all(super::is_bookkeeping));
        assert!(!["country", "account", "lastName", "timezone"].into_iter().any(super::is_bookkeeping));
    }
}
