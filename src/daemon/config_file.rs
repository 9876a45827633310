//! Decides what each reading of the configuration file puts in force.
//!
//! A file that is caught half written can parse, and lack the very line that stops a revert. So one that has lost
//! something lowers modes at once, holds every revert, and does the rest only once it has stayed the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::config::Config;
use crate::manifests::SETTLING_TIME;
use crate::settings;

#[derive(Debug, PartialEq)]
pub(super) struct ConfigUpdate {
    /// `None` means that the file is broken.
    pub config: Option<Box<Config>>,
    pub is_settling: bool,
}

pub(super) struct ConfigFile {
    path: PathBuf,
    at_start: Config,
    /// The last text that was taken for complete, and what it says.
    complete: (String, Config),
    /// The last reading, or why it failed.
    last: Result<String, String>,
    /// Set while the file may be half written, to when it last changed.
    doubted_since: Option<Instant>,
}

impl ConfigFile {
    /// Also returns the update that holds reverts, if the file is empty already.
    pub fn new(path: PathBuf, text: String, now: Instant) -> (Self, Option<ConfigUpdate>) {
        let config = settings::parse(&path, &text).unwrap_or_default();
        let doubted_since = text.is_empty().then_some(now);
        let update = doubted_since.map(|_| ConfigUpdate { config: Some(Box::new(config.clone())), is_settling: true });
        (
            Self { path, at_start: config.clone(), last: Ok(text.clone()), complete: (text, config), doubted_since },
            update,
        )
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_new(&self, reading: &Result<String, String>) -> bool {
        *reading != self.last
    }

    /// `None` if there is nothing new.
    pub fn take(&mut self, reading: Result<String, String>, now: Instant) -> Option<ConfigUpdate> {
        let is_new = self.is_new(&reading);
        if is_new {
            let has_lost = reading.as_ref().is_ok_and(|text| has_lost_something(&self.complete.0, text));
            let is_back = reading.as_ref() == Ok(&self.complete.0);
            self.doubted_since = ((has_lost || self.doubted_since.is_some()) && !is_back).then_some(now);
            self.last = reading;
        } else {
            self.doubted_since.take_if(|since| *since + SETTLING_TIME <= now)?;
        }
        let is_doubted = self.doubted_since.is_some();
        let parsed = self.last.clone().and_then(|text| match settings::parse(&self.path, &text) {
            Ok(config) => Ok((text, config)),
            Err(error) => Err(error.to_string()),
        });
        let (text, config) = match parsed {
            Ok(parsed) => parsed,
            Err(error) => {
                if is_new {
                    tracing::error!("{error}; the last good configuration stays in force");
                }
                return Some(ConfigUpdate { config: None, is_settling: is_doubted });
            }
        };
        if is_doubted {
            let tightened = self.complete.1.with_lower_modes_of(&config);
            let is_settling = tightened != config;
            if is_settling {
                let seconds = SETTLING_TIME.as_secs();
                tracing::info!(
                    "the configuration may be half written; reverts wait until it has been the same for {seconds} s"
                );
            }
            return Some(ConfigUpdate { config: Some(Box::new(tightened)), is_settling });
        }
        if self.at_start.needs_restart_for(&config) {
            tracing::warn!(
                "reloaded the configuration; listen, [watch], [intent], [leader], [history] and [webhook] change only \
                 on a restart"
            );
        } else {
            tracing::info!("reloaded the configuration");
        }
        self.complete = (text, config.clone());
        Some(ConfigUpdate { config: Some(Box::new(config)), is_settling: false })
    }
}

/// The start of a longer file can be as long as the earlier one, so the keys count as well as the length.
fn has_lost_something(earlier: &str, text: &str) -> bool {
    let keys = |text: &str| {
        let mut keys = BTreeSet::new();
        add_keys(&toml::from_str(text).unwrap_or_default(), "", &mut keys);
        keys
    };
    text.len() < earlier.len() || !keys(earlier).is_subset(&keys(text))
}

fn add_keys(value: &serde_json::Value, path: &str, keys: &mut BTreeSet<String>) {
    let members = value.as_object().into_iter().flatten().map(|(name, member)| (name.clone(), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    for (name, part) in members.chain(items) {
        let path = format!("{path}.{name}");
        add_keys(part, &path, keys);
        keys.insert(path);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const GUARDED: &str = "mode = 'revert'\nmax_mode = 'audit'\n[[ignore]]\nkind = 'svc'\nname = 'web'\n";

    /// What is in force after each reading, a second apart: the text that says so, and whether reverts are held.
    #[track_caller]
    fn assert_in_force(first: &str, readings: &[(&str, &str, bool)]) {
        let (start, parse) = (Instant::now(), |text| Config::parse(text).unwrap());
        let (mut file, update) = ConfigFile::new("config.toml".into(), first.to_owned(), start);
        let (mut config, mut is_held) = (parse(first), update.is_some());
        for (second, (text, expected, holds)) in (1..).zip(readings) {
            if let Some(update) = file.take(Ok((*text).to_owned()), start + Duration::from_secs(second)) {
                (config, is_held) = (update.config.map_or(config, |config| *config), update.is_settling);
            }
            assert_eq!((&config, is_held), (&parse(expected), *holds), "second {second}");
        }
    }

    #[test]
    fn no_start_of_a_file_loosens_anything() {
        let (longer, guarded) = (format!("# {}\n{GUARDED}", "-".repeat(99)), Config::parse(GUARDED).unwrap());
        for whole in [GUARDED, &longer] {
            for end in 0..whole.len() {
                let (mut file, _) = ConfigFile::new("config.toml".into(), GUARDED.to_owned(), Instant::now());
                let update = file.take(Ok(whole[..end].to_owned()), Instant::now()).unwrap();
                let is_guarded = |it: Box<Config>| (it.max_mode, &it.ignore) == (guarded.max_mode, &guarded.ignore);
                assert!(update.config.is_none_or(is_guarded), "{:?}", &whole[..end]);
            }
        }
    }

    #[test]
    fn a_shorter_file_takes_effect_once_it_has_stayed_the_same() {
        let open = "mode = 'revert'";
        let waiting = (open, GUARDED, true);
        assert_in_force(GUARDED, &[waiting, waiting, waiting, waiting, waiting, (open, open, false)]);
        assert_in_force(GUARDED, &[waiting, ("mode = ", GUARDED, true), (GUARDED, GUARDED, false)]);
        assert_in_force("", &[("", "", true), (GUARDED, "max_mode = 'audit'", true)]);
    }

    #[test]
    fn a_lower_mode_and_a_longer_file_take_effect_at_once_but_off_waits() {
        let [revert, audit, off] = ["max_mode = 'revert'", "max_mode = 'audit'", "max_mode = 'off'"];
        assert_in_force(revert, &[(audit, audit, false), (revert, revert, false), (off, audit, true)]);
        assert_in_force(audit, &[(revert, revert, false)]);
        assert_in_force(revert, &[("max_mode='audit'\nmode='off'", "max_mode='audit'\nmode='off'", false)]);
    }
}
