//! `driftwarden check`

mod besides;
mod coverage;
mod diff;
mod ignore;
mod json;
mod table;

use std::collections::BTreeSet;

use anyhow::Result;

use self::besides::Besides;
use self::coverage::Coverage;
use super::output::{self, Output};
use super::survey::{Declarations, ManifestArgs, Survey};
use super::{Exit, Global};
use crate::cluster::Api;
use crate::config::Config;
use crate::engine::{Inspection, Status};
use crate::kinds::Key;
use crate::model::Mode;
use crate::settings;
use crate::watch::{Health, Topic};

/// Up to this many namespaces are listed one by one, which needs no right outside them.
const FEW_NAMESPACES: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwarden check -A
  driftwarden check -f deploy/ -n shop -o diff
  helm template web ./chart | driftwarden check -f - -n shop
  driftwarden check -A -o ignore >> config.toml")]
pub struct Args {
    #[command(flatten)]
    manifests: ManifestArgs,
    /// Check every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// A table, a unified diff, JSON, or ignore rules pinned to today's drift
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Also list the objects that no source speaks for
    #[arg(long)]
    unmanaged: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Diff,
    Json,
    Ignore,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let mut config = settings::load(global.config.as_deref())?;
    let by_files = !args.manifests.paths.is_empty();
    if by_files {
        config.intent.manifests.clear();
    }
    let api = global.connection.open().await?;
    let namespace = global.namespace(&api).to_owned();
    let declarations = args.manifests.read(&config, &namespace)?;
    let declared: BTreeSet<Key> =
        if by_files { declarations.iter().map(|(key, _)| key.clone()).collect() } else { BTreeSet::new() };
    if !args.all_namespaces {
        config.watch.namespaces = vec![namespace.clone()];
    }
    let (survey, deletions) = if by_files {
        (survey_files(api, config, declarations).await, Ok(Vec::new()))
    } else {
        let deletions = besides::list_deletions(&api, (!args.all_namespaces).then_some(&namespace));
        tokio::join!(Survey::take(api.clone(), config, declarations, Survey::EVERYTHING), deletions)
    };
    let survey = survey.complete()?;

    let query = survey.query();
    let is_wanted = |key: &Key| {
        if by_files {
            declared.contains(key)
        } else {
            !args.all_namespaces || query.mode(&key.namespace).0 != Mode::Off
        }
    };
    let is_judged = |inspection: &Inspection<'_>| inspection.source.is_some() || inspection.status == Status::Unknown;
    let (objects, unmanaged): (Vec<_>, Vec<_>) = query.inspections().filter(|i| is_wanted(i.key)).partition(is_judged);
    let coverage = Coverage::new(&survey, &objects, &unmanaged, deletions.as_ref().err());
    let deletions = deletions.into_iter().flatten().filter(|(key, _)| is_wanted(key) && query.covers(key));
    let besides = Besides::new(query, &unmanaged, deletions.collect());
    let unmanaged: Vec<_> =
        if args.unmanaged { unmanaged.iter().map(|inspection| inspection.key).collect() } else { Vec::new() };
    let exit = objects.iter().fold(if coverage.is_incomplete { Exit::Trouble } else { Exit::Clean }, |exit, object| {
        exit.max(match object.status {
            _ if object.problem.is_some() => Exit::Trouble,
            Status::InSync => Exit::Clean,
            _ => Exit::Drift,
        })
    });

    let mut summary = Vec::from_iter(table::problems(&objects));
    summary.extend(besides.lines());
    summary.extend(unmanaged.iter().map(|key| format!("unmanaged: {key}")));
    summary.extend(coverage.lines(&objects));
    match args.output {
        Format::Json => {
            return out
                .json(&json::report(&objects, &coverage, &besides, args.unmanaged.then_some(unmanaged.as_slice())))
                .map(|()| exit);
        }
        Format::Text => table::print(&objects, out),
        Format::Ignore => {
            ignore::print(&objects, out);
            summary.iter_mut().for_each(|line| line.insert_str(0, "# "));
        }
        Format::Diff => {
            let keys: Vec<_> = objects
                .iter()
                .filter(|o| matches!(o.status, Status::Drifted | Status::Missing))
                .map(|o| o.key.clone())
                .collect();
            for key in keys {
                diff::print(&survey, &key, out)?;
            }
        }
    }
    summary.iter().for_each(|line| out.line(line));
    if exit == Exit::Trouble {
        out.flush()?;
        output::error("could not tell for everything that was asked; the reasons are above");
    }
    Ok(exit)
}

/// Lists only the kinds and namespaces that the files declare.
async fn survey_files(api: Api, mut config: Config, declarations: Declarations) -> Survey {
    let namespaces: BTreeSet<_> = declarations.iter().map(|(key, _)| &*key.namespace).collect();
    let namespaces: Vec<_> = namespaces.into_iter().map(str::to_owned).collect();
    config.watch.kinds = Vec::from_iter(declarations.iter().map(|(key, _)| key.kind).collect::<BTreeSet<_>>());
    config.watch.selector = crate::config::Selector::default();
    if namespaces.len() > FEW_NAMESPACES {
        config.watch.namespaces.clear();
        let survey = Survey::take(api.clone(), config.clone(), declarations.clone(), Survey::MANIFESTS_ONLY).await;
        if !survey
            .query()
            .unseen()
            .any(|(id, health)| matches!(id.topic, Topic::Objects(_)) && *health == Health::Forbidden)
        {
            return survey;
        }
    }
    config.watch.namespaces = namespaces;
    Survey::take(api, config, declarations, Survey::MANIFESTS_ONLY).await
}
