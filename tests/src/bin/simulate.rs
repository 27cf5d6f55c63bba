//! Runs the simulator over many seeds, or replays one.

use std::{
    num::NonZero,
    process::ExitCode,
    sync::atomic::{AtomicU64, Ordering},
    thread,
    time::Instant,
};

use clap::Parser;
use drover_tests::{Effort, simulate};

#[derive(Parser)]
#[command(about = "Checks Drover's two promises on seeded histories of requests and faults")]
struct Args {
    /// How many seeds to run.
    #[arg(long, default_value_t = 2000)]
    seeds: u64,
    /// The first of them.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Run this seed alone, and print each step with the cluster before it.
    #[arg(long, value_name = "SEED")]
    replay: Option<u64>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let is_clean = match args.replay {
        Some(seed) => replay(seed),
        None => sweep(args.from, args.from.saturating_add(args.seeds)),
    };
    if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn replay(seed: u64) -> bool {
    let outcome = simulate(seed, |line, world| println!("{world}\n>>> {line}"));
    outcome.inspect_err(|failure| println!("seed {seed}: {failure}")).is_ok()
}

/// Stops at the lowest seed that fails.
fn sweep(from: u64, to: u64) -> bool {
    let (started, next, first_failure) = (Instant::now(), AtomicU64::new(from), AtomicU64::new(to));
    let (entries, launches) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < first_failure.load(Ordering::Relaxed)
        {
            match simulate(seed, |_, _| {}) {
                Ok(Effort { entries: applied, launches: launched }) => {
                    entries.fetch_add(applied, Ordering::Relaxed);
                    launches.fetch_add(launched, Ordering::Relaxed);
                }
                Err(failure) => {
                    println!("seed {seed}: {failure}");
                    first_failure.fetch_min(seed, Ordering::Relaxed);
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(work);
        }
    });

    let (failed, entries, launches) =
        (first_failure.into_inner(), entries.into_inner(), launches.into_inner());
    if failed < to {
        println!("replay it with: cargo run --release -p drover-tests --bin simulate -- --replay {failed}");
    } else {
        let (seeds, seconds) = (to - from, started.elapsed().as_secs_f64());
        println!("{seeds} seeds clean in {seconds:.1} s: {entries} log entries, {launches} task launches");
    }
    failed == to
}
