//! The only module that names `serde_yaml`.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Key, Outline, did_you_mean, files, long, normalise};
use crate::{Error, Result};

/// Reads a YAML file. JSON is YAML too.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&files::read_text(path)?).map_err(|error| error.in_file(path))
}

/// Reads YAML text, with `<<` merged and no number rounded. An error has the line, and a suggestion for a misspelt
/// word.
pub fn parse<T: DeserializeOwned>(source: &str) -> Result<T> {
    if !normalise::may_need_it(source) {
        return parse_as_it_stands(source);
    }
    parse_as_it_stands::<de::IgnoredAny>(source)?;
    serde_yaml::from_str(&normalise::normalised(source)?).map_err(|error| explain(&error, source))
}

fn parse_as_it_stands<T: DeserializeOwned>(source: &str) -> Result<T> {
    if may_pass_limits(source) {
        Outline::read(source)?;
    }
    serde_yaml::from_str(source).map_err(|error| explain(&error, source))
}

/// Writes YAML.
pub fn to_string(value: &impl Serialize) -> Result<String> {
    serde_yaml::to_string(value).map_err(Error::new)
}

/// Reads a document that someone else wrote: `<<` merges, and the last of a repeated key wins.
pub fn any_value(source: &str) -> Result<Value> {
    lenient::<false>(source)
}

/// [`any_value`], without rounding a number.
pub(crate) fn exact_value(source: &str) -> Result<Value> {
    lenient::<true>(source)
}

fn lenient<const EXACT: bool>(source: &str) -> Result<Value> {
    let read = if EXACT { parse::<Tree<false, EXACT>> } else { parse_as_it_stands };
    let as_yaml = || read(source).map(|tree| tree.0);
    if !source.trim_start().starts_with(['{', '[']) {
        return as_yaml();
    }
    // YAML refuses JSON's surrogate pairs, and JSON refuses YAML's flow style.
    (if EXACT { super::json::parse_exact(source) } else { serde_json::from_str(source) }).or_else(|error| {
        as_yaml().map_err(|_| Error::new(format!("is not valid JSON: {error}")).at_line(Some(error.line()), source))
    })
}

/// A warning for each key that a YAML document repeats.
pub(crate) fn repeated_keys(source: &str) -> Vec<String> {
    let mut found = Vec::new();
    if !source.trim_start().starts_with('{')
        && let Ok(outline) = Outline::read(source)
    {
        outline.each_repeated_key(&mut |key, line| {
            found.push(format!("line {line} repeats the key `{key}`; the last one counts"));
        });
    }
    found.dedup();
    found
}

/// An error about the node at `path` of a file that parsed.
pub(crate) fn error_at(source: &str, path: &[Key], cause: impl fmt::Display) -> Error {
    let line = Outline::read(source).ok().map(|outline| outline.line(path));
    let text = line.and_then(|line| source.lines().nth(line - 1));
    let before = text.zip(path.last().and_then(Key::name)).and_then(|(text, key)| text.split_once(key));
    Error {
        column: before.map(|(before, _)| before.chars().count() as u32 + 1),
        ..Error::new(cause).at_line(line, source)
    }
}

/// Spares nearly every file the second reading that measures nesting and aliases.
fn may_pass_limits(source: &str) -> bool {
    let marks = |sign: u8| {
        memchr::memchr_iter(sign, source.as_bytes())
            .any(|at| at == 0 || b" \t\n\r[{,:".contains(&source.as_bytes()[at - 1]))
    };
    let mut depth = 0_usize;
    let deep = source.bytes().any(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > crate::limits::NESTING
    });
    deep || (marks(b'&') && marks(b'*'))
}

fn explain(error: &serde_yaml::Error, source: &str) -> Error {
    let mut cause = error.to_string();
    let line = error.location().map(|at| at.line());
    if let Some(at) = error.location() {
        cause = cause.replacen(&format!(" at line {} column {}", at.line(), at.column()), "", 1);
    }
    if let Some((head, choices)) = cause.split_once(", expected ").filter(|(head, _)| head.contains("unknown ")) {
        let word = head.rsplit('`').nth(1).unwrap_or_default();
        let suggestion = did_you_mean(word, choices.split('`').skip(1).step_by(2));
        if !suggestion.is_empty() {
            cause = format!("{head}{suggestion}");
        }
    }
    cause = cause
        .replace("unknown field", "unknown key")
        .replace("missing field", "missing key")
        .replace("duplicate field", "duplicate key")
        .replace("unknown variant", "unknown word")
        .replace("a nonzero usize", "a whole number above 0");
    let text = line.and_then(|line| source.lines().nth(line.saturating_sub(1))).unwrap_or_default();
    if text.trim_start_matches(' ').starts_with('\t') {
        cause.push_str("; this line is indented with a tab, and YAML needs spaces");
    } else if text.contains(": {{") || text.contains("- {{") {
        cause.push_str("; a value that starts with {{ needs quotes around it");
    } else if text.contains(['“', '”', '‘', '’', '\u{a0}']) {
        cause.push_str("; this line has curly quotes or a no-break space");
    }
    // Serde quotes a value of the wrong type, which may be a credential in the wrong place.
    if super::sounds_secret(text)
        && let (Some((head, _)), Some((_, wanted))) =
            (cause.split_once("invalid type: "), cause.rsplit_once(", expected "))
    {
        cause = format!("{head}expected {wanted}");
    }
    let column = error.location().map(|at| at.column() as u32);
    Error { column, ..Error::new(super::cut(&cause, 600)).at_line(line, source) }
}

/// Any YAML as JSON. `STRICT` refuses a repeated key, and leaves merging to [`parse`]. `EXACT` rounds no number.
pub(crate) struct Tree<const STRICT: bool, const EXACT: bool>(pub Value);

/// A JSON value as a user of ours writes it.
pub(crate) type Json = Tree<true, true>;

impl<'de, const STRICT: bool, const EXACT: bool> Deserialize<'de> for Tree<STRICT, EXACT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor::<STRICT, EXACT>).map(Self)
    }
}

struct TreeVisitor<const STRICT: bool, const EXACT: bool>;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, value: $type) -> std::result::Result<Value, E> {
            Ok(Value::from(value))
        }
    )*};
}

impl<'de, const STRICT: bool, const EXACT: bool> Visitor<'de> for TreeVisitor<STRICT, EXACT> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_i128<E>(self, value: i128) -> std::result::Result<Value, E> {
        Ok(if EXACT { long::exact(&value.to_string()) } else { (value as f64).into() })
    }

    fn visit_u128<E>(self, value: u128) -> std::result::Result<Value, E> {
        Ok(if EXACT { long::exact(&value.to_string()) } else { (value as f64).into() })
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> std::result::Result<Value, A::Error> {
        long_number(tagged).map(|number| long::exact(&number))
    }

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> std::result::Result<Value, A::Error> {
        std::iter::from_fn(|| seq.next_element::<Tree<STRICT, EXACT>>().transpose()).map(|item| Ok(item?.0)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = access.next_key_seed(NewKey(|key: &str| STRICT && map.contains_key(key)))? {
            let value = access.next_value::<Tree<STRICT, EXACT>>()?.0;
            if STRICT || key != "<<" {
                map.insert(key, value);
                continue;
            }
            let merged = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
                map.entry(key).or_insert_with(|| value.clone());
            }
        }
        Ok(Value::Object(map))
    }
}

/// The spelling of a number that [`parse`] has tagged as long. No other tag means anything here.
pub(crate) fn long_number<'de, A: de::EnumAccess<'de>>(tagged: A) -> std::result::Result<String, A::Error> {
    match tagged.variant::<String>()? {
        (tag, number) if tag == "exact" => de::VariantAccess::newtype_variant(number),
        (tag, _) => Err(de::Error::custom(format!("`!{tag}` is a YAML tag; put text that starts with ! in quotes"))),
    }
}

/// A key that fails when it is already taken, so that the error has the key's own line.
struct NewKey<F>(F);

impl<'de, F: FnOnce(&str) -> bool> de::DeserializeSeed<'de> for NewKey<F> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> bool> Visitor<'_> for NewKey<F> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> std::result::Result<String, E> {
        if self.0(key) { Err(E::custom(format!("duplicate key `{key}`"))) } else { Ok(key.to_owned()) }
    }
}

/// Reads a mapping into any collection of pairs, and refuses a repeated key.
pub(crate) fn unique<'de, D, V, M>(deserializer: D) -> std::result::Result<M, D::Error>
where
    D: Deserializer<'de>,
    V: Deserialize<'de>,
    M: FromIterator<(String, V)>,
{
    struct Entries<V>(PhantomData<V>);

    impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
        type Value = indexmap::IndexMap<String, V>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a mapping")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Self::Value, A::Error> {
            let mut entries = Self::Value::new();
            while let Some(key) = access.next_key_seed(NewKey(|key: &str| entries.contains_key(key)))? {
                entries.insert(key, access.next_value()?);
            }
            Ok(entries)
        }
    }

    Ok(deserializer.deserialize_map(Entries(PhantomData))?.into_iter().collect())
}

/// [`unique`], for JSON values.
pub(crate) fn unique_json<'de, D: Deserializer<'de>, M: FromIterator<(String, Value)>>(
    deserializer: D,
) -> std::result::Result<M, D::Error> {
    Ok(unique::<_, Json, Vec<_>>(deserializer)?.into_iter().map(|(key, value)| (key, value.0)).collect())
}

/// An optional JSON value that refuses repeated keys.
pub(crate) fn optional_json<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<Value>, D::Error> {
    Ok(Option::<Json>::deserialize(deserializer)?.map(|json| json.0))
}

/// A word, or a list of them.
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what `one_or_many` reads")]
pub(crate) enum Words {
    One(String),
    Many(Vec<String>),
}

/// A list of strings, or one string alone.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Vec<String>, D::Error> {
    let items = match Json::deserialize(deserializer)?.0 {
        Value::Null => vec![],
        Value::Array(items) => items,
        one => vec![one],
    };
    let word = |item: &Value| super::json::is_scalar(item).then(|| super::json::text(item).into_owned());
    items.iter().map(word).collect::<Option<_>>().ok_or_else(|| de::Error::custom("expected a word or a list of words"))
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_foreign_document_may_merge_repeat_and_overflow() {
        let source = "a: &a {x: 1}\nb: &b {<<: *a, y: 2}\nc: {y: 3, <<: *b}\n200: 1\n200: -9223372036854776000\n";
        let value = any_value(source).unwrap();
        assert_eq!(value["c"], json!({"y": 3, "x": 1}));
        assert_eq!(value["200"], json!(-9223372036854776000.0));
        assert_eq!(any_value(r#"["\ud83d\ude00"]"#).unwrap(), json!(["😀"]));
    }

    #[test]
    fn a_repeated_key_is_refused_at_its_line() {
        let error = parse::<Json>("a: 1\nb: 2\na: 3\n").err().unwrap();
        assert_eq!((error.line, error.cause.as_str()), (Some(3), "duplicate key `a`"));
    }

    #[test]
    fn bombs_are_refused() {
        let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
        assert!(any_value(&format!("a0: &a0 x\n{laughs}")).unwrap_err().cause.contains("aliases that expand"));
        assert!(any_value(&format!("a: {}", "[".repeat(200_000))).unwrap_err().cause.contains("nests deeper"));
    }
}
