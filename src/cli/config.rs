//! `driftwarden config check`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::output::{self, Output, count};
use super::{Exit, Global};
use crate::settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Validate a configuration file and the profiles that it names; needs no cluster
    #[command(after_help = "Example:\n  driftwarden config check config.toml")]
    Check {
        /// The file [default: that of --config]
        file: Option<PathBuf>,
    },
}

pub fn run(global: &Global, Command::Check { file }: Command, out: &mut Output) -> Result<Exit> {
    let file = file.or_else(|| global.config.clone()).context("name the file: `driftwarden config check FILE`")?;
    let config = settings::load(Some(&file))?;
    let (profiles, errors) = settings::profiles(&config);
    if !errors.is_empty() {
        errors.iter().for_each(|error| output::error(&error.to_string()));
        return Ok(Exit::Trouble);
    }
    let names: std::collections::BTreeSet<_> = profiles.iter().map(|profile| profile.name.as_str()).collect();
    let (rules, names) = (count(config.ignore.len(), "ignore rule"), Vec::from_iter(names).join(", "));
    out.line(format!("{} is valid: mode {}, {rules}, profiles {names}", file.display(), config.mode));
    Ok(Exit::Clean)
}
