//! `export` and `restore`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use capability_rail::Export;
use serde_json::json;

use crate::Context;

#[derive(Debug, clap::Args)]
pub(crate) struct ExportArgs {
    /// The file to write [default: standard output]
    file: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RestoreArgs {
    /// A file that `export` wrote, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
}

pub(crate) async fn export(args: ExportArgs, context: &Context) -> Result<()> {
    let export = context.view().await?.library().export(&context.caller()).await?;
    let Some(file) = args.file.filter(|file| file != "-") else {
        return Ok(write(&export, io::stdout().lock())?);
    };
    replace(&file, &export).with_context(|| format!("cannot write {}", file.display()))?;
    let text = format!("Exported organization {} to {}.", context.org, file.display());
    context.show(&json!({"exported": context.org, "file": file.to_string_lossy()}), text)
}

/// An earlier backup stays whole until the new one is.
fn replace(file: &Path, export: &Export) -> io::Result<()> {
    let mut next =
        tempfile::NamedTempFile::new_in(std::path::absolute(file)?.parent().unwrap_or(file))?;
    write(export, &mut next)?;
    next.as_file().sync_all()?;
    next.persist(file)?;
    Ok(())
}

fn write(export: &Export, to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    serde_json::to_writer(&mut to, export)?;
    writeln!(to)?;
    to.flush()
}

pub(crate) async fn restore(RestoreArgs { file }: RestoreArgs, context: &Context) -> Result<()> {
    let text =
        if file == *"-" { io::read_to_string(io::stdin()) } else { std::fs::read_to_string(&file) };
    let text = text.with_context(|| format!("cannot read {}", file.display()))?;
    let export: Export = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not a whole export", file.display()))?;
    drop(text);
    context.add(|tx| tx.restore(&export)).await?;
    let text = format!(
        "Restored organization {}. Tokens and upstream credentials must be made again.",
        context.org
    );
    context.show(&json!({"restored": context.org}), text)
}
