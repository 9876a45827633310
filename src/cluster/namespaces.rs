//! Reads Namespace objects, which many users may not.

use kube::core::params::ListParams;
use serde::de::IgnoredAny;

use super::api::{Api, List};
use super::collection;
use super::error::Error;
use crate::kinds::Kind;
use crate::model::Object;

pub enum Existence {
    Exists,
    Absent,
    /// The user may neither read the Namespace nor has a role in it.
    Hidden,
}

pub async fn find(api: &Api, name: &str) -> Result<Option<Object>, Error> {
    api.find(&collection::namespaces(), name).await
}

pub async fn list(api: &Api) -> Result<Vec<Object>, Error> {
    let list: List<Object> = api.call(collection::namespaces().list(&ListParams::default())?).await?;
    Ok(list.items.unwrap_or_default())
}

/// A list in a namespace that does not exist succeeds, so a misspelt name would look like an empty namespace.
pub async fn existence(api: &Api, name: &str, kind: Kind) -> Result<Existence, Error> {
    match find(api, name).await {
        Ok(Some(_)) => return Ok(Existence::Exists),
        Ok(None) => return Ok(Existence::Absent),
        Err(error) if error.is_forbidden() => {}
        Err(error) => return Err(error),
    }
    // A right that holds in this namespace alone comes from a RoleBinding, which cannot outlive its namespace.
    let has_role = !may_list(api, kind, None).await? && may_list(api, kind, Some(name)).await?;
    Ok(if has_role { Existence::Exists } else { Existence::Hidden })
}

async fn may_list(api: &Api, kind: Kind, namespace: Option<&str>) -> Result<bool, Error> {
    match api.list_metadata::<IgnoredAny>(&collection::objects(kind, namespace), &ListParams::default().limit(1)).await
    {
        Err(error) if error.is_forbidden() => Ok(false),
        other => other.map(|_| true),
    }
}
