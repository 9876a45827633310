//! What a probe has found. Its JSON keys are a promise to scripts: add to them, never rename one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::targets::Target;
use crate::cli::output::count;
use crate::kinds::Key;
use crate::model::duration::{Duration, elapsed};
use crate::model::text::shell_word;
use crate::model::{Healing, Path};
use crate::probe::{Edit, KEY, Operation};
use crate::report::{self, Discrepancy, NO_OWNER, Place, Verdict};

const LONGEST_PATCH: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Healed,
    OnReconcile,
    Never,
    Refused,
}

impl Outcome {
    /// Whether the operator left the edit alone at first, so that its owner was touched.
    pub fn follows_a_touch(self) -> bool {
        matches!(self, Self::OnReconcile | Self::Never)
    }

    fn healing(self) -> Option<Healing> {
        match self {
            Self::Healed => Some(Healing::InTime),
            Self::OnReconcile => Some(Healing::OnReconcile),
            Self::Never => Some(Healing::Never),
            Self::Refused => None,
        }
    }
}

#[derive(Serialize)]
pub struct FieldResult {
    pub path: Path,
    pub edit: Operation,
    pub result: Outcome,
    /// From the edit, or for `on-reconcile` from the touch.
    pub seconds: Option<f64>,
    /// Why it was refused.
    pub reason: Option<String>,
    /// They reproduce a gap.
    pub commands: Vec<String>,
    #[serde(skip)]
    pub pattern: Path,
}

impl FieldResult {
    /// `documents` are the object before and after the edit.
    pub fn new(target: &Target, edit: &Edit, result: Outcome, seconds: Option<f64>, documents: [&Value; 2]) -> Self {
        let commands = if result.follows_a_touch() { commands(target, edit, result, documents) } else { Vec::new() };
        Self { result, seconds, reason: None, commands, ..Self::refused(edit, String::new()) }
    }

    pub fn refused(edit: &Edit, reason: String) -> Self {
        Self {
            path: edit.path.clone(),
            edit: edit.operation,
            result: Outcome::Refused,
            seconds: None,
            reason: Some(reason),
            commands: Vec::new(),
            pattern: edit.pattern(),
        }
    }

    /// `healed, 12 ms`
    pub fn cell(&self) -> String {
        let word = self.result.healing().map_or("refused", Healing::word);
        self.seconds.map_or_else(|| word.to_owned(), |seconds| format!("{word}, {}", elapsed(seconds)))
    }
}

/// A JSON patch has only the edited value, where a merge patch would put a whole list into a public bug report.
fn commands(
    Target { key, owner, .. }: &Target,
    edit: &Edit,
    result: Outcome,
    [before, after]: [&Value; 2],
) -> Vec<String> {
    let kubectl = format!("kubectl -n {}", key.namespace);
    let object = shell_word(&format!("{}/{}", key.kind.resource_name(), key.name));
    let patch = |from, to| match json!(json_patch::diff(from, to)).to_string() {
        // A ConfigMap's entry may be a whole configuration file.
        text if text.len() > LONGEST_PATCH || text.contains("\\n") => {
            format!("{kubectl} edit {object}  # {} {}", edit.operation.word(), edit.path)
        }
        text => format!("{kubectl} patch {object} --type=json -p {}", shell_word(&text)),
    };
    let mut commands = vec![patch(before, after), format!("{kubectl} get {object} -o yaml  # the edit stays")];
    if let Some(owner) = owner {
        let owner = shell_word(&format!("{}/{}", owner.resource, owner.name.name));
        let then = if result == Outcome::Never { "it still does" } else { "only now is it healed" };
        commands.extend([
            format!("{kubectl} annotate {owner} {KEY}=1"),
            format!("{kubectl} get {object} -o yaml  # {then}"),
            format!("{kubectl} annotate {owner} {KEY}-"),
        ]);
    }
    commands.extend((result == Outcome::Never).then(|| patch(after, before) + "  # takes the edit back"));
    commands
}

#[derive(Serialize)]
pub struct ObjectResult {
    #[serde(skip)]
    pub key: Key,
    kind: &'static str,
    namespace: String,
    name: String,
    pub owner_kind: String,
    pub variant: Option<String>,
    pub fields: Vec<FieldResult>,
    skipped: Vec<Value>,
    /// Why the rest of its edits were not made.
    pub stopped: Option<String>,
}

impl ObjectResult {
    pub fn new(Target { key, owner_kind, variant, plan, .. }: &Target) -> Self {
        Self {
            key: key.clone(),
            kind: key.kind.title(),
            namespace: key.namespace.to_string(),
            name: key.name.to_string(),
            owner_kind: owner_kind.as_deref().unwrap_or(NO_OWNER).to_owned(),
            variant: variant.clone(),
            fields: Vec::new(),
            skipped: plan.skipped.iter().map(|(path, reason)| json!({"path": path, "reason": reason})).collect(),
            stopped: None,
        }
    }
}

#[derive(Serialize)]
pub struct Results {
    pub discrepancies: Vec<Discrepancy>,
    pub objects: Vec<ObjectResult>,
    pub timeout: Duration,
}

/// The results for the objects of one kind, with a row for each edit and a column for each object.
pub struct Matrix {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Results {
    pub fn new(mut objects: Vec<ObjectResult>, timeout: Duration) -> Self {
        objects.sort_by(|a, b| (a.key.kind, &a.name).cmp(&(b.key.kind, &b.name)));
        let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
        for object in objects.iter().filter(|object| object.owner_kind != NO_OWNER) {
            for FieldResult { pattern, edit, result, .. } in &object.fields {
                let place = Place {
                    owner_kind: object.owner_kind.clone(),
                    field: if *edit == Operation::Change {
                        pattern.to_string()
                    } else {
                        format!("{pattern} ({})", edit.word())
                    },
                    kind: object.kind.to_owned(),
                    variant: Some(object.variant.as_ref().unwrap_or(&object.name).clone()),
                };
                seen.entry(place).or_default().extend(result.healing());
            }
        }
        let discrepancies =
            report::discrepancies(seen.iter().filter_map(|(place, seen)| Some((place, Verdict::of(seen)?))));
        Self { discrepancies, objects, timeout }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&ObjectResult, &FieldResult)> {
        self.objects.iter().flat_map(|object| object.fields.iter().map(move |field| (object, field)))
    }

    pub fn matrices(&self) -> impl Iterator<Item = Matrix> {
        self.objects.chunk_by(|a, b| a.key.kind == b.key.kind).map(matrix).filter(|matrix| !matrix.rows.is_empty())
    }

    /// `9 edits of 2 objects: 7 healed, 2 never`
    pub fn totals(&self) -> String {
        let mut counts = BTreeMap::new();
        self.fields().for_each(|(_, field)| *counts.entry(field.result.healing()).or_insert(0) += 1);
        let words = counts.into_iter().map(|(it, count)| format!("{count} {}", it.map_or("refused", Healing::word)));
        let results = words.reduce(|all, one| format!("{all}, {one}")).unwrap_or("no result".to_owned());
        let (edits, objects) = (count(self.fields().count(), "edit"), count(self.objects.len(), "object"));
        format!("{edits} of {objects}, with a timeout of {}: {results}.", self.timeout)
    }
}

fn matrix(objects: &[ObjectResult]) -> Matrix {
    let mut rows = BTreeMap::<_, (BTreeSet<&Path>, Vec<String>)>::new();
    for (column, object) in objects.iter().enumerate() {
        for field in &object.fields {
            let row = rows.entry((&field.pattern, field.edit));
            let (paths, cells) = row.or_insert_with(|| (BTreeSet::new(), vec!["-".to_owned(); objects.len()]));
            paths.insert(&field.path);
            cells[column] = field.cell();
        }
    }
    let rows = rows.into_iter().map(|((pattern, edit), (paths, cells))| {
        let path = paths.first().filter(|_| paths.len() == 1).unwrap_or(&pattern);
        [vec![path.to_string(), edit.word().to_owned()], cells].concat()
    });
    let names = objects.iter().map(|object| object.key.short_name());
    Matrix { header: ["FIELD", "EDIT"].map(str::to_owned).into_iter().chain(names).collect(), rows: rows.collect() }
}
