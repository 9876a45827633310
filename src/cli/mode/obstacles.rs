//! What keeps a namespace's mode from taking effect.

use crate::cli::daemons::{Daemon, Daemons};
use crate::cli::{kinds, output};
use crate::cluster::kinds::Reach;
use crate::cluster::{self, Api};
use crate::config::Config;
use crate::model::Mode;

pub enum Obstacle {
    Certain(String),
    /// It could not be ruled out.
    Possible(String),
}

impl Obstacle {
    pub fn is_certain(&self) -> bool {
        matches!(self, Self::Certain(_))
    }

    pub fn print(&self) {
        let (Self::Certain(message) | Self::Possible(message)) = self;
        output::warning(message);
    }
}

pub async fn find(api: &Api, daemons: &Daemons, config: &Config, namespace: &str, mode: Mode) -> Vec<Obstacle> {
    let leading = daemons.leading(Some(namespace), None);
    let mut obstacles = Vec::new();
    match daemons.problem() {
        // The mode `off` needs no running daemon.
        _ if mode == Mode::Off => return obstacles,
        Some(problem) => obstacles.push(Obstacle::Possible(format!("no daemon is known to be running: {problem}"))),
        None if leading.is_empty() => obstacles.push(Obstacle::Certain(format!(
            "no daemon is running that watches {namespace}, so nothing is recorded or reverted there"
        ))),
        None => {}
    }
    let published = leading.iter().filter_map(|daemon| daemon.status.config().ok());
    let cap = published.map(|its| its.max_mode).fold(config.max_mode, Mode::min);
    if mode > cap {
        obstacles.push(Obstacle::Certain(format!("max_mode caps it at {cap}, in the daemon's configuration")));
    }
    if mode == Mode::Revert {
        for daemon in leading {
            obstacles.extend(missing_right(api, daemon, namespace).await);
        }
    }
    obstacles
}

async fn missing_right(api: &Api, daemon: &Daemon, namespace: &str) -> Option<Obstacle> {
    let name = &daemon.name;
    let unknown = |why: &str| {
        Some(Obstacle::Possible(format!("could not tell whether the daemon {name} has the right to revert: {why}")))
    };
    let Some(user) = &daemon.status.user else { return unknown("it has not said which user it is") };
    let mut refused = Vec::new();
    let config = daemon.status.config().unwrap_or_default();
    let kinds = match kinds::resolve(api, &config.revert.kinds, Reach::Namespaces).await {
        Ok(kinds) => kinds.without_cluster_scoped(),
        Err(error) => return unknown(&format!("{error:#}")),
    };
    for kind in kinds.all().filter(|kind| daemon.status.watches(None, Some(*kind)) && config.reverts(*kind)) {
        match cluster::status::is_allowed(api, user, "patch", kind, namespace).await {
            Ok(true) => {}
            Ok(false) => refused.push(kind.names().plural),
            Err(error) if error.is_forbidden() => return unknown("only an admin of the namespace may ask that"),
            Err(error) => return unknown(&error.to_string()),
        }
    }
    let advice = "the chart grants it with revert.enabled and revert.namespaces";
    let message =
        format!("the daemon {name} lacks the right to patch {} in {namespace}; {advice}", refused.join(" and "));
    (!refused.is_empty()).then_some(Obstacle::Certain(message))
}
