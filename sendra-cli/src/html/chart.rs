//! Replies, successful operations and problems over time, as SVG.

use maud::{Markup, html};
use sendra_core::campaign::{ByClass, Interval, Report};

use super::parts::number;

const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 100.0;
const CLASSES: [(&str, &str); 5] = [("c2", "2xx"), ("c3", "3xx"), ("c4", "4xx"), ("c5", "5xx"), ("c0", "no reply")];

fn counts(replies: ByClass) -> [u64; 5] {
    [replies.success, replies.redirect, replies.refusal, replies.failure, replies.no_reply]
}

fn plot(title: &str, top: &str, seconds: f64, legend: Markup, shapes: Markup) -> Markup {
    html! {
        figure.plot {
            figcaption { strong { (title) } span.note { (top) } }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label={ (title) " over time: " (top) } { (shapes) }
            p.axis { span { "0 s" } (legend) span { (format!("{seconds:.0} s")) } }
        }
    }
}

fn running_total(title: &str, class: &str, intervals: &[Interval], seconds: f64, of: fn(&Interval) -> usize) -> Markup {
    let (total, step) = (intervals.iter().map(of).sum::<usize>(), WIDTH / intervals.len() as f64);
    let sums = intervals.iter().scan(0, |sum, interval| {
        *sum += of(interval);
        Some(*sum)
    });
    let points: String = sums
        .enumerate()
        .map(|(index, sum)| {
            format!(
                " {:.1},{:.1}",
                (index + 1) as f64 * step,
                HEIGHT - (HEIGHT - 4.0) * sum as f64 / total.max(1) as f64
            )
        })
        .collect();
    plot(
        title,
        &format!("{} in all", number(total as u64)),
        seconds,
        html! {},
        html! {
            polygon class={ "area " (class) } points={ "0," (HEIGHT) (points) " " (WIDTH) "," (HEIGHT) } {}
            polyline class=(class) points={ "0," (HEIGHT) (points) } {}
        },
    )
}

pub fn timeline(report: &Report) -> Markup {
    let all = &report.timeline.intervals;
    let intervals =
        &all[..all.iter().rposition(|interval| interval.by_class.total() > 0).map_or(all.len(), |last| last + 1)];
    let (each, step) = (report.timeline.interval.as_secs_f64(), WIDTH / intervals.len() as f64);
    let (seconds, most) = (
        each * intervals.len() as f64,
        intervals.iter().map(|interval| interval.by_class.total()).max().unwrap_or(0).max(1) as f64,
    );
    let bars = html! {
        @for (index, interval) in intervals.iter().enumerate() {
            @let counts = counts(interval.by_class);
            @for (at, (class, name)) in CLASSES.iter().enumerate().filter(|(at, _)| counts[*at] > 0) {
                @let top = HEIGHT - HEIGHT * counts[..=at].iter().sum::<u64>() as f64 / most;
                rect class=(class) x=(format!("{:.1}", index as f64 * step)) y=(format!("{top:.1}")) width=(format!("{:.1}", step * 0.85)) height=(format!("{:.1}", HEIGHT * counts[at] as f64 / most)) { title { (counts[at]) " × " (name) } }
            }
        }
    };
    let legend = html! { span.legend { @for ((class, name), count) in CLASSES.iter().zip(counts(report.by_class())).filter(|(_, count)| *count > 0) { span { i class=(class) {} (name) " " (number(count)) } } } };
    html! {
        (plot("Replies", &format!("up to {} a second", number((most / each) as u64)), seconds, legend, bars))
        div.pair {
            (running_total("Operations that have answered 2xx", "c2", intervals, seconds, |interval| interval.operations_reached))
            (running_total("Problems found", "c5", intervals, seconds, |interval| interval.problems))
        }
    }
}
