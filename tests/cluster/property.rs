//! Seeded random Services and HPAs, with the real API server as the oracle.
//!
//! The server decides which manifests and edits are valid, what they default to, and whether an edit changed
//! anything. `PROPERTY_SEED` and `PROPERTY_OBJECTS` try other and larger samples.

pub mod dice;
mod hpas;
mod services;

use crate::support::seed::{seed, setting};
use crate::support::verdict::reference;
use crate::support::*;
use dice::Dice;

/// Dual-stack, with every HPA field on. The wide port range keeps a freed node port from being taken at once.
const SERVER_FLAGS: [&str; 3] = [
    "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112",
    "--service-node-port-range=20000-60000",
    "--feature-gates=HPAScaleToZero=true,HPAConfigurableTolerance=true",
];

/// The manager of the objects that are applied server-side.
const APPLIER: &str = "kubectl";

struct Generator {
    manifest: fn(&mut Dice, &str) -> Value,
    /// Changes the live spec; the result may be invalid, or no change.
    edit: fn(&mut Dice, &mut Value),
    handle: fn(&Namespace, &str) -> Object,
    /// Fields that the sample must both declare and see drift, so that the generator cannot quietly narrow.
    fields: &'static [&'static str],
}

struct Subject {
    manifest: Value,
    object: Object,
    drift: Object,
    reference: String,
    created: Value,
    edited: Value,
}

impl Subject {
    fn story(&self, judged: &Verdicts) -> String {
        format!(
            "\n{}\n  declared {}\n  created  {}\n  edited   {}\n  now      {}\n  verdict  {:?}\n  held     {}\n  owners   {}",
            self.reference,
            self.manifest,
            self.created["spec"],
            self.edited["spec"],
            self.object.field("/spec"),
            judged.paths(&self.reference),
            self.drift.field("/spec/holdMessage"),
            self.object.field("/metadata/managedFields"),
        )
    }

    /// What the server would store, or `None` if it refuses.
    fn dry_run(&self, ns: &Namespace, object: &Value) -> Option<Value> {
        let path = format!("{}?dryRun=All", self.object.path());
        ns.cluster.api.request("PUT", &path, Some(("application/json", object))).ok()
    }

    /// Makes one edit that the server accepts and that leaves the object different from how it was created.
    fn edit(&mut self, ns: &Namespace, dice: &mut Dice, generator: &Generator) {
        let live = self.object.get();
        let mut attempts = (0..500).map(|_| {
            let mut edited = live.clone();
            (generator.edit)(dice, &mut edited["spec"]);
            edited
        });
        let differs =
            |stored: Value| ![&self.created, &live].map(|old| self.meaning(old)).contains(&self.meaning(&stored));
        let edited = attempts.find(|edited| self.dry_run(ns, edited).is_some_and(differs)).expect("a valid edit");
        self.edited = self.object.try_put("kubectl-edit", &edited).unwrap();
    }

    /// A stored spec, without the order of its sets and the values that the server was free to choose.
    fn meaning(&self, stored: &Value) -> Value {
        let mut spec = stored["spec"].clone();
        // The server keeps this field when an update omits it, and then nobody owns it. Admission's values look the
        // same, so it is drift only for a daemon that saw the edit, and this test accepts either verdict.
        let is_owned = stored["metadata"]["managedFields"].to_string().contains("f:ipFamilyPolicy");
        if !is_owned && self.manifest["spec"]["ipFamilyPolicy"].is_null() {
            for field in ["ipFamilyPolicy", "ipFamilies"] {
                spec[field] = self.created["spec"][field].clone();
            }
        }
        services::drop_allocated(&mut spec, &self.manifest["spec"]);
        normalize(&mut spec);
        spec
    }

    /// Whether the server would take the object back to how it was created in one write.
    fn can_be_restored(&self, ns: &Namespace) -> bool {
        let mut restored = self.object.get();
        restored["spec"] = self.meaning(&self.created);
        self.dry_run(ns, &restored).is_some_and(|stored| self.meaning(&stored) == self.meaning(&self.created))
    }

    /// Whether the applier, if there is one, could send its manifest again and change any field of it unforced.
    fn applies_again(&self, ns: &Namespace) -> bool {
        let mut declared = claims(&self.created);
        declared.retain(|(manager, _)| manager == APPLIER);
        if declared.is_empty() {
            return true;
        }
        let is_contested = claims(&self.object.get())
            .iter()
            .any(|(manager, field)| manager != APPLIER && declared.iter().any(|(_, other)| other == field));
        let path = format!("{}?dryRun=All&fieldManager={APPLIER}", ns.cluster.api.object_of(&self.manifest).path());
        let answer = ns.cluster.api.request("PATCH", &path, Some(("application/apply-patch+yaml", &self.manifest)));
        !is_contested && !answer.is_err_and(|refusal| refusal.code == 409)
    }
}

/// Each manager of a stored object with each field that it owns, as a pointer into `fieldsV1`.
fn claims(stored: &Value) -> Vec<(String, String)> {
    fn owned(node: &Value, at: &str) -> Vec<String> {
        match node.as_object().filter(|members| !members.is_empty()) {
            Some(members) => members.iter().flat_map(|(key, child)| owned(child, &format!("{at}/{key}"))).collect(),
            None => vec![at.to_owned()],
        }
    }
    let mut claims = Vec::new();
    for entry in stored["metadata"]["managedFields"].as_array().into_iter().flatten() {
        let manager = entry["manager"].as_str().expect("a name");
        claims.extend(owned(&entry["fieldsV1"], "").into_iter().map(|field| (manager.to_owned(), field)));
    }
    claims
}

/// Sorts lists, and drops the empty mappings that the server stores as they came.
fn normalize(value: &mut Value) {
    let Some(members) = value.as_object_mut() else { return };
    for (key, child) in members.iter_mut() {
        match child {
            // The first family is the primary one.
            Value::Array(_) if key == "ipFamilies" => {}
            Value::Array(items) => {
                items.iter_mut().for_each(normalize);
                items.sort_by_key(Value::to_string);
            }
            // The server stores the quantity `+1` as it was written.
            Value::String(text) if text.starts_with('+') => *text = text[1..].to_owned(),
            other => normalize(other),
        }
    }
    members.retain(|_, child| !child.is_null() && *child != json!({}));
}

/// Creates the valid ones of `count` manifests, by each way that leaves different field ownership.
fn create(ns: &Namespace, dice: &mut Dice, generator: &Generator, count: u64) -> Vec<Subject> {
    let subjects: Vec<_> = (0..count)
        .filter_map(|index| {
            let name = format!("o{index}");
            let manifest = ns.place(&(generator.manifest)(dice, &name));
            let applied = match index % 3 {
                0 => ns.cluster.api.object_of(&manifest).try_patch(Patch::Apply, APPLIER, &manifest).is_ok(),
                1 => ns.cluster.api.try_create("kubectl-create", &manifest).is_ok(),
                _ => ns.try_deploy(&manifest).is_ok(),
            };
            let object = (generator.handle)(ns, &name);
            let reference = reference(&manifest, &manifest["metadata"]["name"]);
            let drift = ns.drift(&reference.replace('/', "-"));
            applied.then(|| Subject { created: object.get(), edited: Value::Null, manifest, object, drift, reference })
        })
        .collect();
    assert!(subjects.len() as u64 * 4 >= count * 3, "the server took only {} of {count} manifests", subjects.len());
    subjects
}

#[track_caller]
fn assert_all(claim: &str, subjects: &[Subject], judged: &Verdicts, holds: impl Fn(&Subject) -> bool) {
    let failed: Vec<_> = subjects.iter().filter(|subject| !holds(subject)).collect();
    let stories: String = failed.iter().take(8).map(|subject| subject.story(judged)).collect();
    assert!(failed.is_empty(), "not true of {} objects: {claim}{stories}", failed.len());
}

fn holds_for(generator: &Generator) {
    let seed = seed();
    let mut dice = Dice::new(seed);
    let ns = Cluster::private(&SERVER_FLAGS).namespace("property");
    let mut subjects = create(&ns, &mut dice, generator, setting("PROPERTY_OBJECTS", 200));
    let file = ns.write_manifests("all.yaml", &subjects.iter().map(|one| one.manifest.clone()).collect::<Vec<_>>());
    let check = || Verdicts::of(ns.driftwarden(&["check"]).arg("-f").arg(&file));

    let judged = check();
    assert_all("a new object shows no drift", &subjects, &judged, |one| judged.paths(&one.reference).is_empty());
    let daemon = ns.daemon().config("revert.max_per_minute = 100000").manifests(&file).start();
    assert_eq!(daemon.metric("objects", &[("source", "manifest")]), subjects.len() as f64);
    assert_eq!(daemon.metric("drifted", &[]), 0.0);

    for subject in &mut subjects {
        // Only a detour of several edits reaches a change of an immutable field.
        for _ in 0..dice.number(1..=3) {
            subject.edit(&ns, &mut dice, generator);
        }
    }
    let judged = check();
    assert_all("an edited object shows drift", &subjects, &judged, |one| !judged.fields(&one.reference).is_empty());
    for field in generator.fields {
        let changed = |one: &Subject| one.created["spec"][field] != one.edited["spec"][field];
        assert!(subjects.iter().any(|one| !one.manifest["spec"][field].is_null()), "no manifest declares {field}");
        assert!(subjects.iter().any(changed), "no edit changes {field}");
    }
    let drifted = |labels: &[(&str, &str)]| daemon.metrics().label_values("drifted", labels, "name");
    eventually_eq("the number of drifted objects", subjects.len(), || drifted(&[]).len());

    ns.set_mode("revert");
    // Waits for as long as there is progress. What stays open fails below, where each object's story is told.
    let open = || drifted(&[("state", "open")]);
    let mut left = subjects.len();
    while left > 0
        && let Ok(fewer) = wait::poll(|| Some(open().len()).filter(|now| *now < left).ok_or(()))
    {
        left = fewer;
    }
    let judged = check();
    assert_all("a revert leaves only immutable fields", &subjects, &judged, |one| {
        judged.fields(&one.reference).iter().all(|field| field["immutable"] == true)
    });
    assert_all(
        "an object is as it was created, unless the server forbids that",
        &subjects,
        &judged,
        |one| match judged.fields(&one.reference) {
            [] => one.meaning(&one.object.get()) == one.meaning(&one.created),
            _ => !one.can_be_restored(&ns),
        },
    );
    assert_all("a revert keeps the cluster IP", &subjects, &judged, |one| {
        let (before, after) = (&one.edited["spec"]["clusterIP"], one.object.field("/spec/clusterIP"));
        before.is_null() || after.is_null() || after == *before
    });
    assert_eq!(drifted(&[]), drifted(&[("state", "blocked")]));

    let is_handed_back = |one: &Subject| fixtures::is_handed_back(&one.object.get());
    // No revert changes the first IP family back, so it stays with the editor even where it is no drift.
    let has_another_family = |one: &Subject| {
        let (first, now) = (&one.created["spec"]["ipFamilies"][0], one.object.field("/spec/ipFamilies/0"));
        one.manifest["spec"]["ipFamilies"] == json!([]) && *first != now
    };
    let is_applicable =
        |one: &Subject| !judged.fields(&one.reference).is_empty() || one.applies_again(&ns) || has_another_family(one);
    // What is not handed back in time fails below, with its story.
    _ = wait::poll(|| subjects.iter().all(|one| is_handed_back(one) && is_applicable(one)).then_some(()).ok_or(()));
    assert_all("driftwarden owns nothing", &subjects, &judged, is_handed_back);
    assert_all("a restored object's applier meets no conflict", &subjects, &judged, is_applicable);
}

#[test]
fn services_drift_exactly_when_edited_and_are_restored() {
    holds_for(&services::GENERATOR);
}

#[test]
fn hpas_drift_exactly_when_edited_and_are_restored() {
    holds_for(&hpas::GENERATOR);
}
