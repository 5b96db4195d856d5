//! The settings and their defaults. `docs/settings.md` explains each.
#![expect(missing_docs, reason = "each field is a documented setting of the same name")]

use serde::{Deserialize, Serialize};

use super::Span;

macro_rules! groups {
    ($($name:ident { $($field:ident: $type:ty = $default:expr,)* })*) => {$(
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }
    )*};
}

groups! {
    Engine {
        connect_timeout: Span = Span::seconds(10),
        read_timeout: Span = Span::seconds(30),
        write_timeout: Span = Span::seconds(10),
        call_timeout: Span = Span::seconds(60),
        min_concurrency: usize = 1,
        initial_concurrency: usize = 4,
        max_concurrency: usize = 16,
        limit_the_rate: bool = false,
        most_requests_per_minute: u32 = 600,
        slowdown_factor: f64 = 2.0,
        max_retained_response_bytes: usize = 1 << 20,
        follow_redirects: bool = false,
        user_agent: String = "sendra".into(),
    }
    Schedule {
        opening_lap: bool = true,
        opening_lap_patience: Span = Span::seconds(2),
        stop_when_the_opening_lap_is_refused: bool = true,
        steer: bool = true,
        wait_when_told_to: bool = true,
        first_guessed_wait: Span = Span::seconds(1),
        longest_guessed_wait: Span = Span::seconds(60),
        stop_after_requests: bool = false,
        requests_before_stopping: u64 = 1000,
        straggler_grace: Span = Span::seconds(1),
        interrupt_grace: Span = Span::seconds(2),
        confirm: bool = true,
        clean_up: bool = true,
    }
    Safety {
        skip_lock_outs: bool = true,
        only_own_data: bool = true,
    }
    Report {
        write_ups_per_operation_and_kind: usize = 5,
        write_ups_in_total: usize = 1000,
        most_body_bytes_kept: usize = 24_576,
        faults_shown_on_the_console: usize = 50,
        warnings_shown_on_the_console: usize = 10,
        skipped_operations_shown_on_the_console: usize = 5,
        details_shown_per_fault: usize = 10,
        commonest_status_codes_listed: usize = 10,
        timeline_intervals: usize = 60,
        html: bool = true,
    }
    Mutation {
        violations: bool = true,
        accepted_kept: usize = 16,
        oversized_length: usize = 10_000,
        oversized_items: usize = 1000,
    }
}
