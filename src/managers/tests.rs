mod changes;
mod roles;

use serde_json::{Value, json};

use super::*;
use crate::compare::Snapshot;
use crate::fixtures::{SERVICE, at, version};
use crate::model::{LAST_APPLIED, Source};

const RELEASE: &str = "meta.helm.sh/release-name";

fn roles(reverts_applies: bool) -> Roles {
    let deployers = [default_deployers(), vec!["argocd-prod".to_owned(), "fleetagent".to_owned()]].concat();
    Roles::new(deployers, default_editors(), reverts_applies)
}

/// A Service from entries written as `MANAGER OPERATION SECOND OWNED...`, such as `helm Update 0 spec release`.
fn written_by(entries: &[&str]) -> Snapshot {
    let mut object = json!({"spec": {"sessionAffinity": "None"}});
    let mut managed_fields = Vec::new();
    for entry in entries {
        let words: Vec<_> = entry.split(' ').collect();
        let mut fields = json!({});
        for owned in &words[3..] {
            let annotation = |key: &str| json!({"f:metadata": {"f:annotations": {format!("f:{key}"): {}}}});
            let owned: Value = match *owned {
                "spec" => json!({"f:spec": {"f:type": {}}}),
                "defaults" => json!({"f:spec": {"f:sessionAffinity": {}}}),
                "label" => json!({"f:metadata": {"f:labels": {"f:team": {}}}}),
                "managed-by" => json!({"f:metadata": {"f:labels": {"f:app.kubernetes.io/managed-by": {}}}}),
                "release" => annotation(RELEASE),
                "last-applied" => annotation(LAST_APPLIED),
                "owner" | "plain-owner" => {
                    object["metadata"]["ownerReferences"] = json!([{"uid": "u", "controller": *owned == "owner"}]);
                    json!({"f:metadata": {"f:ownerReferences": {r#"k:{"uid":"u"}"#: {}}}})
                }
                other => panic!("{other}"),
            };
            json_patch::merge(&mut fields, &owned);
        }
        let time = at(words[2].parse().unwrap());
        managed_fields.push(json!({"manager": words[0], "operation": words[1], "time": time, "fieldsV1": fields}));
    }
    object["metadata"]["managedFields"] = managed_fields.into();
    version(SERVICE, &object.to_string())
}

/// The kind of the last entry's write.
fn classify(entries: &[&str], operators: &[String], roles: &Roles) -> WriteKind {
    let live = &written_by(entries);
    let authors = Authors::of(live, roles);
    Classifier { roles, authors: authors.as_ref(), operators, live }.kind_of(live.object.writers().last().unwrap())
}

#[test]
fn every_write_has_one_kind_and_applies_changes_only_that_of_a_plain_apply() {
    use WriteKind::{Deploy, HandEdit, Other, Ours};
    const CHILD: &str = "operator Update 0 owner";
    const HELM: &str = "helm Update 0 release";
    let cases: [(&[&str], WriteKind, WriteKind); 16] = [
        (&[CHILD], Deploy, Deploy),
        (&["operator Apply 0 owner"], Deploy, Deploy),
        (&[HELM], Deploy, Deploy),
        (&["script Update 0 managed-by"], Deploy, Deploy),
        (&[CHILD, "argocd-prod Apply 1 spec"], Deploy, Deploy),
        (&[CHILD, "kubectl-client-side-apply Update 1 spec last-applied"], HandEdit, HandEdit),
        (&[CHILD, "kubectl Apply 1 spec owner"], HandEdit, HandEdit),
        (&[CHILD, "ci Apply 1 spec"], Other, Other),
        (&[CHILD, "kubectl-edit Update 1 spec"], HandEdit, HandEdit),
        (&[HELM, "ci Apply 1 spec"], Deploy, Other),
        (&[HELM, "kubectl-client-side-apply Update 1 spec last-applied"], Deploy, HandEdit),
        (&["kubectl-client-side-apply Update 0 spec last-applied"], Deploy, HandEdit),
        (&["kubectl-client-side-apply Update 0 spec owner"], Deploy, HandEdit),
        (&[HELM, "script Update 1 spec"], Other, Other),
        (&[HELM, "k9s Update 1 managed-by"], HandEdit, HandEdit),
        (&[HELM, "driftwarden Update 1 spec"], Ours, Ours),
    ];
    for (entries, by_default, with_applies) in cases {
        let kinds = [false, true].map(|applies| classify(entries, &[], &roles(applies)));
        assert_eq!(kinds, [by_default, with_applies], "{entries:?}");
    }
}

#[test]
fn a_profile_names_the_operator_of_a_child_that_has_no_owner_reference() {
    let operators = ["redis-operator*".to_owned()];
    assert_eq!(classify(&["redis-operator-v2 Update 0 spec"], &operators, &roles(false)), WriteKind::Deploy);
    assert_eq!(
        classify(&["redis-operator Update 0 defaults", "ci Apply 1 spec"], &operators, &roles(false)),
        WriteKind::Other
    );
}

#[test]
fn the_strongest_claim_makes_the_authors() {
    let cases: [(&[&str], &[&str]); 7] = [
        (&["helm Update 0 spec", "operator Update 1 owner"], &["operator"]),
        (&["operator Update 0 owner", "kubectl Apply 1 owner"], &["operator"]),
        (
            &["script Update 0 managed-by", "helm Update 1 spec", "Terraform Apply 2 spec"],
            &["helm", "Terraform", "script"],
        ),
        (&["script Update 0 managed-by", "k9s Update 1 spec"], &["script"]),
        (&["kubectl-client-side-apply Update 0 spec"], &["kubectl-client-side-apply"]),
        (&["kubectl-edit Update 0 owner managed-by"], &[]),
        (&["script Update 0 spec"], &[]),
    ];
    for (entries, expected) in cases {
        let authors = Authors::of(&written_by(entries), &roles(false));
        assert_eq!(authors.map(|authors| authors.managers).unwrap_or_default(), expected, "{entries:?}");
    }
}

#[test]
fn a_stronger_claim_replaces_the_authors_except_those_that_a_person_named() {
    let roles = roles(false);
    let mut authors = Authors::of(&written_by(&["helm Update 0 spec"]), &roles).unwrap();
    authors.accept("tuner");
    for (entry, expected) in [
        ("kubectl-client-side-apply Update 1 managed-by", ["helm", "tuner"].as_slice()),
        ("Terraform Apply 1 spec", &["helm", "tuner", "Terraform"]),
        ("operator Update 1 owner", &["tuner", "operator"]),
        ("kubectl Apply 1 owner", &["tuner", "operator"]),
    ] {
        authors.update(&written_by(&[entry]), &roles);
        assert_eq!(authors.managers, expected, "after {entry}");
    }
}

#[test]
fn at_first_sight_what_came_before_the_author_is_not_foreign() {
    for (entry, is_foreign) in [
        ("script Update 9 spec", true),
        ("script Update 1 spec", true),
        ("script Update 1 defaults", false),
        ("kubectl-edit Update 1 defaults", true),
        ("kubectl-create Update 1 spec", false),
        ("kubectl-create Update 9 spec", true),
        ("ancient-changes Update 9 spec", false),
        ("driftwarden Update 9 spec", false),
    ] {
        let (live, roles) = (written_by(&[entry, "helm Update 5 label"]), roles(false));
        let authors = Authors::of(&live, &roles).unwrap();
        assert_eq!(authors.is_foreign(&live.object.metadata.managed_fields[0], &live, &roles), is_foreign, "{entry}");
    }
}

#[test]
fn one_rule_says_who_has_taken_over_from_helm_and_from_kubectl() {
    for (challenger, takes_over) in [
        ("argocd-controller Update 9 label", true),
        ("kustomize-controller Apply 9 spec", true),
        ("kustomize-controller Apply 5 spec", true),
        ("kustomize-controller Apply 1 spec", false),
        ("Terraform Apply 9 spec", true),
        ("HashiCorp Update 9 spec", true),
        ("argocd-prod Apply 9 spec", true),
        ("ci Apply 9 spec", false),
        ("kubectl-edit Update 9 spec", false),
    ] {
        let roles = roles(false);
        let from_helm = written_by(&["helm Update 5 release", challenger]);
        assert_eq!(roles.helm_successor(&from_helm, None, None).is_some(), takes_over, "{challenger} after Helm");
        let annotated = written_by(&["helm Update 5 last-applied", challenger]);
        let superseded = roles.supersedes_annotation(&annotated, LAST_APPLIED, None);
        assert_eq!(superseded.is_some(), takes_over, "{challenger} after an annotation");
    }
}

#[test]
fn helm_is_succeeded_neither_by_its_own_clients_nor_for_a_label() {
    let cases: [(&[&str], &str, Option<&str>); 9] = [
        (&["helm Update 0 release", "helm-controller Apply 9 spec"], "helm", None),
        (&["helm Update 0 release", "terraform-provider-helm_v3 Update 9 spec"], "helm", None),
        (&["helm Update 0 release", "fleetagent Update 9 spec"], "fleetagent", None),
        (&["helm Update 0 release", "fleetagent Update 9 spec"], "helm", Some("fleetagent")),
        (&["argocd-controller Update 0 spec", "fleetagent Update 9 release"], "fleetagent", None),
        (&["Terraform Apply 0 spec", "kubectl-annotate Update 9 release"], "helm", Some("Terraform")),
        (&["helm Update 0 release", "Terraform Apply 9 label"], "helm", None),
        (&["helm Update 0 release", "HashiCorp Update 9 label"], "helm", None),
        (&["helm-controller Update 0 release", "HashiCorp Update 0 spec"], "helm-controller", None),
    ];
    for (entries, release_manager, expected) in cases {
        let object = written_by(entries);
        let successor = roles(false).helm_successor(&object, Some(release_manager), None);
        assert_eq!(successor.as_ref().map(|successor| &*successor.manager), expected, "{entries:?}");
    }
}

#[test]
fn an_annotation_is_believed_only_from_whoever_declares_the_object() {
    const KUBECTL: &str = "kubectl-client-side-apply Update 5 last-applied";
    let name = str::to_owned;
    let taken_over = |manager, second| {
        Superseded::TakenOver(Successor { manager: name(manager), time: Some(at(second)), after: Source::Annotation })
    };
    let not_by =
        |author| Superseded::NotByTheAuthor { writer: name("kubectl-client-side-apply"), author: name(author) };
    let cases: [(&[&str], Option<Superseded>); 8] = [
        (&[KUBECTL, "kubectl-edit Update 9 spec"], None),
        (&["kubectl-replace Update 9 last-applied"], Some(Superseded::RewrittenByHand(name("kubectl-replace")))),
        (&["driftwarden Update 9 last-applied"], None),
        (&["operator Update 0 owner", KUBECTL], Some(not_by("operator"))),
        (&["argocd-controller Update 0 spec", KUBECTL], Some(not_by("argocd-controller"))),
        (&["helm Update 0 spec", KUBECTL], None),
        (&[KUBECTL, "helm Update 9 label"], Some(taken_over("helm", 9))),
        (
            &["argocd-controller Update 5 last-applied", "argocd-controller Apply 5 spec"],
            Some(taken_over("argocd-controller", 5)),
        ),
    ];
    for (entries, expected) in cases {
        assert_eq!(
            roles(false).supersedes_annotation(&written_by(entries), LAST_APPLIED, None),
            expected,
            "{entries:?}"
        );
    }
}
