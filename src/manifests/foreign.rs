//! Tells from the text alone whether a file that cannot be parsed is another tool's, and so safe to skip.

use crate::decode::{self, has_template_syntax};
use crate::kinds::{Kinds, group_of};

/// Whether it is a template or a dialect, such as JSON with comments, that declares no audited object.
pub fn is_foreign(name: &str, text: &str, audited: &Kinds) -> bool {
    let is_dialect = (name.to_lowercase().ends_with(".json") || text.contains(" !")) && !text.contains("apiVersion");
    (has_template_syntax(text) || is_dialect) && !may_declare_our_kinds(text, audited)
}

pub fn may_declare_our_kinds(text: &str, audited: &Kinds) -> bool {
    decode::split(text)
        .iter()
        .any(|document| mentions_our_kinds(document.text, audited) && !is_of_another_kind(document.text, audited))
}

fn mentions_our_kinds(document: &str, audited: &Kinds) -> bool {
    let lines = document.lines().filter(|line| line.contains("kind") && !line.trim_start().starts_with('#'));
    lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric()))
        .any(|word| word == "List" || is_our_kind(word, audited))
}

fn is_our_kind(word: &str, audited: &Kinds) -> bool {
    let item = word.strip_suffix("List").unwrap_or(word);
    audited.all().any(|kind| kind.names().kind.eq_ignore_ascii_case(item))
}

/// A document of another kind may still refer to an audited one, as a route does to its backend.
fn is_of_another_kind(document: &str, audited: &Kinds) -> bool {
    let is_other_kind =
        |kind: &str| kind.chars().all(char::is_alphanumeric) && kind != "List" && !is_our_kind(kind, audited);
    // The groups of Services and HPAs have no dot.
    let is_ours = |version: &str| audited.all().any(|kind| kind.group() == group_of(version));
    let is_other_group =
        |version: &str| version.contains('.') && !is_ours(version) && !version.contains(['{', '(', '<', '[', '$']);
    let (kinds, versions) = (top_level(document, "kind:"), top_level(document, "apiVersion:"));
    !kinds.is_empty()
        && (kinds.into_iter().all(is_other_kind) || (!versions.is_empty() && versions.into_iter().all(is_other_group)))
}

/// Each value of a top-level key. The branches of a template can give it several.
fn top_level<'a>(document: &'a str, key: &str) -> Vec<&'a str> {
    let values = document.lines().filter_map(|line| line.strip_prefix(key));
    values.map(|value| value.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\''])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_is_foreign_unless_it_may_declare_an_audited_object() {
        let conditions =
            ["%{ if x }", "%{~ if x ~}", "{{- if .x }}", "{% if x %}", "<% if x %>", "% if x:", "[% IF x %]", "${x}"];
        for (body, expected) in [
            ("replicas: 3", true),
            ("apiVersion: v1\nkind: ConfigMap", true),
            ("apiVersion: v1\nkind: ServiceAccount\n# A kind of Service.", true),
            ("apiVersion: example.com/v1\nkind: HTTPRoute\nspec:\n  backendRefs:\n  - kind: Service", true),
            ("kind: 'Kustomization' # overlay\npatches:\n- target: {kind: HorizontalPodAutoscaler}", true),
            ("apiVersion: serving.knative.dev/v1\nkind: Service", true),
            ("apiVersion: v1\nkind: Service", false),
            ("apiVersion: v1\nkind: service", false),
            ("apiVersion: {{ .Values.version }}\nkind: HorizontalPodAutoscaler", false),
            ("apiVersion: v1\nkind: ConfigMap\n---\napiVersion: v1\nkind: Service", false),
            ("apiVersion: v1\nkind: ConfigMap\n%{ else }\nkind: Service", false),
            ("apiVersion: v1\nkind: List\nitems: ${items}", false),
            ("apiVersion: v1\nkind: ServiceList", false),
            ("  apiVersion: v1\n  kind: Service", false),
        ] {
            for condition in conditions {
                assert_eq!(
                    is_foreign("a.yaml", &format!("{condition}\n{body}"), &Kinds::default()),
                    expected,
                    "{condition}\n{body}"
                );
            }
        }
    }

    #[test]
    fn a_damaged_manifest_is_not_foreign() {
        assert!(!is_foreign("a.yaml", "apiVersion: v1\nkind: [Serv", &Kinds::default()));
    }
}
