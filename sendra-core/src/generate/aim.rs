//! Changes a valid draft so that it reaches a target, or many at once.

use std::sync::Arc;

use serde_json::Value;

use super::draft::Violation;
use super::fill::ensure_value_at;
use super::input::Input;
use super::mutations::{self, Edit};
use super::target::{Aim, Target};
use super::{Context, Draft, Generator, fill, input, wire};
use crate::coverage::{Coverage, Root};
use crate::exchange::Intent;
use crate::openapi::{Location, Operation};
use crate::schema::{Direction, Hop, Maker, Mode, Rule, Schemas, Shape, step_from};
use crate::text::Key;
use crate::text::json::brief;

/// Whether traffic has already done what a target is for. Of boundaries it keeps no record.
pub(crate) fn is_covered(
    generator: &Generator,
    operation: &Operation,
    target: Target,
    coverage: &Coverage,
) -> Option<bool> {
    let input = generator.analysis(operation).inputs.get(target.input);
    let has = |rule: Option<Rule>, kept| {
        input.map(|input| {
            coverage.has(
                &generator.document,
                operation,
                (input.root, rule.map_or(Schemas::ANY, |_| input.site.node), rule),
                kept,
            )
        })
    };
    match target.aim {
        Aim::Exactly(rule @ (Rule::EnumValue(_) | Rule::Boolean(_))) => has(Some(rule), true),
        Aim::Present => {
            let input = input?;
            let rules = generator
                .document
                .schemas
                .rules(&input.site, Direction::Request)
                .into_iter()
                .filter(|rule| !matches!(rule, Rule::EnumValue(_) | Rule::Boolean(_) | Rule::Never));
            Some(
                coverage.has_used(&generator.document, operation, input.root) && { rules }
                    .all(|rule| has(Some(rule), true) == Some(true)),
            )
        }
        Aim::Exactly(_) => None,
        Aim::Media(media) => Some(coverage.has_sent_type(&generator.document, operation, media)),
        Aim::Accept(_) => None,
        Aim::Break(operator, None) if !operator.leaves_out => None,
        Aim::Break(_, rule) => has(rule, false),
    }
}

/// [`reach`] for a member that has no valid value: any will do.
fn reach_forbidden(generator: &Generator, draft: &mut Draft, input: &Input, context: &mut Context) -> Option<Vec<Key>> {
    let (Hop::Member(name), outer) = input.site.route.split_last()? else { return None };
    let is_parent =
        |other: &&Input| (other.root, other.media) == (input.root, input.media) && other.site.route == outer;
    let parent = generator.analysis(generator.operation(draft.operation)).inputs.iter().find(is_parent)?;
    let mut path =
        ensure_value_at(generator, draft, parent, context).filter(|_| is_valid_at(generator, draft, input.root))?;
    draft.at_mut(input.root, &path)?.as_object_mut()?.insert(name.to_string(), 1.into());
    path.push(Key::Name(name.to_string()));
    Some(path)
}

pub(super) fn is_valid_at(generator: &Generator, draft: &Draft, root: Root) -> bool {
    let (schema, _) = input::schema_of(
        generator.operation(draft.operation),
        root,
        draft.body.as_ref().map_or(0, |(media, _)| *media),
    );
    draft.root(root).is_some_and(|value| {
        generator
            .document
            .schemas
            .check(schema, value, Mode { formats: true, strict: true, ..Mode::new(Direction::Request) })
            .valid
    })
}

/// Puts a value at a place, unless a write could then touch something that is not the run's.
pub(super) fn put(generator: &Generator, draft: &mut Draft, input: &Input, path: Vec<Key>, value: Value) -> Option<()> {
    let old = std::mem::replace(draft.at_mut(input.root, &path)?, value);
    if !generator.ownership(generator.operation(draft.operation)).is_safe_at(draft, input.root, &path) {
        *draft.at_mut(input.root, &path)? = old;
        return None;
    }
    draft.touched.push((input.root, path));
    Some(())
}

/// Changes the value at `path` as a target says, and gives words for what it did.
fn hit(
    generator: &Generator,
    draft: &mut Draft,
    target: Target,
    path: Vec<Key>,
    context: &mut Context,
) -> Option<String> {
    let operation = generator.operation(draft.operation);
    let (input, schemas) = (&generator.analysis(operation).inputs[target.input], &generator.document.schemas);
    let (node, current) = (&schemas[input.site.node], draft.at(input.root, &path)?.clone());
    let shape = Shape::new(schemas, &[input.site.outer], input.site.branches(), &mut context.rng);
    let mut unadvised = ();
    let mut maker = Maker::new(schemas, &mut context.rng, &mut unadvised);
    maker.as_text = input.as_text;
    let edit = match target.aim {
        Aim::Exactly(Rule::Boolean(flag)) => Edit::value(flag.into()),
        Aim::Exactly(Rule::EnumValue(index)) => Edit::value(
            node.allowed.as_ref()?.get(index as usize).filter(|value| !(input.as_text && value.is_null()))?.clone(),
        ),
        Aim::Exactly(rule) => {
            if let Some((kind, size, _)) = rule.size_limit(node) {
                Edit::sized(maker.sized(&shape, kind, size)?)
            } else {
                let ((inward, exclusive), (_, limit)) =
                    (rule.inward(), node.limits.iter().find(|(own, _)| *own == rule)?);
                Edit::value(step_from(&shape, limit, inward * i8::from(exclusive), inward))
            }
        }
        Aim::Break(operator, rule) => {
            let at = mutations::MutationSite { operation, input, node, rule };
            (operator.edit)(&mut mutations::Mutator {
                at,
                shape: &shape,
                current: &current,
                maker,
                settings: &generator.config.settings.mutation,
            })?
        }
        _ => {
            draft.touched.push((input.root, path));
            return Some(brief(&current));
        }
    };
    match edit.change {
        mutations::Change::Value(value) => put(generator, draft, input, path, value)?,
        mutations::Change::LeaveOut => draft.remove(input.root, &[]),
        mutations::Change::WireChange(wire_change) => draft.wire_change = Some(wire_change),
    }
    draft.drop_stale_links();
    Some(edit.how)
}

/// `base` with one target reached. A valid one is checked to be valid, and a broken one to be invalid on the wire.
pub(crate) fn at(generator: &Generator, base: &Draft, target: Target, context: &mut Context) -> Option<Draft> {
    const ATTEMPTS: usize = 4;
    let operation = generator.operation(base.operation);
    let analysis = generator.analysis(operation);
    (0..ATTEMPTS).find_map(|attempt| {
        let mut draft = Draft { intent: Intent::Acceptable, ..base.clone() };
        match target.aim {
            Aim::Accept(index) => {
                return Some(Draft {
                    accept: analysis.accepts.get(index).cloned(),
                    remark: format!("asked for {}", analysis.accepts[index].split(',').next()?),
                    ..draft
                });
            }
            Aim::Media(media) => {
                draft.body = Some((
                    media,
                    fill::with_maker(generator, &mut draft, Root::Body, media, context, |maker, schema| {
                        maker.make(schema, None)
                    })?,
                ));
                draft.drop_stale_links();
                return (wire::is_invalid(&generator.document, &draft) == Some(false))
                    .then(|| Draft { remark: format!("sent as {}", operation.bodies[media].media_type), ..draft });
            }
            _ => {}
        }
        let input = &analysis.inputs[target.input];
        if attempt > 1 && input.parameter(operation).is_none_or(|parameter| parameter.location != Location::Path) {
            draft.remove(input.root, &[]);
        }
        let path = match ensure_value_at(generator, &mut draft, input, context)
            .filter(|_| is_valid_at(generator, &draft, input.root))
        {
            None if matches!(target.aim, Aim::Break(_, Some(Rule::Never | Rule::Not))) => {
                draft = Draft { intent: Intent::Acceptable, ..base.clone() };
                reach_forbidden(generator, &mut draft, input, context)
            }
            reached => reached,
        }?;
        let how = hit(generator, &mut draft, target, path, context)?;
        let Aim::Break(operator, rule) = target.aim else {
            draft.drop_stale_links();
            let is_valid = is_valid_at(generator, &draft, input.root)
                && wire::is_invalid(&generator.document, &draft) == Some(false);
            return is_valid.then(|| Draft {
                remark: format!("takes {} as {}", crate::text::cut(&how, 60), input.place),
                ..draft
            });
        };
        let node = &generator.document.schemas[input.site.node];
        let (place, keyword) = match rule {
            Some(Rule::Required(index)) => {
                (format!("{}.{}", input.place, node.required[index as usize]), "required".into())
            }
            _ => (
                input.place.clone(),
                operator.keyword.map_or_else(|| rule.map_or("required".into(), Rule::keyword), str::to_owned),
            ),
        };
        draft.remark = format!("refuses {place}, {}", crate::text::cut(&how, 60));
        draft.intent = Intent::Broken(format!("{place} {keyword}: {how}"));
        draft.violation = Some(Arc::new(Violation { operator: operator.name, place, keyword, how }));
        (wire::is_invalid(&generator.document, &draft)? && generator.spares_existing_data(&draft)).then_some(draft)
    })
}

/// `base` with as many targets reached as do not stand in each other's way, and the indexes of those.
/// It buys coverage with few requests.
pub(crate) fn at_many(
    generator: &Generator,
    base: &Draft,
    targets: &[Target],
    most: usize,
    context: &mut Context,
) -> (Draft, Vec<usize>) {
    let operation = generator.operation(base.operation);
    let (inputs, mut draft) = (&generator.analysis(operation).inputs, base.clone());
    let (mut chosen, mut tried): (Vec<(Target, Vec<Key>)>, _) = (Vec::new(), Vec::new());
    for (index, &target) in targets.iter().enumerate() {
        let Some(input) = inputs
            .get(target.input)
            .filter(|_| !matches!(target.aim, Aim::Media(_) | Aim::Accept(_) | Aim::Break(_, None)))
        else {
            continue;
        };
        let is_edit = |target: &Target| !matches!(target.aim, Aim::Present);
        let overlaps = |other: &Target| {
            let (own, other_input) = (&input.site.route, &inputs[other.input]);
            let shared = own.iter().zip(&other_input.site.route).take_while(|(a, b)| a == b).count();
            let is_rival = |route: &[crate::schema::Hop]| route.get(shared).is_some_and(|hop| hop.branch().is_some());
            let is_within = |inner: &Input, outer: &Input| {
                inner
                    .place
                    .strip_prefix(&outer.place)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            other_input.root == input.root
                && (other_input.media != input.media
                    || (is_rival(own) && is_rival(&other_input.site.route))
                    || (is_edit(other) && is_within(input, other_input))
                    || (is_edit(&target) && is_within(other_input, input)))
        };
        if chosen.len() < most && !chosen.iter().any(|(other, _)| overlaps(other)) {
            tried.push(index);
            chosen.extend(ensure_value_at(generator, &mut draft, input, context).map(|path| (target, path)));
        }
    }
    // Every place is reached before any is broken, since a broken value is on no route.
    for (target, path) in chosen {
        let parameters = (inputs[target.input].root != Root::Body).then(|| draft.parameters.clone());
        hit(generator, &mut draft, target, path, context);
        if let Some(before) = parameters.filter(|_| {
            wire::request(
                &generator.document,
                &Draft { parameters: draft.parameters.clone(), operation: draft.operation, ..Draft::default() },
                "",
            )
            .is_none()
        }) {
            draft.parameters = before;
        }
    }
    draft.drop_stale_links();
    let is_valid = targets.iter().all(|target| target.violation().is_none())
        && wire::is_invalid(&generator.document, &draft) == Some(false);
    (
        Draft {
            intent: if is_valid { Intent::Acceptable } else { Intent::Pushing },
            remark: "is sent many values at once".into(),
            ..draft
        },
        tried,
    )
}

/// Whether a draft is an ordinary request, which others may be modelled on if it is accepted.
pub(crate) fn is_ordinary(draft: &Draft) -> bool {
    matches!(draft.intent, Intent::Acceptable) || (matches!(draft.intent, Intent::Pushing) && draft.touched.is_empty())
}

/// The same breach in a form that no lenient reading mends. Nothing, if it is that already.
pub(crate) fn clearly_invalid(generator: &Generator, draft: &Draft) -> Option<Draft> {
    let violation = draft.violation()?;
    let mut clearly_invalid = draft.clone();
    match (violation.operator, draft.touched.last()) {
        ("notJson", _) => clearly_invalid.wire_change = Some(super::draft::WireChange::Bytes("~!".into())),
        ("wrongType" | "sendNull" | "wrongRoot", Some((Root::Body, path))) => {
            *clearly_invalid.at_mut(Root::Body, path)? =
                if draft.at(Root::Body, path)?.is_array() { "~!".into() } else { serde_json::json!([[{}]]) }
        }
        ("wrongType" | "breakAnEnumeration" | "breakAFormat" | "breakAPattern", Some((root, path))) => {
            *clearly_invalid.at_mut(*root, path)? = "~!~".into();
        }
        _ => return None,
    }
    wire::is_invalid(&generator.document, &clearly_invalid)?.then_some(clearly_invalid)
}
