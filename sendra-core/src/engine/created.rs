//! What the generated requests of one file create and delete, so that nothing is deleted twice and what stays behind
//! is told.

use crate::exchange::Exchange;
use crate::openapi::{Document, Impact, Operation};
use crate::request::{Request, template};

struct Creation {
    step: Option<String>,
    operation: String,
    /// It lies under something else, and goes when that does.
    is_nested: bool,
    is_removed: bool,
}

#[derive(Default)]
pub(crate) struct Created {
    creations: Vec<Creation>,
    /// The paths that a DELETE was accepted for, as the file writes them.
    deleted_paths: Vec<String>,
    /// The variables that a bulk deletion was accepted for.
    deleted_ids: Vec<String>,
}

fn written_path(request: &Request) -> &str {
    request.url.split('?').next().unwrap_or_default()
}

impl Created {
    /// Whether an earlier step has deleted what this one would. Its id may be another's by now.
    pub fn is_deleted(&self, request: &Request) -> bool {
        let path = written_path(request);
        request.method == "DELETE"
            && (self.deleted_paths.iter().any(|deleted| deleted == path)
                || template::names(path).last().is_some_and(|id| self.deleted_ids.iter().any(|deleted| deleted == id)))
    }

    /// Notes that what a teardown was for is gone.
    pub fn remove(&mut self, teardown: &Request) {
        for creation in &mut self.creations {
            creation.is_removed |= creation.step.as_ref().is_some_and(|step| teardown.needs.contains(step));
        }
    }

    pub fn note(&mut self, request: &Request, document: &Document, operation: &Operation, exchange: &Exchange) {
        if exchange.success().is_none() || exchange.request.method != operation.method {
            return;
        }
        let (conduct, resource) = (document.conduct(operation.index), document.resource(operation.index));
        if conduct.removes {
            self.remove(request);
            if resource.is_item() {
                self.deleted_paths.push(written_path(request).to_owned());
            }
            let in_path: Vec<_> = template::names(written_path(request)).collect();
            self.deleted_ids
                .extend(request.used_variables().into_iter().filter(|name| !in_path.contains(&name.as_str())));
            return;
        }
        let is_about_earlier_ones = !self.creations.is_empty() && conduct.impact != Impact::Adds;
        if conduct.impact != Impact::Reads
            && operation.method != "PATCH"
            && (!is_about_earlier_ones || exchange.status() == Some(201))
        {
            self.creations.push(Creation {
                step: request.name.clone(),
                operation: operation.name.clone(),
                is_nested: resource.slots.len() > usize::from(resource.is_item()),
                is_removed: false,
            });
        }
    }

    /// The operation of each creation that may still be on the server.
    pub fn leftovers(&self) -> Vec<String> {
        let (mut left, mut is_parent_removed) = (Vec::new(), false);
        for creation in &self.creations {
            if !(creation.is_removed || (creation.is_nested && is_parent_removed)) {
                left.push(creation.operation.clone());
            }
            is_parent_removed |= creation.is_removed;
        }
        left
    }
}
