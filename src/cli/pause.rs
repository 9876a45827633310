//! `driftwarden pause`

use anyhow::{Context, Result, bail};

use super::output::{self, Output};
use super::pause_subject::Subject;
use super::target::Target;
use super::{Exit, Global, namespace, pause_list};
use crate::model::duration::Duration;
use crate::revert::PauseList;

#[derive(clap::Args)]
#[command(after_help = "\
A deleted object can be paused too, and a namespace's admin may pause that namespace.

Examples:
  driftwarden pause hpa/web -n shop --for 2h --reason 'scaled up for the sale'
  driftwarden pause ns/shop --for 30m --reason incident")]
pub struct Args {
    /// KIND/NAME, such as svc/web, or ns/NAME
    target: Target,
    /// How long, such as 30m, 2h or 3d; at most the daemon's max_pause
    #[arg(long = "for", value_name = "TIME", default_value = "1h")]
    length: Duration,
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let subject = Subject::of(global, &args.target).await?;
    let Subject { api, daemons, config, .. } = &subject;
    // The daemon keeps to its own limit, whatever `--config` says.
    let leading = daemons.leading(Some(&subject.namespace), subject.key.as_ref().map(|key| key.kind));
    let limits = leading.iter().filter_map(|daemon| daemon.status.config().ok()?.revert.max_pause);
    let length = limits.chain(config.revert.max_pause).fold(args.length, Duration::min);
    if length < args.length {
        output::warning(&format!("max_pause limits a pause to {length}"));
    } else if let Some(problem) = daemons.problem().filter(|_| global.config.is_none()) {
        output::note(&format!("a max_pause may end it sooner, which cannot be told because {problem}"));
    }
    let to_the_second = jiff::TimestampRound::new().smallest(jiff::Unit::Second).mode(jiff::RoundMode::Ceil);
    let until = length.after(api.now()).round(to_the_second)?;
    let entry = || Some(PauseList::entry(until, args.reason.as_deref().unwrap_or_default()));
    match (subject.annotate(Some(until.to_string()), args.reason.as_deref()).await, &subject.key) {
        (Ok(_), _) => {}
        (Err(error), _) if error.is_not_found() && subject.is_cluster_scoped() => {
            bail!("there is no {subject}, and a cluster-scoped object can be paused only while it exists")
        }
        (Err(error), Some(key)) if error.is_not_found() => {
            pause_list::survey_deleted(api, daemons, config, key).await?;
            subject.set_entry(entry()).await?;
            subject.require_readers()?;
        }
        (Err(error), None) if error.is_forbidden() || error.is_not_found() => {
            namespace::verify(api, &subject.namespace, &config.watch.kinds).await?;
            subject.set_entry(entry()).await.with_context(|| format!("you may not annotate {subject}"))?;
            subject.require_readers()?;
        }
        (Err(error), _) => return Err(error).with_context(|| format!("cannot annotate {subject}")),
    }
    out.line(format!("{subject}: reverts are paused until {until}; drift is still reported"));
    Ok(Exit::Clean)
}
