use serde_json::json;

use super::{roles, written_by};
use crate::compare::Snapshot;
use crate::fixtures::{HPA, SERVICE, path, version};
use crate::managers::{Authors, Claim, Classifier, Successor, Superseded, WriteKind};
use crate::model::{LAST_APPLIED, Source};

#[test]
fn creators_and_plain_owners_are_authors_unless_they_are_editors() {
    let cases: [(&[&str], Option<Claim>, &[&str]); 12] = [
        (&["a Apply 0 owner", "b Update 1 owner", "a Update 2 owner"], Some(Claim::Controller), &["a", "b"]),
        (&["acme Update 0 defaults", "script Update 1 spec"], Some(Claim::Mark), &["acme"]),
        (&["acme Apply 0 spec label", "script Apply 1 spec"], Some(Claim::Mark), &["acme"]),
        (&["kubectl Apply 0 spec"], Some(Claim::Mark), &["kubectl"]),
        (&["kubectl-create Update 0 defaults", "kubectl Apply 1 spec"], Some(Claim::Mark), &["kubectl"]),
        (&["kubectl-expose Update 0 defaults", "script Update 1 spec"], None, &[]),
        (&["k9s Update 0 defaults"], None, &[]),
        (&["before-first-apply Update 0 defaults"], None, &[]),
        (&["acme Update 0 defaults", "operator Update 1 owner"], Some(Claim::Controller), &["operator", "acme"]),
        (&["operator Update 0 defaults plain-owner"], Some(Claim::Controller), &["operator"]),
        (&["helm Update 0 defaults", "collector Update 1 plain-owner"], Some(Claim::Deployer), &["helm", "collector"]),
        (&["helm Update 0 defaults", "kubectl-edit Update 1 plain-owner"], Some(Claim::Deployer), &["helm"]),
    ];
    for (entries, claim, managers) in cases {
        let authors = Authors::of(&written_by(entries), &roles(false));
        assert_eq!(authors.as_ref().map(|authors| authors.claim), claim, "{entries:?}");
        assert_eq!(authors.map(|authors| authors.managers).unwrap_or_default(), managers, "{entries:?}");
    }
}

#[test]
fn an_edit_of_a_field_that_creators_own_makes_no_creator() {
    let (ports, affinity) = ("'f:ports': {'.': {}}", "'f:sessionAffinity': {}");
    for (kind, spec, owned, is_creator) in [
        (SERVICE, "{ports: [], sessionAffinity: None}", format!("{ports}, {affinity}"), true),
        (SERVICE, "{ports: [], sessionAffinity: ClientIP}", ports.to_owned(), true),
        (SERVICE, "{ports: [], sessionAffinity: ClientIP}", affinity.to_owned(), false),
        (SERVICE, "{ports: [], sessionAffinity: None}", ports.to_owned(), false),
        (HPA, "{}", "'f:scaleTargetRef': {'f:kind': {}, 'f:name': {}}".to_owned(), true),
        (HPA, "{}", "'f:scaleTargetRef': {}".to_owned(), true),
        (HPA, "{}", "'f:scaleTargetRef': {'f:kind': {}}, 'f:maxReplicas': {}".to_owned(), false),
    ] {
        let entry = format!("{{manager: acme, operation: Update, fieldsV1: {{'f:spec': {{{owned}}}}}}}");
        let live = version(kind, &format!("metadata: {{managedFields: [{entry}]}}\nspec: {spec}"));
        assert_eq!(Authors::of(&live, &roles(false)).is_some(), is_creator, "{owned} of {spec}");
    }
}

#[test]
fn a_plain_owner_reference_that_was_added_by_hand_names_no_acting_owner() {
    for (entry, count) in [
        ("operator Update 0 plain-owner", 1),
        ("kubectl-patch Update 0 plain-owner", 0),
        ("kubectl-patch Update 0 owner", 1),
    ] {
        assert_eq!(roles(false).acting_owners(&written_by(&[entry]).object).count(), count, "{entry}");
    }
}

#[test]
fn a_program_that_later_looks_like_the_creator_does_not_join_the_authors() {
    let mut authors = Authors::of(&written_by(&["acme Update 0 defaults"]), &roles(false)).unwrap();
    authors.update(&written_by(&["acme Update 0 spec", "script Update 1 defaults"]), &roles(false));
    assert_eq!(authors.managers, ["acme"]);
}

fn classifier<'a>(
    live: &'a Snapshot,
    roles: &'a crate::managers::Roles,
    authors: Option<&'a Authors>,
) -> Classifier<'a> {
    Classifier { roles, authors, operators: &[], live }
}

#[test]
fn an_apply_is_an_edit_only_if_it_carries_the_objects_own_uid_and_a_resource_version() {
    for (metadata, is_edit) in [
        (json!({"uid": "own", "resourceVersion": "7"}), true),
        (json!({"uid": "own"}), false),
        (json!({"uid": "another", "resourceVersion": "7", "name": "own"}), false),
        (json!({}), false),
    ] {
        let (mut live, roles) = (written_by(&["kubectl-client-side-apply Update 0 spec last-applied"]), roles(false));
        live.object.metadata.uid = "own".to_owned();
        live.object.metadata.annotations.insert(LAST_APPLIED.to_owned(), json!({"metadata": metadata}).to_string());
        let (authors, entry) = (Authors::of(&live, &roles), &live.object.metadata.managed_fields[0]);
        let kind = classifier(&live, &roles, authors.as_ref()).kind_of(entry);
        assert_eq!(kind, if is_edit { WriteKind::HandEdit } else { WriteKind::Deploy }, "{metadata}");
        let superseded = roles.supersedes_annotation(&live, LAST_APPLIED, None);
        assert_eq!(superseded, is_edit.then(|| Superseded::Exported(entry.manager.clone())), "{metadata}");
    }
}

#[test]
fn a_deployer_declares_a_live_value_only_if_its_apply_owns_all_of_it() {
    let spec = "{type: NodePort, selector: {app: a}, ports: [{name: web, port: 80, protocol: TCP, nodePort: 30080}]}";
    let port = |members: &str| format!(r#"'f:ports': {{'k:{{"port":80,"protocol":"TCP"}}': {{{members}}}}}"#);
    let (whole, nameless, name) =
        (port("'f:name': {}, 'f:port': {}, 'f:nodePort': {}"), port("'f:port': {}"), port("'f:name': {}"));
    let with_defaults = port("'f:name': {}, 'f:port': {}, 'f:protocol': {}, 'f:targetPort': {}");
    let selector = "'f:selector': {}";
    for (operation, helms, editors, field, is_declared) in [
        ("Apply", selector, selector, r#"spec.selector["app"]"#, true),
        ("Apply", selector, "", r#"spec.selector["removed"]"#, true),
        ("Update", selector, "", r#"spec.selector["app"]"#, false),
        ("Apply", "'f:type': {}", selector, r#"spec.selector["app"]"#, false),
        ("Apply", "'f:externalIPs': {}", "", "spec.externalIPs", false),
        ("Apply", &whole, "", "spec.ports[web]", true),
        ("Apply", &whole, "", "spec.ports[web].nodePort", false),
        ("Apply", &whole, &with_defaults, "spec.ports[web]", true),
        ("Apply", &whole, &with_defaults, "spec.ports[web].targetPort", false),
        ("Apply", &name, &with_defaults, "spec.ports[web]", false),
        ("Apply", &nameless, &name, "spec.ports[web]", false),
        ("Apply", &nameless, &name, "spec.ports[web].port", false),
    ] {
        let entry = |manager, operation, owned| {
            format!("{{manager: {manager}, operation: {operation}, fieldsV1: {{'f:spec': {{{owned}}}}}}}")
        };
        let entries = [entry("helm", operation, helms), entry("kubectl-edit", "Update", editors)].join(",");
        let live = version(SERVICE, &format!("metadata: {{managedFields: [{entries}]}}\nspec: {spec}"));
        let declarer = classifier(&live, &roles(false), None)
            .declarer(&path(field), &live.kind.normalized(serde_json::Value::Null))
            .is_some();
        assert_eq!(declarer, is_declared, "{field} under {entries}");
    }
}

#[test]
fn a_program_that_keeps_the_status_is_a_delegate_for_annotations_and_the_address() {
    let annotation = r#"metadata.annotations["a"]"#;
    for (manager, subresource, field, is_delegate) in [
        ("cloud", "status", annotation, true),
        ("cloud", "status", "spec.loadBalancerIP", true),
        ("cloud", "status", "spec.type", false),
        ("cloud", "''", annotation, false),
        ("kubectl-patch", "status", annotation, false),
    ] {
        let live = version(
            SERVICE,
            &format!("metadata: {{managedFields: [{{manager: {manager}, subresource: {subresource}}}]}}"),
        );
        assert_eq!(
            roles(false).is_status_delegate(manager, &path(field), &live.object),
            is_delegate,
            "{manager} {field}"
        );
        assert!(!roles(false).is_status_delegate("another", &path(field), &live.object));
    }
}

#[test]
fn an_author_that_no_list_names_succeeds_helm_by_marking_the_object_unless_it_installs_the_release() {
    for (challenger, takes_over) in [
        ("acme Update 9 spec managed-by", true),
        ("acme Update 5 spec managed-by", true),
        ("operator Update 9 spec owner", true),
        ("acme Update 9 defaults", false),
        ("acme Update 5 defaults", false),
        ("acme Update 9 managed-by", false),
        ("restorer Update 9 defaults managed-by release", false),
        ("kubectl Apply 9 spec managed-by", false),
    ] {
        let live = written_by(&["helm Update 5 spec", challenger]);
        assert_eq!(roles(false).helm_successor(&live, None, None).is_some(), takes_over, "{challenger}");
    }
}

#[test]
fn a_takeover_lasts_without_the_successors_entry_until_the_earlier_tool_writes_again() {
    let roles = roles(false);
    let known = roles.helm_successor(&written_by(&["helm Update 0 release", "HashiCorp Update 5 spec"]), None, None);
    for (second, lasts) in [(0, true), (9, false)] {
        let live = written_by(&[&format!("helm Update {second} release last-applied"), "kubectl-edit Update 7 spec"]);
        assert_eq!(roles.helm_successor(&live, None, known.as_ref()).is_some(), lasts);
        assert_eq!(
            roles.supersedes_annotation(&live, LAST_APPLIED, known.as_ref()),
            None,
            "another source's successor"
        );
        let known = known.clone().map(|known| Successor { after: Source::Annotation, ..known });
        assert_eq!(roles.supersedes_annotation(&live, LAST_APPLIED, known.as_ref()).is_some(), lasts);
    }
}
