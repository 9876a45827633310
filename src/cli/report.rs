//! `driftwarden report`

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::lists::{self, Lists};
use super::output::{self, Output};
use super::{Exit, Global, namespace};
use crate::cluster::Api;
use crate::journal::wording;
use crate::model::Path;
use crate::model::duration::elapsed;
use crate::records::{Activity, Content, RecordKind, Stored};
use crate::settings;
use crate::watch::{Topic, WatchEvent, WatchId, WatchRequest};

#[derive(clap::Args)]
#[command(after_help = "\
The figures are those that `driftwarden run` has stored for the objects that exist now.

Examples:
  driftwarden report
  driftwarden report -n db -o json")]
pub struct Args {
    /// Report on every namespace, which is also the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// A table or JSON
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Default, Serialize)]
struct Row {
    owner_kind: String,
    field: Path,
    seen: u64,
    healed: u64,
    median_heal_seconds: Option<f64>,
    open_gaps: u64,
}

/// What an object's two records say of its drifts.
#[derive(Default)]
struct Recorded {
    activity: Activity,
    /// The fields with a gap that is open now.
    gaps: BTreeSet<Path>,
}

/// By their namespace and name.
type Records = BTreeMap<(String, String), Recorded>;

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let config = settings::load(global.config.as_deref())?;
    let namespaces = global.namespace.clone().map_or(config.watch.namespaces, |namespace| vec![namespace]);
    let api = global.connection.open().await?;
    if let Some(name) = &global.namespace {
        namespace::verify(&api, name, &config.watch.kinds).await?;
    }
    let rows = rows(&read_records(&api, &namespaces).await?);
    match args.output {
        Format::Json => out.json(&serde_json::json!({"rows": rows}))?,
        Format::Text if rows.is_empty() => out.line("No drift has been recorded yet; `driftwarden run` records it."),
        Format::Text => {
            let header = ["OWNER KIND", "FIELD", "SEEN", "HEALED", "MEDIAN TIME", "OPEN GAPS"];
            out.table(output::table(&header, rows.iter().map(cells)));
        }
    }
    Ok(Exit::Clean)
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
    let recorded = objects.entry((stored.metadata.namespace.clone(), stored.metadata.name.clone())).or_default();
    match stored.read(kind)?.0 {
        Content::Baseline(record) => recorded.activity = record.activity,
        Content::Drift(drift) => {
            recorded.gaps =
                drift.fields.iter().filter(|field| field.gap).map(|field| field.finding.path.clone()).collect();
        }
    }
    Ok(())
}

fn cells(row: &Row) -> [String; 6] {
    let time = row
        .median_heal_seconds
        .map_or_else(|| if row.owner_kind == "none" { "-" } else { "never healed" }.to_owned(), elapsed);
    [
        row.owner_kind.clone(),
        row.field.to_string(),
        row.seen.to_string(),
        row.healed.to_string(),
        time,
        row.open_gaps.to_string(),
    ]
}

fn rows(objects: &Records) -> Vec<Row> {
    let mut rows = BTreeMap::<_, (Row, Vec<u64>)>::new();
    for Recorded { activity, gaps } in objects.values() {
        for (field, tally) in &activity.history.0 {
            let (row, micros) = rows.entry((activity.owner_kind.as_deref().unwrap_or("none"), field)).or_default();
            row.seen += tally.seen;
            row.healed += tally.healed;
            row.open_gaps += u64::from(gaps.iter().any(|gap| gap.steps().starts_with(field.steps())));
            micros.extend(&tally.heal_micros);
        }
    }
    let finish = |((owner_kind, field), (row, mut micros)): ((&str, &Path), (Row, Vec<u64>))| {
        micros.sort_unstable();
        let middle = micros.get(micros.len() / 2).zip(micros.get(micros.len().saturating_sub(1) / 2));
        let median_heal_seconds = middle.map(|(upper, lower)| upper.midpoint(*lower) as f64 / 1e6);
        Row { owner_kind: owner_kind.to_owned(), field: field.clone(), median_heal_seconds, ..row }
    };
    rows.into_iter().map(finish).collect()
}
