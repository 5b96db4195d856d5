//! Repeats an accepted request without the credentials that the document demands.

use super::{Draft, Kit, Purpose, Series};
use crate::exchange::alters;

pub(super) const SERIES: Series = Series {
    checks: &[308, 311],
    users: 1,
    follows_creation: false,
    ..Series::new("withoutCredentials", |_| true, steps)
};

fn steps(kit: &mut Kit) -> Option<()> {
    let operation = kit.generator.operation(kit.first.draft.operation);
    let code = if alters(&operation.method) { 308 } else { 311 };
    let is_due = kit.generator.document.needs_credentials(operation)
        && operation.method != "DELETE"
        && kit.generator.brief.settings.checks.is_on(code);
    let again = is_due.then(|| kit.generator.again(&kit.first.draft, kit.dice))??;
    kit.add(Draft { user: Some(0), purpose: Purpose::Observe, ..again }, "is sent without credentials");
    Some(())
}
