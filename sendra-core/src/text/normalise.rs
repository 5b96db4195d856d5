//! Rewrites YAML for what `serde_yaml` would get wrong: it takes `<<` for an ordinary key, and rounds long numbers.

use std::borrow::Cow;
use std::collections::HashSet;

use super::outline::{Kind, Outline};
use super::{is_unprintable, long};
use crate::{Error, Result};

/// Put before a long number. A place that takes text ignores it, and one that takes any value reads the digits.
const EXACT_TAG: &str = "!exact ";

/// The same data with its merges done and its long numbers tagged. Each value stays on its line if it can, so that
/// an error names the right one. The source must be well-formed YAML.
pub(super) fn normalised(source: &str) -> Result<Cow<'_, str>> {
    let (root, malformed) = Outline::read_up_to_error(source)?;
    if let Some(mut error) = malformed.filter(|_| would_be_misread(source)) {
        error.cause.push_str("; a file with merges or very long numbers must be valid YAML 1.2");
        return Err(error);
    }
    if !needs_it(&root) {
        return Ok(source.into());
    }
    let mut writer = Writer { text: String::new(), line: 1 };
    writer.node(&root).map_err(|line| {
        Error::new("`<<` merges a mapping or a list of mappings; put a key of that name in quotes")
            .at_line(Some(line), source)
    })?;
    Ok(writer.text.into())
}

/// A quick test that spares nearly every file a second reading.
pub(super) fn may_need_it(source: &str) -> bool {
    source.contains("<<") || !long::survives_parsing(source)
}

/// For a file that only `serde_yaml` can read, which keeps whole integers of up to 128 bits.
fn would_be_misread(source: &str) -> bool {
    let mut words = source.split(|c: char| c.is_whitespace() || "[]{},".contains(c));
    words.any(|word| word == "<<:" || (is_long(word) && word.parse::<i128>().is_err()))
}

fn is_merge(key: &Outline) -> bool {
    key.kind == Kind::Plain && key.text == "<<"
}

/// Digits beyond the range of a float are text to YAML, and are written without quotes.
fn is_long(word: &str) -> bool {
    long::is_long(word) && word.parse::<f64>().is_ok_and(f64::is_finite)
}

fn is_long_number(node: &Outline) -> bool {
    node.kind == Kind::Plain && is_long(&node.text)
}

fn needs_it(node: &Outline) -> bool {
    is_long_number(node) || is_merge(node) || node.children.iter().any(|child| needs_it(child))
}

/// The members of a mapping, with those that it merges in the place of the `<<`. Fails with the line of a bad merge.
fn merged(mapping: &Outline) -> std::result::Result<Vec<(&Outline, &Outline)>, usize> {
    let mut taken: HashSet<_> = mapping.keys().collect();
    let mut all = Vec::new();
    for (key, value) in mapping.members() {
        if !is_merge(key) {
            all.push((key, value));
            continue;
        }
        let sources =
            if value.kind == Kind::List { value.children.iter().map(|item| &**item).collect() } else { vec![value] };
        for source in sources {
            if source.kind != Kind::Mapping {
                return Err(key.line);
            }
            all.extend(merged(source)?.into_iter().filter(|(key, _)| taken.insert(&key.text)));
        }
    }
    Ok(all)
}

struct Writer {
    text: String,
    line: usize,
}

impl Writer {
    fn node(&mut self, node: &Outline) -> std::result::Result<(), usize> {
        while self.line < node.line {
            self.text.push_str("\n ");
            self.line += 1;
        }
        match node.kind {
            Kind::Mapping => {
                self.text.push('{');
                for (key, value) in merged(node)? {
                    self.text.push_str("? ");
                    self.node(key)?;
                    self.text.push_str(" : ");
                    self.node(value)?;
                    self.text.push_str(" , ");
                }
                self.text.push('}');
            }
            Kind::List => {
                self.text.push('[');
                for item in &node.children {
                    self.node(item)?;
                    if item.kind == Kind::Plain && item.text.is_empty() {
                        self.text.push('~');
                    }
                    self.text.push_str(" , ");
                }
                self.text.push(']');
            }
            Kind::Plain | Kind::Text => self.scalar(node),
        }
        Ok(())
    }

    fn scalar(&mut self, node: &Outline) {
        if is_long_number(node) {
            self.text.push_str(EXACT_TAG);
        }
        // Anything else without quotes can only be text.
        let may_be_typed = node.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._~".contains(&byte));
        if node.kind == Kind::Plain && may_be_typed && !node.text.chars().all(|c| c == '-' && !node.text.is_empty()) {
            return self.text.push_str(&node.text);
        }
        if node.kind == Kind::Plain && node.text.is_empty() {
            return;
        }
        self.text.push('"');
        for c in node.text.chars() {
            if c.is_control() || is_unprintable(c) || matches!(c, '"' | '\\') {
                self.text.push_str(&format!("\\u{:04x}", u32::from(c)));
            } else {
                self.text.push(c);
            }
        }
        self.text.push('"');
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::text::yaml::{Json, parse};

    #[test]
    fn merges_nest_and_the_nearest_key_wins() {
        let source =
            "a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 'a\"\\ b'}\nc:\n  <<: [*b, {x: 2, z: }]\n  '<<': [a b, '-']\n";
        assert_eq!(
            parse::<Json>(source).unwrap().0["c"],
            json!({"x": 1, "y": "a\"\\ b", "z": null, "<<": ["a b", "-"]})
        );
        assert_eq!(parse::<Json>("a: 1\nb:\n  <<: 5\n").err().unwrap().line, Some(3));
        assert_eq!(parse::<Json>("a: {<<: {x: 1}}\nb: [-]\n").err().unwrap().line, Some(2));
        assert_eq!(parse::<Json>("a: 1 << 2\nb: [-]\n").unwrap().0, json!({"a": "1 << 2", "b": ["-"]}));
        assert_eq!(parse::<Json>("a: {<<: {x: 1}}\n\nb: 1\nb: 2\n").err().unwrap().line, Some(4));
    }
}
