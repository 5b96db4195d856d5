//! What can be told of an expression from its text: the names that it uses, and the sides that it compares.

/// The text with the inside of each string and comment blanked out. Code within `${…}` in backticks stays.
fn code_of(source: &str) -> String {
    let (mut code, mut quote, mut is_escaped) = (String::with_capacity(source.len()), None, false);
    for (at, c) in source.char_indices() {
        let is_inside = quote.is_some();
        match quote {
            Some(_) if is_escaped => is_escaped = false,
            Some('"' | '\'') if c == '\\' => is_escaped = true,
            Some(end) if c == end => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            None if source[at..].starts_with("//") => quote = Some('\n'),
            _ => {}
        }
        if is_inside && quote.is_some() {
            code.extend(std::iter::repeat_n(' ', c.len_utf8()));
        } else {
            code.push(c);
        }
    }
    code
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Each word that may be a variable, also as `vars.word` or `vars["word"]`. It may give more, and never fewer.
pub(crate) fn names(source: &str) -> Vec<&str> {
    let (code, mut found) = (code_of(source), Vec::new());
    let starts = code.char_indices().filter(|(at, c)| is_in_name(*c) && !code[..*at].ends_with(is_in_name));
    for (start, _) in starts {
        let end = code[start..].find(|c| !is_in_name(c)).map_or(code.len(), |length| start + length);
        let (before, after) = (&code[..start], &source[end..]);
        let is_member = before.ends_with('.') && !before.ends_with("..") && !before.ends_with("vars.");
        if !is_member && !after.starts_with('(') {
            found.push(&source[start..end]);
        }
        if &source[start..end] == "vars" {
            found.extend(after.strip_prefix("[\"").and_then(|rest| rest.split('"').next()));
        }
    }
    found
}

/// The parts of `source` between those of `operators` that stand outside all brackets.
fn split<'a>(source: &'a str, operators: &[&str]) -> Vec<&'a str> {
    let (code, mut parts, mut start, mut depth) = (code_of(source), Vec::new(), 0, 0_usize);
    for (at, c) in code.char_indices() {
        depth = (depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
        if let Some(operator) =
            operators.iter().find(|operator| depth == 0 && at >= start && code[at..].starts_with(*operator))
        {
            parts.push(source[start..at].trim());
            start = at + operator.len();
        }
    }
    parts.push(source[start..].trim());
    parts
}

/// The values that decide a condition: each side of each comparison, or what a method is called on.
pub(super) fn sides(source: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for condition in split(source, &["&&", "||"]) {
        match &split(condition, &["==", "!=", "<=", ">=", "<", ">", " !in ", " in "])[..] {
            [only] => {
                let only = only.trim_start_matches('!');
                let last = split(only, &["."]).pop().filter(|last| last.ends_with(')') && last.len() < only.len());
                let arguments = only.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
                match (last, arguments) {
                    (Some(call), _) => found.push(only[..only.len() - call.len()].trim_end().trim_end_matches('.')),
                    (None, Some(arguments)) => found.extend(split(arguments, &[","]).into_iter().flat_map(sides)),
                    (None, None) => found.push(only),
                }
            }
            several => found.extend(several),
        }
    }
    // A literal speaks for itself.
    found.retain(|side| {
        side.contains("()") && *side != "()"
            || names(side).iter().any(|name| !name.starts_with(char::is_numeric) && !["true", "false"].contains(name))
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_leave_out_members_calls_and_text() {
        assert_eq!(
            names(r#"json.a + len(b) + "c \" d" + vars.e + vars["f-g"] // h"#),
            ["json", "b", "vars", "e", "vars", "f-g"]
        );
    }

    #[test]
    fn the_sides_of_a_condition_are_found() {
        for (source, expected) in [
            ("json.free == stock - 3", &["json.free", "stock - 3"][..]),
            (r#"a != "x == y" && b.filter(|n| n > 1).len() <= 2"#, &["a", "b.filter(|n| n > 1).len()"]),
            (r#"!json.tags.contains("é")"#, &["json.tags"]),
            ("matches(body, pattern) || !(a < now())", &["body", "pattern", "a", "now()"]),
        ] {
            assert_eq!(sides(source), expected);
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_can_be_read(source in r#"([a-c.é"'\\(){}!<=, ]|vars|&&|//){0,24}"#) {
            assert!(names(&source).into_iter().chain(sides(&source)).all(|part| source.contains(part)));
        }
    }
}
