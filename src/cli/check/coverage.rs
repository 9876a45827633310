//! What a check looked at and what it could not, so that a pass never hides a blind spot.

use std::collections::BTreeMap;

use serde::Serialize;

use super::report::Verdict;
use crate::cli::output::count;
use crate::cli::survey::Survey;
use crate::cluster;
use crate::config::Selector;
use crate::manifests::LeftOut;
use crate::model::Source;
use crate::records::RecordKind;
use crate::watch::{Health, Topic};

#[derive(Default, Serialize)]
pub struct Coverage {
    pub by_source: BTreeMap<Source, usize>,
    /// Objects whose baseline was learned just now, so that an earlier removal cannot show.
    pub no_history: usize,
    pub unmanaged: usize,
    pub unseen: Vec<String>,
    pub skipped: Vec<Skip>,
    /// Something that was asked for could not be listed, or some intent was unreadable.
    #[serde(skip)]
    pub is_incomplete: bool,
}

/// Objects that were left out for one reason.
#[derive(Serialize)]
pub struct Skip {
    pub count: usize,
    /// It follows the count in a sentence, and ends with how to include them.
    pub reason: String,
}

#[derive(Default)]
pub struct Skipped {
    left_out: LeftOut,
    /// By namespace.
    pub switched_off: BTreeMap<String, usize>,
    pub by_selector: usize,
    /// Declared, and not among the named objects or kinds.
    pub by_selection: usize,
}

impl Skipped {
    pub fn of_manifests(left_out: &LeftOut) -> Self {
        Self { left_out: left_out.clone(), ..Self::default() }
    }

    pub fn in_words(&self, selector: &Selector, is_selector_a_flag: bool) -> Vec<Skip> {
        let Self { left_out: LeftOut { other_kinds, patches }, switched_off, by_selector, by_selection } = self;
        let kinds = most_common(other_kinds, |kind, number| format!("{number} {kind}"));
        let namespaces = most_common(switched_off, |name, _| name.to_owned());
        let remedy = if is_selector_a_flag { "leave out -l" } else { "change watch.selector" };
        let skips = [
            (other_kinds.values().sum(), format!("of other kinds ({kinds}); --kinds @all checks them too")),
            (*patches, "written as a patch; render the folder first, and pass the result with -f -".to_owned()),
            (switched_off.values().sum(), format!("where the mode is off ({namespaces}); -n checks such a namespace")),
            (*by_selector, format!("not matching {selector}; {remedy} to include them")),
            (*by_selection, "declared and not asked for; leave out OBJECT and --kinds to include them".to_owned()),
        ];
        skips.into_iter().filter(|(count, _)| *count > 0).map(|(count, reason)| Skip { count, reason }).collect()
    }
}

fn most_common(counts: &BTreeMap<String, usize>, describe: fn(&str, usize) -> String) -> String {
    const SHOWN: usize = 6;
    let mut all: Vec<_> = counts.iter().collect();
    all.sort_by_key(|(_, number)| std::cmp::Reverse(**number));
    let mut parts: Vec<_> = all.iter().take(SHOWN).map(|(name, number)| describe(name, **number)).collect();
    if all.len() > SHOWN {
        parts.push("and more".to_owned());
    }
    parts.join(", ")
}

impl Coverage {
    pub fn new(survey: &Survey, objects: &[Verdict], unmanaged: usize, events_error: Option<&cluster::Error>) -> Self {
        let mut by_source = BTreeMap::new();
        for source in objects.iter().filter_map(|object| object.source) {
            *by_source.entry(source).or_default() += 1;
        }
        let no_history = objects.iter().filter(|object| object.lacks_history).count();
        let mut unseen = survey.unreadable.clone();
        unseen.extend(survey.query().kinds().unresolved.iter().map(|(name, why)| format!("{name} ({why})")));
        let is_incomplete = !unseen.is_empty();
        for (id, health) in survey.query().unseen() {
            let consequence = match (&id.topic, health) {
                (Topic::Objects(kind), Health::Forbidden) if id.namespace.is_none() && kind.is_namespaced() => {
                    "name a namespace with -n"
                }
                (Topic::Objects(_), _) => "they were not checked",
                (Topic::Autoscalers, _) => "an HPA's scaling may show as drift",
                (Topic::Releases, _) => "Helm's objects were judged by the next source",
                (Topic::Records(RecordKind::Baseline), _) if no_history > 0 => "no stored baseline was read",
                (Topic::Related(_), Health::Forbidden | Health::Stale(_)) => "their children were judged without them",
                _ => continue,
            };
            unseen.push(format!("{id} ({health}); {consequence}"));
        }
        if let Some(error) = events_error {
            let health = if error.is_forbidden() { Health::Forbidden } else { Health::Stale(error.to_string()) };
            unseen.push(format!("events ({health}); deletions are not shown"));
        }
        Self { by_source, no_history, unmanaged, unseen, skipped: Vec::new(), is_incomplete }
    }

    pub fn add_blind_spot(&mut self, what: String) {
        self.unseen.push(what);
        self.is_incomplete = true;
    }

    pub fn lines(&self) -> Vec<String> {
        let mut parts: Vec<_> = self.by_source.iter().map(|(source, number)| format!("{number} by {source}")).collect();
        parts.push(format!("{} with no history", self.no_history));
        parts.push(format!("{} unmanaged", self.unmanaged));
        let skipped =
            self.skipped.iter().map(|skip| format!("Skipped {} {}.", count(skip.count, "object"), skip.reason));
        let unseen = self.unseen.iter().map(|what| format!("Could not see: {what}"));
        [format!("Coverage: {}.", parts.join(", "))].into_iter().chain(skipped).chain(unseen).collect()
    }
}
