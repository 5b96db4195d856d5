//! The rule that a generated request changes or removes only what the run created, or what the user's dictionary
//! names. Values are drawn so as to keep it, and every request is held to it before it is sent or written down.

use serde_json::Value;

use super::Draft;
use super::dictionary::DictionaryEntry;
use super::input_roles::InputRoles;
use crate::coverage::Root;
use crate::openapi::{Document, Impact, Operation, RAW};
use crate::resources::{self, could_exist, is_numeric, leaves_its_place};
use crate::schema::{Id, Schemas};
use crate::text::{Key, json};

/// Whose resource a value names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// The run created it.
    Run,
    /// It was listed inside something that the run created.
    RunsParent,
    /// The user's dictionary gives it.
    Dictionary,
    /// It names nothing that exists.
    Nobody,
    Somebody,
}

/// The rule, for one operation.
pub(super) struct Ownership<'a> {
    pub document: &'a Document,
    pub operation: &'a Operation,
    pub dictionary: &'a [DictionaryEntry],
    /// [`Impact::Reads`] if the rule is switched off.
    pub impact: Impact,
}

/// The text that a server sees of a plain value.
fn as_sent(value: &Value) -> String {
    match json::text(value).strip_prefix(RAW) {
        Some(raw) => percent_encoding::percent_decode_str(raw).decode_utf8_lossy().into_owned(),
        None => json::text(value).into_owned(),
    }
}

/// Whether `holds` is true of every string, number and boolean in a value. `path` is where the value stands.
fn all_leaves(value: &Value, path: &mut Vec<Key>, holds: &mut dyn FnMut(&[Key], &Value) -> bool) -> bool {
    let mut within = |key, inner| {
        path.push(key);
        let verdict = all_leaves(inner, path, holds);
        path.pop();
        verdict
    };
    match value {
        Value::Null => true,
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| within(Key::Index(index), item)),
        Value::Object(members) => members.iter().all(|(name, member)| within(name.as_str().into(), member)),
        leaf => holds(path, leaf),
    }
}

impl<'a> Ownership<'a> {
    pub fn roles(&self) -> InputRoles<'a> {
        InputRoles { document: self.document, operation: self.operation, impact: self.impact }
    }

    pub fn allows(&self, draft: &Draft) -> bool {
        if self.impact == Impact::Reads {
            return true;
        }
        let path_is_safe = match self.impact {
            Impact::ChangesByPath => self.is_anchored(draft),
            _ => !(0..self.operation.path_parameters().len()).any(|index| self.escapes(draft, index)),
        };
        path_is_safe
            && self.roots(draft).all(|root| self.is_safe_at(draft, root, &[]))
            && (self.impact != Impact::ChangesByInputs || self.selects(draft))
    }

    /// The parameters outside the path, and the body.
    fn roots<'d>(&self, draft: &'d Draft) -> impl Iterator<Item = Root> + use<'d> {
        let parameters = (self.operation.path_parameters().len()..draft.parameters.len()).map(Root::Parameter);
        parameters.chain([Root::Body]).filter(|root| draft.root(*root).is_some())
    }

    fn owner(&self, draft: &Draft, root: Root, path: &[Key], value: &Value) -> Owner {
        let within = |listed: &Value| !all_leaves(listed, &mut vec![], &mut |_, leaf| leaf != value);
        let start = match root {
            Root::Parameter(index) => self.operation.parameters[index].name.as_str(),
            _ => "body",
        };
        if self.dictionary.iter().any(|entry| entry.place.starts_with(start) && entry.values.iter().any(within)) {
            return Owner::Dictionary;
        }
        let text = as_sent(value);
        match draft.link_at(root, path).map(|link| &link.known).filter(|known| known.value == *value) {
            Some(known) if known.is_ours => Owner::Run,
            Some(known) if known.is_inside_ours => Owner::RunsParent,
            Some(known) if !super::draft::is_invented(&known.value) => Owner::Somebody,
            _ if could_exist(&text) || self.is_listed(draft, root, path, value) => Owner::Somebody,
            _ => Owner::Nobody,
        }
    }

    fn schema_at(&self, draft: &Draft, root: Root, path: &[Key]) -> Id {
        let schemas = &self.document.schemas;
        let start = match root {
            Root::Parameter(index) => Some(self.operation.parameters[index].schema),
            _ => draft.body.as_ref().and_then(|(media, _)| self.operation.bodies[*media].schema),
        };
        path.iter().fold(start.unwrap_or(Schemas::ANY), |id, key| match key {
            Key::Name(name) => schemas.member(id, name),
            Key::Index(_) => schemas.item(id),
        })
    }

    fn is_listed(&self, draft: &Draft, root: Root, path: &[Key], value: &Value) -> bool {
        let lists_it = |node: &crate::schema::Node| {
            node.allowed.iter().flatten().chain(node.constant.as_deref()).any(|one| one == value)
        };
        let id = self.schema_at(draft, root, path);
        self.document.schemas.find_in_any(id, &mut |node| lists_it(node).then_some(())).is_some()
    }

    fn escapes(&self, draft: &Draft, index: usize) -> bool {
        let Some(value) = &draft.parameters[index] else { return false };
        let is_as_given = draft.link_at(Root::Parameter(index), &[]).is_some()
            || self.owner(draft, Root::Parameter(index), &[], value) == Owner::Dictionary;
        !is_as_given && leaves_its_place(&as_sent(value))
    }

    /// Whether the path leads to something of the run's, or to nothing at all.
    pub fn is_anchored(&self, draft: &Draft) -> bool {
        let naming = &self.document.conduct(self.operation.index).naming;
        !(0..self.operation.path_parameters().len()).any(|index| self.escapes(draft, index))
            && self.leads_to_ours(draft, naming)
    }

    fn owner_in_path(&self, draft: &Draft, index: usize) -> Owner {
        let (root, mut owner) = (Root::Parameter(index), Owner::Nobody);
        if let Some(value) = &draft.parameters[index] {
            all_leaves(value, &mut vec![], &mut |path, leaf| {
                owner = self.owner(draft, root, path, leaf);
                owner != Owner::Somebody
            });
        }
        owner
    }

    /// `naming` are the parameters that name resources, up to the one in question.
    fn leads_to_ours(&self, draft: &Draft, naming: &[usize]) -> bool {
        let Some((&last, parents)) = naming.split_last() else { return false };
        let text = draft.parameters[last].as_ref().map(as_sent).unwrap_or_default();
        match self.owner_in_path(draft, last) {
            Owner::Dictionary => true,
            Owner::RunsParent => self.leads_to_ours(draft, parents),
            // A name belongs to its parent. An id may not: many servers find a child by its id alone.
            Owner::Somebody => !is_numeric(&text) && !looks_global(&text) && self.leads_to_ours(draft, parents),
            Owner::Run | Owner::Nobody if parents.is_empty() || self.leads_to_ours(draft, parents) => true,
            // Under another parent, the number of our own child is somebody else's.
            Owner::Run if is_numeric(&text) && could_exist(&text) => self.was_created_here(draft, last),
            Owner::Run | Owner::Nobody => self.is_a_child(last),
        }
    }

    fn was_created_here(&self, draft: &Draft, index: usize) -> bool {
        let Some(step) = draft.link_at(Root::Parameter(index), &[]).and_then(|link| link.known.source.as_ref()) else {
            // Only a creation's own clean-up lacks the step.
            return true;
        };
        let (slots, theirs) =
            (&self.document.resource(draft.operation).slots, &self.document.resource(step.draft.operation).slots);
        let has_same_parents =
            slots.iter().zip(theirs).take(index).enumerate().all(|(at, (own, other))| {
                own.shape != other.shape || draft.parameters[at] == step.draft.parameters[at]
            });
        has_same_parents
            && self.document.family(step.draft.operation).is_some_and(|family| family.item == slots[index].shape)
    }

    /// Whether a parameter under somebody's resource names a child. In `PUT /orders/7/status/{value}` it does not.
    fn is_a_child(&self, index: usize) -> bool {
        let (resource, conduct) =
            (self.document.resource(self.operation.index), self.document.conduct(self.operation.index));
        let is_second_half_of_a_name =
            resource.slots.get(index).is_some_and(|slot| slot.shape.ends_with("{}/{}")) && index == 1;
        let ends_the_path = resource.is_item() && index + 1 == resource.slots.len();
        !ends_the_path || conduct.has_delete || is_second_half_of_a_name
    }

    /// Whether the value at a place, with all inside it, keeps the rule.
    pub fn is_safe_at(&self, draft: &Draft, root: Root, path: &[Key]) -> bool {
        if matches!(root, Root::Parameter(index) if index < self.operation.path_parameters().len()) {
            return self.impact == Impact::Reads || self.allows(draft);
        }
        let Some(value) = draft.at(root, path).filter(|_| self.impact != Impact::Reads) else { return true };
        let is_anchored = self.is_anchored(draft);
        all_leaves(value, &mut path.to_vec(), &mut |path, leaf| {
            if !self.roles().restricts(root, path, is_anchored)
                || self.owner(draft, root, path, leaf) != Owner::Somebody
            {
                return true;
            }
            let (text, schema) = (as_sent(leaf), self.schema_at(draft, root, path));
            let name = path.iter().rev().find_map(Key::name).unwrap_or_default();
            let says_id = resources::words(name).last().is_some_and(|word| resources::is_id(&resources::kind(word)));
            let is_flag =
                leaf.is_boolean() && self.document.schemas.declared_types(schema).has(crate::schema::Types::BOOLEAN);
            let is_local_name =
                is_anchored && !says_id && !is_numeric(&text) && !looks_global(&text) && !leaves_its_place(&text);
            is_flag || is_local_name || self.roles().is_refused_if_taken(root, path, schema)
        })
    }

    /// A dictionary that gives values for an update of a singleton names that singleton.
    pub fn is_singleton_in_dictionary(&self) -> bool {
        let (resource, conduct) =
            (self.document.resource(self.operation.index), self.document.conduct(self.operation.index));
        let is_about_a_collection =
            self.document.has_kind(&conduct.subject) && !resource.kinds.iter().any(|kind| resources::is_caller(kind));
        !self.dictionary.is_empty() && !conduct.removes && !is_about_a_collection
    }

    /// Whether a request says which resources it means. Without that, or in a form that a server may fail to read, it
    /// may mean all.
    fn selects(&self, draft: &Draft) -> bool {
        if self.is_singleton_in_dictionary() {
            return true;
        }
        let (mut has_selector, mode) = (false, crate::schema::Mode::new(crate::schema::Direction::Request));
        let is_narrow = self.roots(draft).all(|root| {
            let Some(value) = draft.root(root) else { return true };
            all_leaves(value, &mut vec![], &mut |path, leaf| {
                let text = as_sent(leaf);
                let is_readable = || self.document.schemas.check(self.schema_at(draft, root, path), leaf, mode).valid;
                let is_plain =
                    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@".contains(c));
                if self.roles().is_selector(root, path) {
                    // A server may drop a whole filter for one value that it cannot read.
                    if !is_plain || !is_readable() {
                        return false;
                    }
                    has_selector = true;
                }
                let name = path.iter().rev().find_map(Key::name).or(match root {
                    Root::Parameter(index) => Some(self.operation.parameters[index].name.as_str()),
                    _ => None,
                });
                let says_all = text != "false"
                    && resources::words(name.unwrap_or_default())
                        .iter()
                        .any(|word| word == "all" || word == "everything");
                !says_all && !matches!(resources::plain(&text).as_str(), "or" | "all")
            })
        });
        has_selector && is_narrow && draft.wire_change.is_none()
    }
}

/// Whether text is an id such as a UUID, which a server can look up without a parent.
fn looks_global(text: &str) -> bool {
    text.len() >= 12 && text.bytes().filter(u8::is_ascii_digit).count() >= 4 && !text.contains(['.', ' ', '@'])
}
