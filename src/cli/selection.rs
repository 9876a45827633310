//! What a command that is given an object or a namespace has to read.

use anyhow::{Result, bail};

use super::survey::{Declarations, ManifestArgs, Survey};
use super::target::Target;
use super::{Global, output};
use crate::cluster::Api;
use crate::config::Config;
use crate::engine::Status;
use crate::kinds::Key;
use crate::settings;
use crate::watch::Topic;

/// It keeps the manifests, since standard input cannot be read again for a second survey.
pub struct Selection {
    api: Api,
    config: Config,
    declarations: Declarations,
    /// `None` selects the whole namespace.
    key: Option<Key>,
}

impl Selection {
    pub async fn new(global: &Global, target: &Target, manifests: &ManifestArgs) -> Result<Self> {
        let mut config = settings::load(global.config.as_deref())?;
        let api = global.connection.open().await?;
        let (namespace, key) = target.locate(global, &api);
        let declarations = manifests.read(&config, &namespace)?;
        config.watch.namespaces = vec![namespace];
        config.watch.kinds = key.as_ref().map_or(config.watch.kinds, |key| vec![key.kind]);
        Ok(Self { api, config, declarations, key })
    }

    /// Surveys the namespace, and returns the selected object, or else all that have drifted.
    pub async fn survey(&self) -> Result<(Survey, Vec<Key>)> {
        let survey = Survey::take(self.api.clone(), self.config.clone(), self.declarations.clone(), Survey::EVERYTHING);
        let survey = survey.await.complete()?;
        survey.unreadable.iter().for_each(|message| output::note(message));
        let unlisted: Vec<_> =
            survey.query().unseen().filter(|(id, _)| matches!(id.topic, Topic::Objects(_))).collect();
        for (id, health) in &unlisted {
            if unlisted.len() == self.config.watch.kinds.len() {
                bail!("cannot list {id}: {health}");
            }
            output::note(&format!("cannot list {id}: {health}"));
        }
        let keys = match &self.key {
            Some(key) if survey.query().inspection(key).is_none() => bail!("there is no {key}; is -n right?"),
            Some(key) => vec![key.clone()],
            None => {
                let drifted = survey.query().inspections().filter(|inspection| {
                    matches!(inspection.status, Status::Drifted | Status::Missing) || survey.is_reported(inspection.key)
                });
                drifted.map(|inspection| inspection.key.clone()).collect()
            }
        };
        Ok((survey, keys))
    }
}
