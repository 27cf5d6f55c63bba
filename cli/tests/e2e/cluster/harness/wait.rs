//! Waiting on conditions.

use std::{
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

/// Long enough for an overloaded machine. A test that passes never waits it out.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Looks often at first, to catch a brief state, and then more thriftily.
fn poll<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let seen = look();
        if seen.is_some() || start.elapsed() > limit {
            return seen;
        }
        thread::sleep((start.elapsed() / 8).min(LONGEST_PAUSE));
    }
}

#[track_caller]
pub(crate) fn found<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    let Some(seen) = poll(PATIENCE, look) else { panic!("gave up waiting for {what}") };
    seen
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    found(what, || holds().then_some(()));
}

/// `assert_eq!`, with patience.
#[track_caller]
pub(crate) fn settles<T: Debug + PartialEq<U>, U: Debug>(mut look: impl FnMut() -> T, expected: U) {
    if poll(PATIENCE, || (look() == expected).then_some(())).is_none() {
        panic!("gave up waiting for {expected:#?}\nwhat is there: {:#?}", look());
    }
}

/// Shows that something does not happen. A slow machine makes this weaker, and never makes it fail.
#[track_caller]
pub(crate) fn stays<T: Debug + PartialEq<U>, U: Debug>(
    seconds: u64,
    mut look: impl FnMut() -> T,
    expected: U,
) {
    if let Some(other) = poll(Duration::from_secs(seconds), || Some(look()).filter(|it| *it != expected)) {
        panic!("{expected:#?}\nbecame {other:#?}");
    }
}

/// Runs `check`, which panics if a rule is broken, again and again for as long as `story` takes.
pub(crate) fn always(check: impl Fn() + Sync, story: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                check();
                thread::sleep(LONGEST_PAUSE / 2);
            }
        });
        let outcome = catch_unwind(AssertUnwindSafe(story));
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|failure| resume_unwind(failure));
    });
}
