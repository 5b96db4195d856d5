//! What went over the wire: the evidence of a failure, and the whole exchange for `-v`.

use sendra_core::exchange::Headers;
use sendra_core::report::Outcome;

use super::{BOLD, DIM, Out, say};

pub fn evidence(out: &mut Out, outcome: &Outcome) {
    for (label, text) in outcome.evidence() {
        for (index, line) in text.lines().enumerate().take(20) {
            say!(out, DIM => format!("      {:<6}", if index == 0 { label } else { "" }), "{line}");
        }
        if text.lines().nth(20).is_some() {
            say!(out, DIM => "            (and more lines)");
        }
    }
}

fn message(out: &mut Out, mark: char, first_line: &str, headers: &Headers, body: &str) {
    say!(out, DIM => mark, " {first_line}");
    for (name, value) in headers.iter() {
        say!(out, DIM => mark, " {name}: {value}");
    }
    for line in (!body.is_empty()).then_some("").into_iter().chain(body.lines()) {
        say!(out, DIM => mark, " {line}");
    }
}

/// On stderr, and only for a run that keeps its times.
pub fn whole(outcome: &Outcome) {
    let (Some(request), Some(response), Some(timings)) = (&outcome.request, &outcome.response, outcome.timings) else {
        return;
    };
    let out = &mut Out::stderr();
    say!(out, BOLD => &outcome.label);
    message(
        out,
        '>',
        &format!("{} {}", request.method, request.url),
        &request.headers,
        request.body.as_deref().unwrap_or_default(),
    );
    for hop in &response.redirects {
        say!(out, DIM => '<', " {} to {}", hop.status, hop.location);
    }
    message(out, '<', &format!("{} {}", response.status, response.status_text), &response.headers, &response.body);
    let stages = [
        ("lookup", timings.lookup),
        ("connection", timings.connection),
        ("TLS", timings.tls),
        ("first byte", timings.first_byte),
    ];
    let each =
        stages.into_iter().filter_map(|(name, micros)| Some(format!("{name} {:.1} ms, ", f64::from(micros?) / 1000.0)));
    let kept = if timings.connection.is_none() { "connection kept, " } else { "" };
    say!(out, DIM => format!("* {kept}{}in all {} ms", each.collect::<String>(), response.elapsed_ms));
}
