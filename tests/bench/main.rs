//! Measures each speed target side by side with what it is compared to. `docs/performance.md` has the method.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a benchmark")]

mod bare_loop;
mod rig;
mod scale;
mod slow_server;
mod targets;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let rig = rig::Rig::start();
    for (name, measure) in [
        ("files", targets::files as fn(&rig::Rig)),
        ("campaign", targets::campaign),
        ("coverage", targets::coverage),
        ("drift", targets::drift),
        ("scale", scale::commands),
    ] {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            measure(&rig);
        }
    }
}
