//! Names of resources and of the members that identify them.

/// A name in lower case, without anything but letters and digits.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The words of a name in any style, in lower case: `taskIDs` is `task` and `ids`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.extend(c.to_lowercase());
        }
        after_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The kind of resource that a name speaks of: `flow_runs` is `flowrun`.
pub(crate) fn kind(name: &str) -> String {
    const ENDINGS: [(&str, &str); 9] = [
        ("ies", "y"),
        ("sses", "ss"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("xes", "x"),
        ("uses", "us"),
        ("ss", "ss"),
        ("us", "us"),
        ("s", ""),
    ];
    let name = plain(name);
    let singular =
        ENDINGS.iter().find_map(|(plural, singular)| Some(format!("{}{singular}", name.strip_suffix(plural)?)));
    singular.unwrap_or(name)
}

pub(crate) fn is_plural(name: &str) -> bool {
    kind(name) != plain(name)
}

/// Members that identify a resource, the likeliest first.
const IDENTIFIERS: [&str; 16] = [
    "id",
    "uuid",
    "uid",
    "name",
    "key",
    "slug",
    "number",
    "login",
    "username",
    "code",
    "sha",
    "index",
    "path",
    "identifier",
    "guid",
    "title",
];

/// The members that tell the elements of a list apart, as they are spelt, the surest first.
pub(crate) const TELLING_APART: [&str; 5] = ["id", "_id", "uuid", "key", "name"];

/// How likely a member of this plain name is to identify its resource: 0 for the likeliest.
pub(crate) fn identifier_rank(member: &str) -> Option<usize> {
    IDENTIFIERS.iter().position(|known| *known == member)
}

/// A plain name as the identifier that it is, if it is one.
pub(crate) fn identifier(member: &str) -> Option<&'static str> {
    IDENTIFIERS.into_iter().find(|known| *known == member)
}

/// The identifier that a member is for a resource of this kind: both `id` and `bookid` are a book's `id`.
pub(crate) fn identifies(member: &str, kind: &str) -> Option<&'static str> {
    identifier(member.strip_prefix(kind).filter(|rest| !rest.is_empty()).unwrap_or(member))
}

/// Whether a member of this plain name is an id, which a server usually hands out.
pub(crate) fn is_id(member: &str) -> bool {
    matches!(member, "id" | "uuid" | "uid" | "guid" | "pk")
}

/// Whether it is a name that people choose, and by which a server may find a resource that is already there.
pub(crate) fn is_unique_name(member: &str) -> bool {
    matches!(
        member,
        "name" | "key" | "slug" | "number" | "login" | "username" | "code" | "email" | "sku" | "identifier" | "title"
    )
}

/// Whether so many kinds have a member of this name that it says nothing of the kind.
pub(crate) fn is_unspecific(member: &str) -> bool {
    is_id(member) || matches!(member, "name" | "key" | "index")
}

/// Whether a kind is a role that a user plays.
pub(crate) fn is_person(kind: &str) -> bool {
    const PEOPLE: [&str; 12] = [
        "user",
        "owner",
        "author",
        "assignee",
        "member",
        "collaborator",
        "creator",
        "reviewer",
        "account",
        "follower",
        "subscriber",
        "sender",
    ];
    PEOPLE.contains(&kind)
}

/// Whether a segment of a path, without an id after it, stands for whoever is logged in.
pub(crate) fn is_caller(segment: &str) -> bool {
    matches!(segment, "me" | "self" | "user" | "account" | "profile" | "current" | "currentuser")
}

/// A name such as `bookId` as the kind of resource and its member: `book` and `id`.
pub(crate) fn split_name(name: &str) -> Option<(String, &'static str)> {
    let name = kind(name);
    IDENTIFIERS
        .iter()
        .filter_map(|member| Some((name.strip_suffix(member).filter(|stem| stem.len() > 1)?, *member)))
        .max_by_key(|(stem, member)| (name.contains("uuid") == (*member == "uuid"), stem.len()))
        .map(|(stem, member)| (kind(stem), member))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_kinds() {
        assert_eq!(
            ["flow_runs", "Categories", "branches", "statuses", "status", "indexes", "releases"].map(kind),
            ["flowrun", "category", "branch", "status", "status", "index", "release"]
        );
        assert_eq!(
            ["bookId", "label_ids", "parentUuid", "id"].map(split_name),
            [Some(("book".into(), "id")), Some(("label".into(), "id")), Some(("parent".into(), "uuid")), None]
        );
        assert_eq!(words("bulk-deleteTaskIDs"), ["bulk", "delete", "task", "ids"]);
    }
}
