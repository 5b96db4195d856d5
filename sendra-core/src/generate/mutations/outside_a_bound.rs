//! Goes one past a limit on a number, a length or a count.

use super::{Edit, MutationSite, Mutator, Operator};
use crate::schema::{Types, step_from};

pub(super) const OPERATOR: Operator = Operator { goes_first: true, ..Operator::new("outsideABound", aims_at, edit) };

fn aims_at(at: &MutationSite) -> bool {
    at.rule.is_some_and(|rule| {
        rule.size_limit(at.node).is_some_and(|(_, limit, is_least)| !is_least || limit > 0)
            || at.node.limits.iter().any(|(own, _)| *own == rule)
    })
}

fn edit(mutator: &mut Mutator) -> Option<Edit> {
    let rule = mutator.at.rule?;
    let Some((kind, limit, is_least)) = rule.size_limit(mutator.at.node) else {
        let ((inward, exclusive), (_, limit)) =
            (rule.inward(), mutator.at.node.limits.iter().find(|(own, _)| *own == rule)?);
        // A limit so large that one more is the same float needs a longer step.
        let far = serde_json::Value::from(limit.as_f64()? - f64::from(inward) * limit.as_f64()?.abs());
        return mutator
            .breaking([step_from(mutator.shape, limit, -inward * i8::from(!exclusive), -inward)])
            .or_else(|| mutator.breaking([far]))
            .map(Edit::value);
    };
    let size = if is_least { limit.checked_sub(1) } else { limit.checked_add(1) }?;
    // Where no valid parts make up the size, as with unique items from a short list, any parts do.
    let crude = || match (kind, mutator.current) {
        (Types::ARRAY, serde_json::Value::Array(items)) => {
            (size <= crate::limits::GENERATED_VALUES).then(|| items.iter().cycle().take(size).cloned().collect())
        }
        (_, serde_json::Value::Object(map)) => Some(
            map.clone()
                .into_iter()
                .chain((0..).map(|n| (format!("extra{n}"), "a".into())))
                .take(size.min(crate::limits::GENERATED_VALUES))
                .collect(),
        ),
        _ => None,
    };
    let value = mutator.maker.sized(mutator.shape, kind, size).or_else(crude);
    mutator.breaking(value).map(Edit::sized)
}
