//! What an operation may do to data that is already there, as far as its method, path and name tell.

use std::collections::HashSet;

use super::Operation;
use super::families::Resource;
use crate::resources::{Verb, is_caller, is_plural, kind, plain, words};
use crate::schema::{Schemas, Types};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Impact {
    /// Nothing: a read, or a search that is sent by POST.
    Reads,
    /// It adds a resource, at the top or as a child that can be deleted again.
    Adds,
    /// It changes or removes what its path names, or adds to that for good.
    ChangesByPath,
    /// It changes or removes what its query or body names, or else a singleton or everything.
    ChangesByInputs,
}

/// What the whole document says about one operation.
#[derive(Debug)]
pub(crate) struct Conduct {
    pub impact: Impact,
    /// The kind of resource that it is about: `task` for `/tasks/bulk-delete`.
    pub subject: String,
    /// It takes resources away.
    pub removes: bool,
    /// The parameters of its path that name a resource. One with a list of values is part of the route.
    pub naming: Vec<usize>,
    /// A DELETE has the same path.
    pub has_delete: bool,
}

/// The conduct of each operation, and the kinds of resource that have a path of their own.
#[derive(Debug, Default)]
pub(super) struct Conducts {
    pub operations: Vec<Conduct>,
    pub kinds: HashSet<String>,
    /// The kinds that a POST creates.
    pub creatable: HashSet<String>,
}

/// What the operations on each path have in common, gathered once.
struct Survey<'a> {
    schemas: &'a Schemas,
    resources: &'a [Resource],
    kinds: HashSet<String>,
    deletable: HashSet<&'a str>,
    /// The paths whose GET gives one object and no list.
    singletons: HashSet<&'a str>,
}

impl Conducts {
    pub fn of(operations: &[Operation], resources: &[Resource], schemas: &Schemas) -> Self {
        let mut survey =
            Survey { schemas, resources, kinds: HashSet::new(), deletable: HashSet::new(), singletons: HashSet::new() };
        for operation in operations {
            let resource = &resources[operation.index];
            survey.kinds.extend(resource.slots.iter().filter_map(|slot| slot.kinds.first().cloned()));
            if operation.method == "DELETE" {
                survey.deletable.insert(&resource.shape);
            }
            let schema = operation.reply(200).and_then(|(_, reply)| reply.content.first()?.schema);
            let gives_list = schema.is_some_and(|schema| schemas.declared_types(schema).has(Types::ARRAY));
            if operation.method == "GET" && !gives_list && !is_plural(&resource.last_segment) {
                survey.singletons.insert(&resource.shape);
            }
        }
        let operations = operations.iter().map(|operation| survey.conduct(operation)).collect();
        let creations = resources.iter().filter(|resource| resource.family().is_some() && !resource.is_item());
        let creatable = creations.filter_map(|resource| resource.kinds.first().cloned()).collect();
        Self { operations, kinds: survey.kinds, creatable }
    }
}

impl Survey<'_> {
    fn conduct(&self, operation: &Operation) -> Conduct {
        let (schemas, resource) = (self.schemas, &self.resources[operation.index]);
        let parameters = operation.path_parameters();
        let is_listed = |index: &usize| {
            let listed = |node: &crate::schema::Node| (node.allowed.is_some() || node.constant.is_some()).then_some(());
            schemas.find(parameters[*index].schema, &mut |node| listed(node)).is_some()
        };
        let naming: Vec<_> = (0..parameters.len()).filter(|index| !is_listed(index)).collect();
        let of_path = Verb::strongest(&words(&resource.last_segment));
        // A name starts with its verb; later words are about what it takes.
        let first_word = |text: &str| Verb::of(words(text).first()?);
        let of_name = [&operation.name, &operation.summary].into_iter().find_map(|text| first_word(text));
        let verb =
            if operation.is_safe() { of_path } else { of_path.max(of_name.filter(|_| of_path != Some(Verb::Read))) };

        let changes = if naming.is_empty() { Impact::ChangesByInputs } else { Impact::ChangesByPath };
        let impact = match operation.method.as_str() {
            // Some APIs delete on a GET.
            _ if operation.is_safe() => {
                let is_command =
                    words(&resource.last_segment).first().and_then(|word| Verb::of(word)) == Some(Verb::Remove);
                if is_command && operation.method == "GET" { changes } else { Impact::Reads }
            }
            "POST" => self.impact_of_post(operation, verb, changes),
            _ => changes,
        };
        let is_action = of_path.is_some() || !resource.kinds.first().is_some_and(|own| self.kinds.contains(own));
        let above =
            resource.kinds.get(1).filter(|above| is_action && impact != Impact::Adds && self.kinds.contains(*above));
        Conduct {
            impact,
            subject: above.or(resource.kinds.first()).cloned().unwrap_or_default(),
            removes: operation.method == "DELETE" || (impact != Impact::Reads && verb == Some(Verb::Remove)),
            naming,
            has_delete: self.deletable.contains(resource.shape.as_str()),
        }
    }

    fn impact_of_post(&self, operation: &Operation, verb: Option<Verb>, changes: Impact) -> Impact {
        let resource = &self.resources[operation.index];
        let (segment, is_at_the_top) = (&resource.last_segment, changes == Impact::ChangesByInputs);
        if let Some(family) = resource.family().filter(|_| verb != Some(Verb::Remove)) {
            let is_collection =
                is_plural(segment) || (family.item.starts_with(&resource.shape) && verb != Some(Verb::Change));
            let is_removable_child = is_collection && family.delete.is_some();
            if resource.is_item() {
                return if verb == Some(Verb::Read) { Impact::Reads } else { changes };
            }
            if is_removable_child || (is_at_the_top && (is_collection || verb.is_none())) {
                return Impact::Adds;
            }
        }
        match verb {
            Some(Verb::Read) if !operation.names_status(201) => return Impact::Reads,
            Some(Verb::Bulk | Verb::Change | Verb::Remove) => return changes,
            _ if !is_at_the_top => return changes,
            _ => {}
        }
        let is_setting =
            ["setting", "config", "configuration", "preference", "option"].contains(&kind(segment).as_str());
        let is_singleton =
            is_setting || is_caller(&plain(segment)) || self.singletons.contains(resource.shape.as_str());
        let is_below = |above: &String| self.kinds.contains(above) || is_caller(above) || above == "admin";
        let is_action = !is_plural(segment) && resource.kinds.get(1).is_some_and(is_below);
        if is_setting || ((is_singleton || is_action) && !operation.names_status(201)) { changes } else { Impact::Adds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::openapi::Document;

    #[test]
    fn each_kind_of_write_is_told_apart() {
        let expected = [
            ("post", "/projects", Impact::Adds),
            ("post", "/projects/{p}/tasks", Impact::Adds),
            ("post", "/events", Impact::Adds),
            ("post", "/tasks/search", Impact::Reads),
            ("delete", "/tasks/{t}", Impact::ChangesByPath),
            ("post", "/projects/{p}/archive", Impact::ChangesByPath),
            ("post", "/projects/{p}/likes", Impact::ChangesByPath),
            ("get", "/projects/{p}/delete", Impact::ChangesByPath),
            ("post", "/tasks/bulk-delete", Impact::ChangesByInputs),
            ("post", "/tasks/frobnicate", Impact::ChangesByInputs),
            ("post", "/settings", Impact::ChangesByInputs),
            ("patch", "/me", Impact::ChangesByInputs),
        ];
        let paths = expected.map(|(method, path, _)| format!("'{path}': {{{method}: {{}}}}")).join(",");
        let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {{{paths}}}}}")).unwrap();
        for (index, (_, path, impact)) in expected.into_iter().enumerate() {
            assert_eq!(document.conduct(index).impact, impact, "{path}");
        }
        assert_eq!(document.conduct(8).subject, "task");
    }
}
