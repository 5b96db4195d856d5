//! Every schema below a root, each with one way to reach it.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{Direction, Id, Schemas};

/// One step from a schema to one within it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Hop {
    /// Into an alternative that applies to the same value.
    Branch(Id),
    Member(String),
    /// Into a member that this schema takes by one of its patterns, or as an additional one.
    Other(Id, Option<usize>),
    Item(usize),
}

impl Hop {
    pub fn branch(&self) -> Option<Id> {
        if let Self::Branch(id) = self { Some(*id) } else { None }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Site {
    pub route: Vec<Hop>,
    pub node: Id,
    /// The outermost schema that applies to the same value.
    pub outer: Id,
}

impl Site {
    /// The place as a dictionary writes it, such as `.tags[].label`.
    pub fn place(&self) -> String {
        let step = |hop: &Hop| match hop {
            Hop::Branch(_) => String::new(),
            Hop::Member(name) => format!(".{name}"),
            Hop::Other(..) => ".*".into(),
            Hop::Item(_) => "[]".into(),
        };
        self.route.iter().map(step).collect()
    }

    /// The alternatives taken at the value itself.
    pub fn branches(&self) -> &[Hop] {
        &self.route[self.route.iter().rposition(|hop| hop.branch().is_none()).map_or(0, |at| at + 1)..]
    }

    /// How many members and items lie between the root and the value.
    pub fn depth(&self) -> usize {
        self.route.iter().filter(|hop| hop.branch().is_none()).count()
    }

    /// The name of the nearest member.
    pub fn name(&self) -> Option<&str> {
        self.route.iter().rev().find_map(|hop| if let Hop::Member(name) = hop { Some(name.as_str()) } else { None })
    }
}

impl Schemas {
    /// Each schema once, by its shortest route, so that a recursive schema ends.
    pub(crate) fn sites(&self, root: Id, direction: Direction) -> Vec<Site> {
        let mut sites = Vec::new();
        let mut seen = FxHashSet::from_iter([root]);
        let mut queue = VecDeque::from([Site { route: vec![], node: root, outer: root }]);
        while let Some(site) = queue.pop_front() {
            let node = &self[site.node];
            let same_value = node.all_of.iter().map(|&id| (None, id));
            let alternatives = node
                .any_of
                .iter()
                .chain(&node.one_of)
                .chain(node.condition.iter().flat_map(|(_, branches)| branches.iter().flatten()));
            let members = node
                .properties
                .iter()
                .filter(|(_, id)| !self.is_hidden(**id, direction))
                .map(|(name, &id)| (Hop::Member(name.clone()), id));
            let patterned = node
                .pattern_properties
                .iter()
                .enumerate()
                .map(|(index, (_, id))| (Hop::Other(site.node, Some(index)), *id));
            let open = |id: &Id| !self[*id].never;
            let additional = node.additional.filter(open).map(|id| (Hop::Other(site.node, None), id));
            let items = node
                .prefix_items
                .iter()
                .copied()
                .chain(node.items.filter(open))
                .enumerate()
                .map(|(index, id)| (Hop::Item(index), id));
            let hops = alternatives
                .map(|&id| (Hop::Branch(id), id))
                .chain(members)
                .chain(patterned)
                .chain(additional)
                .chain(items);
            for (hop, id) in same_value.chain(hops.map(|(hop, id)| (Some(hop), id))) {
                if site.route.len() < crate::limits::NESTING && seen.insert(id) {
                    let outer = if hop.as_ref().is_none_or(|hop| hop.branch().is_some()) { site.outer } else { id };
                    queue.push_back(Site { route: site.route.iter().cloned().chain(hop).collect(), node: id, outer });
                }
            }
            sites.push(site);
        }
        sites
    }
}
