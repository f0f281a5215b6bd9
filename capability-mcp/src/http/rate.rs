//! Counts each member's requests, a minute at a time.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use capability_rail::{MemberId, OrgId, Principal};
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(60);

pub(super) struct RateLimit {
    pub(super) per_minute: u32,
    window: Mutex<Window>,
}

struct Window {
    start: Instant,
    counts: HashMap<(OrgId, Option<MemberId>), u32>,
}

impl Window {
    fn starting(start: Instant) -> Self {
        Self { start, counts: HashMap::new() }
    }
}

impl RateLimit {
    pub(super) fn new(per_minute: u32) -> Self {
        Self { per_minute, window: Mutex::new(Window::starting(Instant::now())) }
    }

    /// Counts a request, or says how long to wait.
    pub(super) fn admit(&self, who: &Principal, now: Instant) -> Result<(), Duration> {
        if self.per_minute == 0 {
            return Ok(());
        }
        let mut window = self.window.lock().unwrap_or_else(PoisonError::into_inner);
        if now >= window.start + WINDOW {
            *window = Window::starting(now);
        }
        let wait = window.start + WINDOW - now;
        let count = window.counts.entry((who.org.clone(), who.member.clone())).or_default();
        *count = count.saturating_add(1);
        if *count <= self.per_minute { Ok(()) } else { Err(wait) }
    }
}

#[cfg(test)]
mod tests {
    use capability_rail::{Caller, Catalog};

    use super::*;

    #[test]
    fn the_allowance_returns_with_the_next_minute() {
        let ada = Caller::asserted("acme", "ada", [], false).resolve(&Catalog::default()).unwrap();
        let limit = RateLimit::new(1);
        let now = limit.window.lock().unwrap().start;
        assert_eq!(limit.admit(&ada, now), Ok(()));
        assert_eq!(limit.admit(&ada, now + WINDOW / 4), Err(Duration::from_secs(45)));
        assert_eq!(limit.admit(&ada, now + WINDOW), Ok(()));
    }
}
