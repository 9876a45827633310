//! `driftwarden report`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::history::found::Found;
use super::lists::{self, Lists};
use super::moment::Moment;
use super::output::{self, BOLD, Format, Output};
use super::{Exit, Global, namespace};
use crate::cluster::Api;
use crate::history::Filter;
use crate::journal::wording;
use crate::model::duration::elapsed;
use crate::records::{Content, RecordKind, Stored};
use crate::report::{self, Discrepancy, NO_OWNER, ObjectName, Recorded, Row};
use crate::settings;
use crate::watch::{Topic, WatchEvent, WatchId, WatchRequest};

#[derive(clap::Args)]
#[command(after_help = "\
The figures are those that `driftwarden run` has stored, also for objects that are gone.
`driftwarden probe` finds a gap before anyone has made the edit.

Examples:
  driftwarden report
  driftwarden report -n db --since 30d -o json")]
pub struct Args {
    /// Report on every namespace, which is also the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Only what went on since then: 30d, 2027-01-31 or 2027-01-31T18:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Read the history from the database whose URL is in this file
    #[arg(long, value_name = "FILE", requires = "cluster")]
    postgres_url_file: Option<PathBuf>,
    /// This cluster's name in that database
    #[arg(long, value_name = "NAME", requires = "postgres_url_file")]
    cluster: Option<String>,
    /// A table or JSON
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

type Records = BTreeMap<ObjectName, Recorded>;

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let config = settings::load(global.config.as_deref())?;
    let namespaces = global.namespace.clone().map_or(config.watch.namespaces, |namespace| vec![namespace]);
    let api = global.connection.open().await?;
    if let Some(name) = &global.namespace {
        namespace::verify(&api, name, &config.watch.kinds).await?;
    }
    let since = args.since.map(|moment| moment.resolve(api.now()));
    let filter = Filter { since, cluster: args.cluster.clone(), ..Filter::default() };
    let history = match read_history(&api, &args, filter, &namespaces).await {
        Err(error) if since.is_none() && args.postgres_url_file.is_none() => {
            output::note(&format!("{error:#}; this covers only the objects that exist now"));
            Found::default()
        }
        other => other?,
    };
    history.unreadable.iter().for_each(|message| output::note(message));
    let rows = report::rows(&history.entries, &read_records(&api, &namespaces).await?, since);
    let discrepancies = report::discrepancies(rows.iter().filter_map(|row| Some((&row.place, row.verdict?))));
    match args.output {
        Format::Json => out
            .json(&json!({"discrepancies": discrepancies, "rows": rows, "since": since, "evicted": history.evicted}))?,
        Format::Text => {
            match since {
                _ if !rows.is_empty() => print(&discrepancies, &rows, out),
                Some(since) => out.line(format!("No drift has been recorded since {since:.0}.")),
                None => out.line("No drift has been recorded yet; `driftwarden run` records it."),
            }
            history.evictions().iter().for_each(|line| out.wrapped(line));
        }
    }
    Ok(Exit::Clean)
}

/// No namespace stands for all of them.
async fn read_history(api: &Api, args: &Args, mut filter: Filter, namespaces: &[String]) -> Result<Found> {
    let mut all = Found::default();
    for namespace in namespaces.iter().map(Some).chain(namespaces.is_empty().then_some(None)) {
        filter.namespace = namespace.cloned();
        let found = match &args.postgres_url_file {
            Some(file) => {
                Found::in_database(file, &filter, usize::MAX).await.context("cannot read the history in PostgreSQL")?
            }
            None => Found::in_cluster(api, &filter, usize::MAX).await?,
        };
        all.entries.extend(found.entries);
        all.evicted.extend(found.evicted);
        all.unreadable.extend(found.unreadable);
    }
    Ok(all)
}

async fn read_records(api: &Api, namespaces: &[String]) -> Result<Records> {
    let mut lists = Lists::new(api);
    lists.start(WatchId::each(&RecordKind::ALL.map(Topic::Records), namespaces).into_iter().map(WatchRequest::new));
    let (mut objects, mut failed, mut unreadable) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    while let Some((id, event)) = lists.next().await {
        match (event, &id.topic) {
            (WatchEvent::Put(json), Topic::Records(kind)) => match serde_json::from_str(&json) {
                Ok(stored) => unreadable.extend(add_record(&mut objects, *kind, &stored).err()),
                Err(error) => _ = unreadable.insert(wording::undecodable("a record", &id, &error)),
            },
            (WatchEvent::Failed(health), _) => _ = failed.insert(id, health),
            _ => {}
        }
    }
    lists::require_answers(&failed)?;
    lists::require_records(&failed, "the report")?;
    unreadable.iter().for_each(|message| output::note(message));
    Ok(objects)
}

fn add_record(objects: &mut Records, kind: RecordKind, stored: &Stored<'_>) -> Result<(), String> {
    let content = stored.read(kind)?.0;
    let (kind, name) = stored.target().unwrap_or_else(|| (String::new(), stored.metadata.name.clone()));
    let recorded = objects.entry((stored.metadata.namespace.clone(), kind, name)).or_default();
    match content {
        Content::Baseline(record) => recorded.activity = record.activity,
        Content::Drift(drift) => recorded.open = drift,
    }
    Ok(())
}

fn print(discrepancies: &[Discrepancy], rows: &[Row], out: &mut Output) {
    discrepancies.iter().for_each(|discrepancy| out.wrapped_in(BOLD, &discrepancy.summary));
    if !discrepancies.is_empty() {
        out.line("");
    }
    let cells = |row @ Row { place, .. }: &Row| {
        let variant = place.variant.clone().unwrap_or_else(|| "-".to_owned());
        let (seen, gaps) = (row.seen.to_string(), row.open_gaps.to_string());
        [place.owner_kind.clone(), variant, place.kind.clone(), place.field.clone(), seen, gaps, results(row)]
    };
    let header = ["OWNER KIND", "VARIANT", "KIND", "FIELD", "SEEN", "OPEN GAPS", "RESULTS"];
    out.table(output::table(&header, rows.iter().map(cells)));
}

/// `2 healed, 1 never healed; median 258 ms`
fn results(row: &Row) -> String {
    let counts = [
        (row.healed, "healed"),
        (row.healed_late, "healed late"),
        (row.on_reconcile, "healed only when the owner changed"),
        (row.never, "never healed"),
        (row.reverted_first, "reverted first"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
    let median = row.median_heal_seconds.map(|seconds| format!("; median {}", elapsed(seconds))).unwrap_or_default();
    match counts.reduce(|all, count| format!("{all}, {count}")) {
        Some(counts) => counts + &median,
        None if row.place.owner_kind == NO_OWNER => "-".to_owned(),
        None => "too early to tell".to_owned(),
    }
}
