//! A document, bound to an address.

use std::sync::Arc;

use crate::auth::Key;
use crate::coverage::Coverage;
use crate::exchange::split_url;
use crate::openapi::Document;

/// A document, bound to an address and to the keys that were given for it.
pub struct Api {
    /// The document.
    pub document: Arc<Document>,
    /// What this run has covered of it.
    pub coverage: Coverage,
    /// What requests start with, if an address is known.
    pub base_url: Option<String>,
    /// The keys that were given for its security schemes.
    pub(crate) keys: Vec<Key>,
}

impl Api {
    /// Adds an exchange from elsewhere to the coverage.
    pub fn record(&self, exchange: &crate::exchange::Exchange) {
        self.coverage.record(&self.document, exchange, self.base_path());
    }
    pub(crate) fn base_path(&self) -> Option<&str> {
        self.base_url.as_deref().map(|url| split_url(url).1)
    }
}
