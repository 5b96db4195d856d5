//! Writes drafts, with the steps that they rest on, as one request file.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::unique_values::UniqueValues;
use super::{Context, Draft, Generator, Step, input, simulate, wire};
use crate::exchange::Intent;
use crate::request::{Capture, Meant, Poll, Request, RequestFile};
use crate::schema::FRESH;
use crate::text::Names;
use crate::{Assertions, NotAssertions, StatusPattern};

/// Stands for a captured value while a request is encoded. It is letters and digits, which no encoding changes.
fn marker(index: usize) -> String {
    format!("sendraLINK{index}x")
}

/// The variables that carry values from replies to later requests.
#[derive(Default)]
struct Captures(Vec<(u64, Arc<Capture>, String)>, Names);

impl Captures {
    fn variable(&mut self, serial: u64, capture: &Arc<Capture>, kind: &str) -> usize {
        self.0.iter().position(|(step, known, _)| (*step, known) == (serial, capture)).unwrap_or_else(|| {
            let member =
                if let Capture::Path(path) = &**capture { path.rsplit('.').next().unwrap_or_default() } else { "id" };
            let stem = crate::text::slug(&format!("{kind} {}", member.trim_start_matches(kind))).replace('-', "_");
            let name = self.1.variable(if stem == "base_url" { "base_url_2" } else { &stem });
            self.0.push((serial, capture.clone(), name));
            self.0.len() - 1
        })
    }
}

struct Composer<'a> {
    generator: &'a Generator,
    steps: BTreeMap<u64, Arc<Step>>,
    captures: Captures,
    names: Names,
    unique: UniqueValues,
    document: &'a str,
}

impl Composer<'_> {
    fn request(&mut self, draft: &Draft, remark: &str) -> Option<Request> {
        let mut marked = draft.clone();
        let mut holes = Vec::new();
        for link in &draft.links {
            let Some(capture) = &link.known.capture else { continue };
            let Some(step) = self.steps.get(&link.known.serial) else {
                // Written down as it is, the id would name somebody else's resource on another server.
                if link.known.is_ours { return None } else { continue }
            };
            let kind = self.generator.document.resource(step.draft.operation).kinds.first().map_or("", String::as_str);
            let index = self.captures.variable(step.serial, capture, kind);
            *marked.at_mut(link.root, &link.path)? = marker(holes.len()).into();
            holes.push((self.captures.0[index].2.clone(), !link.known.value.is_string()));
        }
        self.unique.replace_in(&mut marked, &mut |name, is_typed| {
            holes.push((name.to_owned(), is_typed));
            marker(holes.len() - 1)
        });
        let mut request = wire::template(&self.generator.document, &marked)?;
        let is_form = request.headers.iter().any(|(name, value)| {
            name == "Content-Type" && crate::exchange::media::syntax(value) == crate::exchange::media::Syntax::Form
        });
        let is_raw_json = request.body.is_some()
            && !draft.body.as_ref().is_some_and(|(media, _)| {
                input::schema_of(self.generator.operation(draft.operation), crate::coverage::Root::Body, *media).1
            });
        for (index, (name, is_typed)) in holes.into_iter().enumerate() {
            let (marker, hole) = (marker(index), |filter: &str| format!("{{{{{name}{filter}}}}}"));
            request.url = request.url.replace(&marker, &hole(" | url"));
            if let Some(json) = &mut request.json {
                crate::text::json::each_leaf(json, &mut |leaf| {
                    if *leaf == *marker {
                        *leaf = hole(if is_typed { " | json" } else { "" }).into();
                    }
                });
            }
            if let Some(body) = &mut request.body {
                *body = if is_raw_json && is_typed {
                    body.replace(&format!("\"{marker}\""), &hole(" | json"))
                } else {
                    body.replace(&marker, &hole(if is_form { " | url" } else { "" }))
                };
            }
            request.each_text(&mut |text| *text = text.replace(&marker, &hole("")));
        }
        let title =
            crate::text::printable(format!("{} {remark}", self.generator.operation(draft.operation).name).trim_end())
                .into_owned();
        request.name = Some(self.names.title(&title));
        request.contract.as_mut()?.document = Some(self.document.to_owned());
        Some(request)
    }

    /// A step that reads a resource until it is there, after a creation that was only accepted.
    fn waiting(&mut self, step: &Step) -> Option<Request> {
        let read = self.generator.operation(self.generator.document.family(step.draft.operation)?.read?);
        let undo = step.undo.get().filter(|_| {
            step.status == 202
                && self.generator.is_planned(read)
                && read.parameters.iter().skip(read.path_parameters().len()).all(|parameter| !parameter.required)
        })?;
        let in_path = |link: &&super::draft::Link| matches!(link.root, crate::coverage::Root::Parameter(index) if index < read.path_parameters().len());
        let parameters = (0..read.parameters.len())
            .map(|index| undo.parameters.get(index).filter(|_| index < read.path_parameters().len()).cloned().flatten())
            .collect();
        let draft = Draft {
            operation: read.index,
            parameters,
            links: undo.links.iter().filter(in_path).cloned().collect(),
            intent: Intent::Unknown,
            ..Draft::default()
        };
        let assertions = Assertions {
            not: Some(NotAssertions { status: Some(404), ..Default::default() }.into()),
            ..Assertions::default()
        };
        let mut request = Request {
            poll: Some(Poll { timeout_ms: 5000.into(), interval_ms: Some(50.into()), give_up_when: None }.into()),
            assertions: Some(assertions.into()),
            ..self.request(&draft, "waits until it is there")?
        };
        request.contract.as_mut()?.meant = Some(Meant::ToPrepare);
        Some(request)
    }
}

/// The statuses that would be a fault.
fn fault_status_assertions(draft: &Draft) -> Assertions {
    let classes =
        if matches!(draft.intent, Intent::Broken(_)) && draft.series.is_none() { vec![2, 5] } else { vec![5] };
    Assertions {
        not: Some(
            NotAssertions {
                status_in: Some(classes.into_iter().map(StatusPattern::Class).collect()),
                ..Default::default()
            }
            .into(),
        ),
        ..Assertions::default()
    }
}

/// A file that creates what `case` needs, sends it, and cleans up. `document` is the document's path from there.
/// With `fault`, the file fails on that code alone, and draws its invented words anew on each run.
pub(crate) fn compose(
    generator: &Generator,
    case: &Draft,
    document: &str,
    fault: Option<u16>,
    context: &mut Context,
) -> Option<RequestFile> {
    let last = simulate::simulate(generator, case.clone(), context).0;
    let steps: BTreeMap<_, _> =
        case.history().into_iter().chain([last.clone()]).map(|step| (step.serial, step)).collect();
    let is_safe = |step: &Arc<Step>| {
        generator.spares_existing_data(&step.draft)
            || generator.hazard(generator.operation(step.draft.operation), false).is_some()
    };
    if !steps.values().all(is_safe) {
        return None;
    }
    let lasting = steps.values().filter(|step| fault.is_some() && step.created && step.undo.get().is_none());
    let unique = UniqueValues::of(&generator.document, lasting.map(|step| &step.draft));
    let (captures, names) = Default::default();
    let mut composer = Composer { generator, steps, captures, names, unique, document };
    let (mut requests, mut teardown) = (Vec::new(), Vec::new());
    for step in composer.steps.clone().into_values() {
        let is_case = step.serial == last.serial;
        let is_judged = is_case || (step.draft.series.is_some() && !step.created);
        let mut request = composer.request(&step.draft, if is_judged { &step.draft.remark } else { "prepares" })?;
        let contract = request.contract.as_mut()?;
        contract.fault = fault.filter(|_| is_case);
        contract.base_path =
            contract.fault.map(|_| generator.document.base_path.clone()).filter(|path| !path.is_empty());
        // A write that crashed may still have stored what the case needs, so the file goes on after it.
        if !is_judged && step.status < 500 {
            (contract.meant, contract.breaks) = (Some(Meant::ToPrepare), None);
        }
        request.assertions = (is_judged && fault.is_none()).then(|| fault_status_assertions(&step.draft).into());
        let undo = step.undo.get().and_then(|undo| composer.request(undo, &undo.remark));
        teardown.extend(undo.map(|undo| Request { needs: request.name.iter().cloned().collect(), ..undo }));
        requests.push((step.serial, request));
        requests.extend((!is_case).then(|| composer.waiting(&step)).flatten().map(|request| (0, request)));
    }
    for (serial, request) in &mut requests {
        request.capture = composer
            .captures
            .0
            .iter()
            .filter(|(step, ..)| step == serial)
            .map(|(_, capture, name)| (name.clone(), (**capture).clone()))
            .collect();
    }
    teardown.reverse();
    let mut file = RequestFile {
        name: requests.last()?.1.name.clone(),
        requests: requests.into_iter().map(|(_, request)| request).collect(),
        teardown,
        ..RequestFile::default()
    };
    if fault.is_some() && file.steps().any(|step| !crate::exchange::is_safe_method(&step.method)) {
        draw_words_anew(&mut file);
    }
    file.variables.extend(composer.unique.variables().map(|(name, text)| (name, text.into())));
    file.is_single = file.steps().count() == 1 && file.variables.is_empty();
    Some(file)
}

fn draw_words_anew(file: &mut RequestFile) {
    let mut names = IndexMap::new();
    for request in file.requests.iter_mut().chain(&mut file.teardown) {
        request.each_text(&mut |text| {
            let replaced = FRESH.replace_all(text, |found: &regex::Captures| {
                let next = format!("fresh_{}", names.len() + 1);
                format!("{{{{{}}}}}", names.entry(found[0].to_owned()).or_insert(next))
            });
            *text = replaced.into_owned();
        });
    }
    file.variables = names
        .into_iter()
        .map(|(word, name)| (name, if word.starts_with("zq") { "{{$random}}" } else { "{{$uuid}}" }.into()))
        .collect();
}
