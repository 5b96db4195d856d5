//! What an API's paths say about its resources: what creates one, and what reads, changes and deletes it.

use std::collections::BTreeMap;

use super::Operation;
use super::routes::{Piece, pieces};
use crate::resources::{identifier, kind, split_name};

/// One parameter in a path.
#[derive(Debug, Clone)]
pub(crate) struct Slot {
    /// The path up to and including it, with `{}` for each parameter. Operations on one resource share it.
    pub shape: String,
    /// The kinds of resource that it may name, the likeliest first.
    pub kinds: Vec<String>,
}

/// The operations on one kind of resource.
#[derive(Debug, Clone, Default)]
pub(crate) struct Family {
    /// The shape of a resource's own path. Empty if it has none.
    pub item: String,
    pub list: Option<usize>,
    pub read: Option<usize>,
    pub head: Option<usize>,
    pub replace: Option<usize>,
    pub amend: Option<usize>,
    pub delete: Option<usize>,
    /// The operations below a resource's path.
    pub children: Vec<usize>,
}

/// What one operation's path says.
#[derive(Debug, Default)]
pub(crate) struct Resource {
    /// The whole path, with `{}` for each parameter and no final slash.
    pub shape: String,
    pub slots: Vec<Slot>,
    /// The kinds that its replies are about: its last literal segment, then the one just before.
    pub kinds: Vec<String>,
    /// What it creates, if it may create something.
    pub creates: Option<Family>,
    /// The path's last literal segment.
    pub last_segment: String,
}

impl Resource {
    /// The operations on what it creates, if that has a path of its own.
    pub fn family(&self) -> Option<&Family> {
        self.creates.as_ref().filter(|family| !family.item.is_empty())
    }

    fn new(operation: &Operation) -> Self {
        let mut resource = Self::default();
        for piece in pieces(&operation.path) {
            match piece {
                Piece::Literal(text) => {
                    resource.shape.push_str(text);
                    let named: Vec<_> = text.rsplit('/').map(kind).filter(|kind| !kind.is_empty()).take(2).collect();
                    if !named.is_empty() && text.contains('/') {
                        resource.kinds = named;
                        resource.last_segment =
                            text.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default().into();
                    }
                }
                Piece::Parameter(name) => {
                    resource.shape.push_str("{}");
                    let own = split_name(name).map_or_else(|| kind(name), |(kind, _)| kind);
                    let mut kinds: Vec<_> = resource
                        .kinds
                        .first()
                        .cloned()
                        .into_iter()
                        .chain(Some(own).filter(|own| identifier(own).is_none()))
                        .collect();
                    kinds.dedup();
                    resource.slots.push(Slot { shape: resource.shape.clone(), kinds });
                }
            }
        }
        resource.shape.truncate(resource.shape.trim_end_matches('/').len());
        resource.slots.truncate(operation.path_parameters().len());
        resource
    }

    /// Whether the path is that of one resource.
    pub fn is_item(&self) -> bool {
        self.shape.ends_with("{}")
    }
}

pub(super) fn infer(operations: &[Operation]) -> Vec<Resource> {
    let mut resources: Vec<_> = operations.iter().map(Resource::new).collect();
    let mut by_shape: BTreeMap<String, Vec<&Operation>> = BTreeMap::new();
    let mut items_by_kind: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (operation, resource) in operations.iter().zip(&resources) {
        by_shape.entry(resource.shape.clone()).or_default().push(operation);
        // In `/repos/{owner}/{repo}`, only the last of the parameters names a repo.
        for slot in resource.slots.iter().filter(|slot| !resource.shape[slot.shape.len()..].starts_with("/{}")) {
            items_by_kind.entry(slot.kinds.first().cloned().unwrap_or_default()).or_default().push(slot.shape.clone());
        }
    }
    let on = |shape: &str, method: &str| {
        by_shape.get(shape)?.iter().find(|operation| operation.method == method).map(|operation| operation.index)
    };
    for (operation, resource) in operations.iter().zip(&mut resources) {
        let below = format!("{}/{{}}", resource.shape);
        let same_kind = resource.kinds.first().and_then(|kind| items_by_kind.get(kind)).into_iter().flatten();
        let shared = |shape: &str| shape.bytes().zip(below.bytes()).take_while(|(a, b)| a == b).count();
        let item = match operation.method.as_str() {
            "POST" | "PUT" if resource.is_item() => Some(resource.shape.clone()),
            "POST" => same_kind
                .max_by_key(|shape| {
                    (**shape == below, on(shape, "DELETE").is_some(), shared(shape), std::cmp::Reverse(shape.len()))
                })
                .cloned(),
            _ => continue,
        };
        let list = on(resource.shape.strip_suffix("/{}").unwrap_or(&resource.shape), "GET");
        resource.creates = Some(item.map_or_else(Family::default, |item| {
            let under = format!("{item}/");
            let children = by_shape
                .range(under.clone()..)
                .take_while(|(shape, _)| shape.starts_with(&under))
                .flat_map(|(_, operations)| operations)
                .map(|operation| operation.index)
                .collect();
            Family {
                list,
                read: on(&item, "GET"),
                head: on(&item, "HEAD"),
                replace: on(&item, "PUT"),
                amend: on(&item, "PATCH"),
                delete: on(&item, "DELETE"),
                children,
                item,
            }
        }));
    }
    resources
}

#[cfg(test)]
mod tests {
    use crate::openapi::Document;

    #[test]
    fn a_thing_is_found_under_another_path_of_its_kind() {
        let document = Document::parse("{openapi: 3.0.0, paths: {/user/repos: {post: {}}, '/repos/{owner}/{repo}': {delete: {}}, '/repos/{o}/{r}/tags': {get: {}}}}").unwrap();
        let family = document.family(0).unwrap();
        assert_eq!((family.item.as_str(), family.delete, &family.children), ("/repos/{}/{}", Some(1), &vec![2]));
    }
}
