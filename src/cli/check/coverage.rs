//! What a check looked at and what it could not, so that a pass never hides a blind spot.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::cli::output::count;
use crate::cli::survey::Survey;
use crate::cluster;
use crate::engine::{Inspection, Status};
use crate::model::Source;
use crate::records::RecordKind;
use crate::watch::{Health, Topic};

#[derive(Serialize)]
pub struct Coverage {
    by_source: BTreeMap<Source, usize>,
    /// Objects whose baseline was learned just now, so that an earlier removal cannot show.
    no_history: usize,
    unmanaged: usize,
    unseen: Vec<String>,
    /// Nothing at all could be listed, or some intent was unreadable.
    #[serde(skip)]
    pub is_incomplete: bool,
}

impl Coverage {
    pub fn new(
        survey: &Survey,
        objects: &[Inspection<'_>],
        unmanaged: &[Inspection<'_>],
        events_error: Option<&cluster::Error>,
    ) -> Self {
        let mut by_source = BTreeMap::new();
        for source in objects.iter().filter_map(|object| object.source) {
            *by_source.entry(source).or_default() += 1;
        }
        let no_history = objects.iter().filter(|object| object.lacks_history).count();
        let mut unseen = survey.unreadable.clone();
        let mut is_incomplete = !unseen.is_empty();
        for (id, health) in survey.query().unseen() {
            let consequence = match (&id.topic, health) {
                (Topic::Objects(_), Health::Forbidden) if id.namespace.is_none() => "name a namespace with -n",
                (Topic::Objects(_), _) => "they were not checked",
                (Topic::Releases, _) => "Helm's objects were judged by the next source",
                (Topic::Records(RecordKind::Baseline), _) if no_history > 0 => "no stored baseline was read",
                (Topic::Related(_), Health::Forbidden | Health::Stale(_)) => "their children were judged without them",
                _ => continue,
            };
            is_incomplete |= matches!(id.topic, Topic::Objects(_)) && !survey.query().has_listed_objects();
            unseen.push(format!("{id} ({health}); {consequence}"));
        }
        if let Some(error) = events_error {
            let health = if error.is_forbidden() { Health::Forbidden } else { Health::Stale(error.to_string()) };
            unseen.push(format!("events ({health}); deletions are not shown"));
        }
        Self { by_source, no_history, unmanaged: unmanaged.len(), unseen, is_incomplete }
    }

    pub fn lines(&self, objects: &[Inspection<'_>]) -> Vec<String> {
        let words = [
            (Status::InSync, "in sync"),
            (Status::Drifted, "drifted"),
            (Status::Missing, "missing"),
            (Status::Unknown, "unknown"),
        ];
        let tally = words.map(|(status, word)| (objects.iter().filter(|object| object.status == status).count(), word));
        let tally: Vec<_> =
            tally.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")).collect();
        let checked = format!(
            "Checked {}{}{}.",
            count(objects.len(), "object"),
            if tally.is_empty() { "" } else { ": " },
            tally.join(", ")
        );

        let mut parts: Vec<_> = self.by_source.iter().map(|(source, number)| format!("{number} by {source}")).collect();
        parts.push(format!("{} with no history", self.no_history));
        parts.push(format!("{} unmanaged", self.unmanaged));
        let unseen = self.unseen.iter().map(|what| format!("Could not see: {what}"));
        [checked, format!("Coverage: {}.", parts.join(", "))].into_iter().chain(unseen).collect()
    }
}
