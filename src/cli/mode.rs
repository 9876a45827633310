//! `driftwarden mode`

mod obstacles;

use std::collections::BTreeSet;
use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::daemons::{Purpose, Settings};
use super::manifests::ManifestArgs;
use super::output::{self, BOLD, Output};
use super::selection::Selection;
use super::{Exit, Global, namespace, target};
use crate::cluster::{Api, collection, namespaces};
use crate::config::Config;
use crate::model::text::suggestion;
use crate::model::{COMMAND_MANAGER, MODE_LABEL, Mode};
use crate::revert::Initiative;

#[derive(clap::Args)]
#[command(after_help = "\
It follows the daemon's settings unless --config is given. Pass the daemon's manifests with -f.

Examples:
  driftwarden mode -A
  driftwarden mode db
  driftwarden mode db revert
  driftwarden mode -n db revert")]
pub struct Args {
    /// The namespace, unless -n names it [default: the context's]
    #[arg(id = "subject", value_name = "NS", value_parser = |text: &str| target::name(text.trim_start_matches("ns/")))]
    subject: Option<String>,
    /// off, audit, dry-run or revert; without it, the mode is shown
    #[arg(value_parser = mode)]
    mode: Option<Mode>,
    /// Show every namespace's mode, and where it comes from
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "subject"])]
    all_namespaces: bool,
    #[command(flatten)]
    manifests: ManifestArgs,
    /// Show what would be patched, and leave the mode as it is
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before switching to revert; only a terminal is ever asked
    #[arg(short, long)]
    yes: bool,
}

fn mode(word: &str) -> Result<Mode, String> {
    Mode::named(word)
        .ok_or_else(|| format!("use off, audit, dry-run or revert{}", suggestion(word, Mode::ALL.map(Mode::word))))
}

/// The namespace and the mode to set. After `-n`, a lone word is the mode if it is one.
fn request<'a>(flag: Option<&'a str>, subject: Option<&'a str>, mode: Option<Mode>) -> (Option<&'a str>, Option<Mode>) {
    match subject.and_then(Mode::named) {
        Some(named) if mode.is_none() && flag.is_some() && flag != subject => (flag, Some(named)),
        _ => (subject.or(flag), mode),
    }
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let (api, settings) = Settings::connect(global).await?;
    if args.all_namespaces {
        return list(&api, &settings, out).await;
    }
    let (name, wanted) = request(global.namespace.as_deref(), args.subject.as_deref(), args.mode);
    let name = name.unwrap_or(api.default_namespace());
    if let (Some(word), None) = (wanted, args.mode)
        && namespaces::find(&api, word.word()).await.is_ok_and(|found| found.is_some())
    {
        bail!("{word} is a namespace too; to set the mode, write `driftwarden mode {name} {word}`");
    }
    let found = namespace::read(&api, name).await.map_err(|error| {
        let is_meant_as_mode = wanted.is_none()
            && (Mode::named(name).is_some() || global.namespace.as_ref().is_some_and(|flag| flag != name));
        if !is_meant_as_mode {
            return error;
        }
        anyhow!("{error:#}. To set a mode, write `driftwarden mode NS MODE`, with off, audit, dry-run or revert")
    })?;
    let (config, origin) = settings.of(name, None, Purpose::Read)?;
    output::note(&origin);
    let Some(wanted) = wanted else {
        let (mode, decided_by) = config.mode_of(name, found.label(MODE_LABEL));
        out.line(format!("{name}: {mode}, from {decided_by}"));
        out.flush()?;
        obstacles::find(&api, &settings.daemons, &config, name, mode).await.iter().for_each(obstacles::Obstacle::print);
        return Ok(Exit::Clean);
    };

    let patches = if wanted == Mode::Revert {
        preview(&api, &settings, config.clone(), name, &args.manifests, out).await?
    } else {
        0
    };
    out.flush()?;
    let obstacles = obstacles::find(&api, &settings.daemons, &config, name, wanted).await;
    obstacles.iter().for_each(obstacles::Obstacle::print);
    if args.dry_run || (patches > 0 && !args.yes && !is_confirmed(name)?) {
        out.line(format!("{name}: the mode is unchanged"));
        return Ok(Exit::Clean);
    }
    let patch = json!({"metadata": {"labels": {MODE_LABEL: wanted}}});
    match api.patch::<Value>(&collection::namespaces(), name, COMMAND_MANAGER, &patch).await {
        Err(error) if error.missing_right().is_some() && wanted < Mode::Revert => {
            bail!(
                "cannot label {name}: {error}. Its admin may still stop reverts for a while with `driftwarden pause ns/{name}`"
            )
        }
        other => other.with_context(|| format!("cannot label {name}"))?,
    };
    if obstacles.iter().any(obstacles::Obstacle::is_certain) {
        out.line(format!("{name}: labelled {MODE_LABEL}={wanted}, which cannot take effect as things stand"));
    } else if !obstacles.is_empty() {
        out.line(format!("{name}: labelled {MODE_LABEL}={wanted}"));
    } else {
        out.line(format!("{name}: the mode is now {wanted}"));
    }
    Ok(Exit::Clean)
}

async fn list(api: &Api, settings: &Settings, out: &mut Output) -> Result<Exit> {
    let all = namespaces::list(api).await.context("cannot list the namespaces; name one with -n")?;
    // Unpacking a daemon's settings for each of a thousand namespaces would be slow.
    let mut known = std::collections::BTreeMap::new();
    let mut origins = BTreeSet::new();
    let mut rows = Vec::new();
    for namespace in &all {
        let name = &namespace.metadata.name;
        let in_charge: Vec<_> =
            settings.daemons.in_charge(Some(name), None).iter().map(|it| it.name.as_str()).collect();
        if !known.contains_key(&in_charge) {
            let (config, origin) = settings.of(name, None, Purpose::Read)?;
            let is_about_one = in_charge.is_empty() && settings.daemons.problem().is_none() && !settings.is_from_file();
            origins.insert(if is_about_one {
                "using the default settings where no daemon watches".to_owned()
            } else {
                origin
            });
            known.insert(in_charge.clone(), config);
        }
        let (mode, decided_by) = known[&in_charge].mode_of(name, namespace.label(MODE_LABEL));
        let leading: Vec<_> = settings.daemons.leading(Some(name), None).iter().map(|it| it.name.as_str()).collect();
        let daemon = match leading[..] {
            [] if settings.daemons.problem().is_some() => "unknown".to_owned(),
            [] => "none is running".to_owned(),
            _ => leading.join(", "),
        };
        rows.push([name.clone(), mode.to_string(), decided_by.to_owned(), daemon]);
    }
    origins.iter().for_each(|origin| output::note(origin));
    out.table(output::table(&["NAMESPACE", "MODE", "FROM", "DAEMON"], rows));
    Ok(Exit::Clean)
}

/// Shows what revert mode would do with today's drift, and counts the objects that it would or may write.
async fn preview(
    api: &Api,
    settings: &Settings,
    mut config: Config,
    name: &str,
    manifests: &ManifestArgs,
    out: &mut Output,
) -> Result<usize> {
    // What the daemon does not watch, it would not patch.
    if let [daemon] = settings.daemons.in_charge(Some(name), None)[..]
        && let Ok(published) = daemon.status.config()
        && !settings.is_from_file()
    {
        (config.watch.kinds, config.watch.selector) = (published.watch.kinds, published.watch.selector);
    }
    let selection = Selection::read(api.clone(), config, manifests, name.to_owned(), None).await?;
    selection.note_unread_manifests(&settings.daemons);
    let (survey, keys) = selection.survey().await?;
    let mut doubts = selection.doubts(&survey, &keys);
    let (mut patches, mut has_drift) = (0, false);
    for key in keys.into_iter().filter(|key| survey.query().config().reverts(key.kind)) {
        let judgement = survey.explain(&key)?;
        if !survey.reported_by_manifest(&judgement).is_empty() {
            doubts.push(format!("{key} has drifted; {}", super::selection::NEEDS_MANIFEST));
        }
        if let Some((decision, request)) = survey.query().propose(&judgement, Initiative::Automatic) {
            out.styled(BOLD, &key);
            super::revert::describe(&judgement, &decision, &request, "would restore", out);
            patches += usize::from(!decision.fields.is_empty());
            has_drift = true;
        }
    }
    doubts.iter().for_each(|doubt| output::warning(doubt));
    if !has_drift && doubts.is_empty() {
        out.line("Nothing has drifted there, so nothing would be patched.");
    }
    Ok(patches + doubts.len())
}

fn is_confirmed(namespace: &str) -> Result<bool> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Ok(true);
    }
    output::ask(&format!("Switch {namespace} to revert?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_namespace_is_the_first_word_or_the_flag() {
        let revert = Some(Mode::Revert);
        for (flag, subject, mode, expected) in [
            (None, None, None, (None, None)),
            (None, Some("shop"), revert, (Some("shop"), revert)),
            (Some("shop"), None, None, (Some("shop"), None)),
            (Some("shop"), Some("revert"), None, (Some("shop"), revert)),
            (Some("db"), Some("shop"), revert, (Some("shop"), revert)),
            // A namespace may have a mode's name.
            (None, Some("audit"), None, (Some("audit"), None)),
            (Some("audit"), Some("audit"), None, (Some("audit"), None)),
            (Some("shop"), Some("audit"), revert, (Some("audit"), revert)),
        ] {
            assert_eq!(request(flag, subject, mode), expected, "{flag:?} {subject:?} {mode:?}");
        }
    }
}
