//! `check -o text`

use crate::cli::output::Output;
use crate::engine::{Inspection, Status};
use crate::model::Source;
use crate::model::text::{shorten, show};

/// Wider values would push the last columns off the screen; `-o diff` and `-o json` show them whole.
const MAX_CELL_BYTES: usize = 60;

pub fn print(objects: &[Inspection<'_>], out: &mut Output) {
    let rows: Vec<_> = objects.iter().flat_map(rows).collect();
    if !rows.is_empty() {
        out.table(["NAMESPACE", "OBJECT", "FIELD", "EXPECTED", "ACTUAL", "ACTOR", "SOURCE"], rows);
        out.line("");
    }
}

fn rows(object: &Inspection<'_>) -> Vec<[String; 7]> {
    let key = object.key;
    let row = |field: String, expected: &str, actual: &str, actor: String, source: Option<Source>| {
        let [expected, actual] = [expected, actual].map(|value| shorten(value, MAX_CELL_BYTES).into_owned());
        let name = format!("{}/{}", key.kind.names().short, key.name);
        [key.namespace.to_string(), name, field, expected, actual, actor, source.map_or("-", Source::word).to_owned()]
    };
    if object.status == Status::Missing {
        return vec![row("-".to_owned(), "present", "missing", "unknown".to_owned(), object.source)];
    }
    let findings = object.findings.iter();
    findings
        .map(|f| {
            row(f.path.to_string(), &f.expected.to_string(), &show(f.actual.as_ref()), f.actor_name(), Some(f.source))
        })
        .collect()
}

/// What a table cannot hold: why an object could not be judged, what exposes it, and why it may stay as it is.
pub fn problems<'a>(objects: &'a [Inspection<'_>]) -> impl Iterator<Item = String> + 'a {
    objects.iter().flat_map(|object| {
        let unknown = object.problem.iter().map(|problem| format!("unknown: {}: {problem}", object.key));
        let immutable = object.findings.iter().filter_map(|finding| Some((&finding.path, finding.immutable.as_ref()?)));
        let immutable = immutable.map(|(path, why)| format!("immutable: {}: {path}: {why}", object.key));
        let exposing = object.findings.iter().filter(|finding| finding.exposes).map(|it| it.path.to_string());
        let exposed =
            exposing.reduce(|all, path| all + ", " + &path).map(|paths| format!("exposed: {}: {paths}", object.key));
        unknown.chain(exposed).chain(immutable).chain(object.hint.map(|hint| format!("hint: {}: {hint}", object.key)))
    })
}
