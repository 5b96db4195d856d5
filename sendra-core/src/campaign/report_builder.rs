//! Builds the report and the fault files from what a run has gathered.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use super::blockers::{Circumstances, advice};
use super::dispatcher::Dispatcher;
use super::output::Output;
use super::problem::Problem;
use super::problem_list::ProblemList;
use super::report::{Leftover, OperationFaults, OperationReport, Refusal, Report, State, Timeline, Verdict};
use super::report_sections::{
    ApiInfo, DictionaryFiles, DictionaryRead, DictionaryRefused, EngineFigures, KeyNotGiven, KeyPlace, Limits, Named,
    OperationWaited, PhaseReport, Replies, ReplyTotals, RunInfo, StatusClassCount, ToldToWait, Totals, Unauthorized,
    Waited, duration, instant, status_class,
};

use super::setup::Setup;
use super::statistics::{Halt, OperationStatistics, Phase, Statistics};
use super::tracker::LeftoverReason;
use super::worker_status::WorkerStatus;
use crate::exchange::Redactor;
use crate::faults::{self, Severity};
use crate::openapi::{Effect, Operation};
use crate::report::KindReport;

/// Reads the parts of a run that has ended.
#[derive(Clone, Copy)]
pub(super) struct ReportBuilder<'a> {
    setup: &'a Setup,
    dispatcher: &'a Dispatcher,
}

impl<'a> ReportBuilder<'a> {
    pub fn new(dispatcher: &'a Dispatcher) -> Self {
        Self { setup: &dispatcher.setup, dispatcher }
    }

    pub fn assemble(&self, worker_statuses: &[Arc<WorkerStatus>], mut list: ProblemList) -> Output {
        let (redactor, document) = (self.setup.redactor(), &self.setup.api.document);
        let files = list.choose_files(self.setup);
        let ProblemList { problems, first_seen, mut unjudged, fixed, untested, left_on_previous_release, .. } = list;
        let coverage = self
            .setup
            .api
            .coverage
            .report(document, &|operation| self.setup.skip_reasons[operation.index].is_some())
            .masked(&redactor);
        let (told_to_wait, backoff) = self.waits();
        let leftovers = [self.leftovers(), left_on_previous_release].concat();
        let removed = self.dispatcher.tracker.lock().removed;
        let mut statistics = self.dispatcher.statistics.lock();
        for (operation, counts) in document.operations.iter().zip(&statistics.operations) {
            for (&(code, reason), &replies) in &counts.unjudged {
                unjudged.add(code, reason, &operation.name, replies);
            }
        }
        let (interval, last) = (statistics.interval, statistics.intervals.len() - 1);
        for seen in &first_seen {
            statistics.intervals[(seen.div_duration_f64(interval) as usize).min(last)].problems += 1;
        }
        let (elapsed, caps, dictionaries) = (
            self.setup.config.started.elapsed(),
            &self.setup.settings().report,
            &self.setup.generator.config.dictionaries,
        );
        let mut report = Report {
            tool: Named { name: "sendra".into(), version: env!("CARGO_PKG_VERSION").into() },
            fault_catalogue: Named { name: "Web Fuzzing Commons".into(), version: "0.9.0".into() },
            created_at: instant(SystemTime::now()),
            api: ApiInfo { title: document.title.clone(), base_url: redactor.masked(&self.setup.base_url) },
            run: RunInfo {
                plan: self.setup.config.plan_file.clone(),
                settings_file: self.setup.config.settings_file.clone(),
                stored: self.setup.config.store.is_some(),
                seed: self.setup.generator.config.seed,
            },
            told_to_wait,
            totals: Totals { elapsed: duration(elapsed), ..Totals::default() },
            operations: self.list_operations(&statistics, &redactor),
            document_issues: document.issues.clone(),
            keys_not_given: self.keys_not_given(),
            not_checked: unjudged.list(),
            dictionaries: DictionaryFiles {
                read: dictionaries
                    .read
                    .iter()
                    .map(|(dictionary, from)| DictionaryRead { name: dictionary.name.clone(), from: from.clone() })
                    .collect(),
                refused: dictionaries
                    .refused
                    .iter()
                    .map(|error| DictionaryRefused { from: error.file.clone(), reason: error.cause.clone() })
                    .collect(),
            },
            limits: Limits {
                write_ups_per_operation_and_kind: caps.write_ups_per_operation_and_kind,
                write_ups_in_total: caps.write_ups_in_total,
                most_body_bytes_kept: caps.most_body_bytes_kept,
            },
            settings: self.setup.settings().entries().collect(),
            engine: self.engine(&statistics, elapsed, backoff),
            phases: self.phases(&statistics),
            timeline: Timeline {
                started_at: instant(SystemTime::now() - elapsed),
                budget: duration(self.setup.config.budget),
                interval: duration(interval),
                intervals: statistics.intervals.clone(),
            },
            replies: ReplyTotals { with_nothing_wrong: statistics.with_nothing_wrong, ..ReplyTotals::default() },
            faults_by_status: statistics
                .faults_by_status
                .iter()
                .filter_map(|(&(code, class), count)| {
                    Some(StatusClassCount {
                        kind: faults::kind(code)?.into(),
                        status_class: status_class(class),
                        count: *count,
                    })
                })
                .collect(),
            faults_by_operation: self.faults_by_operation(&statistics, &problems),
            findings: std::mem::take(&mut statistics.findings),
            version: Report::VERSION,
            problems,
            removed,
            leftovers,
            coverage: Some((&coverage).into()),
            shard: self.setup.config.shard,
            ..Report::default()
        };
        self.explain_the_end(&mut report, &statistics, worker_statuses, &redactor);
        drop(statistics);
        report.derive();
        Output {
            report,
            coverage,
            files,
            fixed,
            untested,
            store_error: self.dispatcher.store.lock().take().and_then(|store| store.finish().err()),
        }
    }

    fn list_operations(&self, statistics: &Statistics, redactor: &Redactor) -> Vec<OperationReport> {
        let document = &self.setup.api.document;
        let run =
            Circumstances { has_credentials: self.setup.users > 0, has_successes: statistics.progress().reached > 0 };
        let read = |(operation, counts): (&Operation, &OperationStatistics)| {
            let reason = self.setup.skip_reasons[operation.index]
                .map(str::to_owned)
                .or_else(|| counts.untestable.as_ref().map(|(cause, _)| cause.clone()))
                .filter(|_| counts.by_class.total() == 0);
            let state = match &reason {
                _ if !self.setup.generator.is_planned(operation) => State::LeftAloneByThePlan,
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
                    advice: if matches!(status, 404 | 410) && self.setup.generator.is_kept_to_own_data(operation) {
                        crate::generate::NOTHING_OF_ITS_OWN.into()
                    } else {
                        advice(status, sample, operation, run)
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
        document.operations.iter().zip(&statistics.operations).map(read).chain(unread).collect()
    }

    /// Where only some faults of a kind are errors, the others get a row of their own.
    fn faults_by_operation(&self, statistics: &Statistics, problems: &[Problem]) -> Vec<OperationFaults> {
        let mut errors = std::collections::HashMap::<_, u64>::new();
        for problem in problems.iter().filter(|problem| problem.fault.kind.severity == Severity::Error) {
            *errors.entry((problem.fault.operation.as_str(), problem.fault.kind.code)).or_default() += problem.count;
        }
        let mut rows = Vec::new();
        for (&(operation, code), counts) in &statistics.faults {
            let (Some(kind), name) = (faults::kind(code), &self.setup.operation(operation).name) else { continue };
            let errors = errors.get(&(name, code)).map_or(0, |errors| counts.count.min(*errors));
            let mut written = counts.written;
            for (severity, count) in [(Severity::Error, errors), (Severity::Warning, counts.count - errors)] {
                let written_in_full = written.min(count);
                written -= written_in_full;
                rows.push(OperationFaults {
                    operation: name.clone(),
                    kind: KindReport { severity, ..kind.into() },
                    count,
                    written_in_full,
                    counted_only: count - written_in_full,
                    first_seen_at: instant(counts.first),
                    last_seen_at: instant(counts.last),
                });
            }
        }
        rows.retain(|row| row.count > 0);
        rows
    }

    fn phases(&self, statistics: &Statistics) -> Vec<PhaseReport> {
        let is_cut_short = |phase: Phase| {
            phase == Phase::Lap
                && !statistics.phases.contains_key(&Phase::Hunt)
                && statistics.halt() != Some(&Halt::LapRefused)
        };
        let row = |(&phase, counts): (&Phase, &super::statistics::PhaseStatistics)| PhaseReport {
            name: phase.name().into(),
            started_at: instant(counts.started),
            finished_at: instant(counts.finished),
            elapsed: duration(counts.finished.duration_since(counts.started).unwrap_or_default()),
            cut_short: is_cut_short(phase),
            requests: counts.by_class.total(),
            operations: counts.operations.len(),
            operations_answering_2xx: counts.operations.values().filter(|succeeded| **succeeded).count(),
            replies: Replies { by_class: counts.by_class },
        };
        statistics.phases.iter().map(row).collect()
    }

    /// Idle time is the wall time less the time in requests, were they spread evenly over the slots in use.
    fn engine(&self, statistics: &Statistics, elapsed: Duration, (peak, limit): (usize, usize)) -> EngineFigures {
        let requests = statistics.progress().requests;
        let idle = elapsed.saturating_sub(statistics.busy / peak.max(1) as u32);
        EngineFigures {
            requests_sent: requests,
            wall_clock: duration(elapsed),
            idle: duration(idle),
            idle_fraction: idle.div_duration_f64(elapsed),
            idle_keeping_to_the_rate: duration(if self.setup.settings().engine.limit_the_rate {
                idle
            } else {
                Duration::ZERO
            }),
            mean_response_time: duration(statistics.busy.div_f64(requests.max(1) as f64)),
            peak_concurrency: peak,
            concurrency_limit: limit,
        }
    }

    /// `toldToWait`, and the peak and the last of the concurrency.
    fn waits(&self) -> (Option<ToldToWait>, (usize, usize)) {
        let schedule = self.dispatcher.scheduler.lock();
        let paused =
            self.setup.api.document.operations.iter().zip(&schedule.slots).filter(|(_, slot)| slot.pause.times > 0);
        let operations: Vec<_> = paused
            .map(|(operation, slot)| OperationWaited {
                operation: operation.name.clone(),
                times: slot.pause.times,
                waited: duration(slot.pause.waited),
            })
            .collect();
        let whole = &schedule.backoff.whole_api;
        let is_told = !operations.is_empty();
        let told = ToldToWait {
            idle: duration(whole.waited),
            whole_api: Waited { times: whole.times, waited: duration(whole.waited) },
            operations,
        };
        (is_told.then_some(told), (schedule.backoff.peak, schedule.backoff.limit))
    }

    fn leftovers(&self) -> Vec<Leftover> {
        let leftover = |((operation, leftover_reason), count): ((usize, LeftoverReason), u64)| {
            let has_delete = self
                .setup
                .api
                .document
                .family(operation)
                .and_then(|family| family.delete)
                .is_some_and(|delete| self.setup.skip_reasons[delete].is_none());
            let reason = match leftover_reason {
                LeftoverReason::Unseen => "accepted writes whose replies showed nothing to delete; they may be stored",
                LeftoverReason::Crashed => "creations that crashed or got no reply, perhaps after storing something",
                LeftoverReason::Replayed => "replayed files created them, and could not delete them",
                _ if !has_delete => "no operation that the plan allows deletes them",
                _ if !self.setup.settings().schedule.clean_up => "schedule.cleanUp is off",
                LeftoverReason::Pending if Instant::now() > self.setup.deadline() || self.setup.is_interrupted() => {
                    "time ran out, or the API refused to delete them"
                }
                LeftoverReason::Pending => "the API refused to delete them",
                LeftoverReason::IdUnknown => "their ids were not in the replies",
            };
            Leftover { operation: self.setup.operation(operation).name.clone(), count, reason: reason.into() }
        };
        let left = self.dispatcher.tracker.lock().leftovers();
        left.into_iter().map(leftover).collect()
    }

    fn keys_not_given(&self) -> Vec<KeyNotGiven> {
        let document = &self.setup.api.document;
        let reserved = self.setup.runner.reserved_inputs(&self.setup.api);
        let lacking = |scheme: &crate::openapi::Scheme| {
            let (location, name) = scheme.key.as_ref().filter(|(location, name)| {
                !reserved.iter().any(|input| input.eq_ignore_ascii_case(&format!("{} {name}", location.name())))
            })?;
            let operations = document
                .operations
                .iter()
                .filter(|operation| operation.security.iter().flatten().any(|needs| needs.contains(&scheme.name)))
                .count();
            (operations > 0).then(|| KeyNotGiven {
                scheme: scheme.name.clone(),
                location: location.name().into(),
                name: name.clone(),
                operations,
            })
        };
        document.schemes.iter().filter_map(lacking).collect()
    }

    fn explain_the_end(
        &self,
        report: &mut Report,
        statistics: &Statistics,
        worker_statuses: &[Arc<WorkerStatus>],
        redactor: &Redactor,
    ) {
        let halt = statistics.ending();
        let waiting = worker_statuses
            .iter()
            .filter(|worker_status| worker_status.since.load(Relaxed) > 0)
            .map(|worker_status| self.setup.operation(worker_status.operation.load(Relaxed)).name.clone());
        let waiting: Vec<_> = waiting.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        report.still_waiting = waiting;
        report.cut_short = halt.is_some() || self.setup.is_interrupted();
        report.stopped_because = halt.as_ref().map(|halt| match halt {
            Halt::LapRefused => "the API answered 401 to every request of the opening lap; give credentials with --auth, -H or --login".into(),
            Halt::LockedOut => "the API came to answer 401 to everything; the credentials expired or were revoked, and --login can renew them".into(),
            Halt::NothingAnswers => format!("nothing answers at {}: {}", redactor.masked(&self.setup.base_url), redactor.masked(&statistics.last_failure)),
            Halt::ServerDied => "the server stopped answering".into(),
            Halt::DiedBehindGateway => format!("{} with nothing behind it; the last requests in flight are the suspects", statistics.last_failure),
            Halt::CannotSend(cause) => cause.clone(),
            Halt::OwnFailure => "sendra itself went wrong; please report this".into(),
        });
        report.verdict = match halt {
            Some(Halt::OwnFailure) => Verdict::InternalFailure,
            _ if self.setup.is_interrupted() => Verdict::Stopped,
            Some(Halt::LapRefused | Halt::LockedOut) => Verdict::Unauthorized,
            Some(Halt::CannotSend(_)) if self.setup.users > 0 => Verdict::Unauthorized,
            Some(Halt::NothingAnswers) => Verdict::NothingAnswered,
            _ => Verdict::NoErrorsFound,
        };
        if report.verdict == Verdict::Unauthorized {
            let keys: Vec<_> = self
                .setup
                .sender()
                .keys(&self.setup.api)
                .map(|key| KeyPlace { location: key.location.name().into(), name: key.name.clone() })
                .collect();
            report.unauthorized = Some(Unauthorized {
                at: report.created_at,
                lap_requests: statistics.phases.get(&Phase::Lap).map_or(0, |lap| lap.by_class.total()),
                keys_held: keys,
            });
        }
        report.server_died = matches!(halt, Some(Halt::ServerDied | Halt::DiedBehindGateway));
        for (_, mut request) in
            statistics.last_in_flight.iter().filter(|_| report.server_died).cloned().collect::<Vec<_>>()
        {
            redactor.request(&mut request);
            report.last_in_flight.push(request.curl());
        }
    }
}
