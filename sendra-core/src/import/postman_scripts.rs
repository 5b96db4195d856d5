//! The commonest lines of Postman's test scripts, as assertions and captures. The rest is named, not guessed at.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::request::{Capture, Request};

const BODY: &str = r"(?:pm\.response\.json\(\)|JSON\.parse\(responseBody\))";
const MEMBERS: &str = r"((?:\.\w+|\[\d+\])*)";

struct Patterns {
    alias: Regex,
    status: Regex,
    header: Regex,
    equality: Regex,
    capture: Regex,
    wrapper: Regex,
}

#[expect(clippy::unwrap_used, reason = "constant patterns")]
static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let whole = |pattern: &str| Regex::new(&format!("^{pattern}$")).unwrap();
    Patterns {
        alias: whole(&format!(r"(?:var|let|const) (\w+) ?= ?{BODY}")),
        status: whole(
            r"(?:pm\.response\.to\.have\.status|pm\.expect\(pm\.response\.code\)\.to\.(?:be\.)?(?:eql|equal))\((\d{3})\)",
        ),
        header: whole(r#"pm\.response\.to\.have\.header\(["']([\w-]+)["']\)"#),
        equality: whole(&format!(r"pm\.expect\(({BODY}|\w+){MEMBERS}\)\.to\.(?:be\.|deep\.)?(?:eql|equal)\((.+)\)")),
        capture: whole(&format!(
            r#"pm\.(?:environment|collectionVariables|globals|variables)\.set\(["'](\w+)["'], ?({BODY}|\w+){MEMBERS}\)"#
        )),
        wrapper: Regex::new(
            r#"pm\.test\((?:"[^"]*"|'[^']*'|`[^`]*`), ?(?:function ?\(\)|\(\) ?=>) ?\{|\}\)\s*(?:;|$|\n)"#,
        )
        .unwrap(),
    }
});

pub(super) fn source(event: &Value) -> String {
    let lines = &event["script"]["exec"];
    lines
        .as_array()
        .map_or(std::slice::from_ref(lines), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Adds what it understands to the request, and describes what it does not.
pub(super) fn translate(event: &Value, request: &mut Request) -> Option<String> {
    let source = source(event);
    let source = PATTERNS.wrapper.replace_all(&source, ";");
    let statements: Vec<_> = source
        .split([';', '\n'])
        .map(str::trim)
        .filter(|statement| !statement.is_empty() && !statement.starts_with("//"))
        .collect();
    // Under a condition or in a loop, a line no longer means what it says alone.
    let is_plain = event["listen"] == "test"
        && !statements.iter().any(|statement| {
            ["if", "for", "while", "switch", "try"].contains(&statement.split([' ', '(']).next().unwrap_or_default())
        });
    let mut aliases = Vec::new();
    let lost = statements
        .iter()
        .filter(|statement| !is_plain || carry_over(statement, request, &mut aliases).is_none())
        .count();
    (lost > 0).then(|| {
        format!(
            "{} of its {} script",
            crate::text::count(lost, "statement"),
            event["listen"].as_str().unwrap_or("other")
        )
    })
}

fn carry_over(statement: &str, request: &mut Request, aliases: &mut Vec<String>) -> Option<()> {
    let path = |root: &str, members: &str| {
        (root.contains('(') || aliases.iter().any(|alias| alias == root)).then(|| format!("${members}"))
    };
    if let Some(found) = PATTERNS.status.captures(statement) {
        request.assertions.get_or_insert_default().status = found[1].parse().ok();
    } else if let Some(found) = PATTERNS.header.captures(statement) {
        request.assertions.get_or_insert_default().headers.insert(found[1].to_owned(), None);
    } else if let Some(found) = PATTERNS.equality.captures(statement) {
        let literal = &found[3];
        let expected =
            serde_json::from_str::<Value>(literal).ok().filter(|value| !value.is_object()).or_else(|| {
                literal.strip_prefix('\'')?.strip_suffix('\'').filter(|text| !text.contains('\'')).map(Value::from)
            })?;
        let path = path(&found[1], &found[2])?;
        let (path, expected) = path
            .strip_suffix(".length")
            .map_or((path.as_str(), expected.clone()), |path| (path, serde_json::json!({"length": expected})));
        request.assertions.get_or_insert_default().json.insert(path.to_owned(), expected);
    } else if let Some(found) = PATTERNS.capture.captures(statement) {
        request.capture.insert(found[1].to_owned(), Capture::Path(path(&found[2], &found[3])?));
    } else {
        aliases.push(PATTERNS.alias.captures(statement)?[1].to_owned());
    }
    Some(())
}
