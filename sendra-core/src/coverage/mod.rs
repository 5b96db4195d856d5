//! How deeply an API was tested. A [`Coverage`] folds exchanges, from any thread, into a [`Report`].

mod flows;
mod report;
mod tally;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::exchange::Exchange;
use crate::openapi::{Document, Inputs, Operation};
use crate::schema::{Id, Rule};
pub use report::{Criterion, Figure, Kind, OperationReport, Report, Row, Summary, Unmatched};
pub(crate) use tally::Root;
use tally::{Key, Tally};

/// Distinct unmatched requests that are listed one by one.
const MAX_UNMATCHED: usize = 1000;

/// The coverage of one document so far. Its memory does not grow with the traffic.
pub struct Coverage {
    /// Laid out on first use, so that a large document costs nothing before its first request.
    tallies: Vec<OnceLock<Tally>>,
    flows: flows::Flows,
    unmatched: Mutex<BTreeMap<(String, String), u64>>,
}

impl Coverage {
    /// Nothing covered yet.
    pub fn new(document: &Document) -> Self {
        Self {
            tallies: document.operations.iter().map(|_| OnceLock::new()).collect(),
            flows: flows::Flows::new(document),
            unmatched: Mutex::default(),
        }
    }

    /// For requests alone, which is cheap to set up.
    pub(crate) fn of_inputs(document: &Document) -> Self {
        Self {
            tallies: document.operations.iter().map(|_| OnceLock::new()).collect(),
            flows: flows::Flows::default(),
            unmatched: Mutex::default(),
        }
    }

    /// Counts a request that has not been sent.
    pub(crate) fn record_inputs(&self, document: &Document, operation: &Operation, inputs: &Inputs) {
        self.tally(document, operation).record_inputs(document, operation, inputs);
    }

    pub(crate) fn has_used(&self, document: &Document, operation: &Operation, root: Root) -> bool {
        self.tally(document, operation).has_key(&Key::Used(root), true)
    }

    pub(crate) fn has_sent_type(&self, document: &Document, operation: &Operation, media: usize) -> bool {
        self.tally(document, operation).has_key(&Key::RequestType(media), true)
    }

    pub(crate) fn has_succeeded(&self, document: &Document, operation: &Operation) -> bool {
        self.tally(document, operation).has_key(&Key::Success, true)
    }

    pub(crate) fn has_flows(&self, operation: &Operation) -> bool {
        self.flows.rows(operation.index).all(|row| row.kept)
    }

    fn tally(&self, document: &Document, operation: &Operation) -> &Tally {
        self.tallies[operation.index].get_or_init(|| Tally::new(document, operation))
    }

    /// Counts an exchange under the operation that it matches. `base_path` is tried before the document's own.
    pub fn record(&self, document: &Document, exchange: &Exchange, base_path: Option<&str>) {
        let (request, path) = (&exchange.request, exchange.request.url_parts().1);
        if let Some((operation, _)) = document.route(Some(&request.method), path, base_path) {
            return self.record_for(document, operation, exchange, &document.decode(operation, request));
        }
        let mut unmatched = self.unmatched.lock();
        let key = (request.method.clone(), crate::text::cut(path, 200).into_owned());
        let key = if unmatched.len() < MAX_UNMATCHED || unmatched.contains_key(&key) {
            key
        } else {
            ("*".into(), "(others)".into())
        };
        *unmatched.entry(key).or_default() += 1;
    }

    /// A request that was never answered tested nothing, and is not counted.
    pub(crate) fn record_for(&self, document: &Document, operation: &Operation, exchange: &Exchange, inputs: &Inputs) {
        let Some(response) = exchange.response() else { return };
        self.tally(document, operation).record(document, operation, inputs, response);
        if response.is_success() {
            self.flows.record(document, operation, exchange, response);
        }
    }

    /// Whether some request has kept, or broken, a rule.
    pub(crate) fn has(
        &self,
        document: &Document,
        operation: &Operation,
        at: (Root, Id, Option<Rule>),
        kept: bool,
    ) -> bool {
        self.tally(document, operation).has_key(&Key::Keyword(at.0, at.1, at.2), kept)
    }

    /// The figures so far. Operations that `is_excluded` names are listed, and left out of them.
    pub fn report(&self, document: &Document, is_excluded: &dyn Fn(&Operation) -> bool) -> Report {
        let operations = document.operations.iter().map(|operation| {
            let mut report = self.tally(document, operation).report(document, operation);
            report.rows.extend(self.flows.rows(operation.index));
            OperationReport { excluded: is_excluded(operation), ..report }
        });
        let unmatched = self
            .unmatched
            .lock()
            .iter()
            .map(|((method, path), &count)| Unmatched { method: method.clone(), path: path.clone(), count })
            .collect();
        Report::new(document.title.clone(), operations.collect(), unmatched)
    }
}
