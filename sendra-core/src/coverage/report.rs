//! The coverage report. Every figure follows from the rows, so reports add up by joining rows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::schema::Class;
use crate::text::yaml::is_default;

/// What a row is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A media type of the request's body.
    RequestType,
    /// A media type of a reply.
    ResponseType,
    /// A parameter, or the body.
    Parameter,
    /// A success, or an error.
    StatusClass,
    /// One value of a boolean or enum parameter.
    ParameterValue,
    /// A documented status.
    Status,
    /// A property of a reply.
    ResponseProperty,
    /// Creating a resource, then using it.
    Flow,
    /// Any other keyword of a request.
    Keyword,
    /// A keyword of a reply's body, or a declared header.
    ResponseKeyword,
}

/// The criteria that are counted in rows, with the level that needs each.
const CRITERIA: [(u8, &str, Kind); 8] = [
    (3, "input content types", Kind::RequestType),
    (3, "output content types", Kind::ResponseType),
    (4, "parameters", Kind::Parameter),
    (4, "status classes", Kind::StatusClass),
    (5, "parameter values", Kind::ParameterValue),
    (5, "status codes", Kind::Status),
    (6, "response properties", Kind::ResponseProperty),
    (7, "operation flows", Kind::Flow),
];

/// One goal that tests can reach.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// What it is about.
    pub kind: Kind,
    /// Where: `query limit`, `body.tags[]`, `reply 200.id`.
    pub place: String,
    /// The keyword, value, status or media type.
    pub what: String,
    /// For a request's keyword, which of its cases exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub class: Option<Class>,
    /// It was reached and kept. For a reply's keyword: conforming, unless also broken.
    pub kept: bool,
    /// It was broken. For a reply's keyword: violating.
    pub broken: bool,
}

impl Row {
    /// How many of its cases were seen, and how many there are.
    pub fn cases(&self) -> (usize, usize) {
        match self.class {
            Some(Class::Normal) => (usize::from(self.kept) + usize::from(self.broken), 2),
            Some(Class::Positive) => (self.kept.into(), 1),
            Some(Class::Negative) => (self.broken.into(), 1),
            None => ((self.kept || self.broken).into(), 1),
        }
    }

    /// What a test would have to do to cover it.
    pub fn next_step(&self) -> String {
        let (place, what) = (&self.place, &self.what);
        let value = what.strip_prefix("value ");
        match self.kind {
            Kind::RequestType => format!("send a body of {what}"),
            Kind::ResponseType => format!("send Accept: {what}"),
            Kind::Parameter => format!("send {place}"),
            Kind::StatusClass if what == "a success" => "send a request that it accepts".into(),
            Kind::StatusClass => "send a request that it refuses".into(),
            Kind::Status => format!("send a request that gets {what}"),
            Kind::Flow => what.clone(),
            Kind::ResponseProperty | Kind::ResponseKeyword => format!("get a reply with {what} at {place}"),
            Kind::ParameterValue | Kind::Keyword => match value {
                Some(value) => format!("send {value} as {place}"),
                None if self.kept || self.class == Some(Class::Negative) => {
                    format!("send {place} so that it breaks {what}")
                }
                None => format!("send {place} so that it keeps {what}"),
            },
        }
    }

    /// Whether every case was seen.
    pub fn is_covered(&self) -> bool {
        self.cases().0 == self.cases().1
    }
}

/// A part of a whole. Of nothing, all is covered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// The part.
    pub covered: usize,
    /// The whole.
    pub total: usize,
    /// Rounded down to one decimal, so that 100 means all.
    pub percent: f64,
}

impl FromIterator<(usize, usize)> for Figure {
    fn from_iter<I: IntoIterator<Item = (usize, usize)>>(parts: I) -> Self {
        let (covered, total) = parts.into_iter().fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        Self {
            covered,
            total,
            percent: (covered * 1000).checked_div(total).map_or(100.0, |tenths| tenths as f64 / 10.0),
        }
    }
}

/// The headline figures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Operations that got a request and answered it.
    pub operations: Figure,
    /// Operations that answered 2xx.
    pub successful_operations: Figure,
    /// Parameters and bodies that were sent.
    pub parameters: Figure,
    /// Cases of request keywords: two for a Normal keyword, one for another.
    pub keywords: Figure,
    /// Documented statuses that were returned.
    pub responses: Figure,
    /// Keywords of replies that were reached.
    pub response_keywords: Figure,
}

impl Summary {
    /// Each figure with its key.
    pub fn figures(&self) -> [(&'static str, Figure); 6] {
        [
            ("operations", self.operations),
            ("successful_operations", self.successful_operations),
            ("parameters", self.parameters),
            ("keywords", self.keywords),
            ("responses", self.responses),
            ("response_keywords", self.response_keywords),
        ]
    }

    fn of(operations: &[&OperationReport]) -> Self {
        let rows = |kinds: &[Kind]| {
            operations
                .iter()
                .flat_map(|operation| &operation.rows)
                .filter(|row| kinds.contains(&row.kind))
                .map(Row::cases)
                .collect()
        };
        Self {
            operations: operations.iter().map(|operation| ((operation.requests > 0).into(), 1)).collect(),
            successful_operations: operations.iter().map(|operation| ((operation.successes > 0).into(), 1)).collect(),
            parameters: rows(&[Kind::Parameter]),
            keywords: rows(&[Kind::Keyword, Kind::ParameterValue]),
            responses: rows(&[Kind::Status]),
            response_keywords: rows(&[Kind::ResponseKeyword]),
        }
    }
}

/// One of the ten criteria.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    /// The level that needs it.
    pub level: u8,
    /// Its name.
    pub name: String,
    /// How far it is met.
    #[serde(flatten)]
    pub figure: Figure,
}

/// The coverage of one operation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OperationReport {
    /// Its name.
    pub operation: String,
    /// Its method.
    pub method: String,
    /// Its path.
    pub path: String,
    /// It was left out on purpose, and counts in no figure.
    pub excluded: bool,
    /// Its level, 0 to 7.
    pub level: u8,
    /// How many requests it answered.
    pub requests: u64,
    /// How many of them with 2xx.
    pub successes: u64,
    /// Its own figures.
    pub summary: Summary,
    /// What blocks its next level.
    pub gaps: Vec<String>,
    /// Statuses that it gave and the document lacks.
    pub undocumented_statuses: BTreeSet<u16>,
    /// Everything in it that tests can reach.
    pub rows: Vec<Row>,
}

impl OperationReport {
    fn lacking(&self, level: u8) -> impl Iterator<Item = &Row> {
        let is_needed =
            move |row: &Row| CRITERIA.iter().any(|criterion| (criterion.0, criterion.2) == (level, row.kind));
        self.rows.iter().filter(move |row| !row.is_covered() && is_needed(row))
    }

    /// What to send to reach its next level, then what to send for the keywords of its request.
    pub fn next_steps(&self) -> Vec<String> {
        if self.requests == 0 {
            return vec!["send it any request".into()];
        }
        let keywords = self.rows.iter().filter(|row| row.kind == Kind::Keyword && !row.is_covered());
        self.lacking(self.level + 1).chain(keywords).map(Row::next_step).collect()
    }
}

/// Requests that match no operation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unmatched {
    /// Their method.
    pub method: String,
    /// Their path.
    pub path: String,
    /// How many there were.
    pub count: u64,
}

/// The coverage of an API.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The format's version.
    pub version: u64,
    /// The document's title.
    pub title: String,
    /// The Test Coverage Level, 0 to 7.
    pub level: u8,
    /// The headline figures.
    pub summary: Summary,
    /// The ten criteria.
    pub criteria: Vec<Criterion>,
    /// How many request keywords are Normal, Positive and Negative.
    pub keyword_classes: BTreeMap<String, usize>,
    /// How many keywords of replies were broken.
    pub violating_response_keywords: usize,
    /// The operations that count in no figure.
    pub excluded: Vec<String>,
    /// Requests that match no operation.
    pub unmatched: Vec<Unmatched>,
    /// Each operation.
    pub operations: Vec<OperationReport>,
}

impl Report {
    /// The newest version that is read, and the one that is written.
    pub const VERSION: u64 = 1;

    pub(super) fn new(title: String, mut operations: Vec<OperationReport>, unmatched: Vec<Unmatched>) -> Self {
        let requested: BTreeSet<_> = operations
            .iter()
            .filter(|operation| operation.requests > 0)
            .map(|operation| operation.path.clone())
            .collect();
        for operation in &mut operations {
            let lacking = |level| operation.lacking(level);
            let blocked = (3..=7).find(|&level| lacking(level).next().is_some());
            (operation.level, operation.gaps) = match blocked {
                _ if operation.requests == 0 => (requested.contains(&operation.path).into(), vec!["no request".into()]),
                Some(level) => (
                    level - 1,
                    lacking(level)
                        .map(|row| {
                            format!("{}: {}", row.place, if row.what == "used" { "never sent" } else { &row.what })
                        })
                        .collect(),
                ),
                None => (7, vec![]),
            };
            operation.summary = Summary::of(&[operation]);
        }
        let (excluded, counted): (Vec<_>, Vec<_>) = operations.iter().partition(|operation| operation.excluded);
        let rows = || counted.iter().flat_map(|operation| &operation.rows);
        let summary = Summary::of(&counted);
        let paths = counted
            .iter()
            .map(|operation| &operation.path)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|path| (requested.contains(path).into(), 1))
            .collect();
        let in_rows = CRITERIA
            .map(|(level, name, kind)| (level, name, rows().filter(|row| row.kind == kind).map(Row::cases).collect()));
        let criteria = [(1, "paths", paths), (2, "operations", summary.operations)]
            .into_iter()
            .chain(in_rows)
            .map(|(level, name, figure)| Criterion { level, name: name.into(), figure })
            .collect();
        Self {
            version: Self::VERSION,
            title,
            level: counted.iter().map(|operation| operation.level).min().unwrap_or(0),
            criteria,
            keyword_classes: [Class::Normal, Class::Positive, Class::Negative]
                .map(|class| (format!("{class:?}"), rows().filter(|row| row.class == Some(class)).count()))
                .into(),
            violating_response_keywords: rows().filter(|row| row.kind == Kind::ResponseKeyword && row.broken).count(),
            excluded: excluded.iter().map(|operation| operation.operation.clone()).collect(),
            summary,
            unmatched,
            operations,
        }
    }

    /// The report without secrets, which the path of an unmatched request may hold.
    pub(crate) fn masked(mut self, redactor: &crate::exchange::Redactor) -> Self {
        for entry in &mut self.unmatched {
            redactor.text(&mut entry.path);
        }
        self
    }

    /// The coverage of both runs together. Fails unless they measured the same document.
    pub fn join(mut self, other: Self) -> crate::Result<Self> {
        let outline = |report: &Self| {
            report
                .operations
                .iter()
                .map(|operation| (operation.operation.clone(), operation.rows.len()))
                .collect::<Vec<_>>()
        };
        if outline(&self) != outline(&other) {
            return Err("the coverage reports are of different documents".into());
        }
        for (own, other) in self.operations.iter_mut().zip(other.operations) {
            own.requests += other.requests;
            own.successes += other.successes;
            own.excluded &= other.excluded;
            own.undocumented_statuses.extend(other.undocumented_statuses);
            for (own, other) in own.rows.iter_mut().zip(other.rows) {
                (own.kept, own.broken) = (own.kept || other.kept, own.broken || other.broken);
            }
        }
        let mut unmatched = BTreeMap::new();
        for entry in self.unmatched.into_iter().chain(other.unmatched) {
            *unmatched.entry((entry.method, entry.path)).or_default() += entry.count;
        }
        Ok(Self::new(
            self.title,
            self.operations,
            unmatched.into_iter().map(|((method, path), count)| Unmatched { method, path, count }).collect(),
        ))
    }
}
