//! `driftwarden accept`

use anyhow::{Context, Result, anyhow, bail};

use super::daemons::Purpose;
use super::manifests::ManifestArgs;
use super::output::{self, Output};
use super::selection::{self, NEEDS_MANIFEST, Selection};
use super::survey::Survey;
use super::target::Target;
use super::{Exit, Global, lists};
use crate::cluster;
use crate::engine::{Judgement, Status};
use crate::journal::wording;
use crate::kinds::Key;
use crate::model::Source;
use crate::model::text::{printable, show};

/// How often one baseline is read and written while other writes keep coming first.
const ATTEMPTS: u32 = 5;

#[derive(clap::Args)]
#[command(after_help = "\
An undeclared object that is named gets a baseline, and its later edits are drift.
Intent from any other source cannot be changed from here; the change to make there is printed, and the exit is 1.
It follows the daemon's settings unless --config is given.

Examples:
  driftwarden accept svc/redis -n db
  driftwarden accept ns/db --author redis-operator-v2")]
pub struct Args {
    /// KIND/NAME, such as svc/web, or ns/NAME
    target: Target,
    #[command(flatten)]
    manifests: ManifestArgs,
    /// A further field manager whose writes move the baseline, such as a renamed operator
    #[arg(long, value_name = "MANAGER")]
    author: Option<String>,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let selection = Selection::new(global, &args.target, &args.manifests, Purpose::Write).await?;
    let (mut survey, mut keys) = selection.survey().await?;
    if let (Target::Namespace(_), Some(_)) = (&args.target, &args.author) {
        // A renamed operator is the author of its other children too, which it has yet to write to.
        let owner_kinds: Vec<_> =
            keys.iter().filter_map(|key| survey.explain(key).ok()?.comparison.owner_kind).collect();
        let others = survey.query().inspections().filter(|it| it.status == Status::InSync && !keys.contains(it.key));
        let others: Vec<_> = others.map(|it| it.key.clone()).collect();
        let is_sibling =
            |judgement: Judgement| judgement.comparison.owner_kind.is_some_and(|kind| owner_kinds.contains(&kind));
        keys.extend(others.into_iter().filter(|key| survey.explain(key).is_ok_and(is_sibling)));
    }
    let doubts = selection.doubts(&survey, &keys);
    doubts.iter().for_each(|doubt| output::warning(doubt));
    if keys.is_empty() && doubts.is_empty() {
        out.line(selection::nothing_has_drifted(&survey));
    }
    let mut exit = if doubts.is_empty() { Exit::Clean } else { Exit::Trouble };
    for key in keys {
        let mut attempts = 1;
        let outcome = loop {
            match accept(&survey, &key, args.author.as_deref(), out).await {
                // The daemon writes the same record.
                Err(error) if error.downcast_ref().is_some_and(cluster::Error::is_conflict) && attempts < ATTEMPTS => {
                    attempts += 1;
                    (survey, _) = selection.survey().await?;
                }
                outcome => break outcome,
            }
        };
        out.flush()?;
        exit = exit.max(selection.go_on_after(outcome)?);
    }
    Ok(exit)
}

async fn accept(survey: &Survey, key: &Key, author: Option<&str>, out: &mut Output) -> Result<Exit> {
    let judgement = survey.explain(key)?;
    if !survey.reported_by_manifest(&judgement).is_empty() {
        out.line(format!("{key}: {NEEDS_MANIFEST}"));
        return Ok(Exit::Drift);
    }
    let fallback = survey.fallback(key);
    if let Some(fallback) = &fallback {
        output::warning(&format!("{key}: {fallback}"));
    }
    if judgement.intent().is_none() && judgement.details.activity.undeclared.is_none() {
        bail!("{key} is unmanaged, so it has no baseline");
    }
    let Some(inspection) = survey.query().inspection(key) else { return Ok(Exit::Clean) };
    let accepted = survey.query().accept(&judgement, &survey.reported(&judgement), author);
    let accepted = accepted.map_err(|reason| anyhow!("cannot accept {key}: {reason}"))?;
    if let Some((write, fields)) = &accepted {
        lists::require_records(survey.query().unseen(), "accept")?;
        cluster::records::store(&survey.api, write)
            .await
            .with_context(|| format!("cannot store the baseline of {key}, which is for cluster administrators"))?;
        out.line(format!("{key}: {}", wording::accepted(fields, author)));
    }
    let elsewhere = inspection.findings.iter().filter(|finding| finding.source != Source::Baseline);
    let mut changes: Vec<_> = elsewhere
        .map(|finding| match &finding.actual {
            Some(value) => format!("set {} to {}", finding.path, show(Some(value))),
            None => format!("remove {}", finding.path),
        })
        .collect();
    changes.extend((inspection.status == Status::Missing).then(|| "remove the object".to_owned()));
    if let Some(intent) = judgement.intent().filter(|_| !changes.is_empty()) {
        let place = match (intent.source, &judgement.comparison.resolved.release) {
            (Source::Annotation, _) => "make the change in the manifest or resource that was last applied".to_owned(),
            (Source::Helm, Some(release)) => {
                format!("make the change in the chart or its values, and upgrade the release {}", release.id.name)
            }
            (Source::Profile, _) => format!("make the change in its owner, {}", intent.origin),
            _ => format!("make the change in {}", intent.origin),
        };
        out.line(format!("{key}: its source is {}, so {}:", intent.source, printable(&place)));
        changes.iter().for_each(|change| out.line(format!("  {change}")));
        out.line("  Until then that stays drift, and may be reverted.");
        return Ok(Exit::Drift);
    }
    if accepted.is_none() && fallback.is_some() {
        out.line(format!("could not tell whether {key} has anything to accept"));
        return Ok(Exit::Trouble);
    } else if accepted.is_none() {
        out.line(format!("{key} has nothing to accept"));
    }
    Ok(Exit::Clean)
}
