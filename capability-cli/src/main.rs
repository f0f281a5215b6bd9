//! The `capability` command. It parses arguments, calls the libraries and prints.

mod args;
mod commands;
mod connections;
mod context;
mod database;
mod failure;
mod git_settings;
mod output;
mod paths;
mod rest;
mod semantic;
mod sources;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::args::Cli;
use crate::context::Context;

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { context, command } = Cli::parse();
    let filter =
        EnvFilter::try_from_env("CAPABILITY_LOG").unwrap_or_else(|_| "capability=warn".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    log.with_ansi(std::io::stderr().is_terminal()).init();

    let outcome = command.run(&context).await;
    context.announce_new_organization().await;
    connections::shut_down().await;
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::fail(&context, error),
    }
}
