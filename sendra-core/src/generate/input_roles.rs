//! What each input of a write does to the resources that it names, judged by the document alone.

use crate::coverage::Root;
use crate::openapi::{Document, Impact, Location, Operation};
use crate::resources::{self, Role};
use crate::schema::{Id, Schemas};
use crate::text::Key;

pub(super) struct InputRoles<'a> {
    pub document: &'a Document,
    pub operation: &'a Operation,
    pub impact: Impact,
}

impl InputRoles<'_> {
    /// The role of the input at a place. What lies inside an id, such as a list or a filter, is an id too.
    pub fn role_at(&self, root: Root, path: &[Key]) -> Option<Role> {
        let parameter = root.parameter(self.operation);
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
        let body = media.and_then(|media| media.schema).unwrap_or(Schemas::ANY);
        let is_required = schemas.requires(body, parents, name);
        !is_required && !resources::is_person(&kind) && self.document.can_create(&kind)
    }

    /// A name that cannot be invented may be sent to a plain creation, which refuses one that is taken.
    pub fn is_refused_if_taken(&self, root: Root, path: &[Key], schema: Id) -> bool {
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
        let parameter = root.parameter(self.operation).map(|parameter| parameter.name.as_str());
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
}
