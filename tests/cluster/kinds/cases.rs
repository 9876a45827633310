//! Every file in `tests/kind-cases`, whose answers are model-labelled.
//!
//! The format is that of `tests/cases`. `setup` is applied first, and `drift` lists prefixes: every reported path starts
//! with one, and each is used. The steps imitate controllers, so none runs.

use serde::Deserialize;

use super::{body, is_handed_back};
use crate::support::fixtures::{parse_yaml, to_yaml};
use crate::support::*;

const CLUSTER_SCOPED: [&str; 3] = ["ClusterRole", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    title: String,
    #[serde(rename = "source")]
    _source: Option<String>,
    setup: Option<String>,
    declared: String,
    apply: String,
    steps: Vec<Value>,
    drift: Vec<String>,
    revert: String,
    #[serde(default)]
    keeps: Vec<String>,
}

struct Staged {
    case: Case,
    ns: Namespace,
    manifest: Value,
    object: Object,
    as_applied: Value,
    after_steps: Value,
}

impl Staged {
    fn new(cluster: &Cluster, file: &std::path::Path) -> Self {
        let case: Case = serde_saphyr::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let ns = cluster.namespace_named(file.file_stem().unwrap().to_str().unwrap());
        for needed in case.setup.iter().flat_map(|text| parse_yaml(text)) {
            if needed["kind"] == "CustomResourceDefinition" {
                cluster.install_crd(&needed)
            } else {
                _ = ns.deploy(&needed)
            }
        }
        let declared = parse_yaml(&case.declared).remove(0);
        let manifest =
            if CLUSTER_SCOPED.iter().any(|kind| declared["kind"] == *kind) { declared } else { ns.place(&declared) };
        let side = format!("--server-side={}", case.apply == "server");
        ns.kubectl(&["apply", "--validate=false", &side, "-f", "-"]).stdin(manifest.to_string()).succeeds();
        let object = cluster.api.object_of(&manifest);
        Self { as_applied: object.get(), after_steps: Value::Null, case, ns, manifest, object }
    }

    fn take_steps(&mut self) {
        self.object.wait_out_the_second_of_an_apply();
        for step in &self.case.steps {
            let Some(manager) = step["manager"].as_str() else {
                self.object.delete();
                continue;
            };
            let target = step["subresource"].as_str().map_or(self.object.clone(), |name| self.object.subresource(name));
            target.patch(if step["patch"] == "json" { Patch::Json } else { Patch::Merge }, manager, &step["body"]);
        }
        self.after_steps = self.object.try_get().unwrap_or_default();
    }

    fn is_in(&self, line: &Value) -> bool {
        let namespace = self.manifest["metadata"]["namespace"].as_str().unwrap_or_default();
        line["namespace"] == namespace && line["kind"] == self.manifest["kind"] && line["name"] == "app"
    }

    fn has_paths(&self, paths: &[&str]) -> Result<(), String> {
        let prefixes = &self.case.drift;
        let is_right = paths.iter().all(|path| prefixes.iter().any(|prefix| path.starts_with(prefix)))
            && prefixes.iter().all(|prefix| paths.iter().any(|path| path.starts_with(prefix)));
        if is_right { Ok(()) } else { Err(format!("expected {prefixes:?}, got {paths:?}")) }
    }

    fn checked(&self, report: &Value) -> Result<(), String> {
        let judged = report["objects"].as_array().unwrap().iter().find(|it| self.is_in(it)).ok_or("not judged")?;
        let fields = judged["fields"].as_array().into_iter().flatten().filter_map(|field| field["path"].as_str());
        match judged["status"].as_str().unwrap() {
            "in-sync" | "drifted" => self.has_paths(&Vec::from_iter(fields)),
            other => self.has_paths(&[other]),
        }
    }

    fn logged(&self, log: &[Value]) -> Result<(), String> {
        let lines = log.iter().filter(|line| self.is_in(line) && line["event"] == "detected");
        self.has_paths(&Vec::from_iter(lines.flat_map(|line| line["fields"].as_str().unwrap().split(','))))
    }

    fn outcome(&self, log: &[Value]) -> Result<(), String> {
        let (mut live, mut expected) = (self.object.try_get().ok_or("it does not exist")?, self.as_applied.clone());
        let lines = Vec::from_iter(log.iter().filter(|line| self.is_in(line)));
        let is_logged = |event: &str| lines.iter().any(|line| line["event"] == event);
        for path in &self.case.keeps {
            let pointer = format!("/{}", path.replace('.', "/"));
            assert!(self.after_steps.pointer(&pointer).is_some(), "no step sets {path}");
            assert_eq!(live.pointer(&pointer), self.after_steps.pointer(&pointer), "{path}");
            let removal = path.rsplit('.').fold(Value::Null, |inner, name| json!({name: inner}));
            (live, expected) = (with(live, removal.clone()), with(expected, removal));
        }
        let is_right = match &*self.case.revert {
            "restored" => body(&live) == body(&expected) && is_handed_back(&live),
            "blocked" => live == self.after_steps && is_logged("blocked"),
            "none" => live == self.after_steps,
            other => panic!("no case has had the outcome {other}"),
        };
        if is_right { Ok(()) } else { Err(format!("expected {}, got {live}\n{lines:?}", self.case.revert)) }
    }
}

fn each(staged: &[Staged], judge: impl Fn(&Staged) -> Result<(), String>) -> Result<(), String> {
    let failure =
        |one: &Staged| judge(one).err().map(|why| format!("\n{} ({})\n    {why}", one.ns.name, one.case.title));
    let failures: String = staged.iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

#[test]
fn each_case_has_its_verdict_and_its_outcome() {
    let cluster = Cluster::private(&[]);
    let files = repository("tests/kind-cases").read_dir().unwrap();
    let mut staged = Vec::from_iter(files.map(|entry| Staged::new(&cluster, &entry.unwrap().path())));
    assert!(staged.len() >= 24, "only {} cases were found", staged.len());
    let file = staged[0].ns.write("all.yaml", &to_yaml(&Vec::from_iter(staged.iter().map(|one| one.manifest.clone()))));
    let canary = Canary::beside(&staged[0].ns);
    let config = "cluster_mode = 'revert'\nwatch.kinds = ['@all', 'secrets']\nrevert.kinds = ['@all']";
    let daemon = cluster.daemon().config(config).manifests(&file).start();

    staged.iter_mut().for_each(Staged::take_steps);
    let report = staged[0]
        .ns
        .cluster
        .admin()
        .driftwarden(&["check", "--kinds", "@all,secrets", "-o", "json", "-f"])
        .arg(&file)
        .exits(1)
        .json();
    each(&staged, |one| one.checked(&report)).unwrap_or_else(|failures| panic!("{failures}"));
    let judge_by_log = |what, judge: fn(&Staged, &[Value]) -> Result<(), String>| {
        eventually_ok(what, || {
            let log = daemon.log();
            each(&staged, |one| judge(one, &log))
        })
    };
    judge_by_log("every verdict", Staged::logged);

    staged.iter().for_each(|one| one.ns.set_mode("revert"));
    judge_by_log("every outcome", Staged::outcome);
    canary.wait_for_a_revert();
    judge_by_log("every outcome to last", Staged::outcome);
    judge_by_log("no further verdict", Staged::logged);
}
