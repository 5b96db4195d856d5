//! The plan: how requests are built, where their values come from, and which operations they may touch.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Dictionaries;
use crate::openapi::{Document, Operation};
use crate::text::{Key, did_you_mean, files, yaml};
use crate::{Error, Result};

/// The text of the default plan.
pub const BUILT_IN_PLAN: &str = include_str!("plan.yaml");

/// A campaign file, in RESTest's format 2.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a plan")]
pub struct Plan {
    /// Always 2.
    version: u64,
    /// The ways to build requests.
    pub(crate) strategies: Vec<Strategy>,
    /// Which operations may be touched.
    #[serde(default)]
    pub(crate) operations: Filter,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Strategy {
    /// A label for reports.
    pub name: String,
    pub kind: StrategyKind,
    /// Its part of the run, out of 100.
    pub share: u8,
    pub sources: Sources,
}

/// What a strategy does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StrategyKind {
    /// Builds requests that are meant to be accepted.
    Nominal,
    /// Follows each creation with a short series.
    Sequences,
    /// Breaks one thing in an acceptable request.
    Mutation,
    /// Sends values that nobody sensible would.
    Fuzzing,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Filter {
    /// Only these methods.
    #[serde(default, deserialize_with = "listed")]
    methods: Option<Vec<String>>,
    /// Only these operations, by `operationId` or `METHOD /path`.
    #[serde(default, deserialize_with = "listed")]
    only: Option<Vec<String>>,
    /// None of these operations.
    #[serde(default)]
    exclude: Vec<String>,
}

/// A filter whose entries were all removed allows nothing. Read as no filter, it would allow everything.
fn listed<'de, D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Vec<String>>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}

impl Filter {
    pub fn allows(&self, operation: &Operation) -> bool {
        let names = |list: &Vec<String>| list.iter().any(|name| operation.is_called(name));
        self.allows_method(&operation.method) && self.only.as_ref().is_none_or(names) && !names(&self.exclude)
    }

    pub fn allows_method(&self, wanted: &str) -> bool {
        self.methods.as_ref().is_none_or(|methods| methods.iter().any(|method| method.eq_ignore_ascii_case(wanted)))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    Enum,
    Example,
    Default,
    Observed,
    Random,
    Dictionaries,
    #[serde(skip)]
    Named(String),
}

/// Groups that are asked in order. Within one, members are drawn by weight.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Sources(pub Vec<Group>);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenGroup")]
pub(crate) struct Group(pub Vec<(Source, u8)>);

/// Exactly one of these.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenGroup {
    source: Option<Source>,
    /// The `name` of one dictionary.
    dictionary: Option<String>,
    /// Two or more sources with weights that add up to 100.
    weighted: Option<Weights>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping from each source to its weight")]
struct Weights {
    example: Option<u8>,
    random: Option<u8>,
    observed: Option<u8>,
    dictionaries: Option<u8>,
    default: Option<u8>,
    r#enum: Option<u8>,
    #[serde(default, deserialize_with = "yaml::unique")]
    dictionary: BTreeMap<String, u8>,
}

impl TryFrom<WrittenGroup> for Group {
    type Error = String;

    fn try_from(written: WrittenGroup) -> std::result::Result<Self, String> {
        let members: Vec<_> = match (written.source, written.dictionary, written.weighted) {
            (Some(source), None, None) => vec![(source, 100)],
            (None, Some(name), None) => vec![(Source::Named(name), 100)],
            (None, None, Some(weights)) => {
                let words = [
                    Source::Example,
                    Source::Random,
                    Source::Observed,
                    Source::Dictionaries,
                    Source::Default,
                    Source::Enum,
                ];
                let given = words.into_iter().zip([
                    weights.example,
                    weights.random,
                    weights.observed,
                    weights.dictionaries,
                    weights.default,
                    weights.r#enum,
                ]);
                let members: Vec<_> = given
                    .filter_map(|(source, weight)| Some((source, weight?)))
                    .chain(weights.dictionary.into_iter().map(|(name, weight)| (Source::Named(name), weight)))
                    .collect();
                if members.len() < 2 {
                    return Err("a weighted group needs two or more members".into());
                }
                adds_up("weights", members.iter().map(|(_, weight)| *weight))?;
                members
            }
            _ => return Err("an entry of `sources` has exactly one of `source`, `dictionary` and `weighted`".into()),
        };
        if members.iter().any(|(source, _)| *source == Source::Named("fuzzing".into())) {
            Err("`fuzzing` is a kind of strategy, not a dictionary".into())
        } else {
            Ok(Self(members))
        }
    }
}

fn adds_up(what: &str, parts: impl Iterator<Item = u8> + Clone) -> std::result::Result<(), String> {
    match parts.clone().map(usize::from).sum::<usize>() {
        _ if { parts }.any(|part| part == 0) => Err(format!("{what} are from 1 to 100")),
        100 => Ok(()),
        sum => Err(format!("the {what} add up to {sum}, and must add up to 100")),
    }
}

impl Sources {
    fn all(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().flat_map(|group| &group.0).map(|(source, _)| source)
    }

    pub fn observes(&self) -> bool {
        self.all().any(|source| *source == Source::Observed)
    }

    /// The same sources, able to use what a file's own earlier steps created.
    pub fn observing(mut self) -> Self {
        if !self.observes() {
            let before_chance =
                self.0.iter().position(|group| group.0.iter().any(|(source, _)| *source == Source::Random));
            self.0.insert(before_chance.unwrap_or(self.0.len()), Group(vec![(Source::Observed, 100)]));
        }
        self
    }

    /// The same sources with each group as a ranking, for the one request that has to get through.
    pub fn ranked(&self) -> Self {
        const ORDER: [Source; 6] =
            [Source::Enum, Source::Observed, Source::Dictionaries, Source::Example, Source::Default, Source::Random];
        let rank = |source: &Source| ORDER.iter().position(|known| known == source).unwrap_or(2);
        let ranking = |group: &Group| {
            let mut members: Vec<_> = group.0.iter().map(|(source, _)| source.clone()).collect();
            members.sort_by_key(rank);
            members.into_iter().map(|source| Group(vec![(source, 100)]))
        };
        Self(self.0.iter().flat_map(ranking).collect())
    }
}

impl Default for Plan {
    #[expect(clippy::unwrap_used, reason = "the built-in text is tested")]
    fn default() -> Self {
        Self::parse(BUILT_IN_PLAN).unwrap()
    }
}

impl Plan {
    /// Reads a plan, all or nothing.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?).map_err(|error| error.in_file(path))
    }

    /// Reads the text of a plan.
    pub fn parse(source: &str) -> Result<Self> {
        const METHODS: [&str; 10] =
            ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "POST", "PUT", "PATCH", "DELETE", "CONNECT"];
        let plan: Self = yaml::parse(source)?;
        let at = |path: &[Key], cause: String| yaml::error_at(source, path, cause);
        if plan.version != 2 {
            return Err(at(
                &["version".into()],
                format!("this is a plan of version {}, and sendra reads version 2", plan.version),
            ));
        }
        for (index, strategy) in plan.strategies.iter().enumerate() {
            let flaws = [
                (strategy.name.trim().is_empty(), "needs a name"),
                (
                    plan.strategies[..index].iter().any(|earlier| earlier.name == strategy.name),
                    "has the name of an earlier one",
                ),
                (strategy.sources.0.is_empty(), "needs at least one source"),
            ];
            if let Some((_, flaw)) = flaws.iter().find(|(applies, _)| *applies) {
                return Err(at(&["strategies".into(), Key::Index(index)], format!("this strategy {flaw}")));
            }
        }
        adds_up("shares", plan.strategies.iter().map(|strategy| strategy.share))
            .map_err(|cause| at(&["strategies".into()], cause))?;
        match plan.operations.methods.iter().flatten().find(|method| !METHODS.contains(&method.to_uppercase().as_str()))
        {
            Some(method) => Err(at(
                &["operations".into(), "methods".into()],
                format!("`{method}` is not an HTTP method{}", did_you_mean(method, METHODS)),
            )),
            None => Ok(plan),
        }
    }

    /// Whether an operation may be touched.
    pub fn allows(&self, operation: &Operation) -> bool {
        self.operations.allows(operation)
    }

    /// Whether the shares and sources are somebody's own choice.
    pub(crate) fn has_own_strategies(&self) -> bool {
        self.strategies != Self::default().strategies
    }

    /// Whether what is sent follows from replies, so that a seed cannot repeat the run.
    pub(crate) fn depends_on_replies(&self) -> bool {
        self.strategies.iter().any(|strategy| {
            strategy.sources.observes() || matches!(strategy.kind, StrategyKind::Sequences | StrategyKind::Mutation)
        })
    }

    /// The warnings. A misspelt exclusion is an error, since the operation that it meant would be touched.
    pub(super) fn check_against(&self, document: &Document, dictionaries: &Dictionaries) -> Result<Vec<String>> {
        let lacking = |verb: &'static str, names: &[String]| -> Vec<String> {
            let is_known = |name: &&String| {
                document.operation(name).is_some()
                    || document.issues.iter().any(|issue| issue.operation.as_ref() == Some(name))
            };
            names
                .iter()
                .filter(|name| !is_known(name))
                .map(|name| {
                    format!(
                        "the plan {verb} `{name}`, which the document lacks{}",
                        did_you_mean(name, document.operation_names())
                    )
                })
                .collect()
        };
        if let Some(error) = lacking("excludes", &self.operations.exclude).into_iter().next() {
            return Err(Error::new(error));
        }
        let mut warnings = lacking("asks for", self.operations.only.as_deref().unwrap_or_default());
        for strategy in &self.strategies {
            let absent = strategy
                .sources
                .all()
                .filter_map(|source| if let Source::Named(name) = source { Some(name) } else { None })
                .filter(|name| !dictionaries.has(name));
            warnings.extend(absent.map(|name| {
                format!("the strategy `{}` asks for the dictionary `{name}`, which was not given", strategy.name)
            }));
            if strategy.sources.0.iter().rev().skip(1).any(|group| matches!(group.0[..], [(Source::Random, _)])) {
                warnings
                    .push(format!("in the strategy `{}`, the sources after `random` are never asked", strategy.name));
            }
        }
        Ok(warnings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flawed_plan_is_refused_with_its_cause() {
        for (from, to, cause) in [
            ("share: 45", "share: 44", "add up to 99"),
            ("kind: nominal", "kind: nominel", "did you mean `nominal`?"),
            ("version: 2", "version: 3", "version 3"),
            ("name: mutation", "name: nominal", "name of an earlier one"),
            ("- source: random", "- source: fuzzing", "unknown word `fuzzing`"),
            ("- source: random", "- {source: random, weight: 5}", "unknown key `weight`"),
            ("- source: random", "- weighted: {random: 100}", "two or more"),
            ("- source: random", "- weighted: [random, enum]", "a mapping from each source"),
            ("# operations:", "operations: {methods: [GTE]}", "not an HTTP method"),
        ] {
            let error = Plan::parse(&BUILT_IN_PLAN.replace(from, to)).unwrap_err();
            assert!(error.cause.contains(cause) && error.line.is_some(), "{error}");
        }
    }
}
