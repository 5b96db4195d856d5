//! Compares replies with their snapshots, and stores new ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::load::Loaded;
use super::suite::Suite;
use crate::Result;
use crate::drift::{self, Concealer, FailureInfo, Noise, Risk, Snapshot, Snapshots};
use crate::engine::{FileRun, PendingSnapshot, StepResult};
use crate::exchange::{Redactor, Secrets, named};
use crate::report::{Outcome, SnapshotResult};
use crate::request::{Request, RequestFile};
use crate::text::Versioned;
use crate::text::{diff, is_distinctive, stored};

/// The noise rules of a request, if it is to be compared at all.
pub(super) fn rules(request: &Request, suite: &Suite) -> Option<Noise> {
    request
        .snapshot
        .as_ref()
        .map_or_else(|| suite.snapshots.then(Noise::default), |own| own.rules())
        .filter(|_| !suite.ignores_snapshots)
}

fn path_beside(request_file: &Path) -> PathBuf {
    request_file.with_added_extension("snap.json")
}

fn uses_snapshots(file: &RequestFile, suite: &Suite) -> bool {
    file.requests.iter().any(|request| rules(request, suite).is_some())
}

/// Fails on a snapshot file that is cut, has conflict marks or is too new. Nothing of it is kept, since parsed
/// snapshots are large.
pub(super) fn check(request_file: &Path, file: &RequestFile, suite: &Suite) -> Result<()> {
    let path = path_beside(request_file);
    if uses_snapshots(file, suite) && path.exists() {
        Versioned::read(&path)?.check_version("snapshot file", Snapshots::VERSION)?;
    }
    Ok(())
}

pub(super) fn read(loaded: &Loaded, suite: &Suite) -> Result<Snapshots> {
    let read = || read_at(&path_beside(&loaded.path));
    if uses_snapshots(&loaded.file, suite) {
        return read();
    }
    // A report that holds replies is for `diff`, which needs the noise that was learnt.
    Ok(if suite.keep_replies && !suite.ignores_snapshots { read().unwrap_or_default() } else { Snapshots::default() })
}

/// The noise rules of a request's file, and those that its snapshot has learnt.
pub(super) fn noise_of(result: &StepResult, rules: Option<&Noise>, snapshots: &Snapshots) -> Option<Box<Noise>> {
    let learnt = snapshots.replies.get(&key_of(result)).map(|stored| &stored.noise);
    let all = rules.into_iter().chain(learnt).fold(Noise::default(), |all, own| all.with(own));
    (all != Noise::default()).then(|| all.into())
}

fn read_at(path: &Path) -> Result<Snapshots> {
    crate::text::reads::note(path);
    if path.exists() {
        stored::read_stored(path, "snapshot file", Snapshots::VERSION)
    } else {
        Ok(Snapshots::default())
    }
}

/// A reply that could become a snapshot.
#[derive(Debug, Clone)]
pub struct Proposal {
    /// The snapshot file.
    pub path: PathBuf,
    /// The request.
    pub name: String,
    /// How it differs from the stored one. Nothing, if none is stored.
    pub change: Option<FailureInfo>,
    /// The difference as a unified diff.
    pub diff: String,
    /// What was found to vary, and will not be compared.
    pub noise: Noise,
    /// How a second reply differed that no rule explains, and that later runs are thus likely to fail on.
    pub unexplained: Option<FailureInfo>,
    /// The places that are stored masked, and so will not be compared.
    pub not_compared: Vec<String>,
    /// How the reply fails its request's own checks, if it does.
    pub failed_checks: Vec<String>,
    /// The key of the stored one, if it has another than `name`.
    replaces: Option<String>,
    /// Nothing, once it is stored.
    snapshot: Option<Snapshot>,
}

/// The name of a request, or else its URL as written, without the credentials in it.
fn key_of(result: &StepResult) -> String {
    if !result.is_unnamed {
        return result.outcome.name.clone();
    }
    let own = Secrets::default();
    let url = result.outcome.name.split_once(' ').map_or("", |(_, url)| url);
    own.add_password_in(url);
    own.add_named(named::in_query(url).into_iter().filter(|value| !value.contains("{{")).collect());
    own.redactor().masked(&result.outcome.name)
}

/// Which noise rules matched something.
#[derive(Default)]
pub(super) struct RuleUse {
    pub used: Vec<String>,
    pub unused: Vec<String>,
}

/// Compares the real reply with its snapshot, and sets the outcome's verdict by that.
pub(super) fn compare(
    result: &mut StepResult,
    rules: Noise,
    loaded: &Loaded,
    snapshots: &Snapshots,
    run: &FileRun,
) -> RuleUse {
    // The comparison builds two trees of its own, so a third is not kept beside them.
    if let Some(response) = result.response_mut() {
        response.forget_parsed();
    }
    let Some(exchange) = result.exchange.as_deref().filter(|_| result.outcome.error.is_none()) else {
        return RuleUse::default();
    };
    let (Some(response), Some(request)) = (exchange.response(), loaded.file.requests.get(result.step)) else {
        return RuleUse::default();
    };
    let name = key_of(result);
    let flag = if request.snapshot.is_none() { " --snapshots" } else { "" };

    let masked = || snapshots.replies.iter().find(|(key, _)| drift::fits_masked(key, &result.outcome.name));
    let stored = snapshots.replies.get_key_value(&name).or_else(masked);
    let (mut used_rules, mut unused_rules) = (Vec::new(), Vec::new());
    let (mut verdict, mut change) = (SnapshotResult::default(), None);
    if let Some((_, stored)) = stored {
        let mut reply = drift::portable(response, exchange.request.url_parts().0);
        let resolved = drift::align(&stored.reply, &mut reply, &|name| run.scope.text_of(name));
        let (expected, noise) = (resolved.as_ref().unwrap_or(&stored.reply), rules.with(&stored.noise));
        let api = loaded.api_of(request);
        let described =
            api.and_then(|api| Some((&*api.document, api.document.operation(result.outcome.operation.as_ref()?)?)));
        let comparison = drift::compare(expected, &reply, &noise, described);
        unused_rules = rules.rules().filter(|rule| !comparison.rules_used.contains(rule)).cloned().collect();
        used_rules = comparison.rules_used;
        if resolved.is_some() {
            verdict.not_compared = drift::masked_places(&stored.reply);
        }
        change = comparison.change;
        if change.is_some() {
            let advice =
                format!("the reply differs from its snapshot; if that is intended, take it with `sendra accept{flag}`");
            (verdict.failure, verdict.diff) = (Some(advice), Some(drift::diff(expected, &reply, &noise)));
        }
    } else {
        let command = format!("sendra accept{flag} {}", loaded.path.display());
        verdict.failure = Some(format!("there is no snapshot yet; record one with `{command}`"));
    }
    // What is masked in the stored one may be comparable in a new one.
    if verdict.failure.is_some() || (run.is_accepting() && !verdict.not_compared.is_empty()) {
        result.pending_snapshot = Some(Box::new(PendingSnapshot {
            name,
            stored: stored.map(|(key, stored)| (key.clone(), stored.noise.clone())),
            change: change.clone(),
            rules,
            run_values: run.run_values(),
            secrets: run.scope.secrets_by_value(),
        }));
    }
    result.set_snapshot(verdict, change);
    RuleUse { used: used_rules, unused: unused_rules }
}

/// The snapshot that an outcome's reply would make. `unmistakable` masks the run's secrets, whatever is shown.
pub(super) fn propose(result: &mut StepResult, loaded: &Loaded, unmistakable: &Redactor) -> Option<Proposal> {
    let PendingSnapshot { name, stored, change, rules, run_values, secrets } = *result.pending_snapshot.take()?;
    let second_reply = result.second_reply.take();
    let (exchange, verdict) = (result.exchange.as_deref()?, result.outcome.snapshot.as_ref()?);
    let mut named = exchange.named_secrets();
    named.extend(second_reply.iter().flat_map(|second_reply| named::in_response(second_reply)));
    // What this very request sent is a secret even if it is a plain word.
    let sent = named::in_request(&exchange.request);
    named.retain(|value| Secrets::is_unmistakable(value) || (is_distinctive(value) && sent.contains(value)));
    let concealer = Concealer::new(&unmistakable.with(&named), &secrets);
    let mut reply = drift::portable(exchange.response()?, exchange.request.url_parts().0);
    concealer.conceal(&mut reply);

    let not_compared = drift::masked_places(&reply);
    if verdict.failure.is_none() && verdict.not_compared.iter().all(|place| not_compared.contains(place)) {
        return None;
    }
    let diff = if stored.is_some() { verdict.diff.clone().unwrap_or_default() } else { diff("", &reply.lines()) };
    let (mut fresh, unexplained) =
        Snapshot::learn(reply, (exchange, second_reply.as_deref()), (&run_values, &rules), &concealer);
    let (replaces, learnt) = stored.unzip();
    fresh.noise = learnt.unwrap_or_default().with(&fresh.noise);
    Some(Proposal {
        path: path_beside(&loaded.path),
        name,
        change,
        diff,
        noise: fresh.noise.clone(),
        unexplained,
        not_compared,
        failed_checks: vec![],
        replaces,
        snapshot: Some(fresh),
    })
}

/// What [`Proposal::accept`] did.
#[derive(Debug, Default)]
pub struct Acceptance {
    /// Those that are now stored.
    pub taken: Vec<Proposal>,
    /// Those of high risk or that fail their own checks, which were left as they were.
    pub refused: Vec<Proposal>,
}

impl Proposal {
    /// Masks what is shown of it, once its outcome is published.
    pub(super) fn publish(&mut self, outcome: &Outcome, redactor: &Redactor) {
        let result = outcome.snapshot.clone().unwrap_or_default();
        self.diff = result.diff.unwrap_or_else(|| std::mem::take(&mut self.diff));
        let places = self.change.iter_mut().flat_map(|change| change.assessment.texts());
        for text in self.noise.ignore.iter_mut().chain(places) {
            redactor.text(text);
        }
        self.failed_checks = outcome.problems();
        self.failed_checks.retain(|problem| Some(problem) != result.failure.as_ref());
    }

    /// Stores the proposals, but for replies that fail their own checks and, unless they are allowed, changes of high
    /// risk. No other snapshot is touched.
    pub fn accept(proposals: Vec<Self>, allow_high_risk: bool) -> Result<Acceptance> {
        let (mut taken, refused): (Vec<_>, Vec<_>) = proposals.into_iter().partition(|proposal| {
            let is_risky = proposal.change.as_ref().is_some_and(|change| change.risk == Risk::High);
            proposal.failed_checks.is_empty() && (allow_high_risk || !is_risky)
        });
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for proposal in &mut taken {
            by_file.entry(proposal.path.clone()).or_default().push(proposal);
        }
        for (path, proposals) in by_file {
            let mut stored = read_at(&path)?;
            for proposal in proposals {
                if let Some(old) = &proposal.replaces {
                    stored.replies.remove(old);
                }
                stored.replies.extend(proposal.snapshot.take().map(|snapshot| (proposal.name.clone(), snapshot)));
            }
            stored::write_stored(&path, &stored)?;
        }
        Ok(Acceptance { taken, refused })
    }
}
