//! Sends a JSON body that is not JSON.

use rand::seq::IndexedRandom;

use super::{Edit, MutationSite, Mutator, Operator, WireChange};

pub(super) const OPERATOR: Operator = Operator { keyword: Some("syntax"), ..Operator::new("notJson", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    at.is_json_body()
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let text = mutator.current.to_string();
    let (start, end) = text.split_at(text.floor_char_boundary(text.len() - 1));
    let damaged = [
        (start.to_owned(), "JSON that is cut off"),
        ("this is not JSON".to_owned(), "plain words"),
        (format!("{text} more"), "JSON with a word after it"),
        (text.replacen('"', "\"\n", 1), "a raw newline in a string"),
        (text.replacen("\":", "\" ", 1), "JSON without a colon"),
        (format!("{start},{end}"), "a trailing comma"),
    ];
    let invalid: Vec<_> = damaged
        .into_iter()
        .filter(|(text, _)| !text.is_empty() && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err())
        .collect();
    invalid.choose(mutator.maker.rng).map(|(text, how)| Edit::wire_change(WireChange::Bytes(text.clone()), *how))
}
