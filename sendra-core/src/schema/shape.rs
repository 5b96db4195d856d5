//! All the schemas that apply to one value, once its alternatives are chosen.

use rand::RngExt;
use rand::seq::IndexedRandom;

use serde_json::{Map, Value};

use super::{Bounds, Hop, Id, Mode, Node, Rng, Schemas, Types};

pub(crate) struct Shape<'a> {
    pub schemas: &'a Schemas,
    pub ids: Vec<Id>,
}

impl<'a> Shape<'a> {
    /// Takes the alternatives that `route` names before it descends, and draws the others.
    pub fn new(schemas: &'a Schemas, roots: &[Id], route: &[Hop], rng: &mut Rng) -> Self {
        const MOST: usize = 256;
        let mut ids = roots.to_vec();
        let mut next = 0;
        while let Some(&id) = ids.get(next).filter(|_| next < MOST) {
            next += 1;
            let node = &schemas[id];
            let named = |among: &[Id]| route.iter().map_while(Hop::branch).find(|branch| among.contains(branch));
            let mut applying = node.all_of.clone();
            applying.extend(node.dynamic_ref.iter().map(|(_, id)| *id));
            for branches in [&node.any_of, &node.one_of].into_iter().filter(|branches| !branches.is_empty()) {
                let mut draw = || branches[rng.random_range(0..branches.len())];
                // Null says little, so it has to come up three times.
                let drawn = [draw(), draw(), draw()];
                applying.push(named(branches).unwrap_or_else(|| {
                    drawn.into_iter().find(|&id| schemas[id].types != Some(Types::NULL)).unwrap_or(drawn[0])
                }));
            }
            // A value of a parent schema is one of those that extend it.
            if let Some(discriminator) =
                node.discriminator.as_ref().filter(|_| node.one_of.is_empty() && node.any_of.is_empty())
            {
                let children: Vec<_> =
                    discriminator.mapping.iter().map(|(_, child)| *child).filter(|child| *child != id).collect();
                let is_chosen = ids
                    .iter()
                    .any(|other| children.contains(other) || (*other != id && schemas[*other].all_of.len() > 1));
                applying.extend(children.choose(rng).filter(|_| !is_chosen));
            }
            if let Some((test, [then, otherwise])) = node.condition {
                let holds = named(then.as_slice()).is_some() || (named(otherwise.as_slice()).is_none() && rng.random());
                applying.extend(if holds { [Some(test), then] } else { [None, otherwise] }.into_iter().flatten());
            }
            applying.retain(|id| !ids.contains(id));
            ids.append(&mut applying);
        }
        Self { schemas, ids }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a Node> + Clone {
        let schemas = self.schemas;
        self.ids.iter().map(move |&id| &schemas[id])
    }

    pub fn first<T>(&self, ask: impl FnMut(&'a Node) -> Option<T>) -> Option<T> {
        self.nodes().find_map(ask)
    }

    /// The types that every schema allows.
    pub fn types(&self) -> Types {
        self.nodes().filter_map(|node| node.types).fold(Types::ANY, Types::and)
    }

    /// The allowed types that the keywords speak of, or else all that are allowed.
    pub fn likely_types(&self) -> Types {
        let allowed = self.types();
        let implied = self.nodes().fold(Types::NONE, |types, node| types.or(node.implied_types())).and(allowed);
        if allowed == Types::ANY && implied != Types::NONE { implied } else { allowed }
    }

    pub fn format(&self) -> Option<&'a str> {
        self.first(|node| node.format.as_deref())
    }

    /// The closed list of values, if there is one.
    pub fn choices(&self) -> Option<&'a [Value]> {
        self.first(|node| node.constant.as_deref().map(std::slice::from_ref))
            .or_else(|| self.nodes().filter_map(|node| node.allowed.as_deref()).min_by_key(|values| values.len()))
    }

    pub fn bounds(&self, of: impl Fn(&Node) -> Bounds) -> (usize, usize) {
        self.nodes().map(of).fold((0, usize::MAX), |(least, most), bounds| {
            (least.max(bounds.least.unwrap_or(0)), most.min(bounds.most.unwrap_or(usize::MAX)))
        })
    }

    /// The schemas of a member of this name.
    pub fn member(&self, name: &str) -> Vec<Id> {
        let mut ids = Vec::new();
        for node in self.nodes() {
            let before = ids.len();
            ids.extend(node.properties.get(name));
            ids.extend(
                node.pattern_properties
                    .iter()
                    .filter(|(pattern, _)| pattern.matches(name) == Some(true))
                    .map(|(_, id)| *id),
            );
            if ids.len() == before {
                ids.extend(node.additional);
            }
        }
        if ids.is_empty() {
            ids.extend(self.first(|node| node.unevaluated_properties));
        }
        ids
    }

    /// The schemas of the item at an index.
    pub fn item(&self, index: usize) -> Vec<Id> {
        let ids: Vec<_> =
            self.nodes().filter_map(|node| node.prefix_items.get(index).copied().or(node.items)).collect();
        if ids.is_empty() { self.first(|node| node.unevaluated_items).into_iter().collect() } else { ids }
    }

    /// The discriminator's property, and the value that names this alternative.
    pub fn tag(&self) -> Option<(&'a str, &'a str)> {
        let discriminator = self.first(|node| node.discriminator.as_deref())?;
        // A child's tag comes before that of the parent which it extends.
        let applying = discriminator.mapping.iter().filter(|(_, id)| self.ids.contains(id));
        let mapped =
            applying.min_by_key(|(_, id)| self.schemas[*id].discriminator.is_some()).map(|(tag, _)| tag.as_str());
        let named = || {
            self.nodes()
                .filter(|node| node.one_of.is_empty() && node.any_of.is_empty())
                .find_map(|node| node.name.as_deref())
        };
        Some((&discriminator.property, mapped.or_else(named)?))
    }

    /// Where the alternatives of a `oneOf` all allow each other's members, adds a member that only a rival forbids.
    pub fn rule_out_rivals(&self, map: &mut Map<String, Value>, mode: Mode) {
        let fits = |id, value: &Value| self.schemas.check(id, value, mode).valid;
        for &rival in self.nodes().flat_map(|node| &node.one_of).filter(|id| !self.ids.contains(id)) {
            let mut spoiler = |node: &Node| {
                let unused = node.properties.iter().filter(|(name, _)| !map.contains_key(*name));
                unused
                    .flat_map(|(name, &id)| [Value::from(0), "".into()].map(|value| (name, id, value)))
                    .find(|(name, id, value)| {
                        !fits(*id, value) && self.member(name).iter().all(|&own| fits(own, value))
                    })
                    .map(|(name, _, value)| (name.clone(), value))
            };
            if fits(rival, &map.clone().into()) {
                let found = self.schemas.find_in_any(rival, &mut spoiler);
                map.extend(found);
            }
        }
    }

    /// Whether a value built keyword by keyword is sure to be valid, so that it need not be checked.
    pub fn is_plain_container(&self) -> bool {
        self.nodes().all(|node| {
            let alternatives = !node.one_of.is_empty()
                || node.not.is_some()
                || node.condition.is_some()
                || !node.dependent_schemas.is_empty()
                || node.dynamic_ref.is_some()
                || node.discriminator.is_some();
            let leftovers = node.unevaluated_items.is_some()
                || node.unevaluated_properties.is_some()
                || node.property_names.is_some()
                || node.contains.is_some();
            !(alternatives || leftovers || node.property_count.most.is_some() || !node.dependent_required.is_empty())
        })
    }
}
