//! What is wrong with a file beyond the shape of each key, and where it stands.

use std::collections::HashSet;

use super::{Request, RequestFile, template};
use crate::expression::check_syntax;
use crate::text::{Key, Outline, yaml};
use crate::{Error, limits};

/// The most errors that are told of one file.
const MAX_ERRORS: usize = 20;

/// Each step's first flaw.
pub(super) fn of_steps(file: &RequestFile, source: &str) -> Vec<Error> {
    if file.requests.is_empty() {
        return vec![yaml::error_at(source, &["requests".into()], "a collection needs at least one request")];
    }
    let mut names = HashSet::new();
    let flaws = file.steps().enumerate().filter_map(|(index, request)| {
        let unknown_need = request.needs.iter().find(|name| !names.contains(name));
        let (key, cause) = match (&request.name, unknown_need) {
            (None, _) if !file.is_single && request.uses.is_none() => {
                ("name", "each request of a collection needs a `name`".into())
            }
            (Some(name), _) if !names.insert(name) => ("name", format!("another request is called `{name}` too")),
            (_, Some(name)) => ("needs", format!("no earlier request is called `{name}`")),
            _ => misplaced(request).or_else(|| of_flow(request)).or_else(|| of_request(request))?,
        };
        Some(yaml::error_at(source, &[file.place(index), vec![key.into()]].concat(), cause))
    });
    flaws.take(MAX_ERRORS).collect()
}

/// The key at fault, and the cause.
type Flaw = (&'static str, String);

fn given<const N: usize>(keys: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    keys.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key)
}

fn misplaced(request: &Request) -> Option<Flaw> {
    let key = given([
        ("setup", !request.setup.is_empty()),
        ("data", request.data.is_some()),
        ("variables", !request.variables.is_empty()),
        ("secret_variables", !request.secret_variables.is_empty()),
        ("shared", request.shared),
    ])
    .next()?;
    let advice = match key {
        "data" => "; a body goes under `json`, `form` or `body`",
        "variables" => "; a request sets one with `set`",
        _ => "",
    };
    Some((key, format!("`{key}` belongs at the top of the file{advice}")))
}

fn of_flow(request: &Request) -> Option<Flaw> {
    let rounds = request.max_rounds.as_ref().and_then(|rounds| rounds.get("").ok());
    let flaws = [
        (request.for_each.len() > 1, "for_each", "`for_each` takes one name and its list, as in {id: ids}"),
        (request.uses.is_none() && !request.with.is_empty(), "with", "`with` goes with `use`"),
        (
            request.repeat_while.is_none() && request.max_rounds.is_some(),
            "max_rounds",
            "`max_rounds` goes with `repeat_while`",
        ),
        (
            request.stream.is_some() && request.websocket.is_some(),
            "stream",
            "a request has `stream` or `websocket`, not both",
        ),
        (request.websocket.is_some() && request.method != "GET", "method", "a WebSocket is opened with GET"),
    ];
    if rounds.is_some_and(|rounds| rounds > limits::LOOP_ITEMS as u64) {
        return Some(("max_rounds", format!("`max_rounds` is above the limit of {}", limits::LOOP_ITEMS)));
    }
    flaws.into_iter().find(|(applies, ..)| *applies).map(|(_, key, cause)| (key, cause.into()))
}

fn of_request(request: &Request) -> Option<Flaw> {
    const BESIDE_USE: [&str; 13] = [
        "use",
        "with",
        "name",
        "description",
        "tags",
        "skip",
        "needs",
        "when",
        "for_each",
        "repeat_while",
        "max_rounds",
        "set",
        "snapshot",
    ];
    if request.uses.is_some() {
        let written = serde_json::to_value(request).ok()?;
        let key = written.as_object()?.keys().find(|key| !BESIDE_USE.contains(&key.as_str()))?;
        return Some(("use", format!("a step with `use` sends nothing itself, so it takes no `{key}`")));
    }
    if let Some(key) = given([("method", request.method.is_empty()), ("url", request.url.is_empty())]).next() {
        return Some((key, format!("missing key `{key}`")));
    }
    let mut bodies = given([
        ("websocket", request.websocket.is_some()),
        ("body", request.body.is_some()),
        ("json", request.json.is_some()),
        ("body_file", request.body_file.is_some()),
        ("body_base64", request.body_base64.is_some()),
        ("form", !request.form.is_empty()),
        ("multipart", !request.multipart.is_empty()),
    ]);
    if let (Some(first), Some(second)) = (bodies.next(), bodies.next()) {
        return Some((second, format!("a request has one body, and this has both `{first}` and `{second}`")));
    }
    if let Some(part) = request.multipart.iter().find(|part| part.value.is_some() == part.path.is_some()) {
        return Some(("multipart", format!("the part `{}` needs exactly one of `value` and `path`", part.name)));
    }
    let fault = request.contract.as_ref().and_then(|contract| contract.fault);
    if let Some(code) = fault.filter(|code| crate::faults::kind(*code).is_none()) {
        return Some(("contract", format!("there is no fault F{code}")));
    }
    Some(("auth", request.auth.as_ref()?.clash(request)?))
}

fn bad_syntax(expression: &str) -> Option<(String, usize)> {
    match template::names(expression).find(|name| template::is_word(name)) {
        Some(name) => Some((format!("within an expression, write {name} without braces"), expression.find("{{")?)),
        None => check_syntax(expression).err(),
    }
}

/// Each expression that cannot be read. `is_name` tells a hole that only looks like one.
pub(crate) fn of_expressions(file: &RequestFile, source: &str, is_name: &dyn Fn(&str) -> bool) -> Vec<Error> {
    let is_expression = |hole: &&str| !template::may_be_a_name(hole) && *hole != "'{{'" && !is_name(hole);
    // Spares nearly every file a copy of each request.
    let has_holes = template::names(source).any(|hole| is_expression(&hole));
    let holes_of = |text: &str| -> Vec<_> {
        let is_defined = |hole: &&str| file.variables.contains_key(*hole) || file.assigned().any(|name| name == *hole);
        template::names(text).filter(is_expression).filter(|hole| !is_defined(hole)).map(str::to_owned).collect()
    };
    let mut found: Vec<(Vec<Key>, String)> = Vec::new();
    for text in file.variables.values().filter_map(|value| value.as_str()).filter(|_| has_holes) {
        found.extend(holes_of(text).into_iter().map(|hole| (vec!["variables".into()], hole)));
    }
    let defaults = file.defaults.as_deref().map(super::Defaults::as_request);
    let steps = file.steps().enumerate().map(|(index, step)| (Some(index), step));
    for (index, step) in
        defaults.iter().map(|defaults| (None, defaults)).chain(steps).filter(|(_, step)| step.skip.is_none())
    {
        let place = || index.map_or(vec!["defaults".into()], |index| file.place(index));
        found.extend(step.expressions().map(|expression| (place(), expression.to_owned())));
        if has_holes {
            step.clone().each_text(&mut |text| found.extend(holes_of(text).into_iter().map(|hole| (place(), hole))));
        }
    }
    let errors = found.iter().filter_map(|(place, expression)| {
        let (cause, offset) = bad_syntax(expression)?;
        Some(error_within(source, place, expression, offset, &cause))
    });
    errors.take(MAX_ERRORS).collect()
}

/// An error at `offset` of an expression that stands at or below `place`.
fn error_within(source: &str, place: &[Key], expression: &str, offset: usize, cause: &str) -> Error {
    let first_line = Outline::read(source).unwrap_or_default().line(place);
    let start = expression[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let own_line = expression[start..].lines().next().unwrap_or_default();
    let mut lines = source.lines().zip(1..).skip(first_line - 1);
    let found =
        lines.find_map(|(line, number)| Some((number, &line[..line.find(own_line).filter(|_| !own_line.is_empty())?])));
    let column =
        found.map(|(_, before)| (before.chars().count() + expression[start..offset].chars().count() + 1) as u32);
    let error = Error::new(format!("this expression cannot be read: {cause}"));
    Error { column, ..error.at_line(Some(found.map_or(first_line, |(number, _)| number)), source) }
}

/// Says where a key belongs that people often put one level too high, or what shape it has.
pub(super) fn with_advice(mut error: Error) -> Error {
    let is_of_request = error.cause.contains("`description`") && error.cause.contains("`needs`");
    let misplaced = ["expect", "status"]
        .into_iter()
        .find_map(|key| Some((key, error.cause.find(&format!("unknown key `{key}`"))?)));
    if let Some((key, at)) = misplaced.filter(|_| is_of_request) {
        error.cause.replace_range(at.., &format!("`{key}` belongs under `assertions`"));
    } else if error.cause.contains("for_each: invalid type") {
        error.cause.push_str(" of a name to its list, as in {id: [1, 2]}");
    }
    error
}

/// The reader stops at its first error. To find more, the entry at fault is blanked and the file read again.
pub(super) fn after(first: Error, source: &str, read: impl Fn(&str) -> crate::Result<RequestFile>) -> Vec<Error> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut lines: Vec<_> = source.lines().collect();
    let mut errors = vec![first];
    let is_yaml = source.len() < 1 << 20 && yaml::parse::<serde::de::IgnoredAny>(source).is_ok();
    while let Some(at) =
        errors.last().and_then(|last| last.line?.checked_sub(1)).filter(|_| is_yaml && errors.len() < MAX_ERRORS)
    {
        let Some(&line) = lines.get(at) else { break };
        lines[at] = &line[..indent(line)];
        let is_inside =
            |later: &&mut &str| later.trim().is_empty() || later.len() - later.trim_start().len() > indent(line);
        for later in lines[at + 1..].iter_mut().take_while(is_inside) {
            *later = "";
        }
        let rest = lines.join("\n");
        match read(&rest) {
            Ok(file) => {
                errors.extend(of_expressions(&file, &rest, &|_| file.data.is_some()));
                break;
            }
            // What is missing may be what was blanked.
            Err(next) if next.line > Some(at + 1) && !next.cause.contains("missing key") => errors.push(next),
            Err(_) => break,
        }
    }
    errors
}
