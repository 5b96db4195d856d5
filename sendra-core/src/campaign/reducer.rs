//! Takes out of a request whatever its fault does not need. It sends nothing: its caller tries each smaller one.

use serde_json::Value;

use crate::coverage::Root;
use crate::generate::Draft;
use crate::openapi::Document;
use crate::text::Key;

const MAX_ATTEMPTS: usize = 10;

type Place = (Root, Vec<Key>);

fn members(value: &Value, path: &mut Vec<Key>, found: &mut Vec<Vec<Key>>) {
    let inner: Vec<_> = match value {
        Value::Object(map) => map.iter().map(|(name, member)| (Key::from(name.as_str()), member)).collect(),
        Value::Array(items) => {
            items.iter().take(2).enumerate().map(|(index, item)| (Key::Index(index), item)).collect()
        }
        _ => vec![],
    };
    for (key, member) in inner.into_iter().filter(|_| path.len() < 4).collect::<Vec<_>>() {
        path.push(key);
        found.extend(path.last().and_then(Key::name).map(|_| path.clone()));
        members(member, path, found);
        path.pop();
    }
}

/// The optional parameters and members of a draft, those that were not changed on purpose first.
fn removable(document: &Document, draft: &Draft) -> (Vec<Place>, Vec<Place>) {
    let (operation, schemas) = (&document.operations[draft.operation], &document.schemas);
    let parameters = (0..operation.parameters.len())
        .filter(|&index| draft.parameters[index].is_some() && !operation.parameters[index].required)
        .map(|index| (Root::Parameter(index), vec![]));
    let mut paths = Vec::new();
    if let Some((_, body)) = &draft.body {
        members(body, &mut vec![], &mut paths);
    }
    let body = draft.body.as_ref().and_then(|(media, _)| operation.bodies[*media].schema);
    let is_required = |path: &Vec<Key>| match (body, path.split_last()) {
        (Some(body), Some((Key::Name(name), parents))) => schemas.requires(body, parents, name),
        _ => false,
    };
    let all = parameters.chain(paths.into_iter().filter(|path| !is_required(path)).map(|path| (Root::Body, path)));
    all.partition(|(root, path)| {
        !draft
            .touched
            .iter()
            .any(|(own, touched)| own == root && (touched.starts_with(path) || path.starts_with(touched)))
    })
}

/// The smallest draft that still shows a fault, with what `shows` gave for it. Nothing, if none is smaller.
pub(super) fn reduce<T>(
    document: &Document,
    draft: &Draft,
    mut shows: impl FnMut(&Draft) -> Option<T>,
) -> Option<(Draft, T)> {
    let (untouched, touched) = removable(document, draft);
    // The one change that a mutation made is the point of it.
    let keeps_touched = draft.violation().is_some() || draft.touched.len() == 1;
    let mut chunks = if keeps_touched { vec![untouched] } else { vec![touched, untouched] };
    chunks.retain(|chunk| !chunk.is_empty());
    let mut best: Option<(Draft, T)> = None;
    for _ in 0..MAX_ATTEMPTS {
        let Some(mut chunk) = chunks.pop() else { break };
        let mut smaller = best.as_ref().map_or(draft, |(best, _)| best).clone();
        chunk.retain(|(root, path)| smaller.at(*root, path).is_some());
        if chunk.is_empty() {
            continue;
        }
        for (root, path) in &chunk {
            smaller.remove(*root, path);
        }
        match shows(&smaller) {
            Some(shown) => best = Some((smaller, shown)),
            None if chunk.len() > 1 => chunks.extend([chunk.split_off(chunk.len() / 2), chunk]),
            None => {}
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn only_what_is_required_or_needed_stays(needed in proptest::sample::subsequence(vec!["a", "b", "c", "d"], 0..=3)) {
            let body = "{content: {application/json: {schema: {required: [id]}}}}";
            let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {{/: {{post: {{requestBody: {body}}}}}}}}}")).unwrap();
            let sent = serde_json::json!({"id": 1, "a": 1, "b": 1, "c": 1, "d": 1});
            let names = |draft: &Draft| Vec::from_iter(draft.body.as_ref().unwrap().1.as_object().unwrap().keys().cloned());
            let shows = |draft: &Draft| needed.iter().all(|name| names(draft).iter().any(|own| own == name)).then_some(());
            let (reduced, ()) = reduce(&document, &Draft { body: Some((0, sent)), ..Draft::default() }, shows).unwrap();
            assert_eq!(names(&reduced), [&["id"], &needed[..]].concat());
        }
    }
}
