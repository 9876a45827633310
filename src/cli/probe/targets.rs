//! Finds the objects to probe, with their owners and their edits.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::Args;
use crate::cli::manifests::ManifestArgs;
use crate::cli::output;
use crate::cli::selection::{self, Selection};
use crate::cli::survey::Survey;
use crate::cluster::Api;
use crate::cluster::probe::Owner;
use crate::compare::Snapshot;
use crate::config::Config;
use crate::engine::Judgement;
use crate::kinds::Key;
use crate::model::{Object, Path, Reference};
use crate::probe::{OwnerName, Plan, Subject, Writers};

/// At the default timeout, each may take a minute.
const MAX_EDITS: usize = 100;

pub struct Target {
    pub key: Key,
    /// The version that the plan was made from.
    pub planned: Snapshot,
    pub plan: Plan,
    pub writers: Writers,
    pub owner_kind: Option<String>,
    pub variant: Option<String>,
    /// `None` if there is no owner to touch.
    pub owner: Option<Owner>,
    owner_uid: Option<String>,
}

/// Returns the targets, and a message for each object or kind that cannot be probed.
pub async fn find(
    api: &Api,
    mut config: Config,
    namespace: String,
    key: Option<Key>,
    args: &Args,
) -> Result<(Vec<Target>, Vec<String>)> {
    if !args.kinds.is_empty() {
        config.watch.kinds.clone_from(&args.kinds);
    }
    let selection =
        Selection::read(api.clone(), config, &ManifestArgs::default(), namespace.clone(), key.clone()).await?;
    let survey = selection.survey_namespace().await?;
    let query = survey.query();
    if let Some(key) = key.as_ref().filter(|key| query.inspection(key).is_none()) {
        return Err(selection::not_found(&survey, key));
    }
    let unlisted = query.unlisted_kinds();
    let unlisted =
        unlisted.map(|(id, health)| (id.to_string(), health.to_string())).chain(query.kinds().unresolved.clone());
    let mut problems = Vec::from_iter(unlisted.map(|(kind, why)| format!("cannot probe {kind}: {why}")));
    let mut targets = Vec::new();
    for inspection in query.inspections().filter(|it| key.as_ref().is_none_or(|key| key == it.key)) {
        let target = match survey.explain(inspection.key) {
            Ok(it)
                if key.is_none()
                    && (it.comparison.owner_kind.is_none() || !it.is_present || it.key.kind.is_secret()) =>
            {
                continue;
            }
            Ok(judgement) => target(&survey, judgement, args).await,
            Err(error) => Err(error),
        };
        match target {
            Ok(target) => targets.push(target),
            Err(error) if key.is_some() => return Err(error),
            Err(error) => problems.push(format!("{error:#}")),
        }
    }
    if targets.is_empty() && problems.is_empty() {
        let kinds = Vec::from_iter(query.audited_kinds().iter().map(ToString::to_string)).join(", ");
        bail!("nothing in {namespace} has an owner, among these kinds: {kinds}. --kinds names others");
    }
    Ok((targets, problems))
}

async fn target(survey: &Survey, judgement: Judgement, args: &Args) -> Result<Target> {
    let (query, key, live) = (survey.query(), &judgement.key, &judgement.live);
    if key.kind.is_secret() {
        bail!("{key} is not probed, since a Secret's values are never stored or written");
    }
    if !judgement.is_present || live.object.metadata.deletion_timestamp.is_some() {
        bail!("{key} is missing or being deleted");
    }
    let found = owner(survey, &judgement).await.with_context(|| format!("cannot touch the owner of {key}"))?;
    let (owner, owners_object) = found.unzip();
    let owners_object = owners_object.unwrap_or_default();
    let autoscaled = key.kind.discovered().and_then(|kind| kind.replicas()).filter(|_| query.is_autoscaled(key));
    let writers = Writers { authors: query.authors(&judgement), roles: query.config().roles(), autoscaled };
    let mut plan = Plan::of(&Subject {
        live,
        watched: &query.config().watched(),
        is_authors: &|path| live.owners(path).iter().any(|entry| writers.authors.contains(&entry.manager)),
        owners_selector: &owners_object.spec["selector"],
        is_autoscaled: query.is_autoscaled(key),
    });
    narrow(&mut plan, args);
    Ok(Target {
        owner_uid: owner.as_ref().map(|_| owners_object.metadata.uid),
        variant: judgement.comparison.variant(live),
        owner_kind: judgement.comparison.owner_kind,
        planned: judgement.live,
        key: judgement.key,
        plan,
        writers,
        owner,
    })
}

/// Keeps to the fields that were asked for.
fn narrow(plan: &mut Plan, Args { fields, skip, .. }: &Args) {
    let is_wanted = |path: &Path| {
        (fields.is_empty() || fields.iter().any(|field| field.matches(path))) && !skip.iter().any(|it| it.matches(path))
    };
    plan.edits.retain(|edit| is_wanted(&edit.path));
    plan.skipped.retain(|(path, _)| is_wanted(path) || fields.iter().any(|field| path.contains(field)));
    let excess = plan.edits.split_off(plan.edits.len().min(MAX_EDITS));
    plan.skipped.extend(
        excess.into_iter().map(|edit| (edit.path, "it is past the limit for one object; name it with --field")),
    );
}

async fn owner(
    survey: &Survey,
    Judgement { key, live, comparison, .. }: &Judgement,
) -> Result<Option<(Owner, Object)>> {
    let (api, roles) = (&survey.api, survey.query().config().roles());
    let by_reference = roles.acting_owners(&live.object).next().map(|owner| owner.target(&key.namespace));
    let by_label = || {
        let reference = comparison.readings.owner().filter(|_| comparison.owner_kind.is_some())?;
        Some((reference.clone(), Owner::listed_version(api, reference)?))
    };
    let Some((reference, version)) = by_reference.map(|(it, version)| (it, version.to_owned())).or_else(by_label)
    else {
        return Ok(None);
    };
    let Reference { kind, name, .. } = reference.clone();
    let owner =
        Owner::locate(api, &key.namespace, OwnerName { group: kind.group, version, kind: kind.kind, name }).await?;
    if let Some(owner) = owner
        && let Some(object) = owner.read(api).await?
    {
        owner.try_touch(api).await?;
        return Ok(Some((owner, object)));
    }
    output::warning(&format!("{reference}, the owner of {key}, does not exist"));
    Ok(None)
}

/// Objects with the same owner, or of which one owns the other, have to take turns. A reconcile that one of them
/// causes would otherwise heal the other's edit.
pub fn groups(targets: &[Target]) -> Vec<Vec<&Target>> {
    let mut groups: Vec<(BTreeSet<&String>, Vec<&Target>)> = Vec::new();
    for target in targets.iter().filter(|target| !target.plan.edits.is_empty()) {
        let mut uids = BTreeSet::from_iter(target.owner_uid.iter().chain([&target.planned.object.metadata.uid]));
        let related = Vec::from_iter(groups.extract_if(.., |(theirs, _)| !theirs.is_disjoint(&uids)));
        let mut members = Vec::new();
        for (theirs, others) in related {
            uids.extend(theirs);
            members.extend(others);
        }
        members.push(target);
        groups.push((uids, members));
    }
    groups.into_iter().map(|(_, members)| members).collect()
}
