//! The one schema walker.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::mode::{Direction, Mode};
use super::{Id, Node, Rule, Schemas, Types, formats, numbers};
use crate::limits;
use crate::text::json::{brief, compare, equal, fingerprint, push_member, type_name};

/// A rule that applied to a value.
#[derive(Debug, Clone, Copy)]
pub struct Hit {
    /// The schema that has the rule.
    pub node: Id,
    /// The rule.
    pub rule: Rule,
    /// Whether the value kept it.
    pub kept: bool,
}

/// The result of a walk.
#[derive(Debug, Default)]
pub struct Outcome {
    /// No rule that could be checked was broken.
    pub valid: bool,
    /// Some part of the schema could not be checked.
    pub unsure: bool,
    /// Filled under [`Mode::trace`].
    pub hits: Vec<Hit>,
    /// The JSONPath, rule and sentence of the first breaches, under [`Mode::explain`].
    pub breaches: Vec<(String, Rule, String)>,
}

impl Schemas {
    /// Checks a value.
    pub fn check(&self, id: Id, value: &Value, mode: Mode) -> Outcome {
        let mut walk = Walk {
            schemas: self,
            mode,
            found: Outcome::default(),
            path: vec![],
            scope: vec![],
            depth: 0,
            steps: 0,
            dispatched: None,
        };
        let valid = walk.value(id, value);
        let gave_up = walk.steps > MAX_STEPS;
        Outcome { valid: valid || gave_up, unsure: walk.found.unsure || gave_up, ..walk.found }
    }
}

/// Alternatives within alternatives multiply. Steps are counted since the last element, so size alone never ends a walk.
const MAX_STEPS: usize = 2_000_000;
const MAX_BREACHES: usize = 100;

/// The members and items of one value that some schema has looked at, by position. Kept only for `unevaluated*`.
type Seen<'s> = Option<&'s mut Vec<usize>>;

#[derive(Clone, Copy)]
struct At<'v> {
    id: Id,
    outer: Id,
    value: &'v Value,
}

struct Walk<'a, 'v> {
    schemas: &'a Schemas,
    mode: Mode,
    found: Outcome,
    path: Vec<Result<&'v str, usize>>,
    scope: Vec<&'a Arc<[(String, Id)]>>,
    depth: usize,
    steps: usize,
    /// The value whose discriminator has chosen a schema, which will in turn refer to the one that chose it.
    dispatched: Option<&'v Value>,
}

impl<'a, 'v> Walk<'a, 'v> {
    fn value(&mut self, id: Id, value: &'v Value) -> bool {
        self.apply(At { id, outer: id, value }, None)
    }

    fn child(&mut self, step: Result<&'v str, usize>, id: Id, value: &'v Value) -> bool {
        if step.is_err() && self.steps <= MAX_STEPS && self.depth < 16 {
            self.steps = 0;
        }
        if !self.mode.explain {
            return self.value(id, value);
        }
        self.path.push(step);
        let valid = self.value(id, value);
        self.path.pop();
        valid
    }

    /// Walks without leaving hits or breaches, for schemas that only ask a question.
    fn quietly(&mut self, at: At<'v>, seen: Seen) -> bool {
        let mode = self.mode;
        self.mode = Mode { trace: false, explain: false, ..mode };
        let valid = self.apply(at, seen);
        self.mode = mode;
        valid
    }

    fn rule(&mut self, node: Id, rule: Rule, kept: bool, why: impl FnOnce() -> String) -> bool {
        if self.mode.trace {
            self.found.hits.push(Hit { node, rule, kept });
        }
        if !kept && self.mode.explain && self.found.breaches.len() < MAX_BREACHES {
            let mut path = String::from("$");
            for step in &self.path {
                match step {
                    Ok(name) => push_member(&mut path, name),
                    Err(index) => path.push_str(&format!("[{index}]")),
                }
            }
            self.found.breaches.push((path, rule, why()));
        }
        kept
    }

    fn is_settled(&self, valid: bool) -> bool {
        !valid && !self.mode.trace && !self.mode.explain
    }

    fn apply(&mut self, at: At<'v>, seen: Seen) -> bool {
        let node = &self.schemas[at.id];
        self.steps += 1;
        if node.dangling || self.depth >= limits::SCHEMA_DEPTH || self.steps > MAX_STEPS {
            // Each way into a chain that is too deep ends alike, so only so many are tried.
            self.steps += if self.depth >= limits::SCHEMA_DEPTH { MAX_STEPS / 1000 } else { 0 };
            self.found.unsure = true;
            return true;
        }
        // Tools disagree on a nullable schema whose enum or parts leave null out: it is neither sent nor faulted.
        if node.nullable && at.value.is_null() && (!self.mode.strict || node.allowed.is_none()) {
            return node.types.is_none() || self.rule(at.id, Rule::Type, true, String::new);
        }
        self.depth += 1;
        self.scope.extend(&node.dynamic_anchors);
        let valid = if node.unevaluated_items.is_some() || node.unevaluated_properties.is_some() {
            let mut own = Vec::new();
            let valid = self.keywords(at, node, Some(&mut own)) & self.unevaluated(at, node, &mut own);
            if let Some(seen) = seen {
                seen.append(&mut own);
            }
            valid
        } else {
            self.keywords(at, node, seen)
        };
        self.scope.truncate(self.scope.len() - usize::from(node.dynamic_anchors.is_some()));
        self.depth -= 1;
        valid
    }

    fn keywords(&mut self, at: At<'v>, node: &'a Node, mut seen: Seen) -> bool {
        let mut valid = self.any_type(at, node);
        if self.is_settled(valid) {
            return false;
        }
        valid &= match at.value {
            Value::String(text) => self.string(at, node, text),
            Value::Number(number) => self.number(at, node, number),
            Value::Array(items) => self.array(at, node, items, seen.as_deref_mut()),
            Value::Object(map) => self.object(at, node, map, seen.as_deref_mut()),
            _ => true,
        };
        !self.is_settled(valid) && (self.composition(at, node, seen) & valid)
    }

    fn any_type(&mut self, At { id, value, .. }: At<'v>, node: &Node) -> bool {
        let mut valid = !node.never || self.rule(id, Rule::Never, false, || "no value is allowed here".into());
        if let Some(types) = node.types {
            valid &= self.rule(id, Rule::Type, types.has(Types::of(value)), || {
                format!("expected {}, got {} ({})", types.names(), brief(value), type_name(value))
            });
        }
        if let Some(allowed) = &node.allowed {
            let index = allowed.iter().position(|one| equal(one, value));
            valid &= self.rule(id, Rule::Enum, index.is_some(), || {
                format!("{} is not one of {}", brief(value), brief(&allowed.iter().take(20).cloned().collect()))
            });
            index.map(|index| self.rule(id, Rule::EnumValue(index as u32), true, String::new));
        }
        if let Some(flag) = value.as_bool().filter(|_| node.lists_booleans()) {
            self.rule(id, Rule::Boolean(flag), true, String::new);
        }
        if let Some(constant) = &node.constant {
            valid &= self.rule(id, Rule::Const, equal(constant, value), || {
                format!("expected {}, got {}", brief(constant), brief(value))
            });
        }
        if let Some((format, holds)) = node
            .format
            .as_ref()
            .filter(|_| self.mode.formats)
            .and_then(|format| Some((format, formats::holds(format, value)?)))
        {
            valid &= self.rule(id, Rule::Format, holds, || format!("{} is not a valid {format}", brief(value)));
        }
        valid
    }

    fn sizes(&mut self, id: Id, node: &Node, rules: [Rule; 2], size: impl Fn() -> usize) -> bool {
        rules.into_iter().fold(true, |valid, rule| {
            let Some((_, limit, is_least)) = rule.size_limit(node) else { return valid };
            let size = size();
            self.rule(id, rule, if is_least { size >= limit } else { size <= limit }, || {
                format!("its size is {size}, and {} is {limit}", rule.label(node))
            }) & valid
        })
    }

    fn string(&mut self, at: At<'v>, node: &Node, text: &str) -> bool {
        let mut valid = self.sizes(at.id, node, [Rule::MinLength, Rule::MaxLength], || text.chars().count());
        if let Some(pattern) = &node.pattern {
            match pattern.matches(text) {
                Some(matches) => {
                    valid &= self.rule(at.id, Rule::Pattern, matches, || {
                        format!("{} does not match {}", brief(at.value), pattern.source)
                    });
                }
                None => self.found.unsure = true,
            }
        }
        valid
    }

    fn number(&mut self, at: At<'v>, node: &Node, number: &serde_json::Number) -> bool {
        let mut valid = true;
        for (rule, limit) in &node.limits {
            let (side, (inward, exclusive)) = (compare(number, limit) as i8, rule.inward());
            valid &= self.rule(at.id, *rule, side == inward || (side == 0 && !exclusive), || {
                format!("it is {number}, and {} is {limit}", rule.label(node))
            });
        }
        if let Some(step) = &node.multiple_of {
            valid &= self.rule(at.id, Rule::MultipleOf, numbers::is_multiple(number, step), || {
                format!("{number} is not a multiple of {step}")
            });
        }
        valid
    }

    fn array(&mut self, at: At<'v>, node: &Node, items: &'v [Value], mut seen: Seen) -> bool {
        let mut valid = self.sizes(at.id, node, [Rule::MinItems, Rule::MaxItems], || items.len());
        if node.unique_items {
            let mut earlier = rustc_hash::FxHashMap::default();
            let repeats =
                items.iter().any(|item| earlier.insert(fingerprint(item), item).is_some_and(|twin| equal(twin, item)));
            valid &= self.rule(at.id, Rule::UniqueItems, !repeats, || "an item is repeated".into());
        }
        let closed = node.items.is_some_and(|id| self.schemas[id].never);
        if closed {
            valid &= self.rule(at.id, Rule::AdditionalItems, items.len() <= node.prefix_items.len(), || {
                format!("it has more than {} items", node.prefix_items.len())
            });
        }
        for (index, item) in items.iter().enumerate() {
            let Some(id) = node.prefix_items.get(index).copied().or(node.items.filter(|_| !closed)) else { break };
            valid &= self.child(Err(index), id, item);
            if let Some(seen) = &mut seen {
                seen.push(index);
            }
            if self.is_settled(valid) {
                return false;
            }
        }
        if let Some((id, wanted)) = node.contains {
            let matching: Vec<_> = (0..items.len())
                .filter(|&index| self.quietly(At { id, outer: id, value: &items[index] }, None))
                .collect();
            let enough = (wanted.least.unwrap_or(0)..=wanted.most.unwrap_or(usize::MAX)).contains(&matching.len());
            valid &= self.rule(at.id, Rule::Contains, enough, || format!("{} items match `contains`", matching.len()));
            if let Some(seen) = seen {
                seen.extend(&matching);
            }
        }
        valid
    }

    fn object(&mut self, at: At<'v>, node: &Node, map: &'v Map<String, Value>, mut seen: Seen) -> bool {
        let mut valid = self.sizes(at.id, node, [Rule::MinProperties, Rule::MaxProperties], || map.len());
        for (index, name) in (0..).zip(&node.required) {
            let present = map.contains_key(name);
            if present || !self.schemas.is_excused(at.outer, at.id, name, self.mode.direction) {
                valid &= self.rule(at.id, Rule::Required(index), present, || {
                    format!("the required property `{name}` is missing")
                });
            }
        }
        for (index, (name, needed)) in
            (0..).zip(&node.dependent_required).filter(|(_, (name, _))| map.contains_key(name))
        {
            valid &= self.rule(at.id, Rule::DependentRequired(index), map.contains_key(needed), || {
                format!("`{name}` needs `{needed}`")
            });
        }
        let closed = node.additional.is_some_and(|id| self.schemas[id].never);
        let mut undeclared = None;
        for (position, (name, member)) in map.iter().enumerate() {
            if self.is_settled(valid) {
                return false;
            }
            let declared = node.properties.get_full(name);
            if let Some((index, _, &id)) = declared {
                self.rule(at.id, Rule::Property(index as u32), true, String::new);
                let misplaced = self.mode.strict && self.schemas.is_hidden(id, self.mode.direction);
                valid &= self.child(Ok(name), id, member) && !misplaced;
            }
            let mut known = declared.is_some();
            for (pattern, id) in &node.pattern_properties {
                let matches = pattern.matches(name);
                self.found.unsure |= matches.is_none();
                known |= matches != Some(false);
                valid &= matches != Some(true) || self.child(Ok(name), *id, member);
            }
            match node.additional.filter(|_| !known) {
                Some(_) if closed => undeclared = undeclared.or(Some(name)),
                Some(id) => valid &= self.child(Ok(name), id, member),
                None => {}
            }
            for seen in seen.iter_mut().filter(|_| known || node.additional.is_some()) {
                seen.push(position);
            }
        }
        if closed {
            valid &= self.rule(at.id, Rule::AdditionalProperties, undeclared.is_none(), || {
                format!("the property `{}` is not allowed", undeclared.map_or("", String::as_str))
            });
        }
        if let Some(id) = node.property_names {
            let mode = Mode { trace: false, explain: false, ..self.mode };
            let bad = map.keys().find(|name| !self.schemas.check(id, &name.as_str().into(), mode).valid);
            valid &= self.rule(at.id, Rule::PropertyNames, bad.is_none(), || {
                format!("the name `{}` is not allowed", bad.map_or("", String::as_str))
            });
        }
        node.dependent_schemas
            .iter()
            .filter(|(name, _)| map.contains_key(name))
            .fold(valid, |valid, (_, id)| self.apply(At { id: *id, ..at }, seen.as_deref_mut()) & valid)
    }

    fn composition(&mut self, at: At<'v>, node: &Node, mut seen: Seen) -> bool {
        let dynamic = node.dynamic_ref.as_ref().map(|(anchor, id)| {
            self.scope
                .iter()
                .flat_map(|anchors| anchors.iter())
                .find(|(name, _)| name == anchor)
                .map_or(*id, |(_, id)| *id)
        });
        let mut valid = true;
        for id in node.all_of.iter().copied().chain(dynamic) {
            valid &= self.apply(At { id, ..at }, seen.as_deref_mut());
        }
        // A request that breaks only the chosen schema is not called invalid, since many servers go by the parent.
        if let Some(chosen) = self.chosen_by_tag(at, node).filter(|_| self.mode.direction == Direction::Response) {
            let outer = self.dispatched.replace(at.value);
            valid &= self.apply(At { id: chosen, ..at }, seen.as_deref_mut());
            self.dispatched = outer;
        }
        // A discriminator picks among alternatives that may well overlap.
        let exclusive = node.discriminator.is_none() || self.mode.strict;
        for (rule, branches) in [(Rule::AnyOf, &node.any_of), (Rule::OneOf, &node.one_of)]
            .into_iter()
            .filter(|(_, branches)| !branches.is_empty())
        {
            let (matched, unsure) = self.alternatives(at, branches, seen.as_deref_mut());
            let kept = matched == 1 || (matched > 1 && (rule == Rule::AnyOf || !exclusive || unsure));
            valid &= self.rule(at.id, rule, kept, || {
                format!(
                    "{} matches {matched} of the {} alternatives of {}",
                    brief(at.value),
                    branches.len(),
                    rule.label(node)
                )
            });
        }
        if let Some(id) = node.not {
            let (matches, unsure) = self.asking(|walk| walk.quietly(At { id, ..at }, None));
            valid &= self.rule(at.id, Rule::Not, !matches || unsure, || "it matches what `not` forbids".into());
        }
        if let Some((id, [then, otherwise])) = node.condition {
            let mut looked_at = Vec::new();
            let (holds, unsure) = self.asking(|walk| walk.quietly(At { id, ..at }, Some(&mut looked_at)));
            for seen in seen.iter_mut().filter(|_| holds) {
                seen.append(&mut looked_at);
            }
            valid &= if holds { then } else { otherwise }
                .filter(|_| !unsure)
                .is_none_or(|id| self.apply(At { id, ..at }, seen));
        }
        valid
    }

    /// The schema that a value's discriminator names.
    fn chosen_by_tag(&self, at: At<'v>, node: &Node) -> Option<Id> {
        let discriminator = node
            .discriminator
            .as_ref()
            .filter(|_| !self.dispatched.is_some_and(|value| std::ptr::eq(value, at.value)))?;
        let tag = at.value.get(&discriminator.property)?.as_str()?;
        discriminator.mapping.iter().find(|(known, id)| known == tag && *id != at.id).map(|(_, id)| *id)
    }

    /// An answer, and whether it rests on something that could not be checked.
    fn asking<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = std::mem::take(&mut self.found.unsure);
        let answer = ask(self);
        let unsure = self.found.unsure;
        self.found.unsure |= before;
        (answer, unsure)
    }

    /// How many branches match. A value that chose a branch leaves no trace on the others.
    fn alternatives(&mut self, at: At<'v>, branches: &[Id], mut seen: Seen) -> (usize, bool) {
        let (matching, unsure) = self.asking(|walk| {
            branches.iter().copied().filter(|&id| walk.quietly(At { id, ..at }, None)).collect::<Vec<_>>()
        });
        if self.mode.trace || seen.is_some() {
            let explain = std::mem::take(&mut self.mode.explain);
            for &id in if matching.is_empty() { branches } else { &matching } {
                self.apply(At { id, ..at }, seen.as_deref_mut());
            }
            self.mode.explain = explain;
        }
        // Where one alternative alone has the value's type, as in "this or null", its breaches are the reason.
        let schemas = self.schemas;
        let mut same_type = branches.iter().filter(|&&id| schemas.declared_types(id).has(Types::of(at.value)));
        if let Some((Some(&id), None)) =
            (self.mode.explain && matching.is_empty()).then(|| (same_type.next(), same_type.next()))
        {
            self.apply(At { id, ..at }, None);
        }
        (matching.len(), unsure)
    }

    fn unevaluated(&mut self, at: At<'v>, node: &Node, seen: &mut Vec<usize>) -> bool {
        let (schema, rule, parts): (_, _, Vec<_>) = match at.value {
            Value::Array(items) => (
                node.unevaluated_items,
                Rule::AdditionalItems,
                items.iter().enumerate().map(|(index, item)| (Err(index), item)).collect(),
            ),
            Value::Object(map) => (
                node.unevaluated_properties,
                Rule::AdditionalProperties,
                map.iter().map(|(name, member)| (Ok(name.as_str()), member)).collect(),
            ),
            _ => return true,
        };
        let Some(id) = schema else { return true };
        seen.sort_unstable();
        let left: Vec<_> = parts
            .iter()
            .enumerate()
            .filter(|(position, _)| seen.binary_search(position).is_err())
            .map(|(_, part)| *part)
            .collect();
        *seen = (0..parts.len()).collect();
        if self.schemas[id].never {
            return self.rule(at.id, rule, left.is_empty(), || "it has members that no schema describes".into());
        }
        left.into_iter().fold(true, |valid, (step, part)| self.child(step, id, part) & valid)
    }
}
