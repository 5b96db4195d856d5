//! The kinds of assertion that Sendra lacks, and what a failure says.

use sendra_core::{Assertions, Response};

const SHOP: &str = r#"{"n": 1.0, "id": 9007199254740993, "owner": null, "items": [{"sku": "tea", "price": 4}, {"sku": "jam", "price": 6.5}]}"#;
const XML: &str = r#"<shop xmlns:p="urn:p"><item sku="tea"><p:price>4</p:price></item><item sku="jam"/></shop>"#;

fn evaluate(body: &str, block: &str) -> sendra_core::AssertionReport {
    block.parse::<Assertions>().unwrap().evaluate(&Response::new(201, [("etag", "W/1")].into_iter().collect(), body))
}

#[test]
fn each_check_holds_fails_or_is_a_hard_error_with_and_without_not() {
    let (holds, fails, hard) = ((true, false), (false, true), (false, false));
    for (body, check, expected) in [
        (SHOP, "status_in: [2xx, 404]", holds),
        (SHOP, "status_in: [4XX]", fails),
        (SHOP, "json: {$.n: 1}", holds),
        (SHOP, "json: {$.id: {greater_than: 9007199254740992}}", holds),
        (SHOP, "json: {$.id: 9007199254740992.0}", fails),
        (SHOP, "json_exists: {$.owner: true}", holds),
        (SHOP, "json_exists: {$.nope: false}", holds),
        (SHOP, "json_exists: {$.nope: true}", fails),
        (XML, "json_exists: {$.nope: false}", hard),
        (SHOP, "json_type: {$.n: integer}", holds),
        (SHOP, "json_type: {$.owner: [string, null]}", holds),
        (SHOP, "json_type: {$.items: object}", fails),
        (SHOP, "json_type: {$.items: list}", hard),
        (SHOP, "json_count: {'$.items[*]': 2}", holds),
        (SHOP, "json_count: {$.nope: {greater_than: 0}}", fails),
        (SHOP, "json_count: {$.items: many}", hard),
        (SHOP, "json_each: {$..price: {less_than: 7}}", holds),
        (SHOP, "json_each: {$..sku: tea}", fails),
        (SHOP, "json_each: {$.nope: 1}", hard),
        (SHOP, "json_includes: {$: {items: [{sku: jam}]}}", holds),
        (SHOP, "json_includes: {$: {items: [{sku: oat}]}}", fails),
        (SHOP, "json_schema: {$: {required: [id]}}", holds),
        (SHOP, "json_schema: {$.items: {maxItems: 1}}", fails),
        (SHOP, "json_schema: {$: {type: 5}}", hard),
        (SHOP, "headers_match: {ETag: '^W/'}", holds),
        (SHOP, "headers_match: {vary: .}", fails),
        (SHOP, "headers_match: {etag: '('}", hard),
        ("a\n", "body_equals: \"a\\n\"", holds),
        ("a\n", "body_equals: a", fails),
        (XML, "xpath: {'count(//item)': 2}", holds),
        (XML, "xpath: {'//item[1]/p:price': {less_than: 5}}", holds),
        (XML, "xpath: {'//item[2]/@sku': tea}", fails),
        (XML, "xpath: {//item: x}", hard),
        (XML, "xpath: {'//q:price': 4}", hard),
        (SHOP, "xpath: {/a: 1}", hard),
    ] {
        assert_eq!(
            (evaluate(body, &format!("{{{check}}}")).passed(), evaluate(body, &format!("not: {{{check}}}")).passed()),
            expected,
            "{check}"
        );
    }
}

#[test]
fn a_failure_points_out_a_likely_typo_and_shows_a_short_diff() {
    let failure = |body: &str, block: &str| evaluate(body, block).results.remove(0).failure.unwrap();
    assert!(failure(SHOP, "json: {$.n: {greather_than: 0}}").ends_with("did you mean `greater_than`?"));
    let numbers: Vec<_> = (0..5000).collect();
    let expected = format!("json: {{$: {numbers:?}}}").replace(" 2500,", " 7,");
    assert_eq!(
        failure(&format!("{numbers:?}"), &expected),
        "expected (-) and got (+):\n@@\n   2498,\n   2499,\n-  7,\n+  2500,\n   2501,\n   2502,"
    );
}

#[test]
fn a_misspelt_keyword_in_a_schema_is_a_hard_error() {
    let failure = |schema| evaluate("{}", &format!("json_schema: {{$: {schema}}}")).results[0].failure.clone();
    assert!(failure("{properties: {a: {allOf: [{requird: [b]}]}}}").unwrap().contains("did you mean `required`?"));
    assert!(failure("{minlength: 1}").unwrap().contains("`minLength`"));
    assert_eq!(
        failure("{id: a, example: {typ: 1}, nullable: true, title: t, x-typ: 1, properties: {typo: {default: 1}}}"),
        None
    );
}

#[test]
fn a_misspelt_operator_fails_under_not_too() {
    assert!(!evaluate(r#"{"a": "x"}"#, "not: {json: {$.a: {contain: x}}}").passed());
    assert!(evaluate(r#"{"a": {}}"#, "not: {json: {$.a: {contain: x}}}").passed());
}
