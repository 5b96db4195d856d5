//! Compares replies with their snapshots, and stores new ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Suite;
use super::suite::Batch;
use crate::Result;
use crate::drift::{self, FailureInfo, Noise, Risk, Snapshot, Snapshots};
use crate::exchange::{Redactor, Secrets};
use crate::report::SnapshotResult;
use crate::request::Request;
use crate::text::{diff, files};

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

pub(super) fn read(request_file: &Path) -> Result<Snapshots> {
    read_at(&path_beside(request_file))
}

fn read_at(path: &Path) -> Result<Snapshots> {
    if path.exists() { files::read_stored(path, "snapshot file", Snapshots::VERSION) } else { Ok(Snapshots::default()) }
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
    /// Nothing, once it is stored.
    snapshot: Option<Snapshot>,
}

#[derive(Default)]
pub(super) struct Compared {
    pub proposals: Vec<Proposal>,
    pub rules: Vec<String>,
    pub rules_used: Vec<String>,
}

pub(super) fn compare(batch: &mut Batch, project: &Noise, (secrets, redactor): (&Secrets, &Redactor)) -> Compared {
    let (loaded, mut compared) = (batch.loaded, Compared::default());
    if batch.outcomes.iter().all(|outcome| outcome.pending_snapshot.is_none()) {
        return compared;
    }
    let own = secrets.redactor_of(&batch.outcomes.iter().flat_map(|outcome| &outcome.named_secrets).collect());
    let redactors = &[&own, redactor];
    for outcome in &mut batch.outcomes {
        let Some((name, rules, variables)) =
            outcome.pending_snapshot.take().filter(|_| outcome.error.is_none()).map(|pending| *pending)
        else {
            continue;
        };
        let Some((exchange, response)) =
            outcome.exchange.as_deref().and_then(|exchange| Some((exchange, exchange.response()?)))
        else {
            continue;
        };
        let reply = drift::portable(response, exchange.request.url_parts().0, redactors);
        let mut learnt = Noise::default();
        let (name, rules) = (redactor.masked(&own.masked(&name)), project.with(&rules));
        let (change, diff) = match loaded.snapshots.as_ref().and_then(|stored| stored.replies.get(&name)) {
            None => (None, diff("", &reply.lines())),
            Some(stored) => {
                let api = loaded.file.requests.get(outcome.step).and_then(|request| loaded.api_of(request));
                let described =
                    api.and_then(|api| Some((&*api.document, api.document.operation(outcome.operation.as_ref()?)?)));
                let comparison = drift::compare(&stored.reply, &reply, &rules.with(&stored.noise), described);
                compared.rules.extend(rules.rules().cloned());
                compared.rules_used.extend(comparison.rules_used);
                if comparison.change.is_none() {
                    outcome.set_snapshot(SnapshotResult::default(), None);
                    continue;
                }
                learnt = stored.noise.clone();
                (comparison.change, drift::diff(&stored.reply, &reply, &rules.with(&stored.noise)))
            }
        };
        let (mut fresh, unexplained) =
            Snapshot::learn(reply, (exchange, outcome.twin.take().as_deref()), (&variables, &rules), redactors);
        fresh.noise = learnt.with(&fresh.noise);
        let failure = match change {
            Some(_) => {
                "the reply differs from its snapshot; if that is intended, take it with `sendra accept`".to_owned()
            }
            None => format!(
                "there is no snapshot yet; record one with `sendra accept{} {}`",
                if loaded.file.requests.get(outcome.step).is_some_and(|request| request.snapshot.is_none()) {
                    " --snapshots"
                } else {
                    ""
                },
                loaded.path.display()
            ),
        };
        outcome.set_snapshot(
            SnapshotResult { failure: Some(failure), diff: change.is_some().then(|| diff.clone()) },
            change.clone(),
        );
        let noise = fresh.noise.clone();
        compared.proposals.push(Proposal {
            path: path_beside(&loaded.path),
            name,
            change,
            diff,
            noise,
            unexplained,
            snapshot: Some(fresh),
        });
    }
    compared
}

/// What [`Proposal::accept`] did.
#[derive(Debug, Default)]
pub struct Acceptance {
    /// Those that are now stored.
    pub taken: Vec<Proposal>,
    /// Those of high risk, which were left as they were.
    pub refused: Vec<Proposal>,
}

impl Proposal {
    /// Stores the proposals, but for those of high risk unless they are allowed. No other snapshot is touched.
    pub fn accept(proposals: Vec<Self>, allow_high_risk: bool) -> Result<Acceptance> {
        let (mut taken, refused): (Vec<_>, Vec<_>) = proposals.into_iter().partition(|proposal| {
            allow_high_risk || proposal.change.as_ref().is_none_or(|change| change.risk < Risk::High)
        });
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for Self { path, name, snapshot, .. } in &mut taken {
            by_file.entry(&*path).or_default().extend(snapshot.take().map(|snapshot| (name.clone(), snapshot)));
        }
        for (path, snapshots) in by_file {
            let mut stored = read_at(path)?;
            stored.replies.extend(snapshots);
            files::write_stored(path, &stored)?;
        }
        Ok(Acceptance { taken, refused })
    }
}
