//! SIGINT and SIGTERM: the first asks the run to stop in order, and a second ends the process.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Once};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

static ASKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static EXIT_CODE: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The flag that a signal sets. Until [`listen`] is called, a signal ends the process as usual.
pub fn flag() -> Arc<AtomicBool> {
    ASKED.clone()
}

/// Starts listening, and gives the flag.
pub fn listen() -> Arc<AtomicBool> {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for signal in [SIGINT, SIGTERM] {
            // Where a handler cannot be installed, the signal ends the process as usual.
            let _ = flag::register_conditional_shutdown(signal, 128 + signal, flag())
                .and_then(|_| flag::register_usize(signal, EXIT_CODE.clone(), 128 + signal as usize))
                .and_then(|_| flag::register(signal, flag()));
        }
    });
    flag()
}

/// 130 or 143, once a signal has come.
pub fn exit_code() -> Option<u8> {
    u8::try_from(EXIT_CODE.load(Relaxed)).ok().filter(|code| *code > 0)
}
