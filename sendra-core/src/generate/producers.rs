//! Finds the operations that create the resources which another operation needs.

use super::Plan;
use crate::openapi::{Document, Impact, Operation};
use crate::resources::split_name;

/// The planned operations that create what this one needs, parents first.
pub(super) fn creators(document: &Document, plan: &Plan, operation: &Operation) -> Vec<usize> {
    let resource = document.resource(operation.index);
    let best = |is_match: &dyn Fn(&Operation) -> bool| {
        let able = document.operations.iter().filter(|other| {
            other.index != operation.index
                && document.family(other.index).is_some()
                && is_match(other)
                && plan.allows(other)
                && !document.conduct(other.index).removes
                && (other.method != "POST"
                    || !matches!(document.conduct(other.index).impact, Impact::Reads | Impact::ChangesByInputs))
        });
        able.min_by_key(|other| (other.method != "POST", other.path_parameters().len(), other.path.len()))
            .map(|other| other.index)
    };
    let own_resource = resource.slots.len()
        - usize::from(resource.is_item() && operation.method == "POST" && !resource.slots.is_empty());
    let of_path = resource.slots[..own_resource]
        .iter()
        .filter_map(|slot| best(&|other| document.family(other.index).is_some_and(|family| family.item == slot.shape)));
    let body = operation.bodies.first().and_then(|media| media.schema);
    let required = body
        .and_then(|schema| {
            document.schemas.find(schema, &mut |node| Some(&node.required).filter(|names| !names.is_empty()))
        })
        .into_iter()
        .flatten();
    let referred = required
        .filter_map(|name| split_name(name))
        .filter(|(_, member)| member.ends_with("id"))
        .filter_map(|(kind, _)| best(&|other| document.resource(other.index).kinds.first() == Some(&kind)));
    // A write without a parameter in its path finds its resources by the ids among its inputs.
    let conduct = document.conduct(operation.index);
    let is_its_kind = |other: &Operation| document.resource(other.index).kinds.first() == Some(&conduct.subject);
    let of_body = (conduct.impact == Impact::ChangesByInputs).then(|| best(&is_its_kind)).flatten();
    of_path.chain(referred).chain(of_body).collect()
}
