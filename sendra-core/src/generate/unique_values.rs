//! Values in a saved fault that may have to be unique, and are no invented word: an id, or text with a pattern. Where
//! the file cannot delete what it creates, it draws them anew on each run.

use serde_json::{Value, json};

use super::Draft;
use super::draft::UNLIKELY_IDS;
use crate::coverage::Root;
use crate::openapi::Document;
use crate::request::template::escape;
use crate::schema::{FRESH, Id, Schemas};
use crate::text::json::each_leaf;

/// Each value, with the schema that others like it are drawn from.
#[derive(Default)]
pub(super) struct UniqueValues(Vec<(Value, Value)>);

fn like(schemas: &Schemas, schema: Id, value: &Value) -> Option<Value> {
    const SHORTEST: usize = 3;
    if value.as_u64().is_some_and(|number| UNLIKELY_IDS.contains(&number)) {
        return Some(json!({"type": "integer", "minimum": UNLIKELY_IDS.start, "maximum": UNLIKELY_IDS.end - 1}));
    }
    let length = value.as_str().filter(|text| !FRESH.is_match(text))?.chars().count();
    let pattern = schemas.find_in_any(schema, &mut |node| node.pattern.as_ref().filter(|_| node.format.is_none()))?;
    let (is_plain, source) = (!pattern.source.contains("${"), &pattern.source);
    (is_plain && length >= SHORTEST)
        .then(|| json!({"type": "string", "pattern": source, "minLength": length, "maxLength": length}))
}

impl UniqueValues {
    /// The required members of the bodies of `creations`, less those that were chosen on purpose or came from a reply.
    pub fn of<'a>(document: &Document, creations: impl Iterator<Item = &'a Draft>) -> Self {
        let mut found = Self::default();
        for draft in creations {
            let Some((media, Value::Object(members))) = &draft.body else { continue };
            let Some(body) = document.operations[draft.operation].bodies[*media].schema else { continue };
            for (name, value) in members.iter().filter(|(name, _)| document.schemas.requires(body, &[], name)) {
                let path = [name.as_str().into()];
                let is_given = draft.link_at(Root::Body, &path).is_some()
                    || draft.touched.iter().any(|(root, touched)| *root == Root::Body && path.starts_with(touched));
                let schema = like(&document.schemas, document.schemas.member(body, name), value);
                found.0.extend(schema.filter(|_| !is_given).map(|schema| (value.clone(), schema)));
            }
        }
        found
    }

    /// `stand_in` is given the name of a value's variable, and whether that value is no text.
    pub fn replace_in(&self, draft: &mut Draft, stand_in: &mut dyn FnMut(&str, bool) -> String) {
        for value in draft.parameters.iter_mut().flatten().chain(draft.body.iter_mut().map(|(_, body)| body)) {
            each_leaf(value, &mut |leaf| {
                if let Some(index) = self.0.iter().position(|(unique, _)| unique == leaf) {
                    *leaf = stand_in(&format!("unique_{}", index + 1), !leaf.is_string()).into();
                }
            });
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().zip(1..).flat_map(|((_, schema), number)| {
            let name = format!("unique_{number}");
            [
                (format!("{name}_schema"), escape(&schema.to_string()).into_owned()),
                (name.clone(), format!("{{{{{name}_schema | sample}}}}")),
            ]
        })
    }
}
