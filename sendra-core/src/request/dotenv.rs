//! `.env` files. Libraries expand `$word` to nothing when no such variable is set, which silently cuts passwords and
//! hashes; here a `$` is itself, and only `${NAME}` reads a variable.

use std::collections::BTreeMap;

use crate::{Error, Result};

/// No error quotes the line, which may hold a secret.
pub(super) fn parse(text: &str, known: &mut BTreeMap<String, String>) -> Result<()> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut rest = text.as_str();
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return Ok(());
        }
        if rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
            continue;
        }
        let (name, value, after) = entry(rest, known).map_err(|cause| {
            let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
            Error { line: Some(line), ..Error::new(cause) }
        })?;
        known.insert(name.to_owned(), value);
        rest = after;
    }
}

/// The name and value at the start of `text`, and what follows them.
fn entry<'a>(
    text: &'a str,
    known: &BTreeMap<String, String>,
) -> std::result::Result<(&'a str, String, &'a str), String> {
    let text = text.strip_prefix("export ").unwrap_or(text);
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    let (name, rest) = text
        .split_once('=')
        .map(|(name, rest)| (name.trim_matches([' ', '\t']), rest))
        .filter(|(name, _)| is_name(name))
        .ok_or("expected NAME=value")?;
    let start = rest.trim_start_matches([' ', '\t']);
    let unclosed = "a quote is never closed";
    let (value, after) = if let Some(inside) = start.strip_prefix('\'') {
        let (value, after) = inside.split_once('\'').ok_or(unclosed)?;
        (value.to_owned(), after)
    } else if let Some(inside) = start.strip_prefix('"') {
        let end = closing_quote(inside).ok_or(unclosed)?;
        (expanded(&inside[..end], true, known)?, &inside[end + 1..])
    } else {
        let (line, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
        let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
        (expanded(line[..comment.unwrap_or(line.len())].trim(), false, known)?, after)
    };
    let beside = after.trim_start_matches([' ', '\t']);
    if !beside.is_empty() && !beside.starts_with(['\n', '#']) {
        return Err("there is more after the closing quote; put the whole value in one pair of quotes".into());
    }
    Ok((name, value, after))
}

fn closing_quote(inside: &str) -> Option<usize> {
    let mut bytes = inside.bytes().enumerate();
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at),
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}

fn expanded(mut rest: &str, is_quoted: bool, known: &BTreeMap<String, String>) -> std::result::Result<String, String> {
    let mut value = String::new();
    while let Some(at) = rest.find(['\\', '$']) {
        value.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some((name, after)) = rest.strip_prefix("${").and_then(|inside| inside.split_once('}')) {
            let found = std::env::var(name).ok().or_else(|| known.get(name).cloned());
            value.push_str(
                &found.ok_or("a `${…}` names no variable; put the value in single quotes to keep it as it is")?,
            );
            rest = after;
            continue;
        }
        let (meaning, length) = match rest.as_bytes() {
            [b'\\', b'$', ..] => ("$", 2),
            [b'\\', b'n', ..] if is_quoted => ("\n", 2),
            [b'\\', b'"' | b'\\', ..] if is_quoted => (&rest[1..2], 2),
            _ => (&rest[..1], 1),
        };
        value.push_str(meaning);
        rest = &rest[length..];
    }
    Ok(value + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_what_was_written() {
        for (written, value) in [
            ("pa$sword1", "pa$sword1"),
            ("$2b$12$abc", "$2b$12$abc"),
            (r#""a$b \"c\"\n" # note"#, "a$b \"c\"\n"),
            ("'${A}\r\nb'", "${A}\nb"),
            (" two words # note", "two words"),
            (r"a#b\c", r"a#b\c"),
            ("${SENDRA_TEST_A}/x", "1/x"),
        ] {
            let mut known = BTreeMap::new();
            parse(&format!("# comment\nexport SENDRA_TEST_A=1\r\nB={written}\n"), &mut known).unwrap();
            assert_eq!(known["B"], value);
        }
        for wrong in ["B='a", "B", "B=${SENDRA_TEST_UNSET}", "B='a'b"] {
            assert_eq!(parse(&format!("A=1\n\n{wrong}\n"), &mut BTreeMap::new()).unwrap_err().line, Some(3));
        }
    }
}
