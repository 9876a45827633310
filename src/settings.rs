//! Reads the configuration file and the profiles that it names.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::decode::{self, SyntaxError};
use crate::intent::profile::{self, Profile};
use crate::model::text::printable;

/// The size limit of the configuration file, and of each file of profiles.
const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum Error {
    #[error("{}: {cause}", printable(&.file.to_string_lossy()))]
    Unreadable { file: PathBuf, cause: decode::Error },
    #[error("{}:{}: {}", printable(&.file.to_string_lossy()), .error.line, .error.message)]
    Invalid { file: PathBuf, error: SyntaxError },
}

pub fn read(file: &Path) -> Result<String, Error> {
    let opened = File::open(file).map_err(|error| decode::Error::Unreadable(error.to_string()));
    let text = opened.and_then(|opened| Ok(decode::text(&decode::capped(opened, MAX_BYTES)?)?.into_owned()));
    text.map_err(|cause| Error::Unreadable { file: file.to_owned(), cause })
}

/// Parses the text of `file`. Paths in it are relative to the file.
pub fn parse(file: &Path, text: &str) -> Result<Config, Error> {
    let mut config = Config::parse(text).map_err(|error| Error::Invalid { file: file.to_owned(), error })?;
    let folder = file.parent().unwrap_or(Path::new(""));
    let optional = [&mut config.history.postgres_url_file, &mut config.webhook.cert_file, &mut config.webhook.key_file]
        .into_iter()
        .filter(|path| !path.as_os_str().is_empty());
    for path in config.intent.manifests.iter_mut().chain(&mut config.intent.profiles).chain(optional) {
        *path = folder.join(&*path);
    }
    Ok(config)
}

/// The configuration in `file`, or the defaults.
pub fn load(file: Option<&Path>) -> Result<Config, Error> {
    file.map_or_else(|| Ok(Config::default()), |file| parse(file, &read(file)?))
}

/// The user's profiles and then the built-in ones, and an error for each file that had to be left out.
pub fn profiles(config: &Config) -> (Vec<Profile>, Vec<Error>) {
    let files = config.intent.profiles.iter().flat_map(|path| {
        let Ok(folder) = path.read_dir() else { return vec![path.clone()] };
        let mut files: Vec<_> =
            folder.flatten().map(|entry| entry.path()).filter(|f| crate::manifests::is_manifest(f)).collect();
        files.sort();
        files
    });
    let own = files.map(|file| profile::parse(&read(&file)?).map_err(|error| Error::Invalid { file, error }));
    let built_in = profile::built_in().map_err(|error| Error::Invalid { file: "the built-in profiles".into(), error });
    let (mut profiles, mut errors) = (Vec::new(), Vec::new());
    for outcome in own.chain([built_in]) {
        match outcome {
            Ok(found) => profiles.extend(found),
            Err(error) => errors.push(error),
        }
    }
    (profiles, errors)
}
