//! `driftwarden revert`

use anyhow::{Result, bail};

use super::daemons::Purpose;
use super::manifests::ManifestArgs;
use super::output::{self, BOLD, GREEN, Output, RED};
use super::selection::{self, NEEDS_MANIFEST, Selection};
use super::survey::Survey;
use super::target::Target;
use super::{Exit, Global};
use crate::cluster::writer;
use crate::drift::Finding;
use crate::engine::{Judgement, Status};
use crate::journal::advice;
use crate::journal::wording;
use crate::kinds::Key;
use crate::model::Mode;
use crate::model::text::show;
use crate::revert::{Decision, Initiative, Outcome, PauseList, RevertRequest, Verb};
use crate::watch::Topic;

#[derive(clap::Args)]
#[command(after_help = "\
It follows the daemon's settings unless --config is given.
Exits 0 if nothing is left drifted, 1 if something is, 2 on an error or if it could not tell.

Examples:
  driftwarden revert svc/redis -n db --dry-run
  driftwarden revert ns/db")]
pub struct Args {
    /// KIND/NAME, such as svc/web, or ns/NAME
    target: Target,
    #[command(flatten)]
    manifests: ManifestArgs,
    /// Show the patch and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also restore values that the object is not known to have had (the hold never-matched)
    #[arg(long)]
    force: bool,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let purpose = if args.dry_run { Purpose::Read } else { Purpose::Write };
    let selection = Selection::new(global, &args.target, &args.manifests, purpose).await?;
    let (survey, keys) = selection.survey().await?;
    let max_mode = survey.engine.config().max_mode;
    if max_mode < Mode::Revert && !args.dry_run {
        bail!("max_mode is \"{max_mode}\" in these settings, which stops every revert; --config names others");
    } else if max_mode < Mode::Revert {
        output::warning(&format!("max_mode is \"{max_mode}\" in these settings, which would stop the revert itself"));
    }
    let doubts = selection.doubts(&survey, &keys);
    doubts.iter().for_each(|doubt| output::warning(doubt));
    if keys.is_empty() && doubts.is_empty() {
        out.line(selection::nothing_has_drifted(&survey));
    } else if survey.query().unseen().any(|(id, _)| id.topic == Topic::Pauses) {
        output::note(&format!("you may not read the ConfigMap {}, so its pauses are not seen", PauseList::NAME));
    }
    let mut exit = if doubts.is_empty() { Exit::Clean } else { Exit::Trouble };
    for key in keys {
        if matches!(args.target, Target::Namespace(_)) && !survey.query().config().reverts(key.kind) {
            out.line(format!("{key} has drifted, and revert.kinds leaves it out; name it to revert it"));
            exit = exit.max(Exit::Drift);
            continue;
        }
        let outcome = revert(&survey, &key, &args, out).await;
        out.flush()?;
        exit = exit.max(selection.go_on_after(outcome)?);
    }
    Ok(exit)
}

async fn revert(survey: &Survey, key: &Key, args: &Args, out: &mut Output) -> Result<Exit> {
    let initiative = if args.force { Initiative::Forced } else { Initiative::Manual };
    let mut exit = Exit::Clean;
    let judgement = survey.explain(key)?;
    let Some(inspection) = survey.query().inspection(key) else { return Ok(exit) };
    let reported = survey.reported_only_by_daemon(&judgement);
    let mut by_manifest = survey.reported_by_manifest(&judgement);
    by_manifest.retain(|stored| {
        !inspection.findings.iter().any(|own| own.path == stored.path && own.expected == stored.expected)
    });
    let fallback = survey.fallback(key);
    if let Some(fallback) = &fallback {
        output::warning(&format!("{key}: {fallback}"));
    }
    match (inspection.status, inspection.source) {
        (Status::Unknown, _) => bail!("{key} cannot be judged: {}", inspection.problem.unwrap_or_default()),
        // The manifest outranks every source that was read, so a patch could restore a value that nobody wants.
        _ if !by_manifest.is_empty() => {}
        (Status::InSync, _) if fallback.is_some() => {
            out.line(format!("could not tell whether {key} has drifted"));
            exit = Exit::Trouble;
        }
        (_, None) => bail!("{key} is unmanaged, so there is nothing to revert it to; pass its manifest with -f"),
        (Status::InSync, _) if reported.is_empty() => out.line(format!("{key} is in sync")),
        (Status::InSync, _) => {}
        _ => {
            let Some((decision, request)) = survey.query().propose(&judgement, initiative) else {
                return Ok(exit);
            };
            out.styled(BOLD, key);
            describe(&judgement, &decision, &request, if args.dry_run { "would restore" } else { "restoring" }, out);
            let is_whole = request.plan.is_some() && !request.is_partial;
            exit = exit.max(if is_whole { Exit::Clean } else { Exit::Drift });
            if request.plan.is_some() && !args.dry_run {
                out.flush()?;
                exit = exit.max(carry_out(survey, &request, out).await);
            }
        }
    }
    for Finding { path, .. } in by_manifest {
        out.line(format!("{key}: {path} has drifted; {NEEDS_MANIFEST}"));
        exit = exit.max(Exit::Drift);
    }
    for Finding { path, .. } in reported {
        let origin = judgement.intent().map_or("", |intent| &intent.origin);
        out.line(format!("{key}: the daemon reports {path} against its baseline, but {origin} has the live value"));
        out.line(format!("  a revert would undo a deploy; `driftwarden accept {}` ends the report", key.argument()));
        exit = exit.max(Exit::Drift);
    }
    Ok(exit)
}

async fn carry_out(survey: &Survey, request: &RevertRequest, out: &mut Output) -> Exit {
    let reason = match writer::carry_out(&survey.api, request, &|| true).await {
        Outcome::Written(result, _) => match request.unrestored(&result).first() {
            Some(path) => format!("admission rewrote {path}"),
            None => {
                out.styled(GREEN, "  reverted");
                return Exit::Clean;
            }
        },
        Outcome::Superseded(subject) => format!("{subject} changed just now; try again"),
        Outcome::Refused(reason) | Outcome::Unreachable(reason, _) => reason,
        Outcome::Unanswered(reason, _) => wording::unanswered(&reason),
    };
    out.styled(RED, format!("  failed: {reason}"));
    Exit::Trouble
}

/// What a request restores, what it leaves and why, and the request that it makes.
pub fn describe(judgement: &Judgement, decision: &Decision, request: &RevertRequest, verb: &str, out: &mut Output) {
    for finding in decision.fields.iter().map(|field| &field.finding) {
        if finding.is_missing_object() {
            out.line(format!("  {verb} the object, as it last was"));
        } else {
            out.line(format!(
                "  {verb} {} to {}; it is {}",
                finding.path,
                finding.expected,
                show(finding.actual.as_ref())
            ));
        }
    }
    if wording::starts_rollout(judgement.key.kind, decision.fields.iter().map(|field| &field.finding.path)) {
        out.line("  this starts a rollout");
    }
    for (path, hold) in &decision.held {
        let findings: Vec<_> = judgement.details.drift.findings().filter(|finding| finding.path == *path).collect();
        let subject = if path.is_missing() { "the missing object".to_owned() } else { path.to_string() };
        out.line(format!("  held {subject} ({hold}): {}", advice(*hold, Some(&judgement.key), &findings)));
    }
    for finding in judgement.details.drift.findings() {
        if let Some(reason) = &finding.immutable {
            out.line(format!("  blocked {} (immutable): {reason}", finding.path));
        }
    }
    if let Some(plan) = request.plan.as_ref().filter(|plan| plan.verb == Verb::Patch) {
        out.line(format!("  patch: {}", plan.body));
    }
}
