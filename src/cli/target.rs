//! What a command is aimed at: `KIND/NAME`, or `ns/NAME` for all that lies in a namespace.

use std::str::FromStr;

use super::{Global, kinds};
use crate::cluster::Api;
use crate::kinds::{Key, KindName};
use crate::model::is_name;

#[derive(Clone, Debug)]
pub enum Target {
    Object(KindName, String),
    Namespace(String),
}

pub fn name(text: &str) -> Result<String, String> {
    let advice = "a name has lower-case letters, digits, `-` and `.`";
    is_name(text).then(|| text.to_owned()).ok_or_else(|| advice.to_owned())
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').ok_or("write it as svc/NAME, hpa/NAME or ns/NAME, or with any other kind")? {
            ("ns" | "namespace" | "namespaces", own) => name(own).map(Self::Namespace),
            (kind, own) => match kind.parse()? {
                KindName::Preset(_) => Err("a preset stands for several kinds; name one".to_owned()),
                kind @ KindName::Known(_) => Ok(Self::Object(kind, name(own)?)),
                // RBAC takes any name that can be a part of a URL's path.
                _ if matches!(own, "" | "." | "..") || own.contains(['/', '%']) => Err("that is no name".to_owned()),
                kind => Ok(Self::Object(kind, own.to_owned())),
            },
        }
    }
}

impl Target {
    /// The namespace that it is or lies in, which is the user's own for a cluster-scoped object, and an object's key.
    pub(super) async fn locate(&self, global: &Global, api: &Api) -> anyhow::Result<(String, Option<Key>)> {
        match self {
            Self::Namespace(name) => Ok((name.clone(), None)),
            Self::Object(kind, name) => {
                let namespace = global.namespace(api);
                Ok((namespace.to_owned(), Some(Key::placed(kinds::one(api, kind).await?, namespace, name))))
            }
        }
    }
}

impl Global {
    pub(super) fn namespace<'a>(&'a self, api: &'a Api) -> &'a str {
        self.namespace.as_deref().unwrap_or(api.default_namespace())
    }
}
