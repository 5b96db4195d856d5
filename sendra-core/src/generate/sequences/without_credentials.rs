//! Repeats an accepted request without the credentials that the document demands.

use super::{Draft, Series, SeriesBuilder};
use crate::exchange::{Intent, alters};
use crate::generate::nominal;

pub(super) const SERIES: Series = Series {
    checks: &[308, 311],
    users: 1,
    follows_creation: false,
    ..Series::new("withoutCredentials", |_| true, steps)
};

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let operation = builder.generator.operation(builder.first.draft.operation);
    let code = if alters(&operation.method) { 308 } else { 311 };
    let is_due = builder.generator.document.needs_credentials(operation)
        && operation.method != "DELETE"
        && builder.generator.config.settings.checks.is_on(code);
    let repeat = is_due.then(|| nominal::repeat(builder.generator, &builder.first.draft, builder.context))??;
    builder.add(Draft { user: Some(0), intent: Intent::Unknown, ..repeat }, "is sent without credentials");
    Some(())
}
