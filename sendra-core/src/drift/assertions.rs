//! The risk of a failed assertion, by the rules that rate a changed reply.

use super::body::{is_nullable, is_optional};
use super::{Category, Guide, Risk, headers};
use crate::assertions::Mismatch;
use crate::{AssertionKind as Kind, AssertionResult};

pub(crate) fn rate_assertion(result: &AssertionResult, status: u16, guide: Guide) -> (Risk, Category) {
    let path = result.path.as_deref().unwrap_or_default();
    match (result.kind, result.mismatch) {
        (Kind::Status | Kind::StatusIn, _) => (Risk::High, Category::StatusCodeChanged),
        (Kind::Header | Kind::HeadersMatch, _) => {
            let name = path.to_ascii_lowercase();
            let is_same = name == "content-type"
                && !result.negated
                && result
                    .expected
                    .as_str()
                    .zip(result.actual.as_str())
                    .is_some_and(|(old, new)| headers::is_same_type(old, new));
            let had = !(result.negated && result.expected.is_null());
            (
                if is_same { Risk::Low } else { headers::risk(&name, had, !result.actual.is_null(), status) },
                Category::HeaderChanged,
            )
        }
        (_, Mismatch::Shape) if result.actual.is_null() && may_lack(path, guide) => {
            (Risk::Medium, Category::SchemaUnchanged)
        }
        (_, Mismatch::Shape) => (Risk::High, Category::SchemaBroken),
        (_, Mismatch::Addition) => (Risk::Low, Category::SchemaAdded),
        (_, Mismatch::Value) => (Risk::Medium, Category::SchemaUnchanged),
    }
}

/// Whether the schema makes the member at a plain path, such as `$.items[0].name`, optional or nullable.
fn may_lack(path: &str, guide: Guide) -> bool {
    let Some((schemas, root)) = guide else { return false };
    let mut steps: Vec<_> = path.split(['$', '.', '[', ']', '\'', '"']).filter(|step| !step.is_empty()).collect();
    let last = steps.pop().unwrap_or_default();
    let parent = steps.into_iter().fold(root, |id, step| {
        if step == "*" || step.parse::<i64>().is_ok() { schemas.item(id) } else { schemas.member(id, step) }
    });
    is_optional(Some((schemas, parent)), last) || is_nullable(schemas.property(parent, last).map(|id| (schemas, id)))
}
