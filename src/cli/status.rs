//! `driftwarden status`

mod report;
mod text;

use anyhow::{Result, bail};

use self::report::Report;
use super::daemons::Daemons;
use super::output::{self, Format, Output};
use super::{Exit, Global, namespace};

#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if a daemon leads, 1 if none does, 2 on an error.

Examples:
  driftwarden status
  driftwarden status -n shop -o json")]
pub struct Args {
    /// Show every namespace, which is also the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Text, or JSON with every setting
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let api = global.connection.open().await?;
    let namespace = global.namespace.as_deref();
    if let Some(name) = namespace {
        namespace::verify(&api, name, &[]).await?;
    }
    let daemons = Daemons::list(&api).await;
    if let Some(problem) = daemons.problem() {
        bail!("cannot tell whether a daemon is running: {problem}");
    }
    let report = Report::gather(&api, &daemons, namespace).await;
    report.notes.iter().for_each(|note| output::note(note));
    match args.output {
        Format::Text => text::print(&report, namespace, out),
        Format::Json => out.json(&report)?,
    }
    Ok(if report.is_leading { Exit::Clean } else { Exit::Drift })
}
