//! `driftwarden resume`

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::output::Output;
use super::pause_subject::Subject;
use super::target::Target;
use super::{Exit, Global, namespace, pause_list};
use crate::cluster::{namespaces, pauses};
use crate::journal::wording;
use crate::kinds::Key;
use crate::model::PAUSE_UNTIL;
use crate::revert::{Pause, PauseList};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  driftwarden resume hpa/web -n shop")]
pub struct Args {
    /// KIND/NAME, such as svc/web, or ns/NAME
    target: Target,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let subject = Subject::of(global, &args.target).await?;
    match &subject.key {
        Some(key) => resume_object(&subject, key).await?,
        None => resume_namespace(&subject).await?,
    }
    let Subject { api, config, namespace, key, .. } = &subject;
    if subject.is_cluster_scoped() {
        out.line(format!("{subject}: reverts are not paused"));
        return Ok(Exit::Clean);
    }
    let (pause, is_all_read) = namespace_pause(&subject).await;
    match (&pause, key) {
        (Some(pause), Some(_)) => {
            out.line(format!(
                "{subject}: it is no longer paused itself, but in its namespace {}",
                wording::pause(pause)
            ));
            out.line(format!("  `driftwarden resume ns/{namespace}` ends that"));
        }
        (Some(pause), None) => bail!("{subject}: {}", wording::pause(pause)),
        (None, _) if is_all_read => out.line(format!("{subject}: reverts are not paused")),
        (None, _) => out.line(format!("{subject}: reverts are not paused, as far as you may read")),
    }
    let now = api.now();
    for (window, opening) in config.windows_of(namespace, now).filter(|(_, opening)| opening.contains(now)) {
        out.line(format!("  reverts still wait for the window {}", wording::window(window, opening, now)));
    }
    Ok(Exit::Clean)
}

async fn resume_object(subject: &Subject, key: &Key) -> Result<()> {
    // The daemon remembers a pause whose annotation a rewrite has dropped, and only a past time overrules that.
    // Where no controller can be the one who drops it, the annotation can go altogether.
    let was_annotated = subject.read().await.is_ok_and(|object| object.annotation(PAUSE_UNTIL).is_some());
    let object = match subject.annotate(Some(Timestamp::UNIX_EPOCH.to_string()), None).await {
        Err(error) if error.is_not_found() && !subject.is_cluster_scoped() => {
            let survey = pause_list::survey_deleted(&subject.api, &subject.daemons, &subject.config, key).await?;
            let remembered = survey.query().annotated_pause(key).map(|pause| PauseList::resumption(pause.end));
            // The entry of an earlier `resume` is what keeps the remembered pause ended.
            let is_listed = survey.query().gauges(subject.api.now()).object_pauses.contains_key(key);
            return if remembered.is_some() || is_listed { subject.set_entry(remembered).await } else { Ok(()) };
        }
        other => other.with_context(|| format!("cannot annotate {subject}"))?,
    };
    if was_annotated && object.owners().is_empty() {
        subject.annotate(None, None).await.with_context(|| format!("cannot annotate {subject}"))?;
    }
    if subject.is_cluster_scoped() { Ok(()) } else { remove_entry(subject).await }
}

async fn resume_namespace(subject: &Subject) -> Result<()> {
    namespace::verify(&subject.api, &subject.namespace, &subject.config.watch.kinds).await?;
    remove_entry(subject).await?;
    let is_annotated = |object| {
        Pause::read(&object, subject.config.revert.max_pause).is_some_and(|it| it.is_in_force(subject.api.now()))
    };
    match subject.annotate(None, None).await {
        Err(error) if error.is_forbidden() && subject.read().await.is_ok_and(|object| !is_annotated(object)) => Ok(()),
        other => {
            other.map(drop).with_context(|| format!("cannot end the pause that the annotation on {subject} asks for"))
        }
    }
}

/// Whoever may not read the list cannot have paused anything in it, and needs no right to it.
async fn remove_entry(subject: &Subject) -> Result<()> {
    match pauses::read(&subject.api, &subject.namespace).await {
        Err(error) if error.is_forbidden() => Ok(()),
        _ => subject.set_entry(None).await,
    }
}

/// The namespace's pause, and whether both places that can hold one could be read.
async fn namespace_pause(Subject { api, config, namespace, .. }: &Subject) -> (Option<Pause>, bool) {
    let limit = config.revert.max_pause;
    let (object, list) = tokio::join!(namespaces::find(api, namespace), pauses::read(api, namespace));
    let is_all_read = object.is_ok() && list.is_ok();
    let annotated = object.ok().flatten().and_then(|object| Pause::read(&object, limit));
    let listed = list.ok().flatten().and_then(|list| list.on_namespace(limit));
    let in_force = annotated.into_iter().chain(listed).filter(|pause| pause.is_in_force(api.now()));
    (in_force.max_by_key(|pause| pause.end), is_all_read)
}
