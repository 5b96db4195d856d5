//! Regular expressions, JSONPath, XPath, JSON text and lists.

use rhai::{Array, Dynamic, Engine};

use super::convert::{Thrown, mistake, to_json, to_rhai};
use crate::assertions::{evaluate_xpath, path, pattern};
use crate::text::{json, long};

/// The first group of each match, or the whole match if there is no group.
fn find_all(text: &str, source: &str) -> Result<Array, Thrown> {
    let pattern = pattern(source).map_err(mistake)?;
    let found = pattern.captures_iter(text).filter_map(|groups| groups.get(usize::from(groups.len() > 1)));
    Ok(found.map(|found| found.as_str().into()).collect())
}

/// Numbers, text or dates, all of one kind.
fn sorted(items: Array) -> Result<Array, Thrown> {
    let key = |item: &Dynamic| match item.read_lock::<jiff::Timestamp>() {
        Some(date) => Ok(long::exact(&date.as_nanosecond().to_string())),
        None => to_json(item),
    };
    let mut keyed = items.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Result<Vec<_>, String>>()?;
    let are_all = |name| keyed.iter().all(|(key, _)| json::type_name(key) == name);
    if !are_all("number") && !are_all("string") {
        return Err("only a list of numbers, of text or of dates can be sorted".into());
    }
    keyed.sort_by(|(a, _), (b, _)| long::order(a, b).unwrap_or_else(|| a.as_str().cmp(&b.as_str())));
    Ok(keyed.into_iter().map(|(_, item)| item).collect())
}

fn unique(items: Array) -> Result<Array, Thrown> {
    let (mut seen, mut kept) = (std::collections::HashSet::new(), Array::new());
    for item in items {
        if seen.insert(json::fingerprint(&to_json(&item)?)) {
            kept.push(item);
        }
    }
    Ok(kept)
}

fn sum(context: rhai::NativeCallContext, items: Array) -> Result<Dynamic, Thrown> {
    items.into_iter().try_fold(Dynamic::from(0_i64), |sum, item| context.call_native_fn("+", (sum, item)))
}

/// Rhai looks at the size of a result only once it is made.
fn regex_replace(text: &str, source: &str, with: &str) -> Result<String, Thrown> {
    let pattern = pattern(source).map_err(mistake)?;
    let added = pattern.find_iter(text).count().saturating_mul(with.len());
    let repeated = with.matches('$').count().saturating_sub(1).saturating_mul(text.len());
    if added.saturating_add(repeated) > crate::limits::SCRIPT_BYTES + text.len() {
        return Err("the text would be longer than the limit".into());
    }
    Ok(pattern.replace_all(text, with).into_owned())
}

pub(super) fn register(engine: &mut Engine) {
    engine
        .register_fn("matches", |text: &str, source: &str| {
            pattern(source).map(|found| found.is_match(text)).map_err(mistake)
        })
        .register_fn("regex_find", |text: &str, source: &str| {
            find_all(text, source).map(|all| all.into_iter().next().unwrap_or_default())
        })
        .register_fn("regex_find_all", find_all)
        .register_fn("regex_replace", regex_replace)
        .register_fn("jsonpath", |value: Dynamic, source: &str| {
            let (path, value) = (path(source).map_err(mistake)?, to_json(&value)?);
            Ok::<Array, Thrown>(path.query(&value).into_iter().map(to_rhai).collect())
        })
        .register_fn("xpath", |text: &str, source: &str| {
            Ok::<_, Thrown>(to_rhai(&evaluate_xpath(text, source, false)?))
        })
        .register_fn("from_json", |text: &str| {
            json::parse_exact(text)
                .map(|value| to_rhai(&value))
                .map_err(|error| Thrown::from(format!("not JSON: {error}")))
        })
        .register_fn("to_json", |value: Dynamic| Ok::<_, Thrown>(json::written(&to_json(&value)?)))
        .register_fn("trimmed", |text: &str| text.trim().to_owned())
        .register_fn("replaced", |text: &str, old: &str, new: &str| {
            regex_replace(text, &regex::escape(old), &new.replace('$', "$$"))
        })
        .register_fn("sorted", sorted)
        .register_fn("reversed", |items: Array| items.into_iter().rev().collect::<Array>())
        .register_fn("unique", unique)
        .register_fn("sum", sum);
}
