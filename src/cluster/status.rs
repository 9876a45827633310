//! Writes and reads `Daemon` objects, and asks who a daemon is and what it may do.

use kube::core::Request;
use kube::core::params::{ListParams, PatchParams};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, List};
use super::collection;
use super::error::Error;
use crate::kinds::Kind;
use crate::model::{MANAGER, Metadata};
use crate::records::API_VERSION;
use crate::status::{DaemonStatus, User};

/// A server-side apply, since a role can limit that to one name even where it creates the object.
pub async fn publish(api: &Api, name: &str, status: &DaemonStatus) -> Result<(), Error> {
    let object = json!({"apiVersion": API_VERSION, "kind": "Daemon", "metadata": {"name": name}, "spec": status});
    api.apply::<IgnoredAny>(&collection::daemons(), name, &PatchParams::apply(MANAGER).force(), &object).await.map(drop)
}

/// Each object's name and content. One that cannot be read counts as a daemon that has never been alive.
pub async fn list(api: &Api) -> Result<Vec<(String, DaemonStatus)>, Error> {
    #[derive(Deserialize)]
    struct Published {
        metadata: Metadata,
        spec: Value,
    }
    let list: List<Published> = api.call(collection::daemons().list(&ListParams::default())?).await?;
    let read = |it: Published| (it.metadata.name, serde_json::from_value(it.spec).unwrap_or_default());
    Ok(list.items.into_iter().flatten().map(read).collect())
}

pub async fn own_user(api: &Api) -> Result<User, Error> {
    let reviews = Request::new("/apis/authentication.k8s.io/v1/selfsubjectreviews");
    let review: Value = api.create(&reviews, &json!({})).await?;
    Ok(User::deserialize(&review["status"]["userInfo"])?)
}

/// Whether we may use `verb` on a kind in a namespace.
pub async fn may(api: &Api, verb: &str, kind: Kind, namespace: &str) -> Result<bool, Error> {
    let reviews = Request::new("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
    let review: Value =
        api.create(&reviews, &json!({"spec": {"resourceAttributes": attributes(verb, kind, namespace)}})).await?;
    Ok(review["status"]["allowed"] == true)
}

fn attributes(verb: &str, kind: Kind, namespace: &str) -> Value {
    json!({"namespace": namespace, "verb": verb, "group": kind.group(), "resource": kind.names().plural})
}

/// Whether `user` may use `verb` on a kind in a namespace. The namespace's admin may ask this.
pub async fn is_allowed(api: &Api, user: &User, verb: &str, kind: Kind, namespace: &str) -> Result<bool, Error> {
    let reviews =
        Request::new(format!("/apis/authorization.k8s.io/v1/namespaces/{namespace}/localsubjectaccessreviews"));
    let attributes = attributes(verb, kind, namespace);
    let spec = json!({"user": user.username, "groups": user.groups, "resourceAttributes": attributes});
    let review: Value = api.create(&reviews, &json!({"metadata": {"namespace": namespace}, "spec": spec})).await?;
    Ok(review["status"]["allowed"] == true)
}
