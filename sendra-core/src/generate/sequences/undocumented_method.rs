//! Tries OPTIONS and GET on a path whose document lacks them. Both are safe.

use super::{Draft, Series, SeriesBuilder};
use crate::exchange::Intent;
use crate::generate::draft::WireChange;
use crate::generate::wire;

pub(super) const SERIES: Series =
    Series { checks: &[201, 310], follows_creation: false, ..Series::new("undocumentedMethod", |_| true, steps) };

fn steps(builder: &mut SeriesBuilder) -> Option<()> {
    let (document, accepted) = (&builder.generator.document, &builder.first.draft);
    let sent = wire::prepared(&builder.generator.document, accepted)?;
    // One operation speaks for its whole path.
    let is_first =
        document.route(None, sent.url_parts().1, Some("")).is_some_and(|(first, _)| first.index == accepted.operation);
    for method in ["OPTIONS", "GET"]
        .into_iter()
        .filter(|method| builder.generator.config.plan.operations.allows_method(method))
        .filter(|method| is_first && document.route(Some(method), sent.url_parts().1, Some("")).is_none())
    {
        let mut probe = Draft {
            body: None,
            wire_change: Some(WireChange::Method(method)),
            intent: Intent::Unknown,
            ..accepted.clone()
        };
        probe.drop_stale_links();
        builder.add(probe, &format!("is sent as {method}"));
    }
    Some(())
}
