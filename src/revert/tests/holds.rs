use std::collections::BTreeSet;

use crate::config::Config;
use crate::drift::{Cause, Doubt, Evidence, Expected, Finding, OwnerState};
use crate::fixtures::{SERVICE, announced, at, finding, missing_object, version};
use crate::intent::helm::{ReleaseId, ReleaseState, RevisionStatus};
use crate::intent::{Intent, Problem, Resolved};
use crate::kinds::Key;
use crate::managers::{Classifier, Operation, Writer};
use crate::model::{Hold, OwnerVersion, Source};
use crate::revert::{Decision, Guards, Initiative, Reverts};

const CHILD: &str = "metadata: {ownerReferences: [{uid: owner, controller: true}]}";
const APPLIED_TYPE: &str = "{spec: {type: NodePort}, metadata: {managedFields: [
    {manager: helm, operation: Apply, fieldsV1: {'f:spec': {'f:type': {}}}}]}}";

/// A person's edit of a manifest's Service at second 0, looked at 20 seconds later. Nothing holds its revert.
struct Scene {
    kind: crate::kinds::Kind,
    findings: Vec<Finding>,
    object: &'static str,
    resolved: Resolved,
    controller: Option<OwnerVersion>,
    reverts: Option<Reverts>,
    adjust: fn(&mut Guards<'_>),
}

impl Scene {
    fn new(change: fn(&mut Self)) -> Self {
        let mut intent = Intent::new(Source::Manifest, String::new(), serde_json::Value::Null);
        intent.must_exist = true;
        let resolved = Resolved { intent: Some(intent), ..Resolved::default() };
        let findings = vec![finding("spec.type")];
        let mut scene =
            Self { kind: SERVICE, findings, object: "{}", resolved, controller: None, reverts: None, adjust: |_| {} };
        change(&mut scene);
        scene
    }

    fn edit(&mut self) -> &mut Finding {
        &mut self.findings[0]
    }

    fn by(&mut self, manager: &str, operation: Operation, is_author: bool) -> &mut Self {
        self.edit().write.writer = Some(Writer { manager: manager.to_owned(), operation, is_author });
        self
    }

    fn of_a_baseline(&mut self) -> &mut Self {
        self.edit().source = Source::Baseline;
        self
    }

    fn of_a_release(&mut self, group: &str, kind: &str) -> &mut Self {
        (self.kind, self.edit().source) = (crate::fixtures::discovered(group, kind), Source::Helm);
        self
    }

    fn deleted(&mut self) -> &mut Self {
        self.findings = vec![missing_object()];
        self
    }

    fn owned_by(&mut self, uid: &str) -> &mut OwnerVersion {
        self.object = CHILD;
        self.controller.insert(OwnerVersion { uid: uid.to_owned(), ..OwnerVersion::default() })
    }

    fn released(&mut self, namespace: &str, status: RevisionStatus) -> &mut Intent {
        let id = ReleaseId { namespace: namespace.into(), name: "web".into() };
        self.resolved.release = Some(ReleaseState { id, revisions: vec![(1, RevisionStatus::Deployed), (2, status)] });
        self.resolved.intent.as_mut().unwrap()
    }

    fn decide(&self, initiative: Initiative) -> Decision {
        let (config, live) = (Config::default(), &version(SERVICE, self.object));
        let mut guards = Guards {
            are_autoscalers_unreadable: false,
            key: &Key::new(self.kind, "shop", "web"),
            object: &live.object,
            is_missing: self.findings.iter().any(Finding::is_missing_object),
            resolved: &self.resolved,
            intended: &crate::kinds::Indexed::new(SERVICE, serde_json::Value::Null),
            baseline: None,
            classifier: Classifier { roles: &config.roles(), authors: None, operators: &[], live },
            controller: self.controller.as_ref(),
            owner_generation: 0,
            is_watch_stale: false,
            is_namespace_unreadable: false,
            is_config_settling: false,
            may_be_declared_unread: false,
            is_paused: false,
            is_window_open: false,
            is_namespace_terminating: false,
            is_dropped_from_release: false,
            reverts: self.reverts.as_ref(),
            has_failed: false,
            settings: &config.revert,
            now: at(20),
            initiative,
        };
        (self.adjust)(&mut guards);
        Decision::new(&self.findings.iter().cloned().map(announced).collect::<Vec<_>>(), &guards)
    }

    fn hold(&self, initiative: Initiative) -> Option<Hold> {
        let decision = self.decide(initiative);
        decision.hold().or(decision.retry_hold)
    }
}

type Change = fn(&mut Scene);

#[test]
fn each_hold_has_its_cause_and_a_person_overrides_only_some() {
    let binding: [(Hold, Change); 24] = [
        (Hold::Secret, |s| s.kind = crate::fixtures::discovered("", "Secret")),
        (Hold::WatchStale, |s| s.adjust = |guards| guards.is_watch_stale = true),
        (Hold::IntentUnreadable, |s| {
            s.resolved.problems.push(Problem { source: Source::Helm, message: String::new() })
        }),
        (Hold::IntentUnreadable, |s| s.adjust = |guards| guards.may_be_declared_unread = true),
        (Hold::ConfigChanging, |s| s.adjust = |guards| guards.is_config_settling = true),
        (Hold::Paused, |s| s.adjust = |guards| guards.is_paused = true),
        (Hold::GoingAway, |s| s.adjust = |guards| guards.is_namespace_terminating = true),
        (Hold::GoingAway, |s| s.object = "metadata: {deletionTimestamp: '2027-01-01T00:00:00Z'}"),
        (Hold::GoingAway, |s| s.owned_by("owner").deletion_timestamp = Some(at(0))),
        (Hold::GoingAway, |s| s.deleted().object = CHILD),
        (Hold::GoingAway, |s| _ = s.deleted().owned_by("its namesake")),
        (Hold::GoingAway, |s| s.deleted().object = "metadata: {ownerReferences: [{uid: owner}]}"),
        (Hold::GoingAway, |s| s.deleted().adjust = |guards| guards.is_dropped_from_release = true),
        (Hold::GoingAway, |s| s.deleted().resolved.intent = None),
        (Hold::GoingAway, |s| _ = s.released("shop", RevisionStatus::Uninstalling)),
        (Hold::ReleasePending, |s| _ = s.released("shop", RevisionStatus::Pending)),
        (Hold::ReleaseFailed, |s| _ = s.released("shop", RevisionStatus::Failed)),
        (Hold::CrossNamespace, |s| s.released("other", RevisionStatus::Deployed).source = Source::Helm),
        (Hold::GitOpsTracked, |s| s.deleted().object = "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: a}}"),
        (Hold::OwnerRejected, |s| s.deleted().resolved.is_owner_rejected = true),
        (Hold::ReportOnly, |s| s.edit().report_only = true),
        (Hold::UnknownExpected, |s| s.edit().expected = Expected::Unknown),
        (Hold::NeverMatched, |s| s.edit().evidence = Evidence::None(Doubt::IntentChanged)),
        (Hold::NeverMatched, |s| s.edit().cause = Cause::Unapplied),
    ];
    let overridable: [(Hold, Change); 18] = [
        (Hold::AutoscalersUnreadable, |s| {
            s.findings = vec![finding("spec.replicas")];
            s.of_a_release("apps", "Deployment").adjust = |guards| guards.are_autoscalers_unreadable = true
        }),
        (Hold::Forgeable, |s| _ = s.of_a_release("rbac.authorization.k8s.io", "Role")),
        (Hold::Forgeable, |s| _ = s.deleted().of_a_release("", "ServiceAccount")),
        (Hold::Forgeable, |s| {
            s.deleted().of_a_release("networking.k8s.io", "NetworkPolicy").object = "spec: {ingress: [{}]}"
        }),
        (Hold::Window, |s| s.adjust = |guards| guards.is_window_open = true),
        (Hold::Deploy, |s| s.object = APPLIED_TYPE),
        (Hold::Deploy, |s| _ = s.by("helm", Operation::Update, false)),
        (Hold::Deploy, |s| _ = s.by("operator", Operation::Update, true)),
        (Hold::Deploy, |s| _ = s.by("ci", Operation::Apply, false)),
        (Hold::NotAnEditor, |s| _ = s.of_a_baseline().by("script", Operation::Update, false)),
        (Hold::NotAnEditor, |s| s.of_a_baseline().edit().write.writer = None),
        (Hold::OwnerChanged, |s| s.of_a_baseline().edit().write.owner = OwnerState::Generation(1)),
        (Hold::OwnerChanged, |s| s.of_a_baseline().edit().write.owner = OwnerState::NotReconciled),
        (Hold::UnknownAge, |s| s.edit().write.at = None),
        (Hold::TooOld, |s| s.edit().write.at = Some(at(-30 * 86_400))),
        (Hold::Suspended, |s| {
            s.reverts = Some(Reverts {
                in_a_row: 8,
                last: at(-1),
                fields: String::new(),
                opponent: String::new(),
                recent: Vec::new(),
            })
        }),
        (Hold::NamespaceUnreadable, |s| s.adjust = |guards| guards.is_namespace_unreadable = true),
        (Hold::Failed, |s| s.adjust = |guards| guards.has_failed = true),
    ];
    for (cases, is_binding) in [(&binding[..], true), (&overridable[..], false)] {
        for (row, (hold, change)) in cases.iter().enumerate() {
            let holds = [Initiative::Automatic, Initiative::Manual, Initiative::Forced]
                .map(|initiative| Scene::new(*change).hold(initiative));
            let by_hand = is_binding.then_some(*hold);
            assert_eq!(holds, [Some(*hold), by_hand, by_hand.filter(|hold| *hold != Hold::NeverMatched)], "row {row}");
        }
    }
    let covered: BTreeSet<_> = binding.iter().chain(&overridable).map(|(hold, _)| *hold).collect();
    assert_eq!(covered, Hold::ALL.into());
}

#[test]
fn what_comes_close_to_a_hold_is_reverted() {
    let cases: [Change; 11] = [
        |_| {},
        |s| _ = s.of_a_baseline(),
        |s| _ = s.by("script", Operation::Update, false),
        |s| s.by("kubectl", Operation::Apply, false).object = CHILD,
        |s| s.edit().write.owner = OwnerState::NotReconciled,
        |s| _ = s.deleted(),
        |s| _ = s.deleted().owned_by("owner"),
        |s| s.object = "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: a}}",
        |s| s.adjust = |guards| guards.is_dropped_from_release = true,
        |s| _ = s.released("shop", RevisionStatus::Deployed),
        |s| _ = s.released("other", RevisionStatus::Pending),
    ];
    for (row, change) in cases.into_iter().enumerate() {
        let decision = Scene::new(change).decide(Initiative::Automatic);
        assert_eq!((decision.hold(), decision.fields.len(), decision.due), (None, 1, Some(at(10))), "row {row}");
    }
}

#[test]
fn a_held_part_holds_its_whole_field_and_what_it_safeguards_and_no_other() {
    let cases: [(Change, &[&str]); 4] = [
        (
            |s| {
                s.edit().expected = Expected::Value("LoadBalancer".into());
                let annotation = finding(r#"metadata.annotations["scheme"]"#);
                s.findings.push(Finding { expected: Expected::Unknown, actual: None, ..annotation });
            },
            &[],
        ),
        (|s| s.findings.extend([finding("spec.ports[new]"), of_unknown_age("spec.ports[old]")]), &["spec.type"]),
        (|s| s.findings.push(of_unknown_age("spec.loadBalancerSourceRanges")), &["spec.type"]),
        (
            |s| {
                s.edit().expected = Expected::Value("LoadBalancer".into());
                s.findings.push(of_unknown_age("spec.loadBalancerSourceRanges"));
            },
            &[],
        ),
    ];
    for (change, expected) in cases {
        let decision = Scene::new(change).decide(Initiative::Automatic);
        assert_eq!(decision.fields.iter().map(|field| field.finding.path.to_string()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_deleted_object_comes_back_without_the_drift_that_no_guard_holds() {
    let scene = Scene::new(|s| s.findings.extend([of_unknown_age("spec.ports[a]"), missing_object()]));
    let decision = scene.decide(Initiative::Automatic);
    assert_eq!(decision.fields, [announced(missing_object())]);
    assert_eq!(decision.drift_before_deletion, [finding("spec.type")]);
}

fn of_unknown_age(field: &str) -> Finding {
    let mut finding = finding(field);
    finding.write.at = None;
    finding
}
