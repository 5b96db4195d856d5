//! The names under `mutation.` and `sequences.` that switch one way of making requests.

pub(crate) const MUTATIONS: &str = "outsideABound breakAnEnumeration dropRequired wrongType breakAPattern breakAFormat \
    breakAKeyword sendNull sendEmpty beyondItsWidth notJson emptyBody wrongRoot wrongContentType wrongLocation oversize";

pub(crate) const SEQUENCES: &str = "readAfterDelete putTwice safeGet deleteTwice writeUnderDeleted createTwice \
    refusedUpdate patchOneField putWithoutAField anonymousAccess secondUser withoutCredentials undocumentedMethod";

pub(super) fn keys() -> impl Iterator<Item = String> {
    [("mutation", MUTATIONS), ("sequences", SEQUENCES)]
        .into_iter()
        .flat_map(|(group, names)| names.split(' ').map(move |name| format!("{group}.{name}")))
}
