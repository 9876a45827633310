//! Reads what a revert rests on once more, right before it is sent.

use jiff::Timestamp;
use kube::core::params::ListParams;

use super::api::Api;
use super::error::Error;
use super::{collection, discovery, pauses};
use crate::intent::helm::{self, Revision};
use crate::model::{MODE_LABEL, Metadata, Object, OwnerVersion};
use crate::revert::{Pause, Precondition};

/// Reads a precondition afresh. Owners and releases are listed, so that the rights that their watches need suffice.
pub(super) async fn is_met(api: &Api, precondition: &Precondition, now: Timestamp) -> Result<bool, Error> {
    match precondition {
        Precondition::Related(reference, expected) => {
            let Some(kind) = discovery::recall(api, &reference.kind) else { return Ok(false) };
            let namespace = if reference.namespace.is_empty() { None } else { Some(reference.namespace.as_str()) };
            let params = ListParams::default().fields(&format!("metadata.name={}", reference.name));
            let found = api.list_metadata::<OwnerVersion>(&kind.collection(namespace), &params).await?;
            Ok(found.first() == expected.as_ref())
        }
        Precondition::Release(expected) => {
            let secrets = collection::secrets(Some(&expected.id.namespace));
            let params = ListParams::default().labels(&format!("{},name={}", helm::SELECTOR, expected.id.name));
            let found = api.list_metadata::<Metadata>(&secrets, &params).await?;
            let mut revisions: Vec<_> =
                found.iter().filter_map(Revision::label).map(|(_, number, status)| (number, status)).collect();
            revisions.sort_unstable();
            Ok(revisions == expected.revisions)
        }
        Precondition::Namespace(name, mode_label, limit) => {
            match api.get::<Object>(&collection::namespaces(), name).await {
                Ok(namespace) => Ok(namespace.metadata.deletion_timestamp.is_none()
                    && namespace.label(MODE_LABEL) == mode_label.as_deref()
                    && Pause::read(&namespace, *limit).is_none_or(|pause| !pause.is_in_force(now))),
                // With the rights to list and watch but not to get, what the watch said has to do.
                Err(error) if error.is_forbidden() => Ok(true),
                Err(error) => Err(error),
            }
        }
        Precondition::NotListedAsPaused(key, limit) => {
            let list = match pauses::read(api, &key.namespace).await {
                Err(error) if error.is_forbidden() => None,
                other => other?,
            };
            let pauses = list.iter().flat_map(|list| [list.on_namespace(*limit), list.on_object(key, *limit)]);
            Ok(!pauses.flatten().any(|pause| pause.is_in_force(now)))
        }
    }
}
