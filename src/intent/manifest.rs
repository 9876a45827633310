//! Intent from manifest files: reading a file's text, and looking an object up among all that were read.

mod optional;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::declaration::check_type;
use super::{Answer, Declaration, Intent, Problem};
use crate::decode::{Document, SyntaxError, has_template_syntax};
use crate::kinds::{Key, Kind, Kinds, Strictness, Violation};
use crate::model::text::{printable, shorten};
use crate::model::{Packed, Source};

/// One object as a file declares it.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub file: Arc<str>,
    pub line: usize,
    pub document: Packed<Value>,
    /// False where the object may rightly be absent, as a hook's is after it has run.
    pub must_exist: bool,
    /// Why this is only the last good version, or one of two that disagree.
    pub broken: Option<Arc<str>>,
}

#[derive(Debug, Default)]
pub struct Manifests(HashMap<Key, Manifest>);

impl Manifests {
    /// Sets or removes an object's manifest, and says whether more than its place in the files has changed.
    pub fn replace(&mut self, key: &Key, manifest: Option<Manifest>) -> bool {
        let content = |manifest: &Manifest| (manifest.document.clone(), manifest.must_exist, manifest.broken.clone());
        let current = manifest.as_ref().map(content);
        let earlier = match manifest {
            Some(manifest) => self.0.insert(key.clone(), manifest),
            None => self.0.remove(key),
        };
        earlier.as_ref().map(content) != current
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = (Key, Manifest)> + use<> {
        std::mem::take(&mut self.0).into_iter()
    }

    pub(super) fn resolve(&self, key: &Key) -> Answer<Intent> {
        let Some(Manifest { file, line, document, must_exist, broken }) = self.0.get(key) else {
            return Answer::default();
        };
        let intent = Intent::new(Source::Manifest, format!("{file}:{line}"), document.get());
        let problem = |message: &Arc<str>| Problem { source: Source::Manifest, message: message.to_string() };
        let problems = broken.iter().map(problem).collect();
        Answer { found: Some(Intent { must_exist: *must_exist, ..intent }), problems, ..Answer::default() }
    }
}

/// What a document holds for us.
#[derive(Debug)]
pub enum Item {
    Whole(Key, Manifest),
    /// Part of an object, which must never be taken for all of it.
    Patch {
        line: usize,
        reason: String,
    },
    /// An object of this kind, which is not audited. The name is safe to print.
    OtherKind(String),
    /// What to say of a field or an object that is not compared.
    Note {
        line: usize,
        message: String,
    },
}

/// Reads one document of `file`. `namespace` fills in where the document names none.
pub fn read(
    file: &Arc<str>,
    document: &Document<'_>,
    namespace: &str,
    kinds: &Kinds,
) -> Result<Vec<Item>, SyntaxError> {
    let explain = |error: SyntaxError| {
        let line = |number: usize| document.text.lines().nth(number.checked_sub(document.line)?);
        // YAML takes a leading `%{ if }` for a directive, and complains about the line after it.
        let directive = line(error.line - 1).filter(|before| before.starts_with('%'));
        let is_template = line(error.line).into_iter().chain(directive).any(has_template_syntax);
        let message = "this is a template placeholder; render the file first".to_owned();
        if is_template { SyntaxError { message, ..error } } else { error }
    };
    let locate = |v: Violation| SyntaxError { line: document.line_of(&v.near), message: v.message };
    let value = document.value().map_err(explain)?;
    check_type(&value).map_err(locate)?;
    let candidates = Declaration::candidates(value, kinds);
    let line = if candidates.iter().any(|(kind, _)| kind.is_some()) { document.line_of("kind") } else { document.line };
    let mut notes = Vec::new();
    let item = |(kind, manifest): (Option<Kind>, Value)| {
        let Some(kind) = kind else { return Ok(Item::OtherKind(name_of_kind(&manifest))) };
        if has_directive(&manifest) {
            return Ok(Item::Patch { line, reason: format!("this {kind} has a $patch directive") });
        }
        let metadata = &manifest["metadata"];
        if kind.is_discovered() && metadata["name"].is_null() && metadata["generateName"].is_string() {
            return Ok(Item::Note {
                line,
                message: format!("this {kind} has a generated name, so it is not compared"),
            });
        }
        let declaration = Declaration::read(kind, manifest, namespace, Strictness::Checked).map_err(locate)?;
        notes.extend(declaration.dropped.first().map(|path| Item::Note {
            line: document.line_of(path.leaf()),
            message: format!("the server would drop {path} from {}, so it is not compared", declaration.key),
        }));
        let Declaration { key, document, .. } = declaration;
        Ok(match kind.missing_required_field(&document) {
            Some(field) => Item::Patch { line, reason: format!("{key} has no {field}") },
            None => {
                let (must_exist, document) = (!optional::is_optional(&document), Packed::new(&document));
                Item::Whole(key, Manifest { file: Arc::clone(file), line, document, must_exist, broken: None })
            }
        })
    };
    let items: Vec<_> = candidates.into_iter().map(item).collect::<Result<_, _>>()?;
    Ok(items.into_iter().chain(notes).collect())
}

/// A namesake of an audited kind, such as Knative's Service, is told apart by its group.
fn name_of_kind(manifest: &Value) -> String {
    let [version, kind] = ["apiVersion", "kind"].map(|name| manifest[name].as_str().unwrap_or_default());
    let group = version.split_once('/').map(|(group, _)| group).filter(|_| kind.parse::<Kind>().is_ok());
    let name = group.map_or_else(|| kind.to_owned(), |group| format!("{kind}.{group}"));
    printable(&shorten(&name, 80)).into_owned()
}

/// Whether a strategic merge directive, such as `$patch: delete`, stands anywhere in `value`.
pub fn has_directive(value: &Value) -> bool {
    const DIRECTIVES: [&str; 4] = ["$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"];
    let is_directive = |name: &str| DIRECTIVES.iter().any(|directive| name.starts_with(directive));
    match value {
        Value::Object(members) => members.iter().any(|(name, value)| is_directive(name) || has_directive(value)),
        Value::Array(items) => items.iter().any(has_directive),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::split;

    const HEAD: &str = "# a comment\n---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\n";

    fn read_all(text: &str) -> Result<Vec<Item>, SyntaxError> {
        let items = split(text)
            .iter()
            .map(|d| read(&"f".into(), d, "shop", &Kinds::default()))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(items.into_iter().flatten().collect())
    }

    #[test]
    fn mistakes_name_their_line() {
        for (tail, line, message) in [
            ("spec:\n  tpye: NodePort\n", 8, "unknown field spec.tpye; did you mean `type`?"),
            ("spec:\n  ports:\n  - port: \"80\"\n", 9, "spec.ports[0].port must be a whole number"),
            ("spec:\n  type: ${TYPE}\n", 8, "template placeholder"),
            ("spec:\n  type: {{ .Values.type }}\n", 8, "template placeholder"),
            ("%{ if exposed }\nspec: {}\n%{ endif }\n", 7, "template placeholder"),
            ("  annotations:\n    ${DOMAIN}/team: a\n", 8, "template placeholder"),
            ("  labels:\n    version: 1.2\n", 8, "must be a string (quote it)"),
            ("  namespace: NAMESPACE\n", 7, "is not a Kubernetes name"),
            ("  namepsace: db\n", 7, "unknown field metadata.namepsace; did you mean `namespace`?"),
            ("sepc: {}\n", 7, "did you mean `spec`?"),
        ] {
            let error = read_all(&format!("{HEAD}{tail}")).unwrap_err();
            assert!(error.line == line && error.message.contains(message), "{tail:?} gave {error}");
        }
    }

    #[test]
    fn a_slip_in_the_type_does_not_hide_an_object() {
        for (from, to, line) in
            [("Service", "service", 4), ("Service", "Servcie", 4), ("v1", "apps/v1", 3), ("kind", "Kind", 3)]
        {
            let error = read_all(&format!("{}spec: {{}}", HEAD.replace(from, to))).unwrap_err();
            assert_eq!(error.line, line, "{to}: {error}");
        }
        for (from, to, name) in
            [("Service", "Secret", "Secret"), ("v1", "serving.knative.dev/v1", "Service.serving.knative.dev")]
        {
            let items = read_all(&format!("{}spec: {{}}", HEAD.replace(from, to))).unwrap();
            assert!(matches!(&items[..], [Item::OtherKind(kind)] if kind == name), "{items:?}");
        }
    }

    #[test]
    fn parts_of_objects_are_patches() {
        for tail in ["spec: {type: NodePort}", "$patch: delete", "spec: {ports: [{port: 1, $patch: delete}]}"] {
            assert!(matches!(read_all(&format!("{HEAD}{tail}")).unwrap()[..], [Item::Patch { line: 4, .. }]), "{tail}");
        }
    }

    #[test]
    fn a_hook_with_a_generated_name_is_only_noted() {
        let kinds = Kinds::with(crate::fixtures::discovered("batch", "Job"));
        let job = "{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-}}";
        let items = read(&"f".into(), &split(job)[0], "shop", &kinds).unwrap();
        assert!(matches!(&items[..], [Item::Note { message, .. }] if message.contains("generated name")), "{items:?}");
    }

    #[test]
    fn what_is_not_ours_is_skipped() {
        for text in ["apiVersion: serving.knative.dev/v1\nkind: Service", "replicas: 3", "- op: add", "just text", ""] {
            assert!(read_all(text).unwrap().is_empty(), "{text}");
        }
    }

    #[test]
    fn a_typed_list_lends_its_type_to_its_items() {
        let list = "{apiVersion: v1, kind: ServiceList, items: [{metadata: {name: a}, spec: {clusterIP: None}}]}";
        assert!(matches!(&read_all(list).unwrap()[..], [Item::Whole(key, _)] if key.to_string() == "Service shop/a"));
    }
}
