//! Finds where the server keeps a related kind, such as an owner's.

use std::sync::PoisonError;

use kube::core::response::reason;
use kube::core::{GroupVersionKind, Status};
use kube::error::DiscoveryError;

use super::api::{Api, DEADLINE, within};
use super::collection::Discovered;
use super::error::Error;
use crate::model::{GroupKind, is_name};
use crate::records;

/// Finds `kind` in the first of `versions` that serves it, and remembers it for [`recall`].
pub async fn discover(api: &Api, kind: &GroupKind, versions: &[String]) -> Result<Discovered, Error> {
    for version in versions {
        // Tenants write ownerReferences, and kube puts the group and the version into the URL unescaped.
        if !is_name(version) || !(kind.group.is_empty() || is_name(&kind.group)) {
            continue;
        }
        let gvk = GroupVersionKind::gvk(&kind.group, version, &kind.kind);
        if let Some(found) = api.patiently(|| within(DEADLINE, look_up(api, &gvk))).await? {
            api.discovered.lock().unwrap_or_else(PoisonError::into_inner).insert(kind.clone(), found.clone());
            return Ok(found);
        }
    }
    Err(Status::failure("the server has no such API", reason::NOT_FOUND).with_code(404).into())
}

/// A kind that [`discover`] has found before.
pub fn recall(api: &Api, kind: &GroupKind) -> Option<Discovered> {
    api.discovered.lock().unwrap_or_else(PoisonError::into_inner).get(kind).cloned()
}

/// A user without the right to list a kind is refused whether or not its CRD is installed, but may still ask this.
pub async fn serves_baselines(api: &Api) -> Result<bool, Error> {
    let (group, version) = records::API_VERSION.split_once('/').unwrap_or_default();
    Ok(within(DEADLINE, look_up(api, &GroupVersionKind::gvk(group, version, "Baseline"))).await?.is_some())
}

async fn look_up(api: &Api, gvk: &GroupVersionKind) -> Result<Option<Discovered>, Error> {
    match kube::discovery::pinned_kind(&api.client, gvk).await {
        Ok((resource, capabilities)) => Ok(Some(Discovered { resource, scope: capabilities.scope })),
        Err(kube::Error::Discovery(DiscoveryError::MissingKind(_))) => Ok(None),
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::fake::Server;

    fn shop(group: &str) -> GroupKind {
        GroupKind { group: group.to_owned(), kind: "Shop".to_owned() }
    }

    #[tokio::test(start_paused = true)]
    async fn the_first_version_that_serves_the_kind_is_used_and_remembered() {
        let (api, mut server) = Server::start();
        let (kind, versions) = (shop("example.com"), ["v3", "v2", "v1"].map(String::from));
        let script = async {
            server.expect("/apis/example.com/v3").await.refuse(404);
            server.expect("/apis/example.com/v2").await.reply(&json!({"groupVersion": "example.com/v2"}));
            server.serve_shops().await;
        };
        let (found, ()) = tokio::join!(discover(&api, &kind, &versions), script);
        assert_eq!(found.unwrap().collection(None).url_path, "/apis/example.com/v1/shops");
        let in_namespace = recall(&api, &kind).unwrap().collection(Some("a/b?c"));
        assert_eq!(in_namespace.url_path, "/apis/example.com/v1/namespaces/a%2Fb%3Fc/shops");
    }

    #[tokio::test(start_paused = true)]
    async fn a_group_or_version_that_is_no_name_causes_no_request() {
        let (api, mut server) = Server::start();
        for (group, version) in [("example.com", "v1/secrets"), ("..", "v1"), ("a?b", "v1"), ("", ".."), ("", "")] {
            let error = discover(&api, &shop(group), &[version.to_owned()]).await.unwrap_err();
            assert!(error.is_not_found(), "{group} {version}: {error}");
        }
        server.assert_no_request().await;
    }
}
