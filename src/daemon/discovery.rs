//! Follows the kinds that `watch.kinds` stands for, as CRDs are installed, changed and removed.
//!
//! It polls discovery, which everyone may read. A watch of CRDs would need a right of its own, and miss aggregated APIs.

use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::Message;
use crate::cluster::kinds::Resolver;
use crate::kinds::{Kind, Kinds};

const PERIOD: Duration = Duration::from_secs(5);

/// The receiver gets each change after the daemon has, so that no manifest arrives ahead of its kind.
pub(super) fn follow(mut resolver: Resolver, first: Kinds, messages: mpsc::Sender<Message>) -> watch::Receiver<Kinds> {
    log_changes(&Kinds::default(), &first);
    let (latest, receiver) = watch::channel(first.clone());
    tokio::spawn(async move {
        let (mut known, mut is_failing) = (first, false);
        while resolver.needs_discovery() && !messages.is_closed() {
            tokio::time::sleep(PERIOD).await;
            let result = resolver.resolve().await;
            let was_failing = std::mem::replace(&mut is_failing, result.is_err());
            match result {
                Ok(kinds) if !kinds.has_definitions_of(&known) || kinds.unresolved != known.unresolved => {
                    log_changes(&known, &kinds);
                    _ = messages.send(Message::Discovered(kinds.clone())).await;
                    latest.send_replace(kinds.clone());
                    known = kinds;
                }
                Err(error) if !was_failing => tracing::warn!("discovery fails, so no new kind is seen: {error}"),
                _ => {}
            }
        }
    });
    receiver
}

fn log_changes(earlier: &Kinds, later: &Kinds) {
    let only_in =
        |own: &Kinds, other: &Kinds| names(own.discovered().iter().filter(|kind| other.current(**kind).is_none()));
    if let Some(kinds) = only_in(later, earlier) {
        tracing::info!("found these kinds: {kinds}");
    }
    if let Some(kinds) = only_in(earlier, later) {
        tracing::warn!("the server no longer has these kinds: {kinds}");
    }
    let is_changed = |kind: &&Kind| earlier.current(**kind).is_some_and(|known| !known.has_definition_of(**kind));
    if let Some(kinds) = names(later.discovered().iter().filter(is_changed)) {
        tracing::info!("these kinds have changed: {kinds}");
    }
    for (name, why) in later.unresolved.iter().filter(|(name, why)| earlier.unresolved.get(*name) != Some(why)) {
        tracing::warn!("cannot audit {name} for now: {why}");
    }
}

fn names<'a>(kinds: impl Iterator<Item = &'a Kind>) -> Option<String> {
    kinds.map(ToString::to_string).reduce(|all, kind| format!("{all}, {kind}"))
}
