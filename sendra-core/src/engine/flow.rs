//! Turns one step of a file into its requests: `for_each`, `when`, `repeat_while` and `use`.

use serde_json::Value;

use super::deferred::{Deferred, Place, Variables};
use super::file_run::FileRun;
use super::keep::{CAPTURED, EACH};
use super::step_result::StepResult;
use crate::expression::{Context, Failure};
use crate::limits;
use crate::report::Captured;
use crate::request::{Request, Used, Variable};
use crate::text::{files, json};

pub(crate) struct Flow<'r, 'a> {
    run: &'r mut FileRun<'a>,
    /// Takes each result as it ends, and tells whether to go on.
    each: &'r mut dyn FnMut(&FileRun<'a>, StepResult) -> bool,
    requests_left: usize,
    is_stopped: bool,
}

/// Which item and round of a step it is.
#[derive(Clone, Copy, Default)]
struct Turn {
    item: Option<usize>,
    round: Option<u64>,
}

impl Turn {
    fn suffix(self) -> String {
        match (self.item, self.round) {
            (None, None) => String::new(),
            (Some(item), None) => format!(" (item {item})"),
            (None, Some(round)) => format!(" (round {round})"),
            (Some(item), Some(round)) => format!(" (item {item}, round {round})"),
        }
    }
}

fn fault_in(key: &str, failure: &Failure) -> String {
    format!("{}`{key}`: {}", if failure.is_mistake { "mistake in " } else { "" }, failure.cause)
}

impl<'r, 'a> Flow<'r, 'a> {
    pub fn new(run: &'r mut FileRun<'a>, each: &'r mut dyn FnMut(&FileRun<'a>, StepResult) -> bool) -> Self {
        Self { run, each, requests_left: limits::STEP_REQUESTS, is_stopped: false }
    }

    /// Runs a step, and gives the result of each request that it comes to.
    pub fn results(run: &mut FileRun<'a>, written: &'a Request, index: usize) -> Vec<StepResult> {
        let mut results = Vec::new();
        let mut keep = |_: &FileRun<'a>, result| {
            results.push(result);
            true
        };
        Flow::new(run, &mut keep).run(written, index);
        results
    }

    /// Runs the step of this index.
    pub fn run(mut self, written: &'a Request, index: usize) {
        let is_teardown = index >= self.run.source.file.requests.len();
        if is_teardown {
            self.run.scope.outdated.take();
        }
        self.run.begin(written);
        self.step(written, &Place { index, is_teardown, ..Place::default() });
    }

    /// Runs the teardowns of the files that were used, the last first.
    pub fn tear_down(mut self) {
        self.run.scope.outdated.take();
        while let Some(Deferred { used, variables, succeeded, place }) = self.run.deferred.pop() {
            self.run.succeeded = succeeded;
            self.run.folder = files::folder_of(&used.path);
            self.run.scope.local.replace(variables);
            for step in &used.teardown {
                self.step(step, &place);
            }
        }
        self.run.scope.local.take();
    }

    /// The step's name and label in this turn.
    fn titles(&self, written: &Request, place: &Place, turn: Turn, label: &str) -> (String, String) {
        let name = format!("{}{}{}", place.names, written.label(), turn.suffix());
        let rendered = written.name.as_deref().map(|name| self.run.scope.render_name(name));
        let tells_its_item = rendered != written.name;
        let turn = Turn { item: turn.item.filter(|_| !tells_its_item), ..turn };
        (name, format!("{}{}{}", place.labels, rendered.as_deref().unwrap_or(label), turn.suffix()))
    }

    /// Gives whether it has not failed.
    fn emit(&mut self, mut result: StepResult, place: &Place) -> bool {
        let is_failure = result.outcome.is_failure();
        (result.step, result.is_teardown) = (place.index, place.is_teardown);
        self.is_stopped |= !(self.each)(self.run, result) && !place.is_teardown;
        !is_failure
    }

    /// A result for a step that sends nothing.
    fn unsent(&mut self, written: &'a Request, place: &Place, turn: Turn, end: impl FnOnce(&mut StepResult)) -> bool {
        let mut result = StepResult::new(written, place.index);
        (result.outcome.name, result.outcome.label) = self.titles(written, place, turn, &written.label());
        end(&mut result);
        self.run.leave_without_values(written, &result);
        result.settle();
        self.emit(result, place)
    }

    fn refuse(&mut self, written: &'a Request, place: &Place, turn: Turn, cause: String) -> bool {
        self.unsent(written, place, turn, |result| result.withhold(cause))
    }

    fn step(&mut self, written: &'a Request, place: &Place) -> bool {
        if let Some(stop) = self.run.obstacle(written, place.is_teardown) {
            return self.unsent(written, place, Turn::default(), |result| stop.end(written, result));
        }
        let Some((name, list)) = written.for_each.first() else { return self.rounds(written, place, Turn::default()) };
        let items = match self.run.scope.evaluate(list, &Context::new(&self.run.scope, None)) {
            Ok(Value::Array(items)) if items.is_empty() => {
                return self
                    .unsent(written, place, Turn::default(), |result| result.skip("`for_each` has no items".into()));
            }
            Ok(Value::Array(items)) if items.len() <= limits::LOOP_ITEMS => Ok(items),
            _ if self.run.is_dry_run() => Ok(vec![format!("{EACH}{name}").into()]),
            Ok(Value::Array(_)) => Err(format!("`for_each` has more items than the limit of {}", limits::LOOP_ITEMS)),
            Ok(other) => Err(format!("`for_each` needs a list, and got {}", json::brief(&other))),
            Err(failure) => Err(fault_in("for_each", &failure)),
        };
        let items = match items {
            Ok(items) => items,
            Err(cause) => return self.refuse(written, place, Turn::default(), cause),
        };
        let (outer, mut holds) = (self.run.scope.local.borrow().get(name).cloned(), true);
        for (item, number) in items.into_iter().zip(1..) {
            // Past the limit, an item must be refused, or those that are left would be dropped in silence.
            if self.is_stopped || (self.requests_left == 0 && !holds) {
                break;
            }
            let item = if list.is_string() { Variable::Typed(item) } else { Variable::Written(item) };
            self.run.scope.local.borrow_mut().insert(name.clone(), item);
            holds &= self.rounds(written, place, Turn { item: Some(number), round: None });
        }
        let mut local = self.run.scope.local.borrow_mut();
        match outer {
            Some(outer) => local.insert(name.clone(), outer),
            None => local.remove(name),
        };
        holds
    }

    /// A round that fails ends the loop, since what it was to set is not there.
    fn rounds(&mut self, written: &'a Request, place: &Place, mut turn: Turn) -> bool {
        self.requests_left = self.requests_left.saturating_sub(1);
        if self.requests_left == 0 {
            return self.refuse(
                written,
                place,
                turn,
                format!("one step is past the limit of {} requests", limits::STEP_REQUESTS),
            );
        }
        if let Some(condition) = written.when.as_ref().filter(|condition| !self.is_unknowable(condition)) {
            match Context::new(&self.run.scope, None).condition(condition) {
                Ok(true) => {}
                Ok(false) => {
                    return self
                        .unsent(written, place, turn, |result| result.skip(format!("`when` is false: {condition}")));
                }

                Err(failure) => return self.refuse(written, place, turn, fault_in("when", &failure)),
            }
        }
        let most = match self.most_rounds(written) {
            Ok(most) => most,
            Err(cause) => return self.refuse(written, place, turn, cause),
        };
        for round in 1.. {
            turn.round = written.repeat_while.as_ref().map(|_| round);
            let mut result = self.once(written, place, turn);
            let mut goes_on = false;
            if let Some(condition) =
                written.repeat_while.as_ref().filter(|_| !result.holds_up_a_loop() && !self.run.is_dry_run())
            {
                let reply = result.exchange.as_ref().and_then(|exchange| exchange.response());
                let answer = Context::new(&self.run.scope, reply).condition(condition);
                match answer {
                    Ok(true) if round >= most || self.requests_left == 0 => result.fail_with(format!(
                        "expected the loop to end, but after {} it is still true that {condition}; `max_rounds` allows more", crate::text::count(round as usize, "round")
                    )),
                    Ok(holds) => goes_on = holds,
                    Err(failure) => {
                        result.has_mistake |= failure.is_mistake;
                        result.fail_with(fault_in("repeat_while", &failure));
                    }
                }
            }
            let holds = match result.of_used_steps {
                // Its steps have been reported, so it has a result of its own only to fail.
                Some(holds) if !result.outcome.is_failure() => holds,
                _ => self.emit(result, place),
            };
            if !goes_on || self.is_stopped {
                return holds;
            }
            self.requests_left = self.requests_left.saturating_sub(1);
        }
        true
    }

    /// In a dry run, whether a condition rests on a value that only a reply could give.
    fn is_unknowable(&self, condition: &str) -> bool {
        let is_stand_in = |name: &&str| match self.run.scope.find(name) {
            Some(Variable::Typed(Value::String(text)) | Variable::Written(Value::String(text))) => {
                text.starts_with(CAPTURED) || text.starts_with(EACH)
            }
            _ => false,
        };
        self.run.is_dry_run() && crate::expression::source::names(condition).iter().any(is_stand_in)
    }

    fn most_rounds(&self, written: &Request) -> Result<u64, String> {
        let Some(mut most) = written.max_rounds.clone() else { return Ok(limits::ROUNDS) };
        self.run
            .scope
            .render_slots(|visit| most.template().map(crate::assertions::Slot::Number).into_iter().for_each(visit))?;
        Ok(most.get("max_rounds")?.min(limits::LOOP_ITEMS as u64))
    }

    fn once(&mut self, written: &'a Request, place: &Place, turn: Turn) -> StepResult {
        let has_own_titles = written.name.as_ref().is_some_and(|name| name.contains("{{"));
        if written.uses.is_none() && place.names.is_empty() && turn.suffix().is_empty() && !has_own_titles {
            return self.run.send(written, place.is_teardown);
        }
        // Before the request, which may change what its name shows.
        let (name, label) = self.titles(written, place, turn, &written.label());
        let mut result = match &written.used {
            Some(used) => {
                let inside = Place { names: format!("{name} > "), labels: format!("{label} > "), ..*place };
                self.use_file(written, used, &inside)
            }
            None => self.run.send(written, place.is_teardown),
        };
        let is_unnamed = written.name.is_none() && written.uses.is_none();
        result.outcome.label =
            if is_unnamed { self.titles(written, place, turn, &result.outcome.label).1 } else { label };
        result.outcome.name = name;
        result
    }

    fn use_file(&mut self, written: &'a Request, used: &'a Used, place: &Place) -> StepResult {
        let mut result = StepResult::new(written, place.index);
        let outer = self.run.scope.local.borrow().clone();
        if let Err(cause) = self.give_variables(written, used) {
            self.run.scope.local.replace(outer);
            result.withhold(format!("`with`: {cause}"));
            self.run.leave_without_values(written, &result);
            return result;
        }
        let outer_folder = std::mem::replace(&mut self.run.folder, files::folder_of(&used.path));
        let outer_succeeded = std::mem::take(&mut self.run.succeeded);
        let mut holds = true;
        for step in &used.requests {
            holds &= !self.is_stopped && self.step(step, place);
        }
        let succeeded = std::mem::replace(&mut self.run.succeeded, outer_succeeded);
        self.run.succeeded.extend(written.name.as_deref().filter(|_| holds));
        self.run.folder = outer_folder;
        // While the used file's variables can still be seen.
        let (keeper, mut captured) = (self.run.keeper(written, &result.outcome.name), Captured::default());
        if holds && !self.run.is_dry_run() {
            keeper.set(&written.set, &Context::new(&self.run.scope, None), &mut captured);
        } else {
            written.set.keys().for_each(|name| keeper.leave(name, "one of its steps failed"));
        }
        let mut variables = self.run.scope.local.replace(outer);
        if !used.teardown.is_empty() {
            let own = self.run.scope.own.borrow();
            let wanted: Vec<_> = used.teardown.iter().flat_map(Request::used_variables).collect();
            let assigned =
                used.steps().flat_map(Request::assigned).filter(|name| wanted.iter().any(|wanted| wanted == name));
            variables.extend(assigned.filter_map(|name| Some((name.to_owned(), own.get(name)?.clone()))));
            let place = Place { is_teardown: true, ..place.clone() };
            // What it made may rest on what the files that it used made, so it is torn down before them.
            self.run.deferred.push(Deferred { used, variables, succeeded, place });
        }
        result.outcome.capture = holds.then_some(captured);
        result.of_used_steps = Some(holds);
        result.settle();
        result
    }

    fn give_variables(&self, written: &Request, used: &Used) -> Result<(), String> {
        let scope = &self.run.scope;
        let given =
            written.with.iter().map(|(name, value)| Ok((name.clone(), Variable::Written(scope.argument(value)?))));
        let given = given.collect::<Result<Variables, String>>()?;
        scope.local.borrow_mut().extend(given);
        for (name, value) in
            used.variables.iter().filter(|(name, _)| !written.with.contains_key(*name) && !scope.is_taken(name))
        {
            let variable = scope.declared(value);
            scope.local.borrow_mut().insert(name.clone(), variable);
        }
        // What an earlier use captured must not pass for this one's.
        for name in used.steps().flat_map(|step| step.capture.keys()) {
            scope.own.borrow_mut().remove(name);
        }
        scope.note_secrets_of_file();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::engine::file_run::Source;
    use crate::engine::{Options, Session};
    use crate::exchange::{Exchange, Headers, Prepared, Response};
    use crate::http::{Transport, Trip};
    use crate::request::RequestFile;

    struct Accepting;

    impl Transport for Accepting {
        fn follow(&self, request: Prepared, _: &mut Trip) -> Exchange {
            Exchange::new(request, Ok(Response::new(200, Headers::default(), "")))
        }
    }

    #[test]
    fn a_step_that_the_limit_cuts_short_fails_wherever_the_limit_falls() {
        let session = Session::with_transport(Options::default(), Box::new(Accepting)).unwrap();
        let two_rounds_for_each_of_three = "
variables: {n: 0}
requests:
  - {name: a, method: GET, url: 'http://localhost/', for_each: {id: [1, 2, 3]}, set: {n: n + 1}, repeat_while: n % 2 == 1}";
        let file = RequestFile::parse(two_rounds_for_each_of_three).unwrap();
        for limit in 1..=8 {
            let mut run = FileRun::new(&session.sender, Source::new(&file, Path::new("."), None));
            let mut failures = Vec::new();
            let mut each = |_: &FileRun, result: StepResult| {
                failures.push(result.outcome.is_failure());
                true
            };
            Flow { requests_left: limit, ..Flow::new(&mut run, &mut each) }.run(&file.requests[0], 0);
            assert_eq!(failures.contains(&true), limit < 6, "limit {limit}: {failures:?}");
            assert!(limit < 6 || failures.len() == 6, "limit {limit}: {failures:?}");
        }
    }
}
