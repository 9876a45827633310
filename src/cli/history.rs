//! `driftwarden history`

mod csv;
pub mod found;
pub mod text;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use self::found::Found;
use super::moment::Moment;
use super::output::{self, Output};
use super::target::Target;
use super::{Exit, Global, kinds, namespace};
use crate::history::Filter;
use crate::kinds::{Kind, KindName};
use crate::model::Path;
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "\
It reads PostgreSQL if a URL is given here or in --config, and otherwise the cluster.

Examples:
  driftwarden history svc/redis -n db
  driftwarden history -A --exposed --since 30d
  driftwarden history -n shop --user oncall@example.com -o diff
  driftwarden history --postgres-url-file url.txt --cluster prod -o csv > audit.csv")]
pub struct Args {
    /// KIND/NAME, which need not exist any more, or ns/NAME
    #[arg(value_name = "OBJECT")]
    target: Option<Target>,
    /// Read every namespace, which is the default for PostgreSQL
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Only what went on since then: 30d, 2027-01-31 or 2027-01-31T18:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Only what had begun by then
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
    /// Only changes by this authenticated user, whom the webhook names
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only changes by this field manager, such as kubectl-edit
    #[arg(long, value_name = "MANAGER")]
    actor: Option<String>,
    /// Only changes of this field or inside it, such as spec.ports
    #[arg(long, value_name = "PATH")]
    field: Option<Path>,
    /// Only changes that let a Service be reached from further away
    #[arg(long)]
    exposed: bool,
    /// Only entries of the cluster of this name
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Show only this many, the latest
    #[arg(long, value_name = "N", default_value = "20000")]
    limit: usize,
    /// A file with the URL of the database [default: history.postgres_url_file of --config]
    #[arg(long, value_name = "FILE")]
    postgres_url_file: Option<PathBuf>,
    /// Read the cluster although --config names a database
    #[arg(long, conflicts_with = "postgres_url_file")]
    from_cluster: bool,
    /// A table, old and new values, JSON, or CSV for a spreadsheet
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Diff,
    Json,
    Csv,
}

impl Args {
    /// The kind of the object. Its CRD, or the whole cluster, may be gone, and its name is then taken as written.
    async fn kind(&self, global: &Global) -> Option<Kind> {
        match &self.target {
            Some(Target::Object(KindName::Known(kind), _)) => Some(*kind),
            Some(Target::Object(name, _)) => {
                let found = async { kinds::one(&global.connection.open().await?, name).await }.await;
                found.inspect_err(|error| output::note(&format!("{error:#}; looking for exactly the kind {name}"))).ok()
            }
            _ => None,
        }
    }

    fn filter(&self, default_namespace: Option<&str>, kind: Option<Kind>, now: Timestamp) -> Result<Filter> {
        let resolve = |moment: Moment| moment.resolve(now);
        let namespace = default_namespace.filter(|_| !self.all_namespaces).map(str::to_owned);
        let (namespace, object) = match &self.target {
            Some(Target::Namespace(name)) => (Some(name.clone()), None),
            Some(Target::Object(written, name)) => {
                let title = kind.map_or_else(|| written.to_string(), |kind| kind.to_string());
                (namespace.filter(|_| kind.is_none_or(Kind::is_namespaced)), Some((title, name.clone())))
            }
            None => (namespace, None),
        };
        let (since, until) = (self.since.map(resolve), self.until.map(resolve));
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| since > until) {
            bail!("--since {since:.0} lies after --until {until:.0}");
        }
        Ok(Filter {
            cluster: self.cluster.clone(),
            since,
            until,
            user: self.user.clone(),
            actor: self.actor.clone(),
            field: self.field.as_ref().map(Path::to_string),
            exposed: self.exposed,
            namespace,
            object,
        })
    }
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let config = settings::load(global.config.as_deref())?;
    let url_file = args.postgres_url_file.as_deref().or(config.history.url_file()).filter(|_| !args.from_cluster);
    let kind = args.kind(global).await;
    let found = if let Some(file) = url_file {
        let filter = args.filter(global.namespace.as_deref(), kind, Timestamp::now())?;
        Found::in_database(file, &filter, args.limit).await.context("cannot read the history in PostgreSQL")?
    } else {
        let api = global.connection.open().await?;
        let filter = args.filter(Some(global.namespace(&api)), kind, api.now())?;
        if let Some(name) = &filter.namespace {
            namespace::verify(&api, name, &[]).await?;
        }
        Found::in_cluster(&api, &filter, args.limit).await?
    };
    if let (Some(Target::Object(written, _)), None, []) = (&args.target, kind, &found.entries[..]) {
        bail!(
            "no entry has exactly the kind {written} and this name; write the kind as the entries do, such as Deployment"
        );
    }
    match args.output {
        Format::Json => out.json(&found)?,
        Format::Csv => {
            csv::print(&found.entries, out)?;
            found.extent().iter().for_each(|line| output::note(line));
        }
        Format::Text | Format::Diff => {
            if matches!(args.output, Format::Text) {
                text::print_table(&found.entries, out)
            } else {
                text::print_diff(&found.entries, out)
            }
            if found.entries.is_empty() && found.start.is_some() {
                out.line("No entry matches.");
            }
            found.extent().iter().for_each(|line| out.wrapped(line));
        }
    }
    out.flush()?;
    found.unreadable.iter().for_each(|message| output::error(message));
    Ok(if found.unreadable.is_empty() { Exit::Clean } else { Exit::Trouble })
}
