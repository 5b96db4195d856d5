//! Settings by their dotted keys: the defaults, reading a value, and what follows from others.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Engine, Mutation, Report, Safety, Schedule, Span, switches};
use crate::faults::{CATALOGUE, Checks};
use crate::text::{did_you_mean, json, yaml};
use crate::{Error, Result, limits};

/// RESTest's keys, or the starts of them, that tune what works differently here.
const WITHOUT_MEANING: [&str; 7] = [
    "generation.",
    "memory.",
    "document.",
    "schedule.workAheadFactor",
    "schedule.announcementsAllowedToPileUp",
    "schedule.interruptWritingGrace",
    "schedule.interruptLookingGrace",
];

/// Each dotted key with its value and source.
#[derive(Debug, Clone)]
pub(super) struct Table(pub IndexMap<String, (Value, &'static str)>);

fn flatten(prefix: &str, value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    match value {
        Value::Object(map) => {
            for (key, inner) in map {
                flatten(format!("{prefix}.{key}").trim_start_matches('.'), inner, visit);
            }
        }
        Value::Null => {}
        _ => visit(prefix, value),
    }
}

impl Table {
    pub fn defaults() -> Self {
        let groups = json!({
            "engine": Engine::default(), "schedule": Schedule::default(), "safety": Safety::default(), "report": Report::default(),
            "mutation": Mutation::default(), "checks": {"all": false, "failOnWarnings": false, "strictInvalidData": false},
        });
        let mut table = IndexMap::new();
        flatten("", &groups, &mut |key, value| drop(table.insert(key.to_owned(), (value.clone(), "default"))));
        let checks = CATALOGUE.iter().map(|kind| (format!("checks.{}", kind.switch), kind.on_by_default));
        table.extend(
            checks.chain(switches::keys().map(|key| (key, true))).map(|(key, on)| (key, (on.into(), "default"))),
        );
        table.sort_by_cached_key(|key, _| key.split('.').next().map(str::to_owned));
        Self(table)
    }

    pub fn read_file(&mut self, source: &str) -> Result<()> {
        let mut given = Vec::new();
        flatten("", &yaml::parse::<yaml::Json>(source)?.0, &mut |key, value| {
            given.push((key.to_owned(), json::text(value).into_owned()));
        });
        given.iter().try_for_each(|(key, value)| {
            let line = source.lines().position(|line| line.contains(key.rsplit('.').next().unwrap_or_default()));
            self.set(key, value, "file").map_err(|cause| Error::new(cause).at_line(line.map(|index| index + 1), source))
        })
    }

    pub fn set(&mut self, key: &str, text: &str, source: &'static str) -> std::result::Result<(), String> {
        // `checks.NAME.OPERATION` is the switch of one check for one operation.
        let general = key
            .strip_prefix("checks.")
            .and_then(|rest| rest.split_once('.'))
            .map_or(key.to_owned(), |(name, _)| format!("checks.{name}"));
        let Some((default, _)) = self.0.get(&general) else {
            return Err(if WITHOUT_MEANING.iter().any(|start| key.starts_with(start)) {
                format!("`{key}` is one of RESTest's tuning knobs, and has no meaning in sendra; leave it out")
            } else {
                format!("there is no setting `{key}`{}", did_you_mean(key, self.0.keys().map(String::as_str)))
            });
        };
        let is_own_switch = CATALOGUE.iter().any(|kind| general == format!("checks.{}", kind.switch));
        if general != key && !(is_own_switch && text.eq_ignore_ascii_case("false")) {
            return Err(format!("`{key}`: for one operation, a single check can be set to false, and nothing else"));
        }
        let (value, wanted) = match default {
            Value::Bool(_) => (text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from), "true or false"),
            Value::Number(number) if number.is_f64() => (
                text.parse::<f64>().ok().filter(|factor| factor.is_finite() && *factor > 1.0).map(Value::from),
                "a number above 1",
            ),
            Value::Number(_) => (text.parse::<u32>().ok().map(Value::from), "a whole number"),
            Value::String(default) if default.parse::<Span>().is_ok() => {
                (text.parse::<Span>().ok().map(|span| json!(span)), "a time such as 500ms, 30s or 5m")
            }
            _ => (http::HeaderValue::try_from(text).is_ok().then(|| text.into()), "text that a header can hold"),
        };
        self.0.insert(key.to_owned(), (value.ok_or_else(|| format!("`{key}` takes {wanted}, not `{text}`"))?, source));
        Ok(())
    }

    pub fn is_given(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|(_, source)| *source != "default")
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|(value, _)| *value == true)
    }

    pub fn group<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T> {
        let members = self.0.iter().filter_map(|(key, (value, _))| {
            Some((key.strip_prefix(name)?.strip_prefix('.')?.to_owned(), value.clone()))
        });
        serde_json::from_value(Value::Object(members.collect())).map_err(Error::new)
    }

    /// Sets what follows from other settings, unless it was given, and refuses what cannot work.
    pub fn work_out(&mut self) -> Result<()> {
        let engine: Engine = self.group("engine")?;
        let (least, most) = (engine.min_concurrency, engine.max_concurrency);
        if least == 0
            || least > most
            || most > limits::JOBS
            || (self.is_given("engine.initialConcurrency") && !(least..=most).contains(&engine.initial_concurrency))
        {
            return Err(format!("engine.minConcurrency, initialConcurrency and maxConcurrency must rise in that order, from 1 to at most {}", limits::JOBS).into());
        }
        let waits = [engine.connect_timeout, engine.read_timeout, engine.write_timeout].map(|span| span.0);
        if engine.most_requests_per_minute == 0
            || engine.call_timeout.0.is_zero()
            || waits.iter().any(|wait| wait.is_zero())
        {
            return Err("engine.mostRequestsPerMinute and the engine's timeouts must be above zero".into());
        }
        let mut implied = vec![
            ("engine.initialConcurrency".to_owned(), json!(engine.initial_concurrency.clamp(least, most))),
            (
                "engine.callTimeout".into(),
                json!(Span(waits.into_iter().max().unwrap_or_default().saturating_mul(2).min(crate::limits::WAIT))),
            ),
            ("engine.limitTheRate".into(), self.is_given("engine.mostRequestsPerMinute").into()),
            ("schedule.stopAfterRequests".into(), self.is_given("schedule.requestsBeforeStopping").into()),
        ];
        implied.extend(
            CATALOGUE
                .iter()
                .filter(|_| self.is_on("checks.all"))
                .map(|kind| (format!("checks.{}", kind.switch), true.into())),
        );
        for (key, value) in implied {
            self.0.entry(key).and_modify(|entry| {
                if entry.1 == "default" && entry.0 != value {
                    *entry = (value, "worked out");
                }
            });
        }
        Ok(())
    }

    pub fn checks(&self) -> Checks {
        let (mut on, mut off_for) = (Vec::new(), BTreeSet::new());
        let off: Vec<_> =
            self.0.iter().filter(|(_, (value, source))| *source != "default" && *value == false).collect();
        for &kind in CATALOGUE {
            let key = format!("checks.{}", kind.switch);
            on.extend(self.is_on(&key).then_some(kind));
            off_for.extend(
                off.iter().filter_map(|(given, _)| {
                    Some((kind.code, given.strip_prefix(&key)?.strip_prefix('.')?.to_owned()))
                }),
            );
        }
        Checks {
            on,
            off_for,
            fail_on_warnings: self.is_on("checks.failOnWarnings"),
            strict_invalid_data: self.is_on("checks.strictInvalidData"),
        }
    }
}
