//! The one route matcher.

use std::borrow::Cow;
use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::Operation;

/// A part of a path template.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    Literal(&'a str),
    Parameter(&'a str),
}

/// The literal text and `{parameters}` of a template, less any query or fragment that the document wrote into it.
pub(crate) fn pieces(template: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = template.split(['?', '#']).next().unwrap_or_default().trim_end_matches('{');
    std::iter::from_fn(move || {
        let (piece, after) =
            match rest.split_once('{').and_then(|(before, inside)| Some((before, inside.split_once('}')?))) {
                Some(("", (name, after))) => (Piece::Parameter(name), after),
                Some((before, _)) => (Piece::Literal(before), &rest[before.len()..]),
                None if rest.is_empty() => return None,
                None => (Piece::Literal(rest), ""),
            };
        rest = after;
        Some(piece)
    })
}

/// A tree of path segments.
#[derive(Debug, Default)]
pub(super) struct Routes {
    literal: BTreeMap<String, Routes>,
    /// Segments with parameters, each as the literal texts around them. Those with more text come first.
    templated: Vec<(Vec<String>, Routes)>,
    operations: Vec<usize>,
}

fn literals(segment: &str) -> Vec<String> {
    let mut around = vec![String::new()];
    for piece in pieces(segment) {
        match (piece, around.last_mut()) {
            (Piece::Literal(text), Some(last)) => last.push_str(&literal_path(text)),
            _ => around.push(String::new()),
        }
    }
    around
}

/// Adds the values between `around` in `segment` to `values`, if it has that shape.
fn fill<'a>(around: &[String], segment: &'a str, values: &mut Vec<&'a str>) -> Option<()> {
    let [first, between @ .., last] = around else { return None };
    let mut rest = segment.strip_prefix(first.as_str())?.strip_suffix(last.as_str())?;
    let start = values.len();
    for text in between.iter().rev() {
        let (before, value) = rest.rsplit_once(text.as_str())?;
        values.insert(start, value);
        rest = before;
    }
    values.insert(start, rest);
    (!rest.is_empty()).then_some(())
}

impl Routes {
    pub fn new(operations: &[Operation]) -> Self {
        let mut root = Self::default();
        for operation in operations {
            let segments = operation
                .path
                .split(['?', '#'])
                .next()
                .unwrap_or_default()
                .split('/')
                .skip(1)
                .take(crate::limits::NESTING);
            segments.fold(&mut root, |node, segment| node.child(literals(segment))).operations.push(operation.index);
        }
        root
    }

    fn child(&mut self, around: Vec<String>) -> &mut Self {
        if let [literal] = &around[..] {
            return self.literal.entry(literal.clone()).or_default();
        }
        let at = self.templated.iter().position(|(known, _)| *known == around).unwrap_or_else(|| {
            let at = self.templated.partition_point(|(known, _)| known.concat().len() >= around.concat().len());
            self.templated.insert(at, (around, Self::default()));
            at
        });
        &mut self.templated[at].1
    }

    pub(super) fn find<'a>(
        &self,
        path: Option<&'a str>,
        wanted: &impl Fn(usize) -> bool,
        values: &mut Vec<&'a str>,
    ) -> Option<usize> {
        let Some(path) = path else { return self.operations.iter().copied().find(|&index| wanted(index)) };
        let (segment, rest) = path.split_once('/').map_or((path, None), |(segment, rest)| (segment, Some(rest)));
        let known = values.len();
        self.literal.get(segment).and_then(|node| node.find(rest, wanted, values)).or_else(|| {
            self.templated.iter().find_map(|(around, node)| {
                values.truncate(known);
                fill(around, segment, values).and_then(|()| node.find(rest, wanted, values))
            })
        })
    }
}

impl Operation {
    fn template(&self) -> &str {
        self.path.split(['?', '#']).next().unwrap_or_default()
    }

    /// What stands before the operation's own segments, in a path that is known to be for it.
    pub(crate) fn base_path_in<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.rmatch_indices('/').nth(self.template().matches('/').count().checked_sub(1)?).map(|(at, _)| &path[..at])
    }

    /// The values in a path that is known to be for this operation, whatever comes before it.
    pub(crate) fn path_values<'a>(&self, path: &'a str) -> Option<Vec<&'a str>> {
        let (template, start) = (self.template(), self.base_path_in(path)?.len());
        let mut values = Vec::new();
        for (expected, segment) in
            template.split('/').zip(path[start..].split('/')).filter(|(expected, _)| expected.contains('{'))
        {
            fill(&literals(expected), segment, &mut values)?;
        }
        Some(values)
    }
}

/// The literal part of a template as it stands in a URL.
pub(crate) fn literal_path(text: &str) -> Cow<'_, str> {
    const ILLEGAL: &AsciiSet =
        &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}').add(b'\\').add(b'^').add(b'|');
    utf8_percent_encode(text, ILLEGAL).into()
}

#[cfg(test)]
mod tests {
    use crate::openapi::Document;

    #[test]
    fn the_most_literal_template_wins() {
        let paths = ["/users/{id}", "/users/me", "/users/{id}.{kind}", "/users/me/x", "/users/{id}/y", "/"]
            .map(|path| format!("'{path}': {{get: {{}}}}"));
        let document =
            Document::parse(&format!("{{openapi: 3.0.0, servers: [{{url: /v1}}], paths: {{{}}}}}", paths.join(",")))
                .unwrap();
        let route =
            |path| document.route(Some("GET"), path, None).map(|(operation, values)| (operation.path.as_str(), values));
        assert_eq!(route("/v1/users/me"), Some(("/users/me", vec![])));
        assert_eq!(route("/v1/users/a.b.c"), Some(("/users/{id}.{kind}", vec!["a.b", "c"])));
        assert_eq!(route("/v1/users/me/y"), Some(("/users/{id}/y", vec!["me"])));
        assert_eq!(route("/v1"), Some(("/", vec![])));
        assert_eq!(route("/v1/users/"), None);
        assert_eq!(route("/v10/users/me"), None);
    }
}
