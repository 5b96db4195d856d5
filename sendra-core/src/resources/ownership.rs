//! Which inputs of a write say what it is about, and which values could name something that somebody else made.

use super::{identifies, is_id, is_plural, is_unique_name, kind, split_name, words};
use crate::schema::FRESH;

/// No server has handed out so many ids, and the ones that are invented here are larger.
const FIRST_UNLIKELY_ID: u128 = 1_000_000_000;
/// Text of this length that was drawn at random matches nothing by chance.
const UNGUESSABLE_LENGTH: usize = 12;

/// What an input is to the write that holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It says which resources are written: `id`, `task_ids`.
    Target,
    /// It points to one other resource: `project_id`.
    Reference,
    /// A server may find a resource by it, and replace that: `name`, `key`.
    Name,
}

/// The role of a member or parameter. `subject` is the kind that the operation is about, and `is_kind` tells the kinds
/// that the API has.
pub(crate) fn role_of(name: &str, subject: &str, is_kind: &dyn Fn(&str) -> bool) -> Option<Role> {
    let own = kind(name);
    if is_id(&own) || identifies(&own, subject).is_some_and(is_id) {
        return Some(Role::Target);
    }
    if is_unique_name(&own) || identifies(&own, subject).is_some_and(is_unique_name) {
        return Some(if is_plural(name) { Role::Target } else { Role::Name });
    }
    let last_word = words(name).pop().map(|word| kind(&word)).unwrap_or_default();
    let points_elsewhere = is_id(&last_word)
        || is_kind(&own)
        || is_kind(&last_word)
        || split_name(name).is_some_and(|(stem, _)| is_kind(&stem));
    points_elsewhere.then_some(if is_plural(name) || own == subject { Role::Target } else { Role::Reference })
}

/// Whether an input of this name takes in what it does not name, as `except_ids`, `after_id` and `sort_key` do.
pub(crate) fn widens_a_filter(name: &str) -> bool {
    const WORDS: &str = "not except exclude excluded excluding keep skip before after since until min max gt gte lt lte \
        ne nin sort by fields expand embed cursor page new to reassign transfer replacement idempotency api";
    words(name).iter().any(|word| WORDS.split(' ').any(|known| known == word))
}

/// Whether a server could read this as a number, as many do with `"6"`, `"6abc"` and `true`.
pub(crate) fn is_numeric(text: &str) -> bool {
    let start = text.trim_start_matches([' ', '\t', '+', '-', '"', '[', '.']);
    let is_hash = start.len() >= UNGUESSABLE_LENGTH && start.chars().skip(2).any(|c| c.is_alphabetic() && c != 'e');
    (start.starts_with(char::is_numeric) && !is_hash) || matches!(text, "true" | "false")
}

/// Whether a value could reach beyond the place where it is put: to another path, or into a query of the database.
pub(crate) fn leaves_its_place(text: &str) -> bool {
    text.contains(['/', '\\']) || text.starts_with("..") || text.contains("' OR")
}

/// Whether a value that no reply gave could be, or be coerced to, the id or name of something that exists.
pub(crate) fn could_exist(text: &str) -> bool {
    if text.contains("' OR") {
        return true;
    }
    if FRESH.is_match(text) && !is_numeric(text) {
        return false;
    }
    if is_numeric(text) {
        let digits: String =
            text.trim_start_matches([' ', '+', '-']).chars().take_while(char::is_ascii_digit).collect();
        let is_huge = digits.len() > 38 || text.parse::<f64>().is_ok_and(|number| number.abs() > 1e38);
        // Cut to 32 bits, 4294967297 is 1.
        let is_unlikely = |id: u128| id >= FIRST_UNLIKELY_ID && !(1..1_000_000).contains(&(id % (1 << 32)));
        return !is_huge && !digits.parse().is_ok_and(is_unlikely);
    }
    let is_pattern = text.contains(['*', '%']) || text == "_";
    let is_word = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@ ".contains(c));
    // An invented word that a limit on length has cut still starts as they all do.
    let is_ours = text.starts_with("zq");
    is_pattern || (is_word && text.len() < UNGUESSABLE_LENGTH && !is_ours && text.contains(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_server_may_coerce_to_a_small_id_could_exist() {
        for text in
            ["6", " 6", "+6", "6.0", "6abc", "\"1\"", "true", "0", "-1", "1e3", "4294967297", "٣", "*", "me", "admin"]
        {
            assert!(could_exist(text), "{text}");
        }
        for text in
            ["zqabcdef", "1900000123", "2147483647", "9223372036854775808", "1e+308", "", "~!", "3fa9c2d47be81a05"]
        {
            assert!(!could_exist(text), "{text}");
        }
    }

    #[test]
    fn roles_follow_from_names() {
        let role = |name| role_of(name, "task", &|kind| ["task", "project"].contains(&kind));
        assert_eq!(["id", "ids", "taskId", "label_ids", "projects"].map(role), [Some(Role::Target); 5]);
        assert_eq!(["project_id", "project", "ownerID"].map(role), [Some(Role::Reference); 3]);
        assert_eq!(["key", "task_name"].map(role), [Some(Role::Name); 2]);
        assert_eq!(["valid", "paid", "estimate"].map(role), [None; 3]);
    }
}
