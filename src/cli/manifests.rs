//! The flags that name manifests, and reading those once.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::output::{self, spinner};
use crate::config::Config;
use crate::intent::manifest::Manifest;
use crate::kinds::{Key, Kinds};
use crate::manifests::{Depth, Library, Scan};

pub type Declarations = Vec<(Key, Option<Manifest>)>;

#[derive(Default, clap::Args)]
pub struct ManifestArgs {
    /// A manifest file, a folder of them, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Whether to read the subfolders of a folder too [default: true]
    #[arg(short = 'R', long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    recursive: Option<bool>,
}

impl ManifestArgs {
    /// Reads these manifests and those that `config` names. Any error in them is the command's.
    pub fn read(&self, config: &Config, namespace: &str, kinds: &Kinds, may_be_empty: bool) -> Result<Declarations> {
        let Some((_, mut scan)) = self.scan(config, namespace, kinds) else { return Ok(Vec::new()) };
        scan.errors.retain(|error| !(may_be_empty && scan.empty_paths.contains(error)));
        require_no_errors(&scan.errors)?;
        Ok(scan.changes)
    }

    /// `None` if no path is named.
    pub fn scan(&self, config: &Config, namespace: &str, kinds: &Kinds) -> Option<(Library, Scan)> {
        let paths: Vec<_> = self.paths.iter().chain(&config.intent.manifests).cloned().collect();
        if paths.is_empty() {
            return None;
        }
        let progress = spinner("reading manifests");
        let depth = if self.recursive.unwrap_or(config.intent.recursive) { Depth::Recursive } else { Depth::TopLevel };
        let mut library = Library::new(paths, depth, namespace.to_owned(), kinds.clone());
        let scan = library.scan();
        progress.finish_and_clear();
        scan.skipped.iter().for_each(|skipped| output::note(skipped));
        Some((library, scan))
    }
}

pub fn require_no_errors(errors: &[Arc<str>]) -> Result<()> {
    const SHOWN: usize = 20;
    let more = errors.len().checked_sub(SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} more").into());
    let errors: Vec<_> = errors.iter().take(SHOWN).cloned().chain(more).collect();
    if !errors.is_empty() {
        bail!("{}", errors.join("\n"));
    }
    Ok(())
}
