//! The settings under `[history]`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::duration::Duration;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    pub enabled: bool,
    pub retention: Duration,
    pub max_per_namespace: NonZeroUsize,
    pub max_entries: NonZeroUsize,
    pub postgres_url_file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub postgres_retention: Option<Duration>,
}

impl Default for History {
    fn default() -> Self {
        Self {
            enabled: true,
            retention: Duration::seconds(90 * 24 * 3600),
            max_per_namespace: const { NonZeroUsize::new(500).unwrap() },
            max_entries: const { NonZeroUsize::new(20_000).unwrap() },
            postgres_url_file: PathBuf::new(),
            postgres_retention: None,
        }
    }
}

impl History {
    /// `None` if there is no database.
    pub fn url_file(&self) -> Option<&Path> {
        Some(self.postgres_url_file.as_path()).filter(|file| !file.as_os_str().is_empty())
    }

    /// The settings are logged and published, so a URL with its password must not get in.
    pub(super) fn fault(&self) -> Option<(&'static str, String)> {
        let reason = "postgres_url_file names a file that holds the URL, and is not the URL itself";
        self.postgres_url_file
            .to_string_lossy()
            .contains("://")
            .then(|| ("history.postgres_url_file", reason.to_owned()))
    }
}
