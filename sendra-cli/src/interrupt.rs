//! SIGINT and SIGTERM: the first asks the run to stop in order, and a second ends the process.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

static STATE: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
    let (asked, code) = <(Arc<AtomicBool>, Arc<AtomicUsize>)>::default();
    for signal in [SIGINT, SIGTERM] {
        // Where a handler cannot be installed, the signal ends the process as usual.
        let _ = flag::register_conditional_shutdown(signal, 128 + signal, asked.clone())
            .and_then(|_| flag::register_usize(signal, code.clone(), 128 + signal as usize))
            .and_then(|_| flag::register(signal, asked.clone()));
    }
    (asked, code)
});

/// Starts listening, and gives the flag that a signal sets.
pub fn listen() -> Arc<AtomicBool> {
    STATE.0.clone()
}

/// 130 or 143, once a signal has come.
pub fn exit_code() -> Option<u8> {
    u8::try_from(STATE.1.load(Relaxed)).ok().filter(|code| *code > 0)
}
