//! Which headers count, and what a change in one risks.

use super::{Category, Noise, Rating, Reply, Risk};

/// Letter case, spaces and `charset=utf-8` make no difference.
pub(super) fn is_same_type(old: &str, new: &str) -> bool {
    let parts = |text: &str| {
        text.to_ascii_lowercase()
            .replace([' ', '"'], "")
            .split(';')
            .filter(|part| !matches!(*part, "" | "charset=utf-8") && !part.starts_with("boundary="))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    parts(old) == parts(new)
}

/// The risk of a header that was `old` and is `new`, where they differ.
pub(super) fn risk(name: &str, had: bool, has: bool, status: u16) -> Risk {
    match (name, had, has) {
        ("content-type", ..) => Risk::High,
        ("location", _, false) if status == 201 || status / 100 == 3 => Risk::High,
        (_, false, _) => Risk::Low,
        _ => Risk::Medium,
    }
}

pub(super) fn compare(old: &Reply, new: &Reply, noise: &Noise, rating: &mut Rating, rules_used: &mut Vec<String>) {
    for name in old.headers.keys().chain(new.headers.keys().filter(|name| !old.headers.contains_key(*name))) {
        let rules: Vec<_> =
            noise.ignore_headers.iter().filter(|rule| rule.eq_ignore_ascii_case(name)).cloned().collect();
        let (before, after) = (old.headers.get(name), new.headers.get(name));
        let what = match (before, after) {
            (Some(before), Some(after))
                if before == after || !rules.is_empty() || (name == "content-type" && is_same_type(before, after)) =>
            {
                None
            }
            (Some(_), Some(_)) => Some("changed"),
            (None, _) => Some("is new"),
            (_, None) => Some("is gone"),
        };
        rules_used.extend(rules);
        if let Some(what) = what {
            rating.because(risk(name, before.is_some(), after.is_some(), new.status), Category::HeaderChanged, || {
                format!("the header {name} {what}")
            });
        }
    }
}
