//! Every file in `tests/cases`, by each route to a verdict and to a revert.
//!
//! Cases pin addresses and node ports, so each test has a control plane of its own.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use crate::support::fixtures::parse_yaml;
use crate::support::verdict::reference;
use crate::support::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    title: String,
    source: String,
    declared: String,
    created: Option<String>,
    apply: Apply,
    steps: Vec<Step>,
    drift: Vec<String>,
    revert: Outcome,
    #[serde(default)]
    keeps: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Apply {
    Client,
    Server,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Step {
    Patch { patch: String, manager: String, subresource: Option<String>, body: Value },
    Delete { delete: bool },
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    None,
    Restored,
    Blocked,
    Partial,
}

impl Case {
    fn is_deletion(&self) -> bool {
        self.drift == ["missing"]
    }
}

/// A case on the server, in a namespace named after its file.
struct Staged {
    case: Case,
    ns: Namespace,
    object: Object,
    /// `svc/app` or `hpa/app`
    reference: String,
    /// The manifest exactly as the case spells it.
    file: PathBuf,
    as_applied: Value,
    after_steps: Value,
}

impl Staged {
    fn all(cluster: &Cluster, wanted: impl Fn(&Case) -> bool) -> Vec<Self> {
        let files = repository("tests/cases").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let staged: Vec<_> = files
            .filter(|file| file.extension().is_some_and(|extension| extension == "yaml"))
            .map(|file| (serde_saphyr::from_str(&std::fs::read_to_string(&file).unwrap()).unwrap(), file))
            .filter(|(case, _)| wanted(case))
            .map(|(case, file)| Self::new(case, cluster.namespace_named(file.file_stem().unwrap().to_str().unwrap())))
            .collect();
        assert!(staged.len() >= 30, "only {} cases were found", staged.len());
        staged
    }

    fn new(case: Case, ns: Namespace) -> Self {
        ns.kubectl(&["apply", "--validate=false", "-f", "-"])
            .arg(format!("--server-side={}", case.apply == Apply::Server))
            .stdin(case.created.as_ref().unwrap_or(&case.declared))
            .succeeds();
        let declared = parse_yaml(&case.declared).remove(0);
        let object = if declared["kind"] == "Service" { ns.service("app") } else { ns.hpa("app") };
        let file = ns.write("declared.yaml", &case.declared);
        let reference = reference(&declared, &declared["metadata"]["name"]);
        Self { as_applied: object.get(), after_steps: Value::Null, case, ns, object, reference, file }
    }

    fn take_steps(&mut self) {
        for step in &self.case.steps {
            match step {
                Step::Patch { patch, manager, subresource, body } => {
                    let target = subresource.as_ref().map_or(self.object.clone(), |name| self.object.subresource(name));
                    target.patch(if patch == "json" { Patch::Json } else { Patch::Merge }, manager, body);
                }
                Step::Delete { delete } => {
                    assert!(delete);
                    self.object.delete();
                }
            }
        }
        self.after_steps = self.object.try_get().unwrap_or_default();
    }

    fn driftwarden(&self, args: &[&str], intent: Intent) -> Run {
        match intent {
            Intent::Manifest => self.ns.driftwarden(args).arg("-f").arg(&self.file),
            Intent::LastApplied => self.ns.driftwarden(args),
        }
    }

    /// What `check` finds: each field cut to two segments, and those of them that are immutable.
    fn check(&self, intent: Intent) -> (Vec<String>, Vec<String>) {
        let verdicts = Verdicts::of(self.driftwarden(&["check"], intent));
        let immutable = verdicts.fields(&self.reference).iter().filter(|field| field["immutable"] == true);
        (shorten(verdicts.paths(&self.reference)), shorten(immutable.filter_map(|field| field["path"].as_str())))
    }

    fn checked_verdict(&self, intent: Intent) -> Result<(), String> {
        same("check's verdict", &self.case.drift, &self.check(intent).0)
    }

    fn daemon_verdict(&self, metrics: &Metrics) -> Result<(), String> {
        let fields = metrics.label_values("drifted", &[("namespace", &self.ns.name)], "field");
        same("the daemon's verdict", &self.case.drift, &fields)
    }

    fn daemon_outcome(&self, metrics: &Metrics) -> Result<(), String> {
        let (results, states): (&[&str], &[&str]) = match self.case.revert {
            Outcome::None => (&[], &[]),
            Outcome::Restored => (&["reverted"], &[]),
            Outcome::Blocked => (&[], &["blocked"]),
            Outcome::Partial => (&["partial"], &["blocked"]),
        };
        let here = [("namespace", self.ns.name.as_str())];
        same("revert results", results, &metrics.label_values("reverts_total", &here, "result"))?;
        same("drift states", states, &metrics.label_values("drifted", &here, "state"))
    }

    /// Judges the object on the server after the revert.
    fn live_outcome(&self, intent: Intent, history: History) -> Result<(), String> {
        let live = self.object.try_get().ok_or("the object does not exist")?;
        for path in &self.case.keeps {
            let pointer = format!("/{}", path.replace('.', "/"));
            let kept = self.after_steps.pointer(&pointer).ok_or(format!("the case keeps {path}, which is not set"))?;
            same(path, &Some(kept), &live.pointer(&pointer))?;
        }
        let (left, immutable) = self.check(intent);
        same("drift left, against immutable fields", &immutable, &left)?;
        match self.case.revert {
            Outcome::None | Outcome::Blocked => same("an object that must not be written", &self.after_steps, &live),
            Outcome::Restored => {
                same("drift left", &[""; 0][..], &left)?;
                same("the restored spec", &comparable(&self.as_applied, history), &comparable(&live, history))
            }
            Outcome::Partial if (1..self.case.drift.len()).contains(&left.len()) => Ok(()),
            Outcome::Partial => Err(format!("a partial revert left {left:?}")),
        }
    }
}

#[derive(Clone, Copy)]
enum Intent {
    Manifest,
    LastApplied,
}

/// Whether driftwarden saw the object before the steps.
#[derive(Clone, Copy, PartialEq)]
enum History {
    Seen,
    Unseen,
}

/// The spec with its lists in one order. Without history, a node port that the drift wiped cannot be known.
fn comparable(object: &Value, history: History) -> Value {
    let mut spec = object["spec"].clone();
    if history == History::Unseen {
        spec["healthCheckNodePort"].take();
        spec["ports"].as_array_mut().into_iter().flatten().for_each(|port| drop(port["nodePort"].take()));
    }
    for list in ["ports", "metrics"] {
        spec[list].as_array_mut().into_iter().for_each(|items| items.sort_by_key(Value::to_string));
    }
    spec
}

fn shorten<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let cut = |path: &str| path.split(['.', '[']).take(2).collect::<Vec<_>>().join(".");
    paths.into_iter().map(cut).collect::<BTreeSet<_>>().into_iter().collect()
}

fn same<E, A>(what: &str, expected: &E, actual: &A) -> Result<(), String>
where
    E: std::fmt::Debug + ?Sized,
    A: std::fmt::Debug + PartialEq<E>,
{
    if actual == expected { Ok(()) } else { Err(format!("{what}: expected {expected:?}, got {actual:?}")) }
}

/// Reports every failing case, not only the first.
fn each(staged: &[Staged], judge: impl Fn(&Staged) -> Result<(), String>) -> Result<(), String> {
    let describe = |one: &Staged| {
        judge(one)
            .err()
            .map(|error| format!("\n{} ({}; {})\n    {error}", one.ns.name, one.case.title, one.case.source))
    };
    let failures: String = staged.iter().filter_map(describe).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

#[track_caller]
fn assert_each(staged: &[Staged], judge: impl Fn(&Staged) -> Result<(), String>) {
    if let Err(failures) = each(staged, judge) {
        panic!("{failures}");
    }
}

#[track_caller]
fn wait_for_each(daemon: &Daemon, staged: &[Staged], judge: fn(&Staged, &Metrics) -> Result<(), String>) {
    eventually_ok("every case", || {
        let metrics = daemon.metrics();
        each(staged, |one| judge(one, &metrics))
    });
}

fn daemon_for(cluster: &Cluster, staged: &[Staged], intent: Intent) -> Daemon {
    let daemon = cluster.daemon().config("revert.max_per_minute = 1000");
    let with_namespace = |one: &Staged| {
        let text = one.case.declared.replacen("metadata:\n", &format!("metadata:\n  namespace: {}\n", one.ns.name), 1);
        one.ns.write("placed.yaml", &text)
    };
    match intent {
        Intent::Manifest => staged.iter().fold(daemon, |daemon, one| daemon.manifests(&with_namespace(one))).start(),
        Intent::LastApplied => daemon.start(),
    }
}

/// The daemon sees every step in `audit` mode, and then each namespace is switched to `revert`.
fn watch_then_revert(intent: Intent, wanted: impl Fn(&Case) -> bool) {
    let cluster = Cluster::private(&[]);
    let mut staged = Staged::all(&cluster, wanted);
    let marker = cluster.namespace("marker");
    let markers = [marker.deploy(&service("marker")), marker.deploy(&hpa("marker"))];
    let canary = Canary::beside(&marker);
    let daemon = daemon_for(&cluster, &staged, intent);

    staged.iter_mut().for_each(Staged::take_steps);
    // A watch keeps its order, so once these two show, the cases that expect silence have been judged.
    markers[0].edit(json!({"spec": {"sessionAffinity": "ClientIP"}}));
    markers[1].edit(json!({"spec": {"maxReplicas": 9}}));
    daemon.wait_for_metric("drifted", &[("namespace", &marker.name)], 2.0);
    wait_for_each(&daemon, &staged, Staged::daemon_verdict);
    assert_each(&staged, |one| one.checked_verdict(intent));

    staged.iter().for_each(|one| one.ns.set_mode("revert"));
    wait_for_each(&daemon, &staged, Staged::daemon_outcome);
    canary.wait_for_a_revert();
    assert_each(&staged, |one| one.live_outcome(intent, History::Seen));
}

#[test]
fn from_manifests() {
    watch_then_revert(Intent::Manifest, |_| true);
}

#[test]
fn from_last_applied() {
    // The annotation goes with a deleted object, and a server-side apply writes none.
    watch_then_revert(Intent::LastApplied, |case| case.apply == Apply::Client && !case.is_deletion());
}

#[test]
fn with_no_history_and_by_the_revert_command() {
    let cluster = Cluster::without_crds(&[]);
    let mut staged = Staged::all(&cluster, |_| true);
    staged.iter_mut().for_each(Staged::take_steps);
    assert_each(&staged, |one| one.checked_verdict(Intent::Manifest));
    wait_for_each(&daemon_for(&cluster, &staged, Intent::Manifest), &staged, Staged::daemon_verdict);

    assert_each(&staged, |one| {
        let output = one.driftwarden(&["revert", &one.reference], Intent::Manifest).output();
        let judged = if one.case.is_deletion() {
            same("an object that driftwarden never saw", &None, &one.object.try_get())
        } else {
            one.live_outcome(Intent::Manifest, History::Unseen)
        };
        judged.map_err(|error| format!("{error}\nafter {output}"))
    });
}
