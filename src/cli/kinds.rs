//! Asks a cluster for the kinds that a command was given.

use anyhow::{Context, Result, bail};

use crate::cluster::Api;
use crate::cluster::kinds::{Reach, Resolver};
use crate::kinds::{Kind, KindName, Kinds};

pub const FAILURE: &str = "cannot ask the server for its kinds";

pub async fn resolve(api: &Api, names: &[KindName], reach: Reach) -> Result<Kinds> {
    Resolver::new(api, names, reach).resolve().await.context(FAILURE)
}

/// Fails for a name that stands for nothing. A preset may.
pub fn require(kinds: &Kinds, name: &KindName) -> Result<()> {
    if matches!(name, KindName::Other(_)) && !kinds.all().any(|kind| name.includes(kind)) {
        let why = kinds.unresolved.get(&name.to_string()).or(kinds.unresolved.values().next());
        bail!("{name}: {}", why.map_or("the server has no such kind", String::as_str));
    }
    Ok(())
}

/// Whether `--kinds`, whose value is `names`, is absent or includes the kind.
pub fn allows(names: &[KindName], kind: Kind) -> bool {
    names.is_empty() || names.iter().any(|name| name.includes(kind))
}

/// Fails if `--kinds` leaves out an object that was asked for by name.
pub fn require_allowed(names: &[KindName], kind: Kind, name: &str) -> Result<()> {
    if !allows(names, kind) {
        bail!("--kinds leaves out {kind} {name}");
    }
    Ok(())
}

/// The kind of a name that is no preset.
pub async fn one(api: &Api, name: &KindName) -> Result<Kind> {
    let names = std::slice::from_ref(name);
    let kinds = resolve(api, names, Reach::Cluster).await?;
    require(&kinds, name)?;
    kinds.named(names).first().copied().with_context(|| format!("{name} is no kind"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{HPA, SERVICE};

    #[test]
    fn a_named_object_has_to_be_among_the_kinds_if_any_are_given() {
        assert!(require_allowed(&[], SERVICE, "web").is_ok());
        assert!(require_allowed(&[KindName::Known(HPA), KindName::Known(SERVICE)], SERVICE, "web").is_ok());
        assert!(require_allowed(&[KindName::Known(HPA)], SERVICE, "web").is_err());
    }
}
