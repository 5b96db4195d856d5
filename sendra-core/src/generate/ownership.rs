//! The rule that a generated request changes or removes only what the run created, or what the user's dictionary
//! names. Values are drawn so as to keep it, and every request is held to it before it is sent or written down.

use serde_json::Value;

use super::Draft;
use super::dictionary::DictionaryEntry;
use crate::coverage::Root;
use crate::openapi::{Document, Impact, Location, Operation, RAW};
use crate::resources::{self, Role, could_exist, is_numeric, leaves_its_place};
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

impl Ownership<'_> {
    pub fn is_kept_by(&self, draft: &Draft) -> bool {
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

    /// The role of the input at a place. What lies inside an id, such as a list or a filter, is an id too.
    pub fn role_at(&self, root: Root, path: &[Key]) -> Option<Role> {
        let parameter = if let Root::Parameter(index) = root { Some(&self.operation.parameters[index]) } else { None };
        if parameter.is_some_and(|parameter| !matches!(parameter.location, Location::Query | Location::QueryString)) {
            return None;
        }
        let subject = &self.document.conduct(self.operation.index).subject;
        let role_of = |name: &str| resources::role_of(name, subject, &|kind| self.document.has_kind(kind));
        let names: Vec<_> = parameter
            .map(|parameter| parameter.name.as_str())
            .into_iter()
            .chain(path.iter().filter_map(Key::name))
            .collect();
        let is_in_list = matches!(path.last(), Some(Key::Index(_)));
        let is_wrapper = |name: &&str| resources::is_envelope_key(name) || resources::kind(name) == *subject;
        let Some((last, above)) = names.split_last() else {
            return (self.impact == Impact::ChangesByInputs).then_some(Role::Target);
        };
        match role_of(last) {
            Some(Role::Name) if self.impact == Impact::ChangesByInputs || above.iter().all(is_wrapper) => {
                Some(Role::Name)
            }
            Some(Role::Name) => None,
            Some(_) if is_in_list => Some(Role::Target),
            Some(role) => Some(role),
            None if above.iter().any(|name| resources::is_id(&resources::kind(name))) => Some(Role::Target),
            None if self.impact == Impact::Adds => None,
            None if is_in_list && self.impact == Impact::ChangesByInputs => Some(Role::Target),
            None => ["source", "target", "from", "to", "into", "other", "destination"]
                .contains(last)
                .then_some(Role::Reference),
        }
    }

    /// Whether the input at a place must not name what somebody else made.
    pub fn restricts(&self, root: Root, path: &[Key], is_anchored: bool) -> bool {
        if self.impact == Impact::Reads {
            return false;
        }
        let conduct = self.document.conduct(self.operation.index);
        match (self.role_at(root, path), self.impact) {
            (None, _) => false,
            (Some(Role::Target), _) => true,
            (Some(Role::Name), _) => !is_anchored,
            // What can be deleted again may point to anything. A payment may not.
            (Some(Role::Reference), Impact::Adds) => {
                let can_be_deleted =
                    self.document.family(self.operation.index).is_some_and(|family| family.delete.is_some());
                !can_be_deleted || self.is_needless_reference(root, path)
            }
            (Some(Role::Reference), Impact::ChangesByPath) => {
                let is_plain_update = self.document.resource(self.operation.index).is_item() && !conduct.removes;
                let name = path.iter().rev().find_map(Key::name).unwrap_or_default();
                let kind = resources::split_name(name).map_or_else(|| resources::kind(name), |(kind, _)| kind);
                !is_plain_update && !resources::is_person(&kind)
            }
            (Some(Role::Reference), _) => true,
        }
    }

    /// Whether a member is optional, and refers to a kind that the run can create for itself. Servers often pass a
    /// child's later changes on to its parent, so somebody's resource is made a parent only where one is needed.
    fn is_needless_reference(&self, root: Root, path: &[Key]) -> bool {
        let (Root::Body, Some(name)) = (root, path.iter().rev().find_map(Key::name)) else { return false };
        let Some((kind, _)) = resources::split_name(name) else { return false };
        let (schemas, media) = (&self.document.schemas, self.operation.bodies.first());
        let parents = path.iter().take_while(|key| key.name() != Some(name));
        let parent = parents.fold(media.and_then(|media| media.schema).unwrap_or(Schemas::ANY), |id, key| match key {
            Key::Name(name) => schemas.member(id, name),
            Key::Index(_) => schemas.item(id),
        });
        let is_required =
            schemas.find_in_any(parent, &mut |node| node.required.iter().find(|own| *own == name)).is_some();
        !is_required && !resources::is_person(&kind) && self.document.can_create(&kind)
    }

    /// Whether the value at a place, with all inside it, keeps the rule.
    pub fn is_safe_at(&self, draft: &Draft, root: Root, path: &[Key]) -> bool {
        if matches!(root, Root::Parameter(index) if index < self.operation.path_parameters().len()) {
            return self.impact == Impact::Reads || self.is_kept_by(draft);
        }
        let Some(value) = draft.at(root, path).filter(|_| self.impact != Impact::Reads) else { return true };
        let is_anchored = self.is_anchored(draft);
        all_leaves(value, &mut path.to_vec(), &mut |path, leaf| {
            if !self.restricts(root, path, is_anchored) || self.owner(draft, root, path, leaf) != Owner::Somebody {
                return true;
            }
            let (text, schema) = (as_sent(leaf), self.schema_at(draft, root, path));
            let name = path.iter().rev().find_map(Key::name).unwrap_or_default();
            let says_id = resources::words(name).last().is_some_and(|word| resources::is_id(&resources::kind(word)));
            let is_flag =
                leaf.is_boolean() && self.document.schemas.declared_types(schema).has(crate::schema::Types::BOOLEAN);
            let is_local_name =
                is_anchored && !says_id && !is_numeric(&text) && !looks_global(&text) && !leaves_its_place(&text);
            is_flag || is_local_name || self.is_refused_if_taken(root, path, schema)
        })
    }

    /// A name that cannot be invented may be sent to a plain creation, which refuses one that is taken.
    fn is_refused_if_taken(&self, root: Root, path: &[Key], schema: Id) -> bool {
        let is_bound = |node: &crate::schema::Node| {
            node.allowed.is_some()
                || node.pattern.is_some()
                || node.length.most.is_some_and(|most| most < 8)
                || !node.limits.is_empty()
        };
        self.impact == Impact::Adds
            && self.operation.names_status(201)
            && !self.operation.names_status(200)
            && self.role_at(root, path) == Some(Role::Name)
            && self.document.schemas.find_in_any(schema, &mut |node| is_bound(node).then_some(())).is_some()
    }

    /// Whether the input at a place narrows the operation down to the resources that it names.
    pub fn is_selector(&self, root: Root, path: &[Key]) -> bool {
        let (resource, conduct) =
            (self.document.resource(self.operation.index), self.document.conduct(self.operation.index));
        let parameter =
            if let Root::Parameter(index) = root { Some(self.operation.parameters[index].name.as_str()) } else { None };
        let names: Vec<_> = parameter.into_iter().chain(path.iter().filter_map(Key::name)).collect();
        let is_in_list = path.iter().any(|key| matches!(key, Key::Index(_)));
        let is_update = matches!(self.operation.method.as_str(), "PUT" | "PATCH");
        let is_collection = resources::is_plural(&resource.last_segment)
            || resource.kinds.iter().any(|kind| *kind == conduct.subject && self.document.has_kind(kind));
        let is_singleton =
            resources::is_caller(&resources::plain(&resource.last_segment)) || (is_update && !is_collection);
        // A PUT of a list takes the place of the whole collection.
        let replaces_all = self.operation.method == "PUT"
            && is_in_list
            && resources::Verb::strongest(&resources::words(&resource.last_segment)).is_none();
        if is_singleton || replaces_all || names.iter().any(|name| resources::widens_a_filter(name)) {
            return false;
        }
        let is_of_subject = |name: &&str| {
            let kind = resources::kind(name);
            resources::is_id(&kind)
                || resources::is_envelope_key(name)
                || kind.starts_with(&conduct.subject)
                || resources::is_unique_name(&kind)
        };
        // A list such as `sort` or `fields`, or an id such as `request_id`, narrows nothing.
        let Some(&last) = names.last() else { return conduct.removes && is_in_list };
        let is_kind = |kind: &str| self.document.has_kind(kind);
        let is_inside_an_id = names.iter().any(|name| resources::is_id(&resources::kind(name)));
        if resources::role_of(last, &conduct.subject, &is_kind).is_none() && !is_inside_an_id {
            return false;
        }
        let is_bare_action = !is_update && !is_kind(&conduct.subject);
        match self.role_at(root, path) {
            // `tags` may as well be what an update sets on everything.
            Some(Role::Target) => {
                let is_named_in_path = resources::kind(last) == resources::kind(&resource.last_segment);
                conduct.removes || is_bare_action || is_named_in_path || names.iter().all(is_of_subject)
            }
            Some(Role::Reference) => {
                let referred = resources::split_name(last).map_or_else(|| resources::kind(last), |(kind, _)| kind);
                let has_verb = resources::Verb::strongest(&resources::words(&resource.last_segment)).is_some();
                is_kind(&referred) && (conduct.removes || (is_bare_action && has_verb))
            }
            Some(Role::Name) => conduct.removes || is_in_list || last == "key",
            None => false,
        }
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
                if self.is_selector(root, path) {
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
