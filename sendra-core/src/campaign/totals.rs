//! Works out a report's totals and verdict from its lists, and merges the reports of shards.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::{as_known, causes};
use super::problem::Problem;
use super::report::{Interval, OperationFaults, Report, State, Verdict};
use super::report_sections::{CategoryCount, ReplyTotals, ServerErrors, SkippedOperation, StatusCount, Totals};
use crate::Result;
use crate::faults::{self, Severity};
use crate::report::{Reach, Reached, Shard, Shortfall, Unjudged};

impl Report {
    /// Works out the totals and the verdict. A verdict that outranks what the lists show is kept.
    pub(super) fn derive(&mut self) {
        self.problems.sort_by_cached_key(|problem| {
            (
                problem.fault.known,
                problem.fault.kind.severity,
                problem.fault.kind.code,
                problem.fault.operation.clone(),
                problem.fault.cause.clone(),
                problem.trigger.clone(),
            )
        });
        self.causes = causes(&self.problems);
        let (rows, by_class) = (&self.faults_by_operation, self.by_class());
        let sum = |wanted: &dyn Fn(&OperationFaults) -> u64| rows.iter().map(wanted).sum::<u64>();
        let of = |severity: Option<Severity>| {
            rows.iter().filter(move |row| severity.is_none_or(|severity| row.kind.severity == severity))
        };
        let operations_with = |severity| of(severity).map(|row| &row.operation).collect::<BTreeSet<_>>().len();
        let kinds: BTreeSet<_> =
            rows.iter().filter_map(|row| Some((faults::kind(row.kind.code)?.severity, row.kind.code))).collect();
        let count = |severity| of(Some(severity)).map(|row| row.count).sum::<u64>();
        self.totals = Totals {
            requests: by_class.total(),
            operations: self.operations.iter().filter(|operation| operation.state == State::Tested).count(),
            faults: sum(&|row| row.count),
            fault_kinds: kinds.len(),
            operations_with_faults: operations_with(None),
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
            operations_with_errors: operations_with(Some(Severity::Error)),
            operations_with_warnings: operations_with(Some(Severity::Warning)),
            faults_written_in_full: sum(&|row| row.written_in_full),
            faults_counted_only: sum(&|row| row.counted_only),
            elapsed: self.totals.elapsed,
            problems: self.problems.len(),
        };
        let category = |kind: &faults::Kind| CategoryCount {
            category: kind.into(),
            advice: kind.advice.into(),
            count: sum(&|row| row.count * u64::from(row.kind.code == kind.code)),
        };
        self.faults_by_category = kinds.iter().filter_map(|(_, code)| faults::kind(*code)).map(category).collect();
        let mut statuses = BTreeMap::<u16, u64>::new();
        for (status, count) in self.operations.iter().flat_map(|operation| &operation.statuses) {
            *statuses.entry(*status).or_default() += count;
        }
        let mut commonest: Vec<_> = statuses.into_iter().collect();
        commonest.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let listed = self.setting("report.commonestStatusCodesListed").as_u64().unwrap_or(10) as usize;
        let commonest: Vec<_> =
            commonest.into_iter().take(listed).map(|(status, count)| StatusCount { status, count }).collect();
        self.replies = ReplyTotals {
            total: by_class.total() - by_class.no_reply,
            with_nothing_wrong: self.replies.with_nothing_wrong,
            by_class,
            commonest,
        };
        let answering = |statuses: std::ops::Range<u16>| {
            self.operations
                .iter()
                .filter(|operation| operation.statuses.range(statuses.clone()).next().is_some())
                .count()
        };
        self.server_errors = ServerErrors {
            operations_answering_500: answering(500..501),
            operations_answering_any_5xx: answering(500..600),
            counted_over: "replies".into(),
            distinct_by: "operation".into(),
        };
        self.skipped_operations = self
            .operations
            .iter()
            .filter(|operation| operation.state == State::CouldNotBeTested)
            .map(|operation| SkippedOperation {
                operation: operation.operation.clone(),
                reason: operation.reason.clone(),
            })
            .collect();
        let failing = self.causes.iter().filter(|cause| self.fails_on(cause)).map(|cause| cause.severity).min();

        let own = match failing {
            _ if by_class.total() == 0 => Verdict::NothingTested,
            _ if by_class.total() == by_class.no_reply => Verdict::NothingAnswered,
            _ if self.server_died => Verdict::ErrorsFound,
            Some(Severity::Error) => Verdict::ErrorsFound,
            Some(Severity::Warning) => Verdict::FailedOnWarnings,
            None => match self.shortfall() {
                Some(Shortfall::Unauthorized) => Verdict::Unauthorized,
                Some(_) => Verdict::NothingTested,
                None => Verdict::NoErrorsFound,
            },
        };
        let is_why_it_stopped = self.verdict <= Verdict::Unauthorized || self.verdict == Verdict::NothingAnswered;
        self.verdict = if is_why_it_stopped && self.cut_short { self.verdict } else { own };
    }

    /// Why the run tested too little, if so. A shard answers for its own operations.
    pub fn shortfall(&self) -> Option<Shortfall> {
        let mut reaches = Vec::new();
        for (index, operation) in self.operations.iter().enumerate() {
            let replies = operation.replies.by_class;
            let from_gateways: u64 = operation.statuses.range(502..=504).map(|(_, count)| count).sum();
            let got_through = replies.success + replies.failure > from_gateways || operation.redirects_as_declared;
            let reach = match (operation.state, operation.refusal.as_ref().map(|refusal| refusal.status)) {
                _ if self.shard.is_some_and(|shard| !shard.holds(index)) => continue,
                (State::Tested, _) if got_through => Reach::Accepted,
                (State::Tested, Some(401)) => Reach::Unauthorized,
                (State::Tested, Some(404 | 410)) if operation.path.contains('{') => Reach::LacksAnId,
                (State::Tested, _) => Reach::Forbidden,
                (State::NotReached, _) if self.told_to_wait.is_some() => Reach::NotSent,
                _ => continue,
            };
            reaches.push((operation.operation.clone(), reach));
        }
        Reached::best(reaches.into_iter()).shortfall()
    }

    /// Adds every cause to a baseline, and judges the run by that. What this run did not meet stays known, since a
    /// run is a sample.
    pub fn add_to_baseline(&mut self, baseline: &mut faults::Baseline) {
        for cause in &self.causes {
            baseline.add(as_known(cause, &self.problems));
        }
        for problem in &mut self.problems {
            problem.fault.known = true;
        }
        self.derive();
    }

    /// Joins all the shards of one run.
    pub fn merge(shards: Vec<Self>) -> Result<Self> {
        Shard::check_complete(&shards.iter().map(|shard| shard.shard).collect::<Vec<_>>())?;
        let mut shards = shards.into_iter();
        let mut whole = shards.next().ok_or("there is nothing to merge")?;
        for shard in shards {
            if !whole
                .operations
                .iter()
                .map(|own| &own.operation)
                .eq(shard.operations.iter().map(|other| &other.operation))
            {
                return Err("the reports are of different documents".into());
            }
            whole.absorb(shard);
        }
        (whole.shard, whole.coverage) = (None, None);
        whole.derive();
        Ok(whole)
    }

    fn absorb(&mut self, mut other: Self) {
        for (own, other) in self.operations.iter_mut().zip(other.operations) {
            (own.requests, own.replies.by_class) =
                (own.requests + other.requests, own.replies.by_class.plus(other.replies.by_class));
            for (status, count) in other.statuses {
                *own.statuses.entry(status).or_default() += count;
            }
            own.refusal = own.refusal.take().or(other.refusal).filter(|_| own.replies.by_class.success == 0);
            own.redirects_as_declared |= other.redirects_as_declared;
            if other.state < own.state {
                (own.state, own.reason) = (other.state, other.reason);
            }
        }
        join(&mut self.problems, other.problems, Problem::id, |own, other| own.count += other.count);
        join(
            &mut self.faults_by_operation,
            other.faults_by_operation,
            |row| (row.operation.clone(), row.kind.code, row.kind.severity == Severity::Error),
            |own, other| {
                (own.count, own.written_in_full, own.counted_only) = (
                    own.count + other.count,
                    own.written_in_full + other.written_in_full,
                    own.counted_only + other.counted_only,
                );
            },
        );
        join(
            &mut self.faults_by_status,
            other.faults_by_status,
            |row| (row.kind.code, row.status_class.clone()),
            |own, other| own.count += other.count,
        );
        self.replies.with_nothing_wrong += other.replies.with_nothing_wrong;
        self.engine.requests_sent += other.engine.requests_sent;
        for (own, other) in self.timeline.intervals.iter_mut().zip(other.timeline.intervals) {
            *own = Interval {
                by_class: own.by_class.plus(other.by_class),
                operations_reached: own.operations_reached + other.operations_reached,
                problems: own.problems + other.problems,
            };
        }
        let mut unjudged = Unjudged::default();
        for list in [&self.not_checked, &other.not_checked] {
            unjudged.add_all(list);
        }
        self.not_checked = unjudged.list();
        if self.told_to_wait.is_none() {
            self.told_to_wait = other.told_to_wait;
        }
        self.findings.append(&mut other.findings);
        self.leftovers.append(&mut other.leftovers);
        self.last_in_flight.append(&mut other.last_in_flight);
        self.phases.append(&mut other.phases);
        (self.verdict, self.cut_short, self.server_died, self.removed) = (
            self.verdict.min(other.verdict),
            self.cut_short || other.cut_short,
            self.server_died || other.server_died,
            self.removed + other.removed,
        );
        self.stopped_because = self.stopped_because.take().or(other.stopped_because);
    }
}

/// Adds `others` to `own`, combining those that have the same key.
fn join<T, K: std::hash::Hash + Eq>(
    own: &mut Vec<T>,
    others: Vec<T>,
    key: impl Fn(&T) -> K,
    combine: impl Fn(&mut T, T),
) {
    let known: std::collections::HashMap<_, _> =
        own.iter().enumerate().map(|(index, item)| (key(item), index)).collect();
    for other in others {
        match known.get(&key(&other)) {
            Some(&index) => combine(&mut own[index], other),
            None => own.push(other),
        }
    }
}
