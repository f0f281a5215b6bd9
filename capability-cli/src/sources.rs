//! The rail that `list`, `search`, `execute` and `serve` share, built from their flags.

use anyhow::Result;
use capability_rail::{Library, Rail, RailBuilder};

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Sources")]
pub(crate) struct Sources {
    /// The longest query, in bytes
    #[arg(long, value_name = "BYTES", hide_short_help = true)]
    max_query_bytes: Option<usize>,
    /// The most JSON in the arguments of one execution, in bytes
    #[arg(long, value_name = "BYTES", hide_short_help = true)]
    max_arguments_bytes: Option<usize>,
}

impl Sources {
    pub(crate) async fn rail(&self, library: Library) -> Result<RailBuilder> {
        let mut rail = Rail::builder(library);
        if let Some(bytes) = self.max_query_bytes {
            rail = rail.max_query_bytes(bytes);
        }
        if let Some(bytes) = self.max_arguments_bytes {
            rail = rail.max_arguments_bytes(bytes);
        }
        Ok(rail)
    }
}
