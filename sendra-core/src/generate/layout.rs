//! What can be varied in one operation, worked out once.

use super::targets::{Aim, Target};
use super::wants::Want;
use super::{Generator, mutations};
use crate::coverage::Root;
use crate::exchange::media::Syntax;
use crate::openapi::{Impact, Operation, Parameter, closest_media};
use crate::resources::plain;
use crate::schema::{Direction, Hop, Rule, Site, Types};
use crate::text::Key;

/// One schema within a parameter or the body.
pub(crate) struct Spot {
    pub root: Root,
    /// For the body, its media type.
    pub media: usize,
    pub site: Site,
    pub as_text: bool,
    /// Such as `query.limit` or `body.tags[]`.
    pub place: String,
    /// The name of the nearest member or parameter.
    pub name: String,
    /// The types that its value is declared to have.
    pub types: Types,
}

impl Spot {
    pub fn parameter<'a>(&self, operation: &'a Operation) -> Option<&'a Parameter> {
        if let Root::Parameter(index) = self.root { operation.parameters.get(index) } else { None }
    }

    /// Whether it is the outermost schema of its value.
    pub fn is_place(&self) -> bool {
        self.site.node == self.site.outer && self.site.branches().is_empty()
    }

    /// The path to its first value.
    fn path(&self) -> Vec<Key> {
        let key = |hop: &Hop| match hop {
            Hop::Member(name) => Some(Key::Name(name.clone())),
            Hop::Item(index) => Some(Key::Index(*index)),
            _ => None,
        };
        self.site.route.iter().filter_map(key).collect()
    }

    pub fn is_root(&self) -> bool {
        self.site.route.is_empty() && self.is_place()
    }
}

pub(crate) struct Layout {
    pub spots: Vec<Spot>,
    /// The spots that are places, by index.
    pub places: Vec<usize>,
    /// What valid requests should reach: boundaries and listed values first.
    pub keeps: Vec<Target>,
    /// What mutations should break, spread over the operators.
    pub breaks: Vec<Target>,
    /// The parameters that credentials fill.
    pub reserved: Vec<bool>,
    /// The media types to ask for, where there is a choice.
    pub accepts: Vec<String>,
    /// The name of each input, with its plain spelling.
    pub names: Vec<(String, String)>,
    pub(super) path_wants: Vec<Want>,
    /// The operations that create what it needs.
    pub creators: Vec<usize>,
    /// For a write whose path names nothing: the spot that keeps it to certain resources, and so is always sent.
    pub selector: Option<usize>,
}

impl Generator {
    pub(crate) fn layout(&self, operation: &Operation) -> &Layout {
        self.layouts[operation.index].get_or_init(|| {
            let is_reserved = |parameter: &Parameter| {
                self.brief.reserved.iter().any(|input| {
                    input.eq_ignore_ascii_case(&format!("{} {}", parameter.location.name(), parameter.name))
                })
            };
            let reserved: Vec<_> = operation.parameters.iter().map(is_reserved).collect();
            let spots = self.spots(operation, &reserved);
            let names: indexmap::IndexMap<_, _> = spots
                .iter()
                .filter(|spot| spot.name.len() > 1)
                .map(|spot| (spot.name.clone(), plain(&spot.name)))
                .collect();
            let successes = operation
                .replies
                .iter()
                .filter(|reply| reply.status.is_some_and(|status| (200..300).any(|code| status.matches(code))));
            let mut accepts: Vec<_> =
                successes.flat_map(|reply| &reply.content).filter(|media| !media.media_type.contains('*')).collect();
            accepts.sort_by_key(|media| media.syntax);
            // Refusals may come in a type of their own, so anything is accepted second.
            let accepts: indexmap::IndexSet<_> =
                accepts.into_iter().map(|media| format!("{}, */*;q=0.1", media.media_type)).collect();
            let accepts: Vec<_> = if accepts.len() > 1 { accepts.into_iter().collect() } else { vec![] };
            let places = (0..spots.len()).filter(|&index| spots[index].is_place()).collect();
            let ownership = self.ownership(operation);
            let is_selector = |spot: &Spot| {
                spot.media == 0
                    && spot.types.has(Types::STRING.or(Types::INTEGER))
                    && ownership.is_selector(spot.root, &spot.path())
            };
            let is_own_id = |spot: &Spot| crate::resources::is_id(&crate::resources::kind(&spot.name));
            let selectors = (0..spots.len())
                .filter(|&index| ownership.impact == Impact::ChangesByInputs && is_selector(&spots[index]));
            Layout {
                selector: selectors.min_by_key(|&index| !is_own_id(&spots[index])),
                keeps: self.keeps(operation, &spots, accepts.len()),
                breaks: self.breaks(operation, &spots),
                spots,
                places,
                reserved,
                accepts,
                names: names.into_iter().collect(),
                path_wants: self.path_wants(operation),
                creators: self.creators(operation),
            }
        })
    }

    fn spots(&self, operation: &Operation, reserved: &[bool]) -> Vec<Spot> {
        let schemas = &self.document.schemas;
        let parameters =
            (0..operation.parameters.len()).filter(|&index| !reserved[index]).map(|index| (Root::Parameter(index), 0));
        let is_new = |&media: &usize| {
            operation.bodies[..media].iter().all(|earlier| earlier.schema != operation.bodies[media].schema)
        };
        let bodies = (0..operation.bodies.len())
            .filter(|_| self.sends_body(operation))
            .filter(is_new)
            .map(|media| (Root::Body, media));
        let mut spots = Vec::new();
        for (root, media) in parameters.chain(bodies) {
            let (schema, as_text) = self.schema_of(operation, root, media);
            let parameter = if let Root::Parameter(index) = root { operation.parameters.get(index) } else { None };
            let start = parameter
                .map_or("body".into(), |parameter| format!("{}.{}", parameter.location.name(), parameter.name));
            spots.extend(schemas.sites(schema, Direction::Request).into_iter().map(|site| {
                let name =
                    site.name().or(parameter.map(|parameter| parameter.name.as_str())).unwrap_or_default().to_owned();

                Spot {
                    root,
                    media,
                    as_text,
                    place: format!("{start}{}", site.place()),
                    name,
                    types: schemas.declared_types(site.node),
                    site,
                }
            }));
        }
        spots.sort_by_key(|spot| spot.site.depth().saturating_sub(usize::from(spot.root == Root::Body)));
        spots
    }

    fn keeps(&self, operation: &Operation, spots: &[Spot], accepts: usize) -> Vec<Target> {
        let schemas = &self.document.schemas;
        let mut targets = Vec::new();
        for (index, spot) in spots.iter().enumerate() {
            let rules = schemas.rules(&spot.site, Direction::Request);
            let is_exact = |rule: &&Rule| {
                matches!(rule, Rule::EnumValue(_) | Rule::Boolean(_))
                    || rule.size_limit(&schemas[spot.site.node]).is_some()
                    || schemas[spot.site.node].limits.iter().any(|(own, _)| own == *rule)
            };
            targets.extend(rules.iter().filter(is_exact).map(|rule| Target { spot: index, aim: Aim::Exactly(*rule) }));
            let is_null =
                matches!(spot.site.route.last(), Some(Hop::Branch(id)) if schemas[*id].types == Some(Types::NULL));
            targets.extend(
                (spot.is_place() || !rules.is_empty())
                    .then_some(Target { spot: index, aim: Aim::Present })
                    .filter(|_| !(is_null && spot.as_text)),
            );
        }
        targets.sort_by_key(|target| matches!(target.aim, Aim::Present));
        let is_distinct = |&media: &usize| {
            closest_media(&operation.bodies, &operation.bodies[media].media_type)
                .is_none_or(|(first, _)| first == media)
        };
        let media =
            (1..operation.bodies.len()).filter(|_| self.sends_body(operation)).filter(is_distinct).map(Aim::Media);
        targets.extend(media.chain((1..accepts).map(Aim::Accept)).map(|aim| Target { spot: 0, aim }));
        targets
    }

    fn breaks(&self, operation: &Operation, spots: &[Spot]) -> Vec<Target> {
        let (schemas, settings) = (&self.document.schemas, &self.brief.settings);
        let operators: Vec<_> = mutations::OPERATORS
            .iter()
            .filter(|operator| settings.mutation.violations && settings.is_on("mutation", operator.name))
            .collect();
        let mut ranked = Vec::new();
        let mut taken = vec![0; operators.len()];
        let is_readable = |spot: &Spot| {
            spot.root != Root::Body
                || (!operation.body_is_ignored
                    && (operation.bodies[spot.media].syntax != Syntax::Plain || spot.is_root()))
        };
        for (index, spot) in spots.iter().enumerate().filter(|(_, spot)| is_readable(spot)) {
            let rules = schemas
                .rules(&spot.site, Direction::Request)
                .into_iter()
                .map(Some)
                .chain(spot.is_root().then_some(None));
            for (rule, (position, operator)) in
                rules.flat_map(|rule| operators.iter().enumerate().map(move |operator| (rule, operator)))
            {
                if (operator.aims_at)(&mutations::Where { operation, spot, node: &schemas[spot.site.node], rule }) {
                    taken[position] += 1;
                    // Each operator gets its first turn before any gets its second. Boundaries and lists come sooner.
                    ranked.push((
                        taken[position] * if operator.goes_first { 1 } else { 3 },
                        Target { spot: index, aim: Aim::Break(operator, rule) },
                    ));
                }
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, target)| target).collect()
    }
}
