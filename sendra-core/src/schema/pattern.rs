//! An ECMA-262 pattern, compiled on first use, for matching and for making text that matches.

use std::sync::OnceLock;

use rand::RngExt;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::Rng;
use crate::limits;

/// How far `*` and `+` repeat, for short, middling and long text.
const REPEATS: [u32; 3] = [6, 24, 300];

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: String,
    matcher: OnceLock<Option<fancy_regex::Regex>>,
    samplers: OnceLock<Vec<rand_regex::Regex>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), matcher: OnceLock::new(), samplers: OnceLock::new() }
    }

    /// Nothing, if the pattern cannot be compiled or cannot finish with this text.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let compile = || {
            fancy_regex::RegexBuilder::new(&in_rust_syntax(&self.source)?)
                .backtrack_limit(100_000)
                .delegate_size_limit(limits::PATTERN_BYTES)
                .build()
                .ok()
        };
        self.matcher.get_or_init(compile).as_ref()?.is_match(text).ok()
    }

    /// Text that is likely to match, and to have `length` characters or more.
    pub fn sample(&self, rng: &mut Rng, length: usize) -> Option<String> {
        let samplers = self.samplers.get_or_init(|| {
            let source = without_look_around(&self.source);
            let hir = in_rust_syntax(&source).and_then(|rust| regex_syntax::parse(&rust).ok()).map(|hir| tamed(&hir));
            let samplers = REPEATS.iter().filter_map(|&most| rand_regex::Regex::with_hir(hir.clone()?, most).ok());
            samplers.filter(|sampler| sampler.capacity() <= limits::GENERATED_CHARS).collect()
        });
        let reaching = REPEATS.iter().position(|&most| most as usize > length).unwrap_or(REPEATS.len());
        let chosen = reaching.max(usize::from(rng.random_ratio(1, 4))).min(samplers.len().checked_sub(1)?);
        rng.sample::<Result<String, _>, _>(&samplers[chosen]).ok()
    }
}

fn in_rust_syntax(source: &str) -> Option<String> {
    jsonschema_regex::to_rust_regex(&super::pattern_quirks::strict(source)).ok().map(Into::into)
}

/// Drops look-around, which the sampler cannot follow. What it makes is matched against the whole pattern anyway.
fn without_look_around(source: &str) -> String {
    let (mut kept, mut skipped_depth, mut escaped, mut in_class) = (String::new(), 0, false, false);
    for (at, c) in source.char_indices() {
        let is_syntax = !escaped && !in_class;
        let opens = is_syntax
            && c == '('
            && (skipped_depth > 0
                || ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|start| source[at..].starts_with(start)));
        skipped_depth += usize::from(opens);
        if skipped_depth == 0 {
            kept.push(c);
        } else if is_syntax && c == ')' {
            skipped_depth -= 1;
        }
        in_class = if escaped { in_class } else { c == '[' || (in_class && c != ']') };
        escaped = !escaped && c == '\\';
    }
    kept
}

/// Removes anchors, and narrows wide classes to characters that survive any trip.
fn tamed(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Capture(group) => tamed(&group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(tamed).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(tamed).collect()),
        HirKind::Repetition(repeat) => Hir::repetition(Repetition { sub: Box::new(tamed(&repeat.sub)), ..*repeat }),
        HirKind::Class(Class::Unicode(class)) => {
            let within = |ranges: &[(char, char)]| {
                let mut narrowed =
                    ClassUnicode::new(ranges.iter().map(|&(start, end)| ClassUnicodeRange::new(start, end)));
                narrowed.intersect(class);
                (!narrowed.ranges().is_empty()).then_some(narrowed)
            };
            let is_wide = class.iter().map(ClassUnicodeRange::len).sum::<usize>() > 95;
            let plain = is_wide
                .then(|| within(&[('0', '9'), ('A', 'Z'), ('a', 'z'), ('!', '!'), ('-', '-'), ('@', '@'), ('_', '_')]))
                .flatten();
            Hir::class(Class::Unicode(plain.or_else(|| within(&[(' ', '~')])).unwrap_or_else(|| class.clone())))
        }
        _ => hir.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    #[test]
    fn anchors_and_look_ahead_do_not_stop_sampling() {
        let mut rng = Rng::seed_from_u64(1);
        for source in [r"^\d{3}-[A-Z]+$", r"^(?=.*\d)(?!x)[a-z0-9]{8,}$", r"\bab[(?=]\b.", "^[^/]+$"] {
            let pattern = Pattern::new(source);
            assert!(
                (0..50).filter_map(|_| pattern.sample(&mut rng, 0)).any(|text| pattern.matches(&text) == Some(true)),
                "{source}"
            );
        }
    }

    #[test]
    fn a_pattern_too_large_is_left_unjudged() {
        let pattern = Pattern::new("((a{1000}){1000}){1000}");
        assert_eq!((pattern.matches("a"), pattern.sample(&mut Rng::seed_from_u64(1), 0)), (None, None));
    }
}
