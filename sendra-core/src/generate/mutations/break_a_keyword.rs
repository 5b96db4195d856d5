//! Breaks a keyword that no other operator aims at.

use serde_json::{Value, json};

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::{Rule, probes};

pub(super) const OPERATOR: Operator = Operator::new("breakAKeyword", aims_at, edit);

fn aims_at(at: &MutationSite) -> bool {
    use Rule::{
        AdditionalItems, AdditionalProperties, AnyOf, Contains, DependentRequired, MultipleOf, Never, Not, OneOf,
        PropertyNames, UniqueItems,
    };
    matches!(
        at.rule,
        Some(
            MultipleOf
                | UniqueItems
                | Contains
                | AdditionalItems
                | AdditionalProperties
                | PropertyNames
                | DependentRequired(_)
                | AnyOf
                | OneOf
                | Not
                | Never
        )
    )
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let (node, current) = (mutator.at.node, mutator.current);
    let with_member = |name: &str, without: &str| {
        let mut map = current.as_object()?.clone();
        map.entry(name).or_insert("a".into());
        map.shift_remove(without);
        Some(Value::Object(map))
    };
    let with_items = |more: &[Value]| Some(current.as_array()?.iter().chain(more).cloned().collect::<Value>());
    let near: Vec<_> = match mutator.at.rule? {
        Rule::MultipleOf => [1.0, -1.0, node.multiple_of.as_ref()?.as_f64()? / 2.0]
            .iter()
            .map(|step| Some(current.as_f64()? + step))
            .map(|sum| sum.map(|sum| if sum.fract() == 0.0 { json!(sum as i64) } else { json!(sum) }))
            .collect(),
        Rule::UniqueItems => vec![
            current.get(0).and_then(|first| with_items(std::slice::from_ref(first))),
            current.get(0).map(|first| json!([first, first])),
        ],
        Rule::AdditionalItems => vec![with_items(&vec![json!("a"); node.prefix_items.len() + 1])],
        Rule::AdditionalProperties | Rule::PropertyNames => {
            vec![with_member("undeclared", ""), with_member("~!", ""), with_member(&"a".repeat(300), "")]
        }
        Rule::DependentRequired(index) => node
            .dependent_required
            .get(index as usize)
            .map(|(name, needed)| with_member(name, needed))
            .into_iter()
            .collect(),
        Rule::Not => vec![mutator.maker.make(node.not?, None)],
        _ => vec![],
    };
    mutator
        .breaking(near.into_iter().flatten())
        .or_else(|| mutator.breaking(probes(mutator.at.input.as_text)))
        .map(Edit::value)
}
