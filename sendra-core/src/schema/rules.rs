//! The rules of a schema: each thing in it that a value can keep or break.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rule::Rule;
use super::{Direction, Id, Mode, Node, Schemas, Site, Types, formats};
use crate::text::json::brief;

/// Which cases of a rule can exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// It can be kept and broken.
    Normal,
    /// It can only be kept.
    Positive,
    /// It can only be broken.
    Negative,
}

/// Values of every type, by which a rule is found to be breakable.
pub(crate) fn probes(as_text: bool) -> Vec<Value> {
    let texts = ["abc", "0", "~!", "A b", "é", "true"].map(Value::from);
    let others = [
        json!(""),
        json!("a\nb"),
        json!(12),
        json!(true),
        json!([[]]),
        json!({"a": {}}),
        json!(1.5),
        json!(-7),
        json!([]),
        json!({}),
        Value::Null,
    ];
    texts.into_iter().chain(others.into_iter().filter(|_| !as_text)).collect()
}

impl Rule {
    /// The keyword, with the name or value that it is about.
    pub(crate) fn label(self, node: &Node) -> String {
        let nth = |index: u32| index as usize;
        match self {
            Self::Never => "false".into(),
            Self::Boolean(flag) => format!("value {flag}"),
            Self::EnumValue(index) => {
                format!("value {}", node.allowed.iter().flatten().nth(nth(index)).map(brief).unwrap_or_default())
            }
            Self::Property(index) => {
                format!("property {}", node.properties.get_index(nth(index)).map_or("", |(name, _)| name))
            }
            Self::Required(index) => format!("required {}", node.required[nth(index)]),
            Self::DependentRequired(index) => format!("dependentRequired {}", node.dependent_required[nth(index)].1),
            other => other.keyword(),
        }
    }

    /// The keyword alone.
    pub(crate) fn keyword(self) -> String {
        let name = format!("{self:?}");
        name[..1].to_lowercase() + name[1..].split('(').next().unwrap_or_default()
    }

    /// For a rule about size: the type it speaks of, its limit, and whether that is the least.
    pub(crate) fn size_limit(self, node: &Node) -> Option<(Types, usize, bool)> {
        let (kind, bounds) = match self {
            Self::MinLength | Self::MaxLength => (Types::STRING, node.length),
            Self::MinItems | Self::MaxItems => (Types::ARRAY, node.item_count),
            Self::MinProperties | Self::MaxProperties => (Types::OBJECT, node.property_count),
            _ => return None,
        };
        let is_least = matches!(self, Self::MinLength | Self::MinItems | Self::MinProperties);
        Some((kind, if is_least { bounds.least } else { bounds.most }?, is_least))
    }

    /// For a limit on a number: the direction in which valid numbers lie, and whether the limit itself is invalid.
    pub(crate) fn inward(self) -> (i8, bool) {
        (
            if matches!(self, Self::Minimum | Self::ExclusiveMinimum) { 1 } else { -1 },
            matches!(self, Self::ExclusiveMinimum | Self::ExclusiveMaximum),
        )
    }

    pub(crate) const SIZES: [Self; 6] =
        [Self::MinLength, Self::MaxLength, Self::MinItems, Self::MaxItems, Self::MinProperties, Self::MaxProperties];
}

impl Schemas {
    /// The rules at a site. One about a type that the schema forbids could never be met, and is left out.
    pub(crate) fn rules(&self, site: &Site, direction: Direction) -> Vec<Rule> {
        let node = &self[site.node];
        let types = node.types.unwrap_or(Types::ANY);
        let closed = |ids: [Option<Id>; 2]| ids.into_iter().flatten().any(|id| self[id].never);
        let checks_format = node.format.as_deref().is_some_and(|format| {
            if formats::is_width(format) {
                types.has(Types::NUMBER)
            } else {
                types.has(Types::STRING) && !formats::near_misses(format).is_empty()
            }
        });
        let fixed = [
            (node.never, Types::ANY, Rule::Never),
            (node.types.is_some(), Types::ANY, Rule::Type),
            (node.allowed.is_some(), Types::ANY, Rule::Enum),
            (node.constant.is_some(), Types::ANY, Rule::Const),
            (node.multiple_of.is_some(), Types::NUMBER, Rule::MultipleOf),
            (node.pattern.as_ref().is_some_and(|pattern| pattern.matches("").is_some()), Types::STRING, Rule::Pattern),
            (checks_format && direction == Direction::Request, Types::ANY, Rule::Format),
            (node.unique_items, Types::ARRAY, Rule::UniqueItems),
            (node.contains.is_some(), Types::ARRAY, Rule::Contains),
            (closed([node.items, node.unevaluated_items]), Types::ARRAY, Rule::AdditionalItems),
            (closed([node.additional, node.unevaluated_properties]), Types::OBJECT, Rule::AdditionalProperties),
            (node.property_names.is_some(), Types::OBJECT, Rule::PropertyNames),
            (!node.any_of.is_empty(), Types::ANY, Rule::AnyOf),
            (!node.one_of.is_empty(), Types::ANY, Rule::OneOf),
            (node.not.is_some(), Types::ANY, Rule::Not),
        ];
        let mut rules: Vec<_> =
            fixed.into_iter().filter(|(stated, kind, _)| *stated && types.has(*kind)).map(|(.., rule)| rule).collect();
        rules.extend(node.limits.iter().filter(|_| types.has(Types::NUMBER)).map(|(rule, _)| *rule));
        rules.extend(
            Rule::SIZES.into_iter().filter(|rule| rule.size_limit(node).is_some_and(|(kind, ..)| types.has(kind))),
        );
        rules.extend(
            (0..)
                .zip(node.allowed.iter().flatten())
                .filter(|(_, value)| types.has(Types::of(value)))
                .map(|(index, _)| Rule::EnumValue(index)),
        );
        if node.lists_booleans() {
            rules.extend([Rule::Boolean(true), Rule::Boolean(false)]);
        }
        if types.has(Types::OBJECT) {
            rules.extend(
                (0..)
                    .zip(&node.required)
                    .filter(|(_, name)| !self.is_excused(site.outer, site.node, name, direction))
                    .map(|(index, _)| Rule::Required(index)),
            );
            rules.extend((0..node.dependent_required.len() as u32).map(Rule::DependentRequired));
        }
        rules
    }

    /// Whether a required property never travels in this direction.
    pub(super) fn is_excused(&self, outer: Id, node: Id, name: &str, direction: Direction) -> bool {
        [node, outer].into_iter().any(|id| {
            self.find(id, &mut |node| {
                node.properties.get(name).filter(|&&property| self.is_hidden(property, direction))
            })
            .is_some()
        })
    }

    /// Which cases of a rule exist where it stands. `as_text` is true wherever values travel as text.
    pub(crate) fn class(&self, site: &Site, rule: Rule, as_text: bool) -> Class {
        let node = &self[site.node];
        let verdicts = || {
            let mode = Mode { trace: true, ..Mode::new(Direction::Request) };
            probes(as_text)
                .into_iter()
                .flat_map(move |probe| self.check(site.node, &probe, mode).hits)
                .filter(|hit| hit.node == site.node && hit.rule == rule)
        };
        let breakable = match rule {
            Rule::Never => return Class::Negative,
            Rule::Not if self.allows_nothing(site.node) => return Class::Negative,
            Rule::Boolean(_) | Rule::EnumValue(_) | Rule::Property(_) => false,
            // Any text is a string, and is a list of one item. An object spread over several names has no other form.
            Rule::Type if as_text => {
                !node.types.is_some_and(|types| types.has(Types::STRING.or(Types::ARRAY).or(Types::OBJECT)))
            }
            Rule::Type => {
                node.types.map(|types| if node.nullable { types.or(Types::NULL) } else { types }) != Some(Types::ANY)
            }
            Rule::Format => node.format.as_deref() != Some("double"),
            Rule::Pattern => verdicts().any(|hit| !hit.kept),
            Rule::AnyOf if as_text && self.declared_types(site.node).has(Types::ARRAY) => {
                !self.declared_types(self.item(site.node)).has(Types::STRING)
            }
            Rule::AnyOf => !node.any_of.iter().any(|&branch| self.accepts_anything(branch, as_text)),
            Rule::MinLength => node.length.least > Some(0),
            Rule::MinItems => node.item_count.least > Some(usize::from(as_text)),
            Rule::MinProperties => node.property_count.least > Some(usize::from(as_text)),
            _ => true,
        };
        if breakable { Class::Normal } else { Class::Positive }
    }

    /// Whether it is `false`, or `not: {}`.
    pub(crate) fn allows_nothing(&self, id: Id) -> bool {
        self[id].never || self[id].not.is_some_and(|not| self.accepts_anything(not, false))
    }

    fn accepts_anything(&self, id: Id, as_text: bool) -> bool {
        let constrained = |site: &Site| {
            self.rules(site, Direction::Request).into_iter().any(|rule| {
                !(as_text && rule == Rule::Type && self[site.node].types.is_some_and(|types| types.has(Types::STRING)))
            })
        };
        !self.sites(id, Direction::Request).iter().any(constrained)
    }
}

impl Node {
    /// Whether `true` and `false` each count as a value of its own.
    pub(super) fn lists_booleans(&self) -> bool {
        self.allowed.is_none()
            && self.constant.is_none()
            && self.types.is_some_and(|types| types.without(Types::NULL) == Types::BOOLEAN)
    }
}
