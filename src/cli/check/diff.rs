//! `check -o diff`: the object without its drift against the object as it is, so that only drift shows.

use std::time::Duration;

use anstyle::Style;
use anyhow::Result;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::report::Verdict;
use crate::cli::output::{BOLD, CYAN, GREEN, Output, RED};
use crate::cli::survey::Survey;
use crate::drift::{Cause, Finding};
use crate::engine::Status;

pub fn print(survey: &Survey, verdict: &Verdict, prefix: &str, out: &mut Output) -> Result<()> {
    let Verdict { key, status, findings, .. } = verdict;
    let judgement = survey.explain(key)?;
    let Some(intent) = judgement.intent() else { return Ok(()) };
    let (intended, live) = if *status == Status::Missing {
        (yaml(judgement.comparison.intended.value().clone())?, String::new())
    } else {
        (yaml(judgement.without(&Vec::from_iter(findings)))?, yaml(judgement.live.normalized.value().clone())?)
    };
    let edits = findings.iter().filter(|finding| finding.cause == Cause::Edited);
    let actors: std::collections::BTreeSet<_> = edits.map(Finding::actor_name).collect();
    let by = if *status == Status::Missing {
        "missing".to_owned()
    } else if actors.is_empty() {
        "live, where the intent has not been applied".to_owned()
    } else {
        format!("live, changed by {}", Vec::from_iter(actors).join(", "))
    };
    out.styled(BOLD, format!("--- {prefix}{key} ({}: {})\n+++ {prefix}{key} ({by})", intent.source, intent.origin));

    let (intended, live): (Vec<_>, Vec<_>) = (intended.lines().collect(), live.lines().collect());
    for hunk in compare(&intended, &live).unified_diff().iter_hunks() {
        out.styled(CYAN, hunk.header());
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            out.styled(style, format!("{}{}", change.tag(), change.value()));
        }
    }
    out.line("");
    Ok(())
}

/// Past the timeout the diff is still correct, but may be longer than it has to be.
fn compare<'a>(old: &[&'a str], new: &[&'a str]) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(old, new)
}

fn yaml(mut normalized: Value) -> Result<String> {
    if let Value::Object(annotations) = &mut normalized["metadata"]["annotations"] {
        annotations.retain(|key, _| !crate::intent::is_bookkeeping(key));
    }
    Ok(serde_saphyr::to_string(&normalized)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_changes_get_hunks_of_their_own_with_three_lines_around() {
        let headers = |old: &str, new: &str| {
            let [old, new] = [old, new].map(|text| text.split_whitespace().collect::<Vec<_>>());
            compare(&old, &new).unified_diff().iter_hunks().map(|hunk| hunk.header().to_string()).collect::<Vec<_>>()
        };
        assert_eq!(headers("a b c d e f g h i j", "A b c d e f g h i"), ["@@ -1,4 +1,4 @@", "@@ -7,4 +7,3 @@"]);
        assert_eq!(headers("a b", ""), ["@@ -1,2 +0,0 @@"]);
        assert!(headers("a b", "a b").is_empty() && headers("", "").is_empty());
    }
}
