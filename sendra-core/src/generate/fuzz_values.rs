//! The list of fuzz values: those that often crash a server, by the type and format that each suits.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::openapi::RAW;
use crate::schema::Types;

/// Where a value can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Medium {
    Anywhere,
    Json,
    Url,
}

#[derive(Debug)]
pub(super) struct FuzzEntry {
    pub value: Value,
    /// The type of place that it is meant for.
    pub types: Types,
    /// The formats that it is meant for, or none for plain values.
    pub formats: &'static [&'static str],
    pub medium: Medium,
}

/// One of the list, by its index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FuzzValue(pub usize);

/// No entry does harm if it is run, and every host in one is reserved for examples.
pub(super) static LIST: LazyLock<Vec<FuzzEntry>> = LazyLock::new(|| {
    let mut list = Vec::new();
    let mut add = |types, formats, values: Vec<Value>| {
        list.extend(values.into_iter().map(|value| {
            let text = value.as_str().unwrap_or_default();
            let (medium, value) = match (text.strip_prefix("json:"), text.strip_prefix("url:")) {
                (Some(raw), _) => (Medium::Json, format!("{RAW}{raw}").into()),
                (_, Some(raw)) => (Medium::Url, format!("{RAW}{raw}").into()),
                _ => (Medium::Anywhere, value.clone()),
            };
            FuzzEntry { value, types, formats, medium }
        }));
    };
    let texts = |texts: &[&str]| texts.iter().map(|text| Value::from(*text)).collect::<Vec<_>>();
    let nested = |wrap: fn(Value) -> Value| (0..40).fold(json!(1), |inner, _| wrap(inner));
    add(
        Types::STRING,
        &[],
        texts(&[
            r#"json:"\ud800""#,
            "a\0b",
            "",
            "url:%FF%FE",
            "😀é𝒳",
            " ",
            "-1",
            "'\"",
            "a.b",
            "%",
            "99999999999999999999",
            "a\nb",
            "..",
            "a/b",
            "{",
            "[",
            "(",
            "*",
            "\\",
            "null",
            "-",
            ",",
            "a,b",
            "a:b",
            "a b",
            "0",
            "\"1\"",
            "\"\"",
            "NaN",
            "1e999",
            "[]",
            "{}",
            "[1",
            "{\"a\":1}",
            "true",
            "%s%n{0}",
            "{{7*7}}",
            "${a}",
            "<a>&",
            "' OR '1'='1",
            "$",
            "^",
            "~",
            "@",
            "#",
            "?",
            "=",
            ";",
            "a..b",
            ".",
            "../a",
            "/",
            "//",
            "--help",
            "\t",
            "\r\n",
            "\u{202e}a",
            "\u{feff}",
            "İßǅ",
            "٣²",
            "\u{7f}\u{1b}",
            "url:%00",
            "url:%",
            "url:%C0%AF",
            "url:%ED%A0%80",
            "__proto__",
            "https://example.com/\0",
            "0000-00-00",
        ]),
    );
    add(
        Types::STRING,
        &[],
        vec![
            "a".repeat(256).into(),
            "é".repeat(1100).into(),
            "a".repeat(5000).into(),
            "9".repeat(4400).into(),
            "a/".repeat(200).into(),
        ],
    );
    add(
        Types::STRING,
        &["date-time"],
        texts(&[
            "0001-01-01T00:00:00+23:59",
            "9999-12-31T23:59:59-23:59",
            "0001-01-01T00:00:00Z",
            "9999-12-31T23:59:59.999999Z",
            "1969-12-31T23:59:59Z",
            "0000-01-01T00:00:00Z",
            "2016-12-31T23:59:60Z",
            "2020-02-29T12:00:00",
        ]),
    );
    add(Types::STRING, &["date"], texts(&["0001-01-01", "9999-12-31", "0000-01-01", "2020-02-29"]));
    add(Types::STRING, &["duration", "time-delta"], texts(&["P999999999D", "PT0S", "-P1D", "PT0.000001S"]));
    add(
        Types::STRING,
        &["uuid", "uuid4"],
        texts(&["00000000-0000-0000-0000-000000000000", "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF"]),
    );
    add(
        Types::STRING,
        &["uri", "url"],
        texts(&["a:", "http://[::", "https://example.com:99999/", "https://example.com/%00"]),
    );
    add(Types::STRING, &["email"], texts(&["\"a b\"@example.com", "é@example.com", "a+b@example.com"]));
    add(
        Types::INTEGER,
        &[],
        vec![
            json!(i64::MAX),
            json!(1_u64 << 63),
            json!(-1),
            json!(0),
            json!("json:100000000000000000000000000000"),
            json!(i64::MIN),
            json!(1_i64 << 31),
            json!(i32::MAX),
            json!(i32::MIN),
            json!("json:NaN"),
            json!(u64::MAX),
            json!("url:100000000000000000000000000000"),
            json!(253_402_300_800_000_i64),
            json!(1_i64 << 32),
            json!(65_536),
            json!(1e308),
            json!("url:-0"),
            json!("url:%D9%A3"),
        ],
    );
    add(
        Types::FRACTION,
        &[],
        vec![
            json!(1e308),
            json!("json:NaN"),
            json!(-1e308),
            json!(0),
            json!(-1),
            json!("json:1e999"),
            json!(5e-324),
            json!("json:-Infinity"),
            json!("url:NaN"),
            json!("url:inf"),
            json!(1e15),
            json!(-0.0),
            json!(0.000_000_1),
        ],
    );
    add(Types::BOOLEAN, &[], vec![json!(true), json!(false), json!("json:NaN"), json!(2), json!("")]);
    add(
        Types::ARRAY,
        &[],
        vec![
            json!([]),
            json!([null]),
            json!([[]]),
            json!([""]),
            json!([{}]),
            json!("json:[NaN]"),
            json!(r#"json:["\ud800"]"#),
            json!([0, 0]),
            json!(vec![1; 1001]),
            nested(|inner| json!([inner])),
        ],
    );
    add(
        Types::OBJECT,
        &[],
        vec![
            json!({}),
            json!(r#"json:{"\ud800":"\ud800"}"#),
            json!({"": ""}),
            json!({"a\0": "\0"}),
            json!(r#"json:{"a":NaN}"#),
            json!({"a": null}),
            json!(r#"json:{"a":100000000000000000000000000000}"#),
            json!({"a.b": {"$ref": "#"}}),
            json!({"id": []}),
            json!({"type": 1, "properties": 1}),
            json!({"a": [{}]}),
            nested(|inner| json!({"a": inner})),
            format!("json:{}1{}", "{\"a\":".repeat(2000), "}".repeat(2000)).into(),
        ],
    );
    add(Types::ANY, &[], vec![json!(null), json!([]), json!({})]);
    list
});
