//! Touches an object's owner with an annotation, which makes most operators reconcile, and takes that away again.

use kube::core::Request;
use kube::core::params::{ListParams, Patch, PatchParams};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{RETRY_DELAY, persistently};
use crate::cluster::api::Api;
use crate::cluster::error::Error;
use crate::cluster::{collection, discovery};
use crate::kinds::Key;
use crate::model::{Metadata, Object, Reference, digest, with_group};
use crate::probe::{KEY, OwnerName, TOUCH_MANAGER, without_manager};

/// How often the copies of the annotation are removed while a controller keeps making them.
const SWEEPS: u32 = 10;

pub struct Owner {
    pub name: OwnerName,
    /// As kubectl takes it, with its group.
    pub resource: String,
    collection: Request,
}

fn annotation(value: Value) -> Value {
    json!({"metadata": {"annotations": {KEY: value}}})
}

impl Owner {
    /// The API version through which a kind that has been listed is read.
    pub fn listed_version(api: &Api, reference: &Reference) -> Option<String> {
        discovery::recall(api, &reference.kind).map(|kind| kind.resource.version)
    }

    /// The owner of an object in `namespace`; `None` if the server does not have its kind.
    pub async fn locate(api: &Api, namespace: &str, name: OwnerName) -> Result<Option<Self>, Error> {
        let kind = match discovery::discover(api, &name.group_kind(), std::slice::from_ref(&name.version)).await {
            Err(error) if error.is_not_found() => return Ok(None),
            other => other?,
        };
        let resource = with_group(&kind.resource.plural, &name.group);
        Ok(Some(Self { collection: kind.collection(Some(namespace)), resource, name }))
    }

    pub async fn read(&self, api: &Api) -> Result<Option<Object>, Error> {
        api.find(&self.collection, &self.name.name).await
    }

    /// Fails if the server would refuse a touch.
    pub async fn try_touch(&self, api: &Api) -> Result<(), Error> {
        let patch = Patch::Merge(annotation("1".into()));
        let request = self.collection.patch(&self.name.name, &PatchParams::default().dry_run(), &patch)?;
        api.call::<IgnoredAny>(request).await.map(drop)
    }

    /// Changes with its spec; `None` if it is gone. Without a status subresource, the generation also moves with the status.
    pub async fn spec_digest(&self, api: &Api) -> Result<Option<u64>, Error> {
        Ok(self.read(api).await?.map(|owner| digest(&(&owner.spec, &owner.rest))))
    }

    pub async fn touch(&self, api: &Api) -> Result<(), Error> {
        let patch = annotation(api.now().to_string().into());
        api.patch::<IgnoredAny>(&self.collection, &self.name.name, TOUCH_MANAGER, &patch).await.map(drop)
    }

    /// Removes the annotation, also from the owner's children of the same kind as `child`. A Deployment, for one,
    /// copies its annotations to its ReplicaSet, and never removes them there.
    pub async fn untouch(&self, api: &Api, child: &Key) -> Result<(), Error> {
        let Some(owner) = persistently(async || remove(api, &self.collection, &self.name.name).await).await? else {
            return Ok(());
        };
        let children = collection::of(child);
        let has_copy = |it: &Metadata| {
            let is_child =
                it.name == *child.name || it.owner_references.iter().any(|its| its.uid == owner.metadata.uid);
            is_child && it.annotations.contains_key(KEY)
        };
        for _ in 0..SWEEPS {
            let all =
                persistently(async || api.list_metadata::<Metadata>(&children, &ListParams::default()).await).await?;
            let copies = Vec::from_iter(all.into_iter().filter(has_copy));
            if copies.is_empty() {
                break;
            }
            for copy in copies {
                persistently(async || remove(api, &children, &copy.name).await).await?;
            }
            // The controller may still have the touched owner in its cache.
            tokio::time::sleep(RETRY_DELAY).await;
        }
        Ok(())
    }
}

/// Returns the object without the annotation; `None` if it is gone.
async fn remove(api: &Api, collection: &Request, name: &str) -> Result<Option<Object>, Error> {
    let Some(mut object) = api.find::<Object>(collection, name).await? else { return Ok(None) };
    if object.annotation(KEY).is_some() {
        let mut patch = annotation(Value::Null);
        if object.metadata.annotations.len() == 1 {
            // An empty map would keep its owner.
            patch["metadata"] = json!({"annotations": null, "resourceVersion": object.metadata.resource_version});
        }
        object = api.patch(collection, name, TOUCH_MANAGER, &patch).await?;
    }
    match without_manager(&object, TOUCH_MANAGER) {
        Some(patch) => api.patch(collection, name, TOUCH_MANAGER, &patch).await.map(Some),
        None => Ok(Some(object)),
    }
}
