//! The `Daemon` object, in which a daemon's leader says that it is alive and which settings are in force. No I/O.
//!
//! It is cluster-scoped, so that no right in a namespace lets a tenant write the settings that a command follows.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::kinds::Kind;
use crate::model::sha256;
use crate::model::text::{printable, shorten};

pub const DEFINITION: &str = include_str!("../deploy/helm/driftwarden/crds/daemons.yaml");

/// Every renewal stores the settings again, so their packed size is bounded. This holds thousands of ignore rules.
const MAX_PACKED_BYTES: usize = 64 << 10;
const MAX_UNPACKED_BYTES: u64 = 16 << 20;

/// The `spec` of the object. Unknown members pass, so that a command reads a later daemon's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DaemonStatus {
    pub version: String,
    /// The process that leads, or last did.
    pub leader: String,
    pub renew_time: Timestamp,
    /// It no longer leads from then on, unless it has renewed the object.
    pub expire_time: Timestamp,
    /// Why `/readyz` fails.
    pub unready: Option<String>,
    /// Whom the API server takes it for, so that a command can ask what it may do.
    pub user: Option<User>,
    /// Its own, which holds what is stored of cluster-scoped objects.
    pub namespace: String,
    pub kinds: Vec<String>,
    /// Empty for the whole cluster.
    pub namespaces: Vec<String>,
    pub coverage: Coverage,
    /// The result of [`pack`].
    pub settings: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// How many objects each source speaks for.
    pub sources: BTreeMap<String, usize>,
    pub unmanaged: usize,
    pub drifted: usize,
    pub unknown: usize,
    /// Each resource that it wants and cannot list, and why.
    pub unseen: BTreeMap<String, String>,
}

impl DaemonStatus {
    pub fn is_leading(&self, now: Timestamp) -> bool {
        now < self.expire_time
    }

    /// `None` stands for any namespace, or any kind.
    pub fn watches(&self, namespace: Option<&str>, kind: Option<Kind>) -> bool {
        namespace
            .filter(|name| !name.is_empty())
            .is_none_or(|name| self.namespaces.is_empty() || self.namespaces.iter().any(|own| own == name))
            && kind.is_none_or(|kind| self.kinds.iter().any(|own| own == kind.title()))
    }

    /// The settings as the daemon wrote them, which may have keys that this release does not know.
    pub fn written_settings(&self) -> Result<serde_json::Value, String> {
        let packed = self.settings.as_ref().ok_or("they are too large to be published")?;
        let packed = STANDARD.decode(packed).map_err(|error| error.to_string())?;
        let json = std::io::BufReader::new(GzDecoder::new(&packed[..]).take(MAX_UNPACKED_BYTES));
        serde_json::from_reader(json).map_err(|error| error.to_string())
    }

    pub fn config(&self) -> Result<Config, String> {
        let config = serde_json::from_value(self.written_settings()?);
        config.map_err(|error| printable(&shorten(&error.to_string(), 100)).into_owned())
    }
}

/// The settings as gzipped JSON in base64; `None` if that is too large.
pub fn pack(config: &Config) -> Option<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&serde_json::to_vec(config).ok()?).ok()?;
    Some(STANDARD.encode(gzip.finish().ok()?)).filter(|packed| packed.len() <= MAX_PACKED_BYTES)
}

/// The object's name, which a restart keeps. Replicas share that of their Lease, and a daemon without one adds a
/// hash of what it watches.
pub fn name(config: &Config, own_namespace: &str) -> String {
    let (leader, watch) = (&config.leader, &config.watch);
    let name = format!("{}.{}", leader.namespace_or(own_namespace), leader.name);
    if leader.enabled {
        return name;
    }
    let watched = serde_json::json!([watch.kinds, watch.namespaces, watch.selector]);
    format!("{name}-{}", &sha256(&watched.to_string())[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn published(config: &Config) -> DaemonStatus {
        DaemonStatus { settings: pack(config), ..DaemonStatus::default() }
    }

    #[test]
    fn every_setting_of_the_example_arrives_unchanged() {
        let is_setting =
            |line: &str| line.starts_with("[[") || line.split(" = ").next().is_some_and(|key| !key.contains(' '));
        let lines = include_str!("../config.example.toml").lines();
        let lines: Vec<_> =
            lines.map(|line| line.strip_prefix("# ").filter(|rest| is_setting(rest)).unwrap_or(line)).collect();
        let config = Config::parse(&lines.join("\n")).unwrap();
        assert_eq!([config.window.len(), config.ignore.len(), config.exposure.len()], [1; 3]);
        assert!(config.revert.max_pause.is_some());
        assert_eq!(published(&config).config(), Ok(config));

        let sparse = Config::parse("[[ignore]]\nselector = {app = 'web'}\nvalue = [{port = 80}]").unwrap();
        assert_eq!(published(&sparse).config(), Ok(sparse));
    }

    #[test]
    fn thousands_of_rules_fit_and_more_are_left_out_whole() {
        let with_rules = |count, name: fn(usize) -> String| {
            let rule = |number| format!("[[ignore]]\nname = '{}'\nfields = ['spec.type']\n", name(number));
            published(&Config::parse(&(0..count).map(rule).collect::<String>()).unwrap()).config()
        };
        assert_eq!(with_rules(3000, |number| format!("web-{number}")).unwrap().ignore.len(), 3000);
        assert_eq!(
            with_rules(3000, |number| sha256(&number.to_string())).unwrap_err(),
            "they are too large to be published"
        );
    }

    #[test]
    fn daemons_that_watch_different_things_have_different_names() {
        let name = |text| name(&Config::parse(text).unwrap(), "ops");
        assert_eq!(name("leader.enabled = true"), "ops.driftwarden");
        assert_eq!(name("leader = {enabled = true, namespace = 'a', name = 'b'}"), "a.b");
        assert_eq!(name(""), name("mode = 'revert'"));
        for other in ["watch.namespaces = ['shop']", "watch.kinds = ['svc']", "watch.selector = 'a'"] {
            assert_ne!(name(""), name(other));
        }
    }
}
