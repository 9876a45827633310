//! What a command that is given an object or a namespace has to read.

use anyhow::{Result, anyhow, bail};

use super::daemons::{Daemons, Purpose, Settings};
use super::manifests::{Declarations, ManifestArgs};
use super::survey::Survey;
use super::target::Target;
use super::{Exit, Global, kinds, namespace, output};
use crate::cluster::Api;
use crate::cluster::kinds::Reach;
use crate::config::{Config, Selector};
use crate::engine::Status;
use crate::kinds::{Key, KindName, Kinds};
use crate::watch::Topic;

pub const NEEDS_MANIFEST: &str =
    "the daemon compares it with a manifest, which this command needs too: pass it with -f";

/// It keeps the manifests, since standard input cannot be read again for a second survey.
pub struct Selection {
    api: Api,
    config: Config,
    kinds: Kinds,
    declarations: Declarations,
    namespace: String,
    /// `None` selects the whole namespace.
    key: Option<Key>,
}

impl Selection {
    /// Follows the daemon's settings, unless `--config` is given.
    pub async fn new(global: &Global, target: &Target, manifests: &ManifestArgs, purpose: Purpose) -> Result<Self> {
        let (api, settings) = Settings::connect(global).await?;
        let (namespace, key) = target.locate(global, &api).await?;
        let place = key.as_ref().map_or(&*namespace, |key| &key.namespace);
        let (config, origin) = settings.of(place, key.as_ref().map(|key| key.kind), purpose)?;
        output::note(&origin);
        let selection = Self::read(api, config, manifests, namespace, key).await?;
        selection.note_unread_manifests(&settings.daemons);
        Ok(selection)
    }

    /// Finds the kinds, and reads the manifests.
    pub async fn read(
        api: Api,
        config: Config,
        manifests: &ManifestArgs,
        namespace: String,
        key: Option<Key>,
    ) -> Result<Self> {
        let kinds = match &key {
            Some(key) => Kinds::with(key.kind),
            None => kinds::resolve(&api, &config.watch.kinds, Reach::Namespaces).await?.without_cluster_scoped(),
        };
        // A path that the configuration names may hold only the other audited kinds.
        let may_be_empty = config.watch.kinds.iter().any(KindName::needs_discovery) && manifests.paths.is_empty();
        let declarations = manifests.read(&config, &namespace, &kinds, may_be_empty)?;
        Ok(Self { declarations, ..Self::without_manifests(api, config, kinds, namespace, key) })
    }

    pub fn of_object(api: Api, config: Config, key: &Key) -> Self {
        Self::without_manifests(api, config, Kinds::with(key.kind), key.namespace.to_string(), Some(key.clone()))
    }

    fn without_manifests(api: Api, mut config: Config, kinds: Kinds, namespace: String, key: Option<Key>) -> Self {
        config.watch.namespaces = vec![namespace.clone()];
        config.watch.kinds = kinds.named(&config.watch.kinds).into_iter().map(KindName::Known).collect();
        if let Some(key) = &key {
            // Whoever names an object wants it judged, whatever the selector says.
            (config.watch.kinds, config.watch.selector) = (vec![KindName::Known(key.kind)], Selector::default());
        }
        Self { api, config, kinds, declarations: Vec::new(), namespace, key }
    }

    pub fn note_unread_manifests(&self, daemons: &Daemons) {
        let in_charge = daemons.in_charge(Some(&self.namespace), self.key.as_ref().map(|key| key.kind));
        if self.declarations.is_empty() && in_charge.iter().any(|daemon| daemon.reads_manifests()) {
            output::note("the daemon also reads manifests, which a command sees only if they are passed with -f");
        }
    }

    /// Surveys the namespace, whether or not the selected object is in it.
    pub async fn survey_namespace(&self) -> Result<Survey> {
        let survey = Survey::take(
            self.api.clone(),
            self.config.clone(),
            self.declarations.clone(),
            Survey::everything(&self.kinds),
        );
        let (exists, survey) =
            tokio::join!(namespace::verify(&self.api, &self.namespace, &self.config.watch.kinds), survey);
        let (is_known_to_exist, survey) = (exists?, survey.complete()?);
        let unlisted: Vec<_> = survey.query().unlisted_kinds().collect();
        for (id, health) in &unlisted {
            if unlisted.len() == self.config.watch.kinds.len() {
                bail!("cannot list {id}: {health}");
            }
            output::note(&format!("cannot list {id}: {health}"));
        }
        if !is_known_to_exist && self.key.is_none() && survey.query().inspections().next().is_none() {
            bail!(namespace::hidden(&self.namespace));
        }
        Ok(survey)
    }

    /// Surveys the namespace, and returns the selected object, or else all that have drifted.
    pub async fn survey(&self) -> Result<(Survey, Vec<Key>)> {
        let survey = self.survey_namespace().await?;
        survey.unreadable.iter().for_each(|message| output::note(message));
        let keys = match &self.key {
            Some(key) if survey.query().inspection(key).is_none() => return Err(not_found(&survey, key)),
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

    /// In a whole namespace, one object's error is printed and does not stop the others. A request that has failed
    /// does, since it would fail for each.
    pub fn go_on_after(&self, outcome: Result<Exit>) -> Result<Exit> {
        match outcome {
            Err(error) if self.key.is_none() && !error.is::<crate::cluster::Error>() => {
                output::error(&format!("{error:#}"));
                Ok(Exit::Trouble)
            }
            other => other,
        }
    }

    /// For a whole namespace, why some of the objects that [`survey`](Self::survey) left out may have drifted too.
    pub fn doubts(&self, survey: &Survey, keys: &[Key]) -> Vec<String> {
        if self.key.is_some() {
            return Vec::new();
        }
        let others = survey.query().inspections().filter(|it| it.is_audited && !keys.contains(it.key));
        let unknown = others.filter_map(|it| Some((it.key, it.problem.or_else(|| survey.fallback(it.key))?)));
        let gone = survey.missing_unseen().map(|(key, _, why)| (key, why.to_owned()));
        let objects = unknown.chain(gone).map(|(key, why)| (key.to_string(), why));
        let unlisted =
            survey.query().unseen().filter(|(id, _)| matches!(id.topic, Topic::Objects(kind) if kind.is_discovered()));
        let kinds =
            unlisted.map(|(id, health)| (id.to_string(), health.to_string())).chain(self.kinds.unresolved.clone());
        objects.chain(kinds).map(|(what, why)| format!("could not tell for {what}: {why}")).collect()
    }
}

pub fn not_found(survey: &Survey, key: &Key) -> anyhow::Error {
    match survey.missing_unseen().find(|(missing, ..)| *missing == key) {
        Some((_, _, why)) => anyhow!("{key}: {why}"),
        None => anyhow!("there is no {key}; is -n right? `driftwarden history {}` tells of a deletion", key.argument()),
    }
}

pub fn nothing_has_drifted(survey: &Survey) -> &'static str {
    let is_partial = survey.query().unlisted_kinds().next().is_some();
    if is_partial { "Nothing has drifted among the kinds that could be listed." } else { "Nothing has drifted there." }
}
