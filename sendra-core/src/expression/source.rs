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

/// The variables that a script sets, as `vars.name = …` or `vars["name"] = …`.
pub(crate) fn assigned(source: &str) -> impl Iterator<Item = &str> {
    source.split("vars").skip(1).filter_map(|rest| {
        let (name, after) = match rest.strip_prefix("[\"") {
            Some(quoted) => quoted.split_once("\"]")?,
            None => rest.strip_prefix('.').and_then(|rest| Some(rest.split_at(rest.find(|c| !is_in_name(c))?)))?,
        };
        let after = after.trim_start().trim_start_matches(['+', '-']);
        (after.starts_with('=') && !after.starts_with("==")).then_some(name)
    })
}

/// What Rhai would take, and would not do as it reads: the cause, and where it lies.
pub(super) fn pitfall(source: &str) -> Option<(String, usize)> {
    const IN_PLACE: [(&str, &str); 5] = [
        (".sort(", "sorted"),
        (".reverse(", "reversed"),
        (".dedup(", "unique"),
        (".trim(", "trimmed"),
        (".replace(", "replaced"),
    ];
    let code = code_of(source);
    if !code.contains("let ") {
        if let Some((at, (call, instead))) = IN_PLACE.iter().find_map(|pair| Some((code.find(pair.0)?, pair))) {
            return Some((format!("`{}` gives no value; use `{instead}`", &call[1..call.len() - 1]), at));
        }
        if split(source, &[";"]).iter().filter(|part| !part.is_empty()).count() > 1 {
            return Some((
                "only the last of several statements would count; write a list, or join them with &&".into(),
                code.find(';')?,
            ));
        }
    }
    let mut lookups =
        code.match_indices("headers[\"").filter(|(at, _)| !code[..*at].ends_with(|c| c == '.' || is_in_name(c)));
    let (at, _) = lookups.find(|(at, start)| {
        source[at + start.len()..].split('"').next().is_some_and(|name| name.contains(char::is_uppercase))
    })?;
    Some(("the names in `headers` are in lower case".into(), at))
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
    fn what_would_pass_unseen_is_refused() {
        for source in ["a == 1; b", "a.map(|x| x.n).sort() == b.sort()", r#"headers["Link"] == ()"#] {
            assert!(pitfall(source).is_some(), "{source}");
        }
        for source in ["a == 1;", r#"a == "x;y.sort(""#, "let b = a; b.sort(); b == a", r#"json.headers["Link"] == ()"#]
        {
            assert_eq!(pitfall(source), None);
        }
        assert_eq!(Vec::from_iter(assigned(r#"vars.a = vars.b; vars["c-d"] += 1; vars.e == 1"#)), ["a", "c-d"]);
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
                pitfall(&source);
    assert!(names(&source).into_iter().chain(assigned(&source)).chain(sides(&source)).all(|part| source.contains(part)));
            }
        }
}
