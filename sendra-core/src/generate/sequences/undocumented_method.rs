//! Tries OPTIONS and GET on a path whose document lacks them. Both are safe.

use super::{Draft, Kit, Purpose, Series};
use crate::generate::draft::Twist;

pub(super) const SERIES: Series =
    Series { checks: &[201, 310], follows_creation: false, ..Series::new("undocumentedMethod", |_| true, steps) };

fn steps(kit: &mut Kit) -> Option<()> {
    let (document, accepted) = (&kit.generator.document, &kit.first.draft);
    let sent = kit.generator.prepared(accepted)?;
    // One operation speaks for its whole path.
    let is_first =
        document.route(None, sent.url_parts().1, Some("")).is_some_and(|(first, _)| first.index == accepted.operation);
    for method in ["OPTIONS", "GET"]
        .into_iter()
        .filter(|method| kit.generator.brief.plan.operations.allows_method(method))
        .filter(|method| is_first && document.route(Some(method), sent.url_parts().1, Some("")).is_none())
    {
        let mut probe =
            Draft { body: None, twist: Some(Twist::Method(method)), purpose: Purpose::Observe, ..accepted.clone() };
        probe.drop_stale_links();
        kit.add(probe, &format!("is sent as {method}"));
    }
    Some(())
}
