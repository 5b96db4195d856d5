//! Finds a misspelt keyword in a schema. JSON Schema passes over what it does not know, so the check would hold always.

use serde_json::Value;

const OF_SCHEMAS: &str = "allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains \
    additionalProperties unevaluatedProperties propertyNames";
const OF_NAMED_SCHEMAS: &str = "properties patternProperties dependentSchemas dependencies $defs definitions";
const OF_VALUES: &str = "type enum const required dependentRequired minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minLength maxLength pattern format minItems maxItems uniqueItems minContains maxContains \
    minProperties maxProperties $ref";
/// Annotations that happen to look like keywords.
const HARMLESS: &str = "id name note notes $id";

fn has(list: &str, key: &str) -> bool {
    list.split(' ').any(|keyword| keyword == key)
}

/// The first key that is nearly a keyword, with that keyword.
pub(super) fn misspelt(schema: &Value) -> Option<(&str, &'static str)> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().find_map(misspelt);
    }
    schema.as_object()?.iter().find_map(|(key, value)| match key {
        _ if has(OF_SCHEMAS, key) => misspelt(value),
        _ if has(OF_NAMED_SCHEMAS, key) => value.as_object()?.values().find_map(misspelt),
        _ if has(OF_VALUES, key) || has(HARMLESS, key) || key.starts_with("x-") || key.len() > 30 => None,
        _ if has("min max props property", key) => Some((
            key.as_str(),
            match key.as_str() {
                "min" => "minimum",
                "max" => "maximum",
                _ => "properties",
            },
        )),
        _ => {
            let slips = |keyword: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), &keyword.to_lowercase());
            let nearest =
                [OF_VALUES, OF_SCHEMAS, OF_NAMED_SCHEMAS].iter().flat_map(|list| list.split(' ')).min_by_key(slips)?;
            (slips(&nearest) <= 1 + usize::from(nearest.len() > 7)).then_some((key.as_str(), nearest))
        }
    })
}
