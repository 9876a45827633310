//! The daemons that have published themselves, and whose settings a command follows.

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::{Global, output};
use crate::cluster::{self, Api};
use crate::config::Config;
use crate::kinds::Kind;
use crate::model::text::printable;
use crate::settings;
use crate::status::DaemonStatus;

pub struct Daemon {
    /// Safe to print.
    pub name: String,
    pub status: DaemonStatus,
    pub is_leading: bool,
}

impl Daemon {
    /// `own` with this daemon's rules and further kinds. What names a file is never taken over, so no daemon makes a command read one.
    pub fn rules_over(&self, own: &Config) -> Result<Config, String> {
        let unusable = |why| format!("the settings of the daemon {} cannot be used: {why}", self.name);
        let published = self.status.config().map_err(unusable)?;
        let further = Vec::from_iter(published.watch.kinds.iter().filter(|name| name.needs_discovery()).cloned());
        let mut rules = own.with_rules_of(published);
        rules.watch.kinds.extend(further);
        Ok(rules)
    }

    pub fn reads_manifests(&self) -> bool {
        self.status.config().is_ok_and(|config| !config.intent.manifests.is_empty())
    }

    fn title(&self) -> String {
        match self.is_leading {
            true => format!("the daemon {}", self.name),
            false => format!("the daemon {}, which has not run since {:.0}", self.name, self.status.renew_time),
        }
    }
}

pub struct Daemons(Result<Vec<Daemon>, cluster::Error>);

/// What a command does with the settings.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    /// It must not guess, since an ignore rule or `max_mode` may forbid the write.
    Write,
}

impl Daemons {
    pub async fn list(api: &Api) -> Self {
        Self(cluster::status::list(api).await.map(|all| Self::sorted(all, api.now())))
    }

    /// Those that lead come first, by name, and then the others, the latest first.
    fn sorted(all: Vec<(String, DaemonStatus)>, now: Timestamp) -> Vec<Daemon> {
        let daemon = |(name, status): (String, DaemonStatus)| Daemon {
            name: printable(&name).into_owned(),
            is_leading: status.is_leading(now),
            status,
        };
        let mut all: Vec<_> = all.into_iter().map(daemon).collect();
        all.sort_by_key(|it| (!it.is_leading).then_some(std::cmp::Reverse(it.status.renew_time)));
        all
    }

    /// Why nothing is known of any daemon.
    pub fn problem(&self) -> Option<String> {
        let error = self.0.as_ref().err()?;
        Some(if error.is_not_found() {
            "the Daemon CRD is not installed; run `driftwarden crds | kubectl apply -f -`".to_owned()
        } else if error.is_forbidden() {
            "you may not list daemons.driftwarden.io".to_owned()
        } else {
            format!("cannot list daemons.driftwarden.io: {error}")
        })
    }

    /// `None` stands for any namespace, or any kind.
    pub fn watching(&self, namespace: Option<&str>, kind: Option<Kind>) -> Vec<&Daemon> {
        self.0.iter().flatten().filter(|daemon| daemon.status.watches(namespace, kind)).collect()
    }

    pub fn leading(&self, namespace: Option<&str>, kind: Option<Kind>) -> Vec<&Daemon> {
        self.watching(namespace, kind).into_iter().filter(|daemon| daemon.is_leading).collect()
    }

    /// Those that lead, or else the one that last did, whose rules will be in force again when it is back.
    pub fn in_charge(&self, namespace: Option<&str>, kind: Option<Kind>) -> Vec<&Daemon> {
        let mut daemons = self.watching(namespace, kind);
        daemons.truncate(daemons.iter().filter(|daemon| daemon.is_leading).count().max(1));
        daemons
    }

    /// The settings for a command about `namespace`, and a sentence that says whose they are.
    fn settings(&self, namespace: &str, kind: Option<Kind>, purpose: Purpose) -> Result<(Config, String)> {
        const ADVICE: &str = "pass the daemon's configuration file with --config";
        let (defaults, place) = (Config::default(), if namespace.is_empty() { "this kind" } else { namespace });
        // A daemon's `max_mode` and ignore rules also hold for the kinds that it does not watch.
        let mut in_charge = self.in_charge(Some(namespace), kind);
        if in_charge.is_empty() {
            in_charge = self.in_charge(Some(namespace), None);
        }
        let Some((first, others)) = in_charge.split_first() else {
            let why = self.problem().unwrap_or_else(|| format!("no daemon watches {place}"));
            if purpose == Purpose::Write && self.0.as_ref().is_err_and(cluster::Error::is_transient) {
                bail!("{why}; try again, or {ADVICE}");
            }
            return Ok((defaults, format!("using the default settings, because {why}")));
        };
        let rules = match first.rules_over(&defaults) {
            Ok(rules) => rules,
            Err(why) if purpose == Purpose::Write => bail!("{why}; {ADVICE}"),
            Err(why) => return Ok((defaults, format!("using the default settings, because {why}; {ADVICE}"))),
        };
        let differs =
            |other: &&&Daemon| !other.rules_over(&defaults).is_ok_and(|its| its.differences(&rules).is_empty());
        match others.iter().find(differs) {
            None => Ok((rules, format!("using the settings of {}", first.title()))),
            Some(other) if purpose == Purpose::Write => {
                bail!(
                    "the daemons {} and {} both watch {place}, with different settings; {ADVICE}",
                    first.name,
                    other.name
                )
            }
            Some(other) => {
                Ok((rules, format!("using the settings of {}; those of {} differ", first.title(), other.name)))
            }
        }
    }
}

/// Where a command's settings come from: `--config`, or else the daemon.
pub struct Settings {
    file: Option<(Config, String)>,
    pub daemons: Daemons,
}

impl Settings {
    pub async fn connect(global: &Global) -> Result<(Api, Self)> {
        Self::connect_with(global, Self::load(global)?).await
    }

    fn load(global: &Global) -> Result<Option<(Config, String)>, settings::Error> {
        let Some(file) = &global.config else { return Ok(None) };
        Ok(Some((settings::load(Some(file))?, format!("using the settings in {}", file.display()))))
    }

    async fn connect_with(global: &Global, file: Option<(Config, String)>) -> Result<(Api, Self)> {
        let api = global.connection.open().await?;
        let daemons = Daemons::list(&api).await;
        Ok((api, Self { file, daemons }))
    }

    /// The settings, and a sentence that says whose they are.
    pub fn of(&self, namespace: &str, kind: Option<Kind>, purpose: Purpose) -> Result<(Config, String)> {
        self.file.clone().map_or_else(|| self.daemons.settings(namespace, kind, purpose), Ok)
    }

    /// For a command that has to work whatever is wrong with `--config`.
    pub async fn connect_leniently(global: &Global) -> Result<(Api, Self)> {
        let file = Self::load(global).unwrap_or_else(|error| {
            output::warning(&format!("{error}; going on without it"));
            None
        });
        Self::connect_with(global, file).await
    }

    pub fn is_from_file(&self) -> bool {
        self.file.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{HPA, SERVICE, at};
    use crate::model::Mode;
    use crate::status::pack;

    /// Each daemon's name, its configuration, and the second of its last renewal. It is now second 100.
    fn daemons(all: &[(&str, &str, i64)]) -> Daemons {
        let publish = |(name, text, renewed): &(&str, &str, i64)| {
            let config = Config::parse(text).unwrap();
            let status = DaemonStatus {
                renew_time: at(*renewed),
                expire_time: at(renewed + 15),
                kinds: config.watch.kinds.iter().map(ToString::to_string).collect(),
                namespaces: config.watch.namespaces.clone(),
                settings: pack(&config),
                ..DaemonStatus::default()
            };
            (name.to_string(), status)
        };
        Daemons(Ok(Daemons::sorted(all.iter().map(publish).collect(), at(100))))
    }

    #[test]
    fn a_command_follows_the_daemon_that_watches_its_object() {
        let all = daemons(&[
            ("long-gone", "mode = 'off'", 10),
            ("gone", "mode = 'dry-run'", 20),
            ("shop", "mode = 'revert'\nwatch = {namespaces = ['shop'], kinds = ['svc']}", 99),
        ]);
        for (namespace, kind, mode, whose) in [
            ("shop", Some(SERVICE), Mode::Revert, "the daemon shop"),
            ("shop", None, Mode::Revert, "the daemon shop"),
            ("shop", Some(HPA), Mode::DryRun, "the daemon gone, which has not run since"),
            ("db", Some(SERVICE), Mode::DryRun, "the daemon gone, which has not run since"),
        ] {
            let (config, origin) = all.settings(namespace, kind, Purpose::Write).unwrap();
            assert!(config.mode == mode && origin.contains(whose), "{namespace} {kind:?}: {origin}");
        }
        let (config, origin) = daemons(&[]).settings("shop", None, Purpose::Write).unwrap();
        assert_eq!(
            (config, &*origin),
            (Config::default(), "using the default settings, because no daemon watches shop")
        );
    }

    #[test]
    fn the_kill_switch_also_holds_for_a_kind_that_the_daemon_does_not_watch() {
        let all = daemons(&[("a", "max_mode = 'audit'\nwatch.kinds = ['svc']", 99)]);
        assert_eq!(all.settings("shop", Some(HPA), Purpose::Write).unwrap().0.max_mode, Mode::Audit);
    }

    #[test]
    fn no_path_is_taken_over() {
        let all = daemons(&[("a", "intent = {manifests = ['/etc'], profiles = ['/etc'], helm = false}", 99)]);
        assert_eq!(all.settings("shop", None, Purpose::Read).unwrap().0, Config::default());
    }

    #[test]
    fn a_write_is_refused_where_the_settings_are_in_doubt() {
        let agreeing = daemons(&[("a", "cluster = 'a'", 99), ("b", "watch.kinds = ['hpa']", 99)]);
        assert!(agreeing.settings("shop", None, Purpose::Write).is_ok());

        let differing = daemons(&[("a", "", 99), ("b", "max_mode = 'audit'", 99)]);
        let mut unreadable = daemons(&[("a", "", 99)]);
        unreadable.0.iter_mut().flatten().for_each(|daemon| daemon.status.settings = Some("?".to_owned()));
        let unreachable = Daemons(Err(cluster::Error::Transport("silence".to_owned())));
        for (all, said) in [(differing, "those of b differ"), (unreadable, "cannot be used"), (unreachable, "silence")]
        {
            assert!(all.settings("shop", None, Purpose::Write).unwrap_err().to_string().contains("--config"), "{said}");
            assert!(all.settings("shop", None, Purpose::Read).unwrap().1.contains(said), "{said}");
        }
    }
}
