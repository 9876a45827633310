//! `check -o diff`: the object without its drift against the object as it is, so that only drift shows.

use std::time::Duration;

use anstyle::Style;
use anyhow::Result;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::cli::output::{BOLD, CYAN, GREEN, Output, RED};
use crate::cli::survey::Survey;
use crate::engine::Status;
use crate::model::Key;

pub fn print(survey: &mut Survey, key: &Key, out: &mut Output) -> Result<()> {
    let verdict = survey.examine(key)?;
    let (Some(inspection), Some(intent)) = (survey.engine.inspection(key), verdict.intent()) else { return Ok(()) };
    let (intended, live) = if inspection.status == Status::Missing {
        (yaml(verdict.assessment.shape.clone())?, String::new())
    } else {
        (yaml(verdict.without(&inspection.findings))?, yaml(verdict.live.shape.clone())?)
    };
    let actors: std::collections::BTreeSet<_> =
        inspection.findings.iter().map(|finding| finding.actor_name()).collect();
    let by = if actors.is_empty() {
        "missing".to_owned()
    } else {
        format!("live, changed by {}", Vec::from_iter(actors).join(", "))
    };
    out.styled(BOLD, format!("--- {key} ({}: {})\n+++ {key} ({by})", intent.source, intent.origin));

    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&intended, &live);
    for hunk in diff.unified_diff().iter_hunks() {
        out.styled(CYAN, hunk.header());
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            out.styled(style, format!("{}{}", change.tag(), change.value().trim_end_matches('\n')));
        }
    }
    out.line("");
    Ok(())
}

fn yaml(mut shape: Value) -> Result<String> {
    if let Value::Object(annotations) = &mut shape["metadata"]["annotations"] {
        annotations.retain(|key, _| !crate::intent::is_bookkeeping(key));
    }
    Ok(serde_saphyr::to_string(&shape)?)
}
