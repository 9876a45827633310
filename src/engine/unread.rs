//! Finds the source that would speak for an object if it could be read.

use std::sync::Arc;

use super::context::Context;
use super::judgement::Judgement;
use crate::intent::helm::{self, ReleaseId};
use crate::model::Source;
use crate::model::text::printable;
use crate::records::RecordKind;
use crate::watch::{Health, Topic};

/// A source that may say more of an object than the one that it was judged by.
pub struct UnreadSource {
    pub source: Source,
    /// What cannot be read and why, safe to print.
    pub reason: String,
}

pub fn find(context: Context<'_>, judgement: &Judgement) -> Option<UnreadSource> {
    let own = judgement.comparison.resolved.source();
    let outranks = |source: Source| own.is_none_or(|own| source < own);
    let unread = |source, reason: Option<String>| reason.map(|reason| UnreadSource { source, reason });
    let release = || unread(Source::Helm, release(context, judgement).filter(|_| outranks(Source::Helm)));
    let owner = || unread(Source::Profile, owner(context, judgement).filter(|_| outranks(Source::Profile)));
    let baseline = || unread(Source::Baseline, baseline(context, judgement).filter(|_| own == Some(Source::Baseline)));
    release().or_else(owner).or_else(baseline)
}

fn release(context: Context<'_>, Judgement { live, comparison, .. }: &Judgement) -> Option<String> {
    let was_read = comparison.resolved.release.is_some() || comparison.resolved.successor.is_some();
    if was_read || !context.view.config().intent.helm {
        return None;
    }
    let ReleaseId { namespace, name } = ReleaseId::of(&live.object)?;
    let watches = context.view.watches();
    let mut places = helm::flux_namespace(&live.object).map(Arc::from).into_iter().chain([namespace]);
    let place = places.find(|place| !watches.is_listed(Topic::Releases, place))?;
    let why = match watches.get(&watches.id(Topic::Releases, &place)) {
        Some(watch) => watch.health().to_string(),
        None => "it is in another namespace, which only `driftwarden check -A` reads".to_owned(),
    };
    Some(format!("the Helm release {}/{} cannot be read: {why}", printable(&place), printable(&name)))
}

fn owner(context: Context<'_>, judgement: &Judgement) -> Option<String> {
    let reference = judgement.comparison.readings.unreadable.as_ref()?;
    let health = failure(context, Topic::Related(Arc::new(reference.kind.clone())), &reference.namespace)?;
    Some(format!("{reference}, which its profile needs, cannot be read: {health}"))
}

fn baseline(context: Context<'_>, judgement: &Judgement) -> Option<String> {
    let health = failure(context, Topic::Records(RecordKind::Baseline), &judgement.key.namespace)?;
    Some(format!("its stored Baseline cannot be read: {health}"))
}

/// A kind that the server does not have hides nothing.
fn failure<'a>(context: Context<'a>, topic: Topic, namespace: &str) -> Option<&'a Health> {
    let watches = context.view.watches();
    let watch = watches.get(&watches.id(topic, &namespace.into()))?;
    Some(watch.health()).filter(|health| !watch.has_content() && **health != Health::NotServed)
}
