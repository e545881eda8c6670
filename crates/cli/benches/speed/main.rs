//! Ferry's benchmarks, on the sandbox. docs/performance.md explains them. They read `/proc`, so they need Linux.

mod discovery;
mod figures;
mod floor;
mod moves;
mod namespaces;
mod plot;
mod process;
mod recovery;
mod server;
mod snapshots;
mod stage;
mod synthetic;
mod watchers;
mod workloads;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures Ferry beside the bare requests, and beside clusterctl if that is on PATH.
#[derive(Parser)]
#[command(name = "cargo bench -p ferry --")]
struct Options {
    /// What to measure [default: everything]
    benchmarks: Vec<Benchmark>,
    /// The size of the fleet. Each Cluster has 48 objects
    #[arg(long, value_name = "N", default_value_t = 20)]
    clusters: usize,
    /// The round trips for `move`, in milliseconds
    #[arg(long, value_name = "MS", value_delimiter = ',', default_value = "0,20")]
    rtt: Vec<u64>,
    /// The numbers of namespaces for `namespaces`. Each is compared with the first
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "100,1000")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    namespaces: Vec<u32>,
    /// The `ferry` binary to measure where no service runs, such as another release's
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_ferry"), hide_default_value = true)]
    ferry: PathBuf,
    /// How many runs each median is of. clusterctl takes minutes, and runs once
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Draw the times of `move` into this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// A move of the whole fleet
    Move,
    /// The pauses in waves of two
    Waves,
    /// A move of all namespaces, each with one Cluster
    Namespaces,
    /// A move with 1,000 watchers
    Watchers,
    /// A snapshot, and what --follow costs
    Snapshots,
    /// A recovery onto a cluster whose providers serve
    Recovery,
    /// Discovery among 500 more kinds
    Kinds,
    /// What one graph costs, and a hundred equal ones
    Graphs,
    /// Building and ordering 100,000 and 1,000,000 nodes
    Nodes,
}

fn main() -> Outcome {
    ferry_cluster::set_up_tls();
    let runtime = tokio::runtime::Runtime::new()?;
    if let Some(role) = server::role() {
        return runtime.block_on(server::serve(&role));
    }
    let options = Options::parse();
    // `cargo test --all-targets` runs this too, without the flag, and unoptimised.
    if !options.bench {
        return Ok(());
    }
    let all = Benchmark::value_variants();
    for benchmark in if options.benchmarks.is_empty() { all } else { &options.benchmarks } {
        runtime.block_on(async {
            match benchmark {
                Benchmark::Move => moves::side_by_side(&options).await,
                Benchmark::Waves => moves::in_waves(&options).await,
                Benchmark::Namespaces => namespaces::at_each_size(&options).await,
                Benchmark::Watchers => watchers::on_a_move(&options).await,
                Benchmark::Snapshots => snapshots::beside_lists(&options).await,
                Benchmark::Recovery => recovery::beside_writes(&options).await,
                Benchmark::Kinds => discovery::among_many_kinds(&options).await,
                Benchmark::Graphs => discovery::cost_of_graphs(&options).await,
                Benchmark::Nodes => synthetic::at_two_sizes(&options),
            }
        })?;
    }
    Ok(())
}

impl Options {
    fn round_trips(&self) -> impl Iterator<Item = Duration> {
        self.rtt.iter().copied().map(Duration::from_millis)
    }
}
