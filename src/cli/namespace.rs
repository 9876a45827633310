//! Refuses a namespace that does not exist, which would otherwise pass for an empty one.

use anyhow::{Context, Result, anyhow};

use crate::cluster::Api;
use crate::cluster::namespaces::{self, Existence};
use crate::kinds::{Kind, KindName};
use crate::model::Object;
use crate::model::text::suggestion;

/// Returns whether the namespace is known to exist. `kinds` are those that the command goes on to list.
pub async fn verify(api: &Api, name: &str, kinds: &[KindName]) -> Result<bool> {
    let mut known = kinds.iter().filter_map(|name| if let KindName::Known(kind) = name { Some(kind) } else { None });
    let kind = known.find(|kind| kind.is_namespaced()).unwrap_or(&Kind::Service);
    match namespaces::existence(api, name, *kind).await.with_context(|| format!("cannot read the namespace {name}"))? {
        Existence::Exists => Ok(true),
        Existence::Hidden => Ok(false),
        Existence::Absent => Err(absent(api, name).await),
    }
}

pub async fn read(api: &Api, name: &str) -> Result<Object> {
    match namespaces::find(api, name).await.with_context(|| format!("cannot read the namespace {name}"))? {
        Some(namespace) => Ok(namespace),
        None => Err(absent(api, name).await),
    }
}

pub fn hidden(name: &str) -> String {
    format!("nothing was found in {name}, and you may not read whether that namespace exists")
}

async fn absent(api: &Api, name: &str) -> anyhow::Error {
    let all = namespaces::list(api).await.unwrap_or_default();
    anyhow!("the namespace {name} was not found{}", suggestion(name, all.iter().map(|it| it.metadata.name.as_str())))
}
