//! Puts together what a run leaves.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use super::ledger::Loss;
use super::owner::Seat;
use super::report::{OperationFaults, Replies, Timeline};
use super::tally::{Halt, OperationTally, Phase, Tally};
use super::write_up::{duration, instant, status_class, with_kind};
use super::{
    Campaign, FaultFile, Findings, Leftover, OperationReport, Problem, Refusal, Replay, Report, State, Verdict,
};
use crate::exchange::Redactor;
use crate::faults;
use crate::openapi::{Effect, Operation};
use crate::report::{FaultReport, RequestReport, Unjudged};

use crate::text::{Names, slug};

fn advice(status: u16, operation: &Operation) -> String {
    let names: Vec<_> = operation.path_parameters().iter().map(|parameter| format!("`{}`", parameter.name)).collect();
    match status {
        301 | 302 | 307 | 308 => "give --url the address that the server redirects to".into(),
        401 => "give credentials with --auth, -H or --login".into(),
        403 => "give the credentials of a user who may do this".into(),
        404 | 410 if names.is_empty() => {
            "check that --url has the API's base path, and that this feature is switched on".into()
        }
        404 | 410 => format!("give {} values that exist, in a --dictionary", names.join(" and ")),
        405 | 501 => "the server lacks this operation: take it out of the document, or exclude it in the plan".into(),
        429 => "lower engine.mostRequestsPerMinute".into(),
        500.. => "fix the server error, or give values that work in a --dictionary".into(),
        _ => "the API has a rule that its document lacks: add it there, or give values that work in a --dictionary"
            .into(),
    }
}

impl Campaign {
    pub(super) fn assemble(&self, seats: &[Arc<Seat>]) -> Findings {
        let (redactor, document) = (self.redactor(), &self.api.document);
        let (mut problems, files, mut unjudged) = self.list_problems(&redactor);
        let (fixed, untested) = self.account_for_saved(&mut problems);
        let first_seen: Vec<_> = self
            .problems
            .lock()
            .entries
            .values()
            .filter(|entry| entry.is_certain())
            .map(|entry| entry.first_seen)
            .collect();
        let coverage = self
            .api
            .coverage
            .report(document, &|operation| self.held_back[operation.index].is_some())
            .masked(&redactor);
        let (told_to_wait, pace) = self.waits();
        let (leftovers, removed) = (self.leftovers(), self.ledger.lock().removed);
        let mut tally = self.tally.lock();
        for (operation, counts) in document.operations.iter().zip(&tally.operations) {
            counts
                .unjudged
                .iter()
                .for_each(|(&(code, reason), &replies)| unjudged.add(code, reason, &operation.name, replies));
        }
        let (interval, last) = (tally.interval, tally.intervals.len() - 1);
        first_seen
            .iter()
            .for_each(|seen| tally.intervals[(seen.div_duration_f64(interval) as usize).min(last)].problems += 1);
        let (elapsed, caps, dictionaries) =
            (self.terms.started.elapsed(), &self.settings().report, &self.generator.brief.dictionaries);
        let mut report = Report {
            tool: json!({"name": "sendra", "version": env!("CARGO_PKG_VERSION")}),
            fault_catalogue: json!({"name": "Web Fuzzing Commons", "version": "0.9.0"}),
            created_at: instant(SystemTime::now()),
            api: json!({"title": document.title, "baseUrl": redactor.masked(&self.base_url)}),
            run: json!({"plan": self.terms.plan_file, "settingsFile": self.terms.settings_file, "stored": self.terms.store.is_some(), "seed": self.generator.brief.seed}),
            told_to_wait,
            totals: json!({"elapsed": duration(elapsed)}),
            operations: self.list_operations(&tally, &redactor),
            document_issues: json!(document.issues),
            keys_not_given: self.keys_not_given(),
            not_checked: unjudged.list(),
            dictionaries: json!({
                "read": dictionaries.read.iter().map(|(dictionary, from)| json!({"name": dictionary.name, "from": from})).collect::<Value>(),
                "refused": dictionaries.refused.iter().map(|error| json!({"from": error.file, "reason": error.cause})).collect::<Value>(),
            }),
            limits: json!({"writeUpsPerOperationAndKind": caps.write_ups_per_operation_and_kind, "writeUpsInTotal": caps.write_ups_in_total, "mostBodyBytesKept": caps.most_body_bytes_kept}),
            settings: self.settings().entries().collect(),
            engine: self.engine(&tally, elapsed, pace),
            phases: self.phases(&tally),
            timeline: Timeline {
                started_at: instant(SystemTime::now() - elapsed),
                budget: duration(self.terms.budget),
                interval: interval.try_into().unwrap_or_default(),
                intervals: tally.intervals.clone(),
            },
            replies: json!({"withNothingWrong": tally.with_nothing_wrong}),
            faults_by_status: tally
                .faults_by_status
                .iter()
                .filter_map(|(&(code, class), count)| {
                    Some(with_kind(faults::kind(code)?, json!({"statusClass": status_class(class), "count": count})))
                })
                .collect(),
            faults_by_operation: self.faults_by_operation(&tally),
            findings: std::mem::take(&mut tally.findings),
            version: Report::VERSION,
            problems,
            removed,
            leftovers,
            coverage: json!({"level": coverage.level, "summary": coverage.summary}),
            shard: self.terms.shard,
            ..Report::default()
        };
        self.explain_the_end(&mut report, &tally, seats, &redactor);
        drop(tally);
        report.derive();
        Findings {
            report,
            coverage,
            files,
            fixed,
            untested,
            store_error: self.store.lock().take().and_then(|store| store.finish().err()),
        }
    }

    fn list_problems(&self, redactor: &Redactor) -> (Vec<Problem>, Vec<FaultFile>, Unjudged) {
        let (mut problems, mut files, mut unjudged, mut taken) =
            (Vec::new(), Vec::new(), Unjudged::default(), Names::default());
        // No new file takes the place of another problem's.
        for saved in &self.terms.saved {
            taken.file(saved.name.trim_start_matches("faults/").trim_end_matches(".yaml"));
        }
        for entry in self.problems.lock().entries.values() {
            let (case, operation) = (&entry.case, self.operation(entry.case.draft.operation));
            if !entry.is_certain() {
                unjudged.add(case.fault.kind.code, "notConfirmed", &operation.name, entry.count);
                continue;
            }
            let mut exchange = case.exchange.clone();
            redactor.exchange(&mut exchange);
            let mut fault = FaultReport::new(&case.fault, &operation.name, &exchange, redactor);
            fault.known = self.runner.options.baseline.knows(&fault.operation, fault.kind.code, &case.fault.cause);
            let stem = format!(
                "F{}-{}",
                fault.kind.code,
                slug(&format!("{} {}", operation.name, if fault.kind.code == 100 { "" } else { &fault.cause }))
            );
            let saved = self.terms.saved.iter().find(|saved| saved.is_of(&fault));
            let name = saved.map_or_else(|| format!("faults/{}.yaml", taken.file(&stem)), |saved| saved.name.clone());
            let mut file = self.file_for(&case.draft, fault.kind.code);
            // A value that the server echoed may be a credential.
            file.iter_mut()
                .flat_map(|file| file.requests.iter_mut().chain(&mut file.teardown))
                .for_each(|request| request.redact(redactor));
            file.iter_mut().flat_map(|file| &mut file.name).for_each(|name| redactor.text(name));
            let is_coerced = entry
                .is_coerced
                .or((fault.kind.code == 206 && self.generator.blatant(&case.draft).is_none()).then_some(false));
            let problem = Problem {
                count: entry.count,
                replay: entry.replay,
                minimised: case.is_minimised,
                acceptance: is_coerced.map(|is_coerced| if is_coerced { "coerced" } else { "noCheck" }.into()),
                file: (file.is_some() || saved.is_some()).then(|| name.clone()),
                file_text: file.as_ref().and_then(|file| file.to_yaml().ok()),
                sent: RequestReport::from(exchange.request.clone()),
                reply: exchange.response().map(Into::into),
                fault,
            };
            // A file that is known to show the fault is not given up for one that may not.
            let is_better = saved.is_none() || problem.replay == Replay::Confirmed;
            files.extend(file.filter(|_| is_better).map(|file| FaultFile {
                name,
                comment: self.comment_for(&problem),
                file,
            }));
            problems.push(problem);
        }
        (problems, files, unjudged)
    }

    fn list_operations(&self, tally: &Tally, redactor: &Redactor) -> Vec<OperationReport> {
        let document = &self.api.document;
        let read = |(operation, counts): (&Operation, &OperationTally)| {
            let reason = self.held_back[operation.index]
                .map(str::to_owned)
                .or_else(|| counts.untestable.as_ref().map(|(cause, _)| cause.clone()))
                .filter(|_| counts.by_class.total() == 0);
            let state = match &reason {
                _ if !self.generator.is_planned(operation) => State::LeftAloneByThePlan,
                Some(_) => State::CouldNotBeTested,
                None => {
                    if counts.by_class.total() > 0 {
                        State::Tested
                    } else {
                        State::NotReached
                    }
                }
            };
            let commonest =
                counts.refusals.iter().filter(|_| counts.by_class.success == 0).max_by_key(|(_, (times, _))| *times);
            OperationReport {
                operation: operation.name.clone(),
                method: operation.method.clone(),
                path: operation.path.clone(),
                summary: operation.summary.clone(),
                state,
                reason,
                requests: counts.by_class.total(),
                replies: Replies { by_class: counts.by_class },
                statuses: counts.statuses.clone(),
                redirects_as_declared: counts.statuses.keys().any(|&status| operation.declares_redirect(status)),
                refusal: commonest.map(|(&status, (_, sample))| Refusal {
                    status,
                    sample: redactor.with(&crate::exchange::named::in_text(sample)).masked(sample),
                    advice: if matches!(status, 404 | 410) && self.generator.is_kept_to_own_data(operation) {
                        crate::generate::NOTHING_OF_ITS_OWN.into()
                    } else {
                        advice(status, operation)
                    },
                }),
            }
        };
        let unread = document.issues.iter().filter(|issue| issue.effect == Effect::OperationSkipped).map(|issue| {
            let (operation, reason) = (issue.operation.clone().unwrap_or_default(), Some(issue.message.clone()));
            let (method, path, summary, replies, statuses) = Default::default();
            OperationReport {
                operation,
                method,
                path,
                summary,
                state: State::CouldNotBeTested,
                reason,
                requests: 0,
                replies,
                statuses,
                redirects_as_declared: false,
                refusal: None,
            }
        });
        document.operations.iter().zip(&tally.operations).map(read).chain(unread).collect()
    }

    fn faults_by_operation(&self, tally: &Tally) -> Vec<OperationFaults> {
        let row = |(&(operation, code), counts): (&(usize, u16), &super::tally::FaultCount)| {
            let (operation, kind) = (self.operation(operation).name.clone(), faults::kind(code)?.into());
            Some(OperationFaults {
                operation,
                kind,
                count: counts.count,
                written_in_full: counts.written,
                counted_only: counts.count - counts.written,
                first_seen_at: instant(counts.first),
                last_seen_at: instant(counts.last),
            })
        };
        tally.faults.iter().filter_map(row).collect()
    }

    fn phases(&self, tally: &Tally) -> Vec<Value> {
        let is_cut_short = |phase: Phase| {
            phase == Phase::Lap && !tally.phases.contains_key(&Phase::Hunt) && tally.halt() != Some(&Halt::LapRefused)
        };
        let row = |(&phase, counts): (&Phase, &super::tally::PhaseTally)| {
            json!({
                "name": phase.name(), "startedAt": instant(counts.started), "finishedAt": instant(counts.finished),
                "elapsed": duration(counts.finished.duration_since(counts.started).unwrap_or_default()), "cutShort": is_cut_short(phase),
                "requests": counts.by_class.total(), "operations": counts.operations.len(),
                "operationsAnswering2xx": counts.operations.values().filter(|succeeded| **succeeded).count(), "replies": {"byClass": counts.by_class},
            })
        };
        tally.phases.iter().map(row).collect()
    }

    /// Idle time is the wall time less the time in requests, were they spread evenly over the seats in use.
    fn engine(&self, tally: &Tally, elapsed: Duration, (peak, limit): (usize, usize)) -> Value {
        let requests = tally.progress().requests;
        let idle = elapsed.saturating_sub(tally.busy / peak.max(1) as u32);
        json!({
            "requestsSent": requests, "wallClock": duration(elapsed), "idle": duration(idle), "idleFraction": idle.div_duration_f64(elapsed),
            "idleKeepingToTheRate": duration(if self.settings().engine.limit_the_rate { idle } else { Duration::ZERO }),
            "meanResponseTime": duration(tally.busy.div_f64(requests.max(1) as f64)), "peakConcurrency": peak, "concurrencyLimit": limit,
        })
    }

    /// `toldToWait`, and the peak and the last of the concurrency.
    fn waits(&self) -> (Value, (usize, usize)) {
        let schedule = self.schedule.lock();
        let paused = self.api.document.operations.iter().zip(&schedule.slots).filter(|(_, slot)| slot.pause.times > 0);
        let operations: Vec<_> = paused.map(|(operation, slot)| json!({"operation": operation.name, "times": slot.pause.times, "waited": duration(slot.pause.waited)})).collect();
        let whole = &schedule.pace.whole_api;
        let told = json!({"idle": duration(whole.waited), "wholeApi": {"times": whole.times, "waited": duration(whole.waited)}, "operations": operations});
        (if operations.is_empty() { Value::Null } else { told }, (schedule.pace.peak, schedule.pace.limit))
    }

    fn leftovers(&self) -> Vec<Leftover> {
        let leftover = |((operation, loss), count): ((usize, Loss), u64)| {
            let has_delete = self
                .api
                .document
                .family(operation)
                .and_then(|family| family.delete)
                .is_some_and(|delete| self.held_back[delete].is_none());
            let reason = match loss {
                Loss::Unseen => "accepted writes whose replies showed nothing to delete; they may be stored",
                Loss::Crashed => "creations that crashed or got no reply, perhaps after storing something",
                Loss::Replayed => "replayed files created them, and could not delete them",
                _ if !has_delete => "no operation that the plan allows deletes them",
                _ if !self.settings().schedule.clean_up => "schedule.cleanUp is off",
                Loss::Pending if Instant::now() > self.deadline() || self.is_interrupted() => {
                    "time ran out, or the API refused to delete them"
                }
                Loss::Pending => "the API refused to delete them",
                Loss::Stranded => "their ids were not in the replies",
            };
            Leftover { operation: self.operation(operation).name.clone(), count, reason: reason.into() }
        };
        let left = self.ledger.lock().leftovers();
        left.into_iter().map(leftover).collect()
    }

    fn keys_not_given(&self) -> Vec<Value> {
        let document = &self.api.document;
        let reserved = self.runner.reserved_inputs(&self.api);
        let lacking = |scheme: &crate::openapi::Scheme| {
            let (location, name) = scheme.key.as_ref().filter(|(location, name)| {
                !reserved.iter().any(|input| input.eq_ignore_ascii_case(&format!("{} {name}", location.name())))
            })?;
            let operations = document
                .operations
                .iter()
                .filter(|operation| operation.security.iter().flatten().any(|needs| needs.contains(&scheme.name)))
                .count();
            (operations > 0)
                .then(|| json!({"scheme": scheme.name, "in": location.name(), "name": name, "operations": operations}))
        };
        document.schemes.iter().filter_map(lacking).collect()
    }

    fn explain_the_end(&self, report: &mut Report, tally: &Tally, seats: &[Arc<Seat>], redactor: &Redactor) {
        let halt = tally.halt().cloned().or(tally.is_silent().then_some(Halt::ServerDied));
        let waiting = seats
            .iter()
            .filter(|seat| seat.since.load(Relaxed) > 0)
            .map(|seat| self.operation(seat.operation.load(Relaxed)).name.clone());
        let waiting: Vec<_> = waiting.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        report.still_waiting = waiting;
        report.cut_short = halt.is_some() || self.is_interrupted();
        report.stopped_because = halt.as_ref().map(|halt| match halt {
            Halt::LapRefused => "the API answered 401 to every request of the opening lap; give credentials with --auth, -H or --login".into(),
            Halt::LockedOut => "the API came to answer 401 to everything; the credentials expired or were revoked, and --login can renew them".into(),
            Halt::NothingAnswers => format!("nothing answers at {}: {}", redactor.masked(&self.base_url), redactor.masked(&tally.last_failure)),
            Halt::ServerDied => "the server stopped answering".into(),
            Halt::CannotSend(cause) => cause.clone(),
            Halt::OwnFailure => "sendra itself went wrong; please report this".into(),
        });
        report.verdict = match halt {
            Some(Halt::OwnFailure) => Verdict::InternalFailure,
            _ if self.is_interrupted() => Verdict::Stopped,
            Some(Halt::LapRefused | Halt::LockedOut) => Verdict::Unauthorized,
            Some(Halt::CannotSend(_)) if self.users > 0 => Verdict::Unauthorized,
            _ => Verdict::NoErrorsFound,
        };
        if report.verdict == Verdict::Unauthorized {
            let keys: Vec<_> =
                self.runner.keys(&self.api).map(|key| json!({"in": key.location.name(), "name": key.name})).collect();
            report.unauthorized = json!({"at": report.created_at, "lapRequests": tally.phases.get(&Phase::Lap).map_or(0, |lap| lap.by_class.total()), "keysHeld": keys});
        }
        report.server_died = halt == Some(Halt::ServerDied);
        for (_, mut request) in tally.last_in_flight.iter().filter(|_| report.server_died).cloned().collect::<Vec<_>>()
        {
            redactor.request(&mut request);
            report.last_in_flight.push(request.curl());
        }
    }
}
