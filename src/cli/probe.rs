//! `driftwarden probe`

mod markdown;
mod recovery;
mod results;
mod session;
mod targets;
mod text;

use std::cell::Cell;

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use tokio::signal::unix::{SignalKind, signal};

use self::results::{Outcome, Results};
use self::session::Run;
use super::daemons::{Purpose, Settings};
use super::output::{self, Output};
use super::target::Target;
use super::{Exit, Global, kinds, namespace};
use crate::kinds::KindName;
use crate::model::Path;
use crate::model::duration::Duration;
use crate::probe::{self, Mark};

/// How many owners' children are probed side by side.
const AT_ONCE: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "\
It changes one field at a time with your own credentials, waits, touches the owner, waits again, and puts everything back.
That can interrupt traffic and restart pods, so the namespace needs the label driftwarden.io/probe=allowed.
Exits 0 if no edit was left unhealed, 1 if one was, 2 on an error or if it could not finish.

Examples:
  kubectl label namespace lab driftwarden.io/probe=allowed
  driftwarden probe svc/redis -n lab --dry-run
  driftwarden probe ns/lab --kinds svc,deploy --timeout 10s --yes -o markdown")]
pub struct Args {
    /// KIND/NAME, or ns/NAME for all objects there that have an owner
    target: Target,
    /// How long the operator gets for each edit, and again after its owner is touched; at most 5m
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = timeout)]
    timeout: Duration,
    /// The kinds to probe in a namespace [default: those that the daemon watches]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    kinds: Vec<KindName>,
    /// Edit only this field or inside it, such as spec.ports; may be repeated, and takes `*`
    #[arg(long = "field", value_name = "PATH")]
    fields: Vec<Path>,
    /// Leave this field alone; may be repeated, and takes `*`
    #[arg(long, value_name = "PATH")]
    skip: Vec<Path>,
    /// Show the plan, and write nothing
    #[arg(long, conflicts_with = "output")]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// A matrix, JSON, or Markdown for a bug report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

fn timeout(text: &str) -> Result<Duration, String> {
    let timeout = text.parse::<Duration>().map_err(|error| error.to_string())?;
    if timeout.to_std().is_zero() || timeout > Mark::LONGEST_TIMEOUT {
        return Err(format!("it must be more than 0s and at most {}", Mark::LONGEST_TIMEOUT));
    }
    Ok(timeout)
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let (api, settings) = Settings::connect(global).await?;
    let (namespace, key) = args.target.locate(global, &api).await?;
    if let Some(key) = key.as_ref().filter(|key| key.is_cluster_scoped()) {
        bail!("{key} lies in no namespace, so no label can allow the probe");
    }
    if let Some(key) = &key {
        kinds::require_allowed(&args.kinds, key.kind, &key.name)?;
    }
    if !probe::is_allowed_in(&namespace::read(&api, &namespace).await?) {
        bail!(
            "the probe edits live objects, and {namespace} does not allow it. If that is a test namespace, run \
             `kubectl label namespace {namespace} {}={}`",
            probe::KEY,
            probe::ALLOWED
        );
    }
    let is_recovered = args.dry_run || recovery::put_back_abandoned(&api, &namespace).await?;
    let (config, _) = settings.of(&namespace, key.as_ref().map(|key| key.kind), Purpose::Read)?;
    let (targets, problems) = targets::find(&api, config, namespace, key, &args).await?;
    problems.iter().for_each(|problem| output::error(problem));
    let least = if is_recovered && problems.is_empty() { Exit::Clean } else { Exit::Trouble };
    let groups = targets::groups(&targets);

    let mut plan = Output::default();
    text::print_plan(&targets, &groups, args.timeout, &mut plan);
    if args.dry_run {
        out.append(&plan);
    } else {
        plan.flush_to_stderr();
    }
    let total = targets.iter().map(|target| target.plan.edits.len()).sum();
    if total == 0 {
        bail!("there is no edit to make, so nothing was probed");
    }
    let has_edit = |field: &&Path| targets.iter().flat_map(|it| &it.plan.edits).any(|edit| field.matches(&edit.path));
    if let Some(field) = args.fields.iter().find(|field| !has_edit(field)) {
        bail!("there is no edit to make of --field {field}, so nothing was probed");
    }
    if args.dry_run {
        return Ok(least);
    }
    if !args.yes && !output::ask("Make these edits?")? {
        bail!("nothing was probed; --yes answers for a script");
    }

    let run = Run::new(&api, args.timeout, total);
    let probing = stream::iter(&groups).map(|group| run.probe_in_turn(group)).buffered(AT_ONCE).concat();
    let results = Results::new(interruptibly(probing, &run.is_interrupted).await?, args.timeout);
    match args.output {
        Format::Text => text::print(&results, out),
        Format::Json => out.json(&results)?,
        Format::Markdown => markdown::print(&results, out),
    }
    let has_made_none = results.fields().all(|(_, field)| field.result == Outcome::Refused);
    let exit = if has_made_none || results.objects.iter().any(|object| object.stopped.is_some()) {
        Exit::Trouble
    } else if results.fields().any(|(_, field)| field.result == Outcome::Never) {
        Exit::Drift
    } else {
        Exit::Clean
    };
    Ok(exit.max(least))
}

/// A signal only sets the flag, so that `work` gets to put things back.
async fn interruptibly<T>(work: impl Future<Output = T>, is_interrupted: &Cell<bool>) -> Result<T> {
    let [interrupt, terminate, hangup] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let (mut interrupt, mut terminate, mut hangup, mut work) = (interrupt?, terminate?, hangup?, std::pin::pin!(work));
    loop {
        tokio::select! {
            done = &mut work => return Ok(done),
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        is_interrupted.set(true);
        output::progress("interrupted; putting the objects back");
    }
}
