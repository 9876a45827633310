//! `driftwarden pause`

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::daemons::{Daemons, Purpose, Settings};
use super::output::{self, Output};
use super::target::Target;
use super::{Exit, Global, namespace, pause_list};
use crate::cluster::{self, Api, collection};
use crate::config::Config;
use crate::kinds::Key;
use crate::model::duration::Duration;
use crate::model::{COMMAND_MANAGER, Object, PAUSE_REASON, PAUSE_UNTIL};
use crate::revert::PauseList;
use crate::watch::Topic;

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

/// The object or the namespace that is paused or resumed.
pub struct Subject {
    pub api: Api,
    pub daemons: Daemons,
    pub config: Config,
    pub namespace: String,
    /// `None` for the namespace itself.
    pub key: Option<Key>,
}

impl Subject {
    pub async fn of(global: &Global, target: &Target) -> Result<Self> {
        let (api, settings) = Settings::connect_leniently(global).await?;
        let (namespace, key) = target.locate(global, &api).await?;
        let namespace = key.as_ref().map_or(namespace, |key| key.namespace.to_string());
        let (config, _) = settings.of(&namespace, key.as_ref().map(|key| key.kind), Purpose::Read)?;
        Ok(Self { api, daemons: settings.daemons, config, namespace, key })
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.key.as_ref().is_some_and(Key::is_cluster_scoped)
    }

    fn place(&self) -> (kube::core::Request, &str) {
        match &self.key {
            Some(key) => (collection::objects(key.kind, Some(&key.namespace)), &key.name),
            None => (collection::namespaces(), &self.namespace),
        }
    }

    pub async fn read(&self) -> Result<Object, cluster::Error> {
        let (collection, name) = self.place();
        self.api.get(&collection, name).await
    }

    pub async fn annotate(&self, until: Option<String>, reason: Option<&str>) -> Result<Object, cluster::Error> {
        let patch = json!({"metadata": {"annotations": {PAUSE_UNTIL: until, PAUSE_REASON: reason}}});
        let (collection, name) = self.place();
        self.api.patch(&collection, name, COMMAND_MANAGER, &patch).await
    }

    /// Sets or removes its entry in the namespace's list.
    pub async fn set_entry(&self, entry: Option<String>) -> Result<()> {
        let key = self.key.as_ref().map_or_else(|| PauseList::NAMESPACE.to_owned(), PauseList::key_of);
        pause_list::set(&self.api, &self.config, &self.namespace, &key, entry).await
    }

    /// Fails if a daemon that leads cannot see the list.
    fn require_readers(&self) -> Result<()> {
        let leading = self.daemons.leading(Some(&self.namespace), self.key.as_ref().map(|key| key.kind));
        if leading.is_empty() {
            output::warning(&format!(
                "the pause is in the ConfigMap {}, and no daemon that reads it is known to be running",
                PauseList::NAME
            ));
        }
        match leading.iter().find(|daemon| daemon.status.coverage.unseen.contains_key(&Topic::Pauses.to_string())) {
            Some(daemon) => bail!(
                "{self} is not paused yet: the daemon {} may not list and watch the ConfigMap {}, which holds the pause",
                daemon.name,
                PauseList::NAME
            ),
            None => Ok(()),
        }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.key {
            Some(key) => key.fmt(f),
            None => write!(f, "Namespace {}", self.namespace),
        }
    }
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
