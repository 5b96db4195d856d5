//! Rewrites what JavaScript accepts in a pattern for the sake of old web pages (ECMA-262, annex B.1.2) in the strict
//! syntax: `\_`, `[\w-.]`, a lone `{` or `]`, `[^]`, octal escapes.

/// The same pattern, in a form that a strict parser reads as JavaScript would.
pub(super) fn strict(source: &str) -> String {
    let groups = source.matches('(').count();
    let (mut rest, mut out) = (source, String::new());
    while let Some(c) = next(&mut rest) {
        match c {
            '\\' => match escape(&mut rest, Some(groups)) {
                Atom::Literal(c) => push_literal(&mut out, c),
                Atom::Other(text) => out.push_str(&text),
            },
            '[' => class(&mut rest, &mut out),
            '{' => match quantifier(rest) {
                Some(length) => {
                    out.extend(["{", &rest[..length]]);
                    rest = &rest[length..];
                }
                None => push_literal(&mut out, c),
            },
            '}' | ']' => push_literal(&mut out, c),
            _ => out.push(c),
        }
    }
    out
}

enum Atom {
    Literal(char),
    /// A class such as `\d`, an assertion or a back-reference, as it is to be written.
    Other(String),
}

fn next(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn take<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken
}

fn push_literal(out: &mut String, c: char) {
    if c.is_ascii_alphanumeric() || !c.is_ascii() {
        out.push(c);
    } else {
        out.push_str(&format!("\\x{:02x}", u32::from(c)));
    }
}

/// The length of the `2}`, `2,}` or `2,5}` that follows a brace.
fn quantifier(rest: &str) -> Option<usize> {
    let (inside, _) = rest.split_once('}')?;
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    (!least.is_empty() && is_number(least) && is_number(most)).then_some(inside.len() + 1)
}

/// What follows a backslash. Inside a class there are no `groups` to refer to.
fn escape(rest: &mut &str, groups: Option<usize>) -> Atom {
    let start = *rest;
    let Some(c) = next(rest) else { return Atom::Other("\\".into()) };
    let run = |text: &str, is_part: fn(&u8) -> bool| text.bytes().take_while(is_part).count();
    let through =
        |text: &str, open: char, close: char| text.find(close).filter(|_| text.starts_with(open)).map(|at| at + 1);
    let length = match c {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' | 't' | 'n' | 'r' | 'f' | 'v' => Some(0),
        'b' if groups.is_none() => return Atom::Literal('\x08'),
        'b' | 'B' if groups.is_some() => Some(0),
        'p' | 'P' => through(rest, '{', '}'),
        'k' => through(rest, '<', '>'),
        'x' => (run(rest, u8::is_ascii_hexdigit) >= 2).then_some(2),
        'u' if run(rest, u8::is_ascii_hexdigit) >= 4 => Some(4),
        'u' => through(rest, '{', '}'),
        'c' if run(rest, u8::is_ascii_alphabetic) > 0 => Some(1),
        // Those who write these mean the anchors of Ruby and Java, not the letters that JavaScript would see.
        'A' if groups.is_some() => return Atom::Other("^".into()),
        'z' | 'Z' if groups.is_some() => return Atom::Other("$".into()),
        '0'..='9' => {
            let digits = run(start, u8::is_ascii_digit);
            if start[..digits].parse().is_ok_and(|number: usize| c != '0' && Some(number) <= groups) {
                Some(digits - 1)
            } else {
                let octal = run(start, |byte| (b'0'..=b'7').contains(byte)).min(if c <= '3' { 3 } else { 2 });
                let Ok(code) = u8::from_str_radix(&start[..octal], 8) else { return Atom::Literal(c) };
                *rest = &start[octal..];
                return Atom::Literal(code.into());
            }
        }
        _ => None,
    };
    match length {
        Some(length) => Atom::Other(format!("\\{c}{}", take(rest, length))),
        None => Atom::Literal(c),
    }
}

fn class(rest: &mut &str, out: &mut String) {
    for (written, meant) in [("^]", r"[\s\S]"), ("]", r"[^\s\S]")] {
        if let Some(after) = rest.strip_prefix(written) {
            *rest = after;
            return out.push_str(meant);
        }
    }
    out.push('[');
    if rest.starts_with('^') {
        out.push_str(take(rest, 1));
    }
    let atom = |rest: &mut &str, out: &mut String| -> Option<bool> {
        let c = next(rest)?;
        match if c == '\\' { escape(rest, None) } else { Atom::Literal(c) } {
            Atom::Literal(c) => push_literal(out, c),
            Atom::Other(text) => {
                out.push_str(&text);
                return Some(!is_set(&text));
            }
        }
        Some(true)
    };
    while !rest.starts_with(']') {
        let Some(is_one_character) = atom(rest, out) else { return };
        if rest.starts_with('-') && !rest.starts_with("-]") {
            *rest = &rest[1..];
            // Beside a set such as `\w`, a hyphen is itself.
            out.push_str(if is_one_character && !is_set(rest) { "-" } else { r"\x2d" });
            atom(rest, out);
        }
    }
    out.push_str(take(rest, 1));
}

fn is_set(text: &str) -> bool {
    text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']))
}

#[cfg(test)]
mod tests {
    use crate::schema::Pattern;

    #[test]
    fn what_javascript_accepts_matches_as_it_does_there() {
        for (source, matching, other) in [
            (r"^[\w-.]+$", "a-.", "a/"),
            (r"^[a-\d]$", "-", "b"),
            (r"^\_\@\e\<$", "_@e<", "_@"),
            (r"^a{,2}}]$", "a{,2}}]", "aa"),
            (r"^{\w+}$", "{a}", "a"),
            (r"^[^]a[]?$", "\na", "a"),
            (r"^\101\8\0$", "A8\0", "101"),
            (r"^(a)\1\x4$", "aax4", "ax4"),
            (r"^[[:a:]]$", "a]", "a"),
            (r"^[+--a&&~~]$", ",", "b"),
            (r"^(?<n>a)\k<n>[\b]\u0041\cJ$", "aa\x08A\n", "a"),
            (r"^\p{L}[\u0000-\u007F]$", "éa", "aé"),
        ] {
            let pattern = Pattern::new(source);
            assert_eq!((pattern.matches(matching), pattern.matches(other)), (Some(true), Some(false)), "{source}");
        }
    }
}
