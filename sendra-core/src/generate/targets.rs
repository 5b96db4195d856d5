//! Aims a draft at one thing: a boundary, a listed value, an optional input, or a rule to break.

use serde_json::Value;

use super::draft::Breach;
use super::layout::Spot;
use super::mutations::{self, Edit, Operator};
use super::{Dice, Draft, Generator, Purpose};
use crate::coverage::{Coverage, Root};
use crate::openapi::{Location, Operation};
use crate::schema::{Direction, Hop, Maker, Mode, Rule, Schemas, Shape, step_from};
use crate::text::Key;
use crate::text::json::brief;

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(super) spot: usize,
    pub(super) aim: Aim,
}

#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// A listed value, or the very limit.
    Exactly(Rule),
    /// Any valid value.
    Present,
    Media(usize),
    Accept(usize),
    /// Without a rule: the parameter or body as a whole.
    Break(&'static Operator, Option<Rule>),
}

impl Target {
    /// For a mutation: its operator, and the index of its spot.
    pub fn breach(&self) -> Option<(&'static str, usize)> {
        if let Aim::Break(operator, _) = self.aim { Some((operator.name, self.spot)) } else { None }
    }

    /// Whether it is a value from a closed list, which a server is likely to take.
    pub fn is_listed_value(&self) -> bool {
        matches!(self.aim, Aim::Exactly(Rule::EnumValue(_) | Rule::Boolean(_)))
    }
}

impl Generator {
    /// Whether traffic has already done what a target is for. Of boundaries it keeps no record.
    pub(crate) fn is_covered(&self, operation: &Operation, target: Target, coverage: &Coverage) -> Option<bool> {
        let spot = self.layout(operation).spots.get(target.spot);
        let has = |rule: Option<Rule>, kept| {
            spot.map(|spot| {
                coverage.has(
                    &self.document,
                    operation,
                    (spot.root, rule.map_or(Schemas::ANY, |_| spot.site.node), rule),
                    kept,
                )
            })
        };
        match target.aim {
            Aim::Exactly(rule @ (Rule::EnumValue(_) | Rule::Boolean(_))) => has(Some(rule), true),
            Aim::Present => {
                let spot = spot?;
                let rules = self
                    .document
                    .schemas
                    .rules(&spot.site, Direction::Request)
                    .into_iter()
                    .filter(|rule| !matches!(rule, Rule::EnumValue(_) | Rule::Boolean(_) | Rule::Never));
                Some(
                    coverage.has_used(&self.document, operation, spot.root) && { rules }
                        .all(|rule| has(Some(rule), true) == Some(true)),
                )
            }
            Aim::Exactly(_) => None,
            Aim::Media(media) => Some(coverage.has_sent_type(&self.document, operation, media)),
            Aim::Accept(_) => None,
            Aim::Break(operator, None) if !operator.leaves_out => None,
            Aim::Break(_, rule) => has(rule, false),
        }
    }

    /// Makes sure that a draft has a value at a spot, and gives the path to it.
    pub(super) fn reach(&self, draft: &mut Draft, spot: &Spot, dice: &mut Dice) -> Option<Vec<Key>> {
        let operation = self.operation(draft.operation);
        let is_other_schema = |media: usize| {
            operation.bodies[media].schema != operation.bodies[spot.media].schema
                || operation.bodies[media].syntax != operation.bodies[spot.media].syntax
        };
        if spot.root == Root::Body && draft.body.as_ref().is_some_and(|(media, _)| is_other_schema(*media)) {
            draft.body = None;
        }
        let (old, media) =
            (draft.root(spot.root).cloned(), draft.body.as_ref().map_or(spot.media, |(media, _)| *media));
        let (value, path) = self.with_maker(draft, spot.root, media, dice, |maker, schema| match old {
            Some(mut value) => maker.extend(&mut value, &[schema], &spot.site.route).map(|path| (value, path)),
            None if spot.site.route.is_empty() => Some((maker.make(schema, None)?, vec![])),
            None => Some((maker.make(schema, Some(&spot.site.route))?, maker.reached.take()?)),
        })?;
        match spot.root {
            Root::Parameter(index) => draft.parameters[index] = Some(value),
            _ => draft.body = Some((media, value)),
        }
        draft.at(spot.root, &path).is_some().then_some(path)
    }

    /// [`Self::reach`] for a member that has no valid value: any will do.
    fn reach_forbidden(&self, draft: &mut Draft, spot: &Spot, dice: &mut Dice) -> Option<Vec<Key>> {
        let (Hop::Member(name), outer) = spot.site.route.split_last()? else { return None };
        let is_parent =
            |other: &&Spot| (other.root, other.media) == (spot.root, spot.media) && other.site.route == outer;
        let parent = self.layout(self.operation(draft.operation)).spots.iter().find(is_parent)?;
        let mut path = self.reach(draft, parent, dice).filter(|_| self.is_valid_at(draft, spot.root))?;
        draft.at_mut(spot.root, &path)?.as_object_mut()?.insert(name.to_string(), 1.into());
        path.push(Key::Name(name.to_string()));
        Some(path)
    }

    pub(super) fn is_valid_at(&self, draft: &Draft, root: Root) -> bool {
        let (schema, _) =
            self.schema_of(self.operation(draft.operation), root, draft.body.as_ref().map_or(0, |(media, _)| *media));
        draft.root(root).is_some_and(|value| {
            self.document
                .schemas
                .check(schema, value, Mode { formats: true, strict: true, ..Mode::new(Direction::Request) })
                .valid
        })
    }

    /// Puts a value at a place, unless a write could then touch something that is not the run's.
    pub(super) fn put(&self, draft: &mut Draft, spot: &Spot, path: Vec<Key>, value: Value) -> Option<()> {
        let old = std::mem::replace(draft.at_mut(spot.root, &path)?, value);
        if !self.ownership(self.operation(draft.operation)).is_safe_at(draft, spot.root, &path) {
            *draft.at_mut(spot.root, &path)? = old;
            return None;
        }
        draft.touched.push((spot.root, path));
        Some(())
    }

    /// Changes the value at `path` as a target says, and gives words for what it did.
    fn hit(&self, draft: &mut Draft, target: Target, path: Vec<Key>, dice: &mut Dice) -> Option<String> {
        let operation = self.operation(draft.operation);
        let (spot, schemas) = (&self.layout(operation).spots[target.spot], &self.document.schemas);
        let (node, current) = (&schemas[spot.site.node], draft.at(spot.root, &path)?.clone());
        let shape = Shape::new(schemas, &[spot.site.outer], spot.site.branches(), &mut dice.rng);
        let mut unadvised = ();
        let mut maker = Maker::new(schemas, &mut dice.rng, &mut unadvised);
        maker.as_text = spot.as_text;
        let edit = match target.aim {
            Aim::Exactly(Rule::Boolean(flag)) => Edit::value(flag.into()),
            Aim::Exactly(Rule::EnumValue(index)) => Edit::value(
                node.allowed.as_ref()?.get(index as usize).filter(|value| !(spot.as_text && value.is_null()))?.clone(),
            ),
            Aim::Exactly(rule) => match rule.size_limit(node) {
                Some((kind, size, _)) => Edit::sized(maker.sized(&shape, kind, size)?),
                None => {
                    let ((inward, exclusive), (_, limit)) =
                        (rule.inward(), node.limits.iter().find(|(own, _)| *own == rule)?);
                    Edit::value(step_from(&shape, limit, inward * i8::from(exclusive), inward))
                }
            },
            Aim::Break(operator, rule) => {
                let at = mutations::Where { operation, spot, node, rule };
                (operator.edit)(&mut mutations::Bench {
                    at,
                    shape: &shape,
                    current: &current,
                    maker,
                    settings: &self.brief.settings.mutation,
                })?
            }
            _ => {
                draft.touched.push((spot.root, path));
                return Some(brief(&current));
            }
        };
        match edit.change {
            mutations::Change::Value(value) => self.put(draft, spot, path, value)?,
            mutations::Change::LeaveOut => draft.remove(spot.root, &[]),
            mutations::Change::Twist(twist) => draft.twist = Some(twist),
        }
        draft.drop_stale_links();
        Some(edit.how)
    }

    /// `base` with one target reached. A valid one is checked to be valid, and a broken one to be invalid on the wire.
    pub(crate) fn aimed(&self, base: &Draft, target: Target, dice: &mut Dice) -> Option<Draft> {
        const ATTEMPTS: usize = 4;
        let operation = self.operation(base.operation);
        let layout = self.layout(operation);
        (0..ATTEMPTS).find_map(|attempt| {
            let mut draft = Draft { purpose: Purpose::Succeed, ..base.clone() };
            match target.aim {
                Aim::Accept(index) => {
                    return Some(Draft {
                        accept: layout.accepts.get(index).cloned(),
                        remark: format!("asked for {}", layout.accepts[index].split(',').next()?),
                        ..draft
                    });
                }
                Aim::Media(media) => {
                    draft.body = Some((
                        media,
                        self.with_maker(&mut draft, Root::Body, media, dice, |maker, schema| maker.make(schema, None))?,
                    ));
                    draft.drop_stale_links();
                    return (self.is_invalid(&draft) == Some(false))
                        .then(|| Draft { remark: format!("sent as {}", operation.bodies[media].media_type), ..draft });
                }
                _ => {}
            }
            let spot = &layout.spots[target.spot];
            if attempt > 1 && spot.parameter(operation).is_none_or(|parameter| parameter.location != Location::Path) {
                draft.remove(spot.root, &[]);
            }
            let path = match self.reach(&mut draft, spot, dice).filter(|_| self.is_valid_at(&draft, spot.root)) {
                None if matches!(target.aim, Aim::Break(_, Some(Rule::Never | Rule::Not))) => {
                    draft = Draft { purpose: Purpose::Succeed, ..base.clone() };
                    self.reach_forbidden(&mut draft, spot, dice)
                }
                reached => reached,
            }?;
            let how = self.hit(&mut draft, target, path, dice)?;
            let Aim::Break(operator, rule) = target.aim else {
                draft.drop_stale_links();
                let is_valid = self.is_valid_at(&draft, spot.root) && self.is_invalid(&draft) == Some(false);
                return is_valid.then(|| Draft {
                    remark: format!("takes {} as {}", crate::text::cut(&how, 60), spot.place),
                    ..draft
                });
            };
            let node = &self.document.schemas[spot.site.node];
            let (place, keyword) = match rule {
                Some(Rule::Required(index)) => {
                    (format!("{}.{}", spot.place, node.required[index as usize]), "required".into())
                }
                _ => (
                    spot.place.clone(),
                    operator.keyword.map_or_else(|| rule.map_or("required".into(), Rule::keyword), str::to_owned),
                ),
            };
            draft.remark = format!("refuses {place}, {}", crate::text::cut(&how, 60));
            draft.purpose = Purpose::Break(Box::new(Breach { operator: operator.name, place, keyword, how }));
            (self.is_invalid(&draft)? && self.spares_existing_data(&draft)).then_some(draft)
        })
    }

    /// `base` with as many targets reached as do not stand in each other's way, and the indexes of those.
    /// It buys coverage with few requests.
    pub(crate) fn swept(&self, base: &Draft, targets: &[Target], most: usize, dice: &mut Dice) -> (Draft, Vec<usize>) {
        let operation = self.operation(base.operation);
        let (spots, mut draft) = (&self.layout(operation).spots, base.clone());
        let (mut chosen, mut tried): (Vec<(Target, Vec<Key>)>, _) = (Vec::new(), Vec::new());
        for (index, &target) in targets.iter().enumerate() {
            let Some(spot) = spots
                .get(target.spot)
                .filter(|_| !matches!(target.aim, Aim::Media(_) | Aim::Accept(_) | Aim::Break(_, None)))
            else {
                continue;
            };
            let is_edit = |target: &Target| !matches!(target.aim, Aim::Present);
            let overlaps = |other: &Target| {
                let (own, other_spot) = (&spot.site.route, &spots[other.spot]);
                let shared = own.iter().zip(&other_spot.site.route).take_while(|(a, b)| a == b).count();
                let is_rival =
                    |route: &[crate::schema::Hop]| route.get(shared).is_some_and(|hop| hop.branch().is_some());
                let is_within = |inner: &Spot, outer: &Spot| {
                    inner
                        .place
                        .strip_prefix(&outer.place)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
                };
                other_spot.root == spot.root
                    && (other_spot.media != spot.media
                        || (is_rival(own) && is_rival(&other_spot.site.route))
                        || (is_edit(other) && is_within(spot, other_spot))
                        || (is_edit(&target) && is_within(other_spot, spot)))
            };
            if chosen.len() < most && !chosen.iter().any(|(other, _)| overlaps(other)) {
                tried.push(index);
                chosen.extend(self.reach(&mut draft, spot, dice).map(|path| (target, path)));
            }
        }
        // Every place is reached before any is broken, since a broken value is on no route.
        for (target, path) in chosen {
            let parameters = (spots[target.spot].root != Root::Body).then(|| draft.parameters.clone());
            self.hit(&mut draft, target, path, dice);
            if let Some(before) = parameters.filter(|_| {
                self.request(
                    &Draft { parameters: draft.parameters.clone(), operation: draft.operation, ..Draft::default() },
                    "",
                )
                .is_none()
            }) {
                draft.parameters = before;
            }
        }
        draft.drop_stale_links();
        let is_valid = targets.iter().all(|target| target.breach().is_none()) && self.is_invalid(&draft) == Some(false);
        (
            Draft {
                purpose: if is_valid { Purpose::Succeed } else { Purpose::Push },
                remark: "is sent many values at once".into(),
                ..draft
            },
            tried,
        )
    }

    /// Whether a draft is an ordinary request, which others may be modelled on if it is accepted.
    pub(crate) fn is_tame(&self, draft: &Draft) -> bool {
        matches!(draft.purpose, Purpose::Succeed)
            || (matches!(draft.purpose, Purpose::Push) && draft.touched.is_empty())
    }

    /// The same breach in a form that no lenient reading mends. Nothing, if it is that already.
    pub(crate) fn blatant(&self, draft: &Draft) -> Option<Draft> {
        let Purpose::Break(breach) = &draft.purpose else { return None };
        let mut blatant = draft.clone();
        match (breach.operator, draft.touched.last()) {
            ("notJson", _) => blatant.twist = Some(super::draft::Twist::Bytes("~!".into())),
            ("wrongType" | "sendNull" | "wrongRoot", Some((Root::Body, path))) => {
                *blatant.at_mut(Root::Body, path)? =
                    if draft.at(Root::Body, path)?.is_array() { "~!".into() } else { serde_json::json!([[{}]]) }
            }
            ("wrongType" | "breakAnEnumeration" | "breakAFormat" | "breakAPattern", Some((root, path))) => {
                *blatant.at_mut(*root, path)? = "~!~".into()
            }
            _ => return None,
        }
        self.is_invalid(&blatant)?.then_some(blatant)
    }
}
