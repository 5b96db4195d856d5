//! The schema that a document gives for a reply, which helps to rate its changes.

use crate::openapi::{Document, Operation};
use crate::schema::{Id, Schemas};

/// A schema, where the document gives one.
pub(crate) type Guide<'a> = Option<(&'a Schemas, Id)>;

pub(crate) fn guide<'a>(
    described: Option<(&'a Document, &'a Operation)>,
    status: u16,
    content_type: &str,
) -> Guide<'a> {
    let (document, operation) = described?;
    Some((&document.schemas, operation.json_reply_schema(status, content_type)?))
}
