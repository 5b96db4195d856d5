//! Counts, announces and minimises faults, and stores them in `Problems`.

use std::sync::Arc;

use parking_lot::Mutex;

use super::event::Event;
use super::problems::{Added, Case, Problems};
use super::reducer::reduce;
use super::setup::Setup;
use super::statistics::Statistics;
use super::tracker::ResourceTracker;
use super::write_up::write_up;
use crate::exchange::Exchange;
use crate::faults::{Evidence, Fault, Scope, Severity};
use crate::generate::{Draft, Step, aim};
use crate::report::FaultReport;

const MAX_SUSPECTS: usize = 8;

/// The code and cause of each fault that an attempt showed, and its exchange.
pub(super) type Trial = (Vec<(u16, String)>, crate::exchange::Exchange);

/// The lock of the problems is taken before the others.
pub(super) struct FaultRecorder<'a> {
    pub setup: &'a Setup,
    pub problems: &'a Mutex<Problems>,
    pub statistics: &'a Mutex<Statistics>,
    pub tracker: &'a Mutex<ResourceTracker>,
}

impl FaultRecorder<'_> {
    pub fn case(&self, mut fault: Fault, draft: &Draft, exchange: &Exchange) -> Case {
        let (mut exchange, redactor) = self.setup.masked(exchange);
        for text in fault.details.iter_mut().chain([&mut fault.summary]) {
            redactor.text(text);
        }
        if let Ok(response) = &mut exchange.reply {
            response.shrink(self.setup.settings().report.most_body_bytes_kept.min(4096));
        }
        let suspects = if fault.kind.is_server_failure() { self.suspects(draft) } else { vec![] };
        Case { fault, draft: draft.clone(), exchange, suspects, is_minimised: false }
    }

    /// The latest writes to the resources that a request is about or, if it names none, to resources of its kind.
    fn suspects(&self, draft: &Draft) -> Vec<Arc<Step>> {
        let own: Vec<_> = draft.history().iter().map(|step| step.serial).collect();
        let family = |operation: usize| self.setup.operation(operation).path.split('/').nth(1);
        let is_related = |write: &&Arc<Step>| {
            if own.is_empty() {
                family(write.draft.operation) == family(draft.operation) && !aim::is_ordinary(&write.draft)
            } else {
                write.draft.needs().any(|step| own.contains(&step.serial) && step.created)
            }
        };
        self.tracker
            .lock()
            .recent_writes
            .iter()
            .rev()
            .filter(|write| !own.contains(&write.serial))
            .filter(is_related)
            .take(MAX_SUSPECTS)
            .cloned()
            .collect()
    }

    /// Counts a fault. Gives the index of its problem if that is new, or if this is a better request for it.
    pub fn note_fault(&self, fault: Fault, draft: &Draft, exchange: &Exchange) -> Option<usize> {
        if fault.kind.scope != Scope::Series {
            self.count_fault(&fault, draft, exchange);
        }
        let mut problems = self.problems.lock();
        let case = |fault| self.case(fault, draft, exchange);
        let index = match problems.add(fault, draft, &exchange.request.url, self.setup.config.started.elapsed(), case) {
            Added::New(index) => index,
            Added::Better(index) => return Some(index),
            Added::Counted => return None,
        };
        self.announce(&mut problems, index);
        Some(index)
    }

    /// Tells of a problem, if it is certain and the console has room.
    pub fn announce(&self, problems: &mut Problems, index: usize) {
        let (entry, caps) = (&problems.entries[index], &self.setup.settings().report);
        let (Case { fault, draft, exchange, .. }, name) =
            (&entry.case, &self.setup.operation(entry.case.draft.operation).name);
        let is_warning = fault.kind.severity == Severity::Warning;
        if !entry.is_certain()
            || problems.told >= caps.faults_shown_on_the_console
            || (is_warning && problems.warnings_told >= caps.warnings_shown_on_the_console)
        {
            return;
        }
        let report = FaultReport::new(fault, name, exchange, &self.setup.redactor());
        if !self.setup.sender().options.baseline.knows(name, fault.kind.code, &fault.cause) {
            self.setup.tell(Event::Fault(
                report.into(),
                draft.series.map(|series| format!("step {} of the series {series}", draft.after.len() + 1)),
            ));
            problems.told += 1;
            problems.warnings_told += usize::from(is_warning);
        }
    }

    /// Adds a fault to the totals, and writes it up if there is room.
    pub fn count_fault(&self, fault: &Fault, draft: &Draft, exchange: &Exchange) {
        let (room, events) = self.statistics.lock().add_fault(
            draft.operation,
            fault.kind,
            exchange.status(),
            &self.setup.settings().report,
        );
        for event in events.into_iter().flatten() {
            self.setup.tell(event);
        }
        if room {
            let finding = write_up(self.setup, fault, draft, exchange);
            self.statistics.lock().findings.push(finding);
        }
    }

    /// Reduces a problem's request. `try_out` sends a draft.
    pub fn minimise(&self, index: usize, try_out: &mut dyn FnMut(Draft) -> Option<Trial>) {
        let mut case = self.problems.lock().entries[index].case.clone();
        let (generator, operation) = (&self.setup.generator, self.setup.operation(case.draft.operation));
        let (kind, cause) = (case.fault.kind, case.fault.cause.clone());
        let mut rng = generator.rng(operation, 3, index as u64);
        let mut shows = |draft: &Draft| {
            let mut again = draft.clone();
            again.refresh(&mut rng);
            let (faults, exchange) = try_out(again)?;
            let is_same =
                |(code, why): &(u16, String)| *code == kind.code && (*why == cause || cause == "other causes");
            faults.iter().any(is_same).then_some(exchange)
        };
        if let Some((smaller, exchange)) = reduce(&generator.document, &case.draft, &mut shows) {
            self.setup.log(format_args!("{}: F{} also shows with a smaller request", operation.name, kind.code));
            case = Case { suspects: case.suspects, ..self.case(case.fault, &smaller, &exchange) };
        }
        let is_coerced = (kind.evidence == Evidence::AcceptedInvalid).then(|| {
            aim::clearly_invalid(generator, &case.draft)
                .is_some_and(|clearly_invalid| shows(&clearly_invalid).is_none())
        });
        let entry = &mut self.problems.lock().entries[index];
        entry.case = Case { is_minimised: true, ..case };
        entry.is_coerced = is_coerced;
    }
}
