//! An input that consumes a value from an earlier reply, and how well a value suits it, judged by names alone.

use serde_json::Value;

use crate::resources::{
    could_exist, identifier, identifier_rank, is_id, is_numeric, is_person, is_unspecific, kind, plain, split_name,
};

/// A place that needs a value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Consumer {
    /// Its name, in lower case without punctuation.
    pub name: String,
    pub singular: String,
    /// For a parameter in a path, the shape of the path up to it.
    pub shape: Option<String>,
    /// The kinds of resource that it may name.
    pub kinds: Vec<String>,
    /// The member of such a resource that its name asks for.
    pub member: Option<&'static str>,
}

/// Where seen values are kept: one member of one kind of resource.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub kind: String,
    pub member: String,
    /// For a value that worked in a path, the shape of the path up to it.
    pub shape: Option<String>,
    /// The run created the resource.
    pub created: bool,
}

impl Consumer {
    /// `within` is the kind of resource that the place is a member of.
    pub fn named(name: &str, within: Option<&str>) -> Self {
        let own = kind(name);
        let (kinds, member) = match (identifier(&own).filter(|own| *own != "username"), split_name(name)) {
            (Some(member), _) => (within.map(kind).into_iter().collect(), Some(member)),
            (None, Some((stem, member))) => (vec![stem], Some(member)),
            (None, None) => (vec![own.clone()], None),
        };
        Self { name: plain(name), singular: own, kinds, member, ..Self::default() }
    }

    /// Whether the place holds a reference to another resource, where an invented value has no chance.
    pub fn is_reference(&self) -> bool {
        self.shape.is_some()
            || (self.member.is_some_and(|member| member.ends_with("id")) && Some(self.name.as_str()) != self.member)
    }

    fn kinship(&self, other: &str) -> f32 {
        let each = |own: &String| {
            if own == other {
                1.0
            } else if is_person(own) && is_person(other) {
                0.6
            } else if other.len() > 2 && own.ends_with(other) {
                0.4
            } else if own.len() > 2 && (other.ends_with(own.as_str()) || other.starts_with(own.as_str())) {
                0.2
            } else {
                0.0
            }
        };
        self.kinds.iter().map(each).fold(0.0, f32::max)
    }

    /// Whether a value, put in this place, names the very resource that it was seen in. An order's `number` as an `{id}`
    /// would name another order.
    pub fn is_surely(&self, label: &Label, value: &Value) -> bool {
        let text = crate::text::json::text(value);
        let bare =
            label.member.strip_prefix(label.kind.as_str()).filter(|rest| !rest.is_empty()).unwrap_or(&label.member);
        let is_same_member = match self.member {
            _ if label.shape.is_some() => {
                label.shape == self.shape || label.member == self.name || self.member.is_none_or(is_id)
            }
            _ if label.member == self.name => true,
            Some(wanted) => {
                wanted == bare
                    || (is_id(wanted) && is_id(bare))
                    || matches!((wanted, bare), ("index", "number") | ("name", "login" | "username"))
            }
            None => is_id(bare) || !is_numeric(&text),
        };
        self.affinity(label).1 && (is_same_member || !could_exist(&text))
    }

    /// How promising a label is, and whether it is surely of the very kind that is wanted.
    pub fn affinity(&self, label: &Label) -> (f32, bool) {
        let (member, in_path) = (label.member.as_str(), self.shape.is_some());
        let is_common_name = is_unspecific(&self.name);
        let by_name = if member != self.name && self.singular != member {
            0.0
        } else if is_common_name {
            0.1 * f32::from(in_path)
        } else {
            2.0
        };
        let kinship = self.kinship(&label.kind);
        if label.shape.is_some() {
            return if label.shape == self.shape {
                (12.0, true)
            } else {
                (f32::max(by_name * 1.5, kinship * 2.0), kinship == 1.0)
            };
        }
        let bare = member.strip_prefix(label.kind.as_str()).filter(|rest| !rest.is_empty()).unwrap_or(member);
        let rank = identifier_rank(bare);
        let by_member = match (self.member, rank) {
            _ if member == self.name => 10.0,
            (Some(wanted), _)
                if wanted == bare || matches!((wanted, bare), ("index", "number") | ("name", "login" | "username")) =>
            {
                9.0
            }
            (Some(wanted), Some(_)) if wanted.ends_with("id") && bare.ends_with("id") => 5.0,
            (Some(_), Some(rank)) => f32::from(in_path) * if rank == 0 { 2.0 } else { 0.7 },
            (None, Some(rank)) => 6.0 - rank as f32 * 0.3,
            (_, None) => 0.0,
        };
        (f32::max(by_name, kinship * by_member), kinship == 1.0 && by_member >= 2.0)
    }
}
