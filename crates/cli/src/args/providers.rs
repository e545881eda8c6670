//! The arguments of `ferry providers`.

use clap::Subcommand;

use super::{Format, SourceFlags, TargetFlags};

#[derive(Debug, Subcommand)]
pub enum ProvidersCommand {
    /// List a cluster's providers
    List {
        /// The form of the output
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        source: SourceFlags,
    },
    /// Tell whether a target can take a source's objects; exits with 3 if it cannot
    Compare {
        /// The form of the output
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        source: SourceFlags,
        #[command(flatten)]
        target: TargetFlags,
    },
}

impl ProvidersCommand {
    pub fn format(&self) -> Format {
        match self {
            Self::List { output, .. } | Self::Compare { output, .. } => *output,
        }
    }
}
