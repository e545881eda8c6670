//! Which points a sweep tries, and how many at once.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `FERRY_SWEEP` | `all`, or how many points each sweep samples | 3 |
//! | `FERRY_SEED` | The seed of the sample | From the commit; random without git |
//! | `FERRY_SWEEP_WRITE` | Only the points at the write with this number | |
//! | `FERRY_SWEEP_AT_ONCE` | How many points run side by side | 8 |

use std::fmt::Debug;
use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::process::Command;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Instant;

use ferry_sandbox::Fault;
use futures::{FutureExt, StreamExt, stream};

const SAMPLE: usize = 3;
/// A point idles while it waits out a lease, so it takes several to keep a core busy.
const POINTS_AT_ONCE: usize = 8;

static SEED: LazyLock<u64> =
    LazyLock::new(|| variable("FERRY_SEED").or_else(seed_of_commit).unwrap_or_else(|| fastrand::u64(..)));

/// A write, by its number, and what happens to it.
#[derive(Clone, Debug)]
pub struct Point {
    pub write: usize,
    pub fault: Fault,
}

/// Runs `check` at the chosen points, and then fails with all those at which it panicked.
pub async fn sweep(name: &str, points: Vec<Point>, check: impl AsyncFn(Point)) {
    let started = Instant::now();
    let total = points.len();
    let chosen = choose(name, points);
    let attempt = async |point: &Point| {
        let outcome = AssertUnwindSafe(check(point.clone())).catch_unwind().await;
        outcome.is_err().then(|| point.clone())
    };
    let at_once = variable("FERRY_SWEEP_AT_ONCE").unwrap_or(POINTS_AT_ONCE).max(1);
    let outcomes: Vec<_> = stream::iter(&chosen).map(attempt).buffer_unordered(at_once).collect().await;
    let failed: Vec<Point> = outcomes.into_iter().flatten().collect();

    let seed = *SEED;
    let seconds = started.elapsed().as_secs();
    let tried = format!("{} of {total} points tried in {seconds} s", chosen.len());
    // The harness hides what a passing test prints with `println!`, and CI's log must show the seed.
    let _ = writeln!(io::stderr(), "{name}: {tried}, {} failed, FERRY_SEED={seed}", failed.len());
    assert!(failed.is_empty(), "{name} failed with FERRY_SEED={seed} at {failed:?}");
}

fn choose(name: &str, mut points: Vec<Point>) -> Vec<Point> {
    if let Some(write) = variable::<usize>("FERRY_SWEEP_WRITE") {
        points.retain(|point| point.write == write);
    }
    if std::env::var("FERRY_SWEEP").as_deref() != Ok("all") {
        // Sweeps of equal length would otherwise all try the same writes.
        let seed = name.bytes().fold(*SEED, |seed, byte| seed.rotate_left(7) ^ u64::from(byte));
        fastrand::Rng::with_seed(seed).shuffle(&mut points);
        points.truncate(variable("FERRY_SWEEP").unwrap_or(SAMPLE));
    }
    points
}

fn seed_of_commit() -> Option<u64> {
    let output = Command::new("git").args(["rev-parse", "HEAD"]).output().ok()?;
    let commit = String::from_utf8(output.stdout).ok()?;
    u64::from_str_radix(commit.get(..8)?, 16).ok()
}

fn variable<T: FromStr<Err: Debug>>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|error| panic!("{name}={text} is not a number: {error:?}")))
}
