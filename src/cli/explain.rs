//! `driftwarden explain`

use anyhow::{Result, bail};
use serde_json::json;

use super::daemons::Purpose;
use super::history::{self, found::Found};
use super::manifests::ManifestArgs;
use super::output::{self, BOLD, Output};
use super::selection::{NEEDS_MANIFEST, Selection};
use super::survey::Survey;
use super::target::Target;
use super::{Exit, Global};
use crate::compare;
use crate::engine::{Inspection, Judgement, Status};
use crate::history::Filter;
use crate::intent::Intent;
use crate::journal::advice;
use crate::journal::wording;
use crate::kinds::Key;
use crate::model::text::{shorten, show};
use crate::model::{Hold, Mode, Path};
use crate::revert::Initiative;

#[derive(clap::Args)]
#[command(
    after_help = "It follows the daemon's settings unless --config is given.\n\nExample:\n  driftwarden explain svc/redis -n db"
)]
pub struct Args {
    /// KIND/NAME, such as svc/web
    object: Target,
    #[command(flatten)]
    manifests: ManifestArgs,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    if matches!(args.object, Target::Namespace(_)) {
        bail!("explain takes one object; `driftwarden check -n NS` looks at a namespace");
    }
    let (survey, keys) = Selection::new(global, &args.object, &args.manifests, Purpose::Read).await?.survey().await?;
    for key in keys {
        let judgement = survey.explain(&key)?;
        let Some(inspection) = survey.query().inspection(&key) else { continue };
        summarise(&survey, &judgement, &inspection, out);
        if inspection.status != Status::Missing
            && let Some(intent) = judgement.intent()
        {
            out.line("");
            let header = ["FIELD", "INTENT", "LIVE", "SOURCE", "LAST WRITER", "STATUS"];
            let paths = paths(&judgement, &inspection);
            out.table(output::table(&header, paths.iter().map(|path| row(&judgement, intent, &inspection, path))));
        }
        if matches!(inspection.status, Status::Drifted | Status::Missing) {
            out.line("");
            describe_revert(&survey, &judgement, inspection.stored_hold, out);
        }
        print_history(&survey, &key, out).await;
    }
    Ok(Exit::Clean)
}

/// Prints nothing if the history cannot be read. `driftwarden history` gives the reason.
async fn print_history(survey: &Survey, key: &Key, out: &mut Output) {
    const LATEST: usize = 5;
    let object = Some((key.kind.to_string(), key.name.to_string()));
    let namespace = (!key.is_cluster_scoped()).then(|| key.namespace.to_string());
    let filter = Filter { namespace, object, ..Filter::default() };
    let Ok(found) = Found::in_cluster(&survey.api, &filter, LATEST).await else { return };
    if !found.entries.is_empty() {
        out.line("");
        out.styled(BOLD, "History");
        history::text::print_briefly(&found.entries, out);
    }
    if found.truncated || !found.evicted.is_empty() {
        out.line(format!("  `driftwarden history {}` has earlier entries, or says what was evicted", key.argument()));
    }
}

fn summarise(survey: &Survey, judgement: &Judgement, inspection: &Inspection<'_>, out: &mut Output) {
    let (fallback, by_manifest) = (survey.fallback(&judgement.key), survey.reported_by_manifest(judgement));
    let status = if inspection.status == Status::InSync && (fallback.is_some() || !by_manifest.is_empty()) {
        json!(Status::Unknown)
    } else if inspection.undeclared.is_some() {
        json!("unmanaged, undeclared")
    } else if inspection.source.is_none() && inspection.problem.is_none() {
        json!("unmanaged")
    } else {
        json!(inspection.status)
    };
    out.styled(BOLD, format!("{}: {}", judgement.key, show(Some(&status))));
    let mut say = |label: &str, text: &str| out.wrapped(format!("  {:7} {text}", format!("{label}:")));
    match judgement.intent() {
        Some(intent) => say("intent", &format!("{}, from {}", intent.source, intent.origin)),
        None => say("intent", "none; no manifest, release, profile, last-applied annotation or author speaks for it"),
    }
    if let Some(undeclared) = inspection.undeclared {
        say("note", &wording::undeclared(&undeclared.creator, undeclared.ways_in()));
    }
    if let Some(baseline) = judgement.comparison.baseline.as_ref().filter(|it| !it.authors().managers.is_empty()) {
        say("author", &baseline.authors().managers.join(", "));
    }
    let (mode, decided_by) = survey.query().mode(&judgement.key.namespace);
    say("mode", &format!("{mode}, from {decided_by}"));
    if mode >= Mode::DryRun && !survey.query().config().reverts(judgement.key.kind) {
        say("note", "revert.kinds leaves this kind out, so the daemon only audits it");
    }
    survey.query().pauses(&judgement.key, judgement.now).for_each(|pause| say("pause", &wording::pause(&pause)));
    for (window, opening) in survey.query().config().windows_of(&judgement.key.namespace, judgement.now) {
        say("window", &wording::window(window, opening, judgement.now));
    }
    inspection.problem.iter().for_each(|problem| say("problem", problem));
    fallback.iter().for_each(|fallback| say("note", fallback));
    by_manifest.iter().for_each(|finding| say("note", &format!("{} has drifted; {NEEDS_MANIFEST}", finding.path)));
    judgement.comparison.resolved.notes.iter().for_each(|note| say("note", note));
    if inspection.lacks_history && fallback.is_none() {
        say("note", "no baseline is stored, so an earlier removal cannot show");
    }
    inspection.hint.iter().for_each(|hint| say("hint", hint));
}

/// Every field of the intent, and every one that differs from it.
fn paths(judgement: &Judgement, inspection: &Inspection<'_>) -> Vec<Path> {
    let differing = inspection.findings.iter().copied().chain(judgement.ignored.iter().map(|(finding, _)| finding));
    let mut paths: Vec<_> = differing.map(|finding| finding.path.clone()).collect();
    let declared = compare::leaves(judgement.key.kind, &judgement.comparison.intended);
    let declared: Vec<_> = declared.into_iter().filter(|leaf| !paths.iter().any(|path| path.overlaps(leaf))).collect();
    paths.extend(declared);
    paths.sort();
    paths.dedup();
    paths
}

fn row(judgement: &Judgement, intent: &Intent, inspection: &Inspection<'_>, path: &Path) -> [String; 6] {
    let (kind, live) = (judgement.key.kind, &judgement.live);
    let ignored = judgement.ignored.iter().find(|(finding, _)| finding.path == *path);
    let finding = inspection.findings.iter().copied().find(|finding| finding.path == *path);
    let status = match (finding, ignored) {
        (Some(finding), _) if finding.immutable.is_some() => "drifted, immutable".to_owned(),
        (Some(_), _) => "drifted".to_owned(),
        (None, Some((_, rule))) => format!("ignored: {}", rule.reason).trim_end_matches(": ").to_owned(),
        (None, None) => String::new(),
    };
    let finding = finding.or(ignored.map(|(finding, _)| finding));
    let expected =
        finding.map_or_else(|| show(kind.get(&judgement.comparison.intended, path)), |f| f.expected.to_string());
    let is_default =
        kind.get(&intent.document, path).is_none() && kind.get(&judgement.comparison.intended, path).is_some();
    let source = format!("{}{}", intent.source_of(path), if is_default { " (default)" } else { "" });
    let last_writer = || live.last_writer(path).map_or_else(|| "-".to_owned(), |entry| entry.manager.clone());
    let [expected, actual] = [expected, show(live.get(path))].map(|value| shorten(&value, 48).into_owned());
    [path.to_string(), expected, actual, source, finding.map_or_else(last_writer, |f| f.actor_name()), status]
}

fn describe_revert(survey: &Survey, judgement: &Judgement, stored_hold: Option<Hold>, out: &mut Output) {
    let Some((decision, request)) = survey.query().propose(judgement, Initiative::Automatic) else { return };
    let title = match judgement.mode {
        Mode::Revert => "Revert",
        _ if survey.query().config().reverts(judgement.key.kind) => "Revert, if the mode were revert",
        _ => "Revert, if revert.kinds had this kind and the mode were revert",
    };
    out.styled(BOLD, title);
    super::revert::describe(judgement, &decision, &request, "would restore", out);
    for finding in judgement.details.drift.findings().filter(|finding| finding.expected.is_known()) {
        let subject = if finding.is_missing_object() { "the object".to_owned() } else { finding.path.to_string() };
        out.wrapped(format!("  evidence for {subject}: {}", wording::evidence(finding.evidence)));
    }
    if let Some(hold) = stored_hold.filter(|hold| decision.hold() != Some(*hold)) {
        let stored: Vec<_> = survey.stored(&judgement.key).iter().collect();
        out.line(format!("  held by the daemon ({hold}): {}", advice(hold, Some(&judgement.key), &stored)));
    }
}
