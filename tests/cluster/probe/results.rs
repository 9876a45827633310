//! What the probe says of stand-ins whose behaviour is known, and of a real controller.

use super::stand_in::{Heals, StandIn};
use super::{BRIEF, allow, content, lab, owner_of, probe, results, undo_records};
use crate::intent::operators::{WIDGETS, owned_by, widget, widget_child};
use crate::kinds::deployment;
use crate::kinds::generators::{KINDS, manifest, widget_crd};
use crate::property::dice::Dice;
use crate::support::seed::{seed, setting};
use crate::support::*;

const RUNS: u64 = 20;
/// The stand-in needs a few milliseconds. The rest is for a machine that runs other tests too.
const PATIENT: &str = "2500ms";

/// A child's manifest, its kind as the command takes it, and the fields that the probe edits in or inside.
fn child(rng: &mut fastrand::Rng) -> (Value, &'static str, Vec<&'static str>) {
    let of_service = "type externalIPs selector sessionAffinity internalTrafficPolicy publishNotReadyAddresses ports";
    let ports = json!({"spec": {"ports": [{"name": "http", "port": 80}, {"name": "admin", "port": 81}]}});
    let memory = json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "AverageValue", "averageValue": "200Mi"}}});
    let settings =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "1", "b": "x"}});
    let (manifest, kind, fields) = match rng.usize(..5) {
        0 => (with(service("a"), ports), "svc", of_service),
        1 => (
            with(service("a"), of_type("NodePort")),
            "svc",
            "type externalIPs selector sessionAffinity internalTrafficPolicy externalTrafficPolicy publishNotReadyAddresses ports",
        ),
        2 => (
            with(hpa("a"), json!({"spec": {"metrics": [hpa("a")["spec"]["metrics"][0], memory]}})),
            "hpa",
            "minReplicas maxReplicas metrics behavior",
        ),
        3 => (deployment("a"), "deploy", "replicas progressDeadlineSeconds revisionHistoryLimit strategy template"),
        _ => (settings, "cm", ""),
    };
    (manifest, kind, fields.split_whitespace().collect())
}

/// Without the times in its `managedFields`.
fn timeless(mut object: Value) -> Value {
    object["metadata"]["managedFields"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|entry| entry["time"] = Value::Null);
    object
}

fn run(seed: u64) {
    let (ns, mut rng) = (lab("seeded"), fastrand::Rng::with_seed(seed));
    let (manifest, kind, of_spec) = child(&mut rng);
    let owner = widget(&ns, "a");
    let manifest = owned_by(&owner, with(manifest, json!({"metadata": {"labels": {"tier": "db", "zone": "a"}}})));
    let child = if rng.bool() { ns.apply(WIDGETS, &manifest) } else { ns.create(WIDGETS, &manifest) };
    let mut pointers = Vec::from_iter(of_spec.iter().map(|field| format!("/spec/{field}")));
    pointers.extend((kind == "cm").then(|| "/data".to_owned()).into_iter().chain(["/metadata/labels".to_owned()]));
    // Every other operator treats all fields alike.
    let for_all = Heals::ALL.get((seed % 6) as usize).copied();
    let fields =
        Vec::from_iter(pointers.into_iter().map(|it| (it, for_all.unwrap_or_else(|| rng.choice(Heals::ALL).unwrap()))));
    let before = [content(&child), content(&owner)];
    let stand_in = StandIn::start(&ns, &owner, &child, fields.clone());

    let timeout = if for_all == Some(Heals::Never) { BRIEF } else { PATIENT };
    let output = probe(&ns, &format!("{kind}/a"), timeout).args(&["-o", "json"]).output();
    drop(stand_in);
    let (found, context) = (results(&output), format!("seed {seed}, {fields:?}: {output}"));
    let lies_in =
        |path: &str, pointer: &str| format!("/{}/", path.replace(['.', '['], "/")).starts_with(&format!("{pointer}/"));
    for [path, result] in &found {
        let heals = fields.iter().find(|(pointer, _)| lies_in(path, pointer)).map(|(_, heals)| heals.result());
        assert_eq!(Some(result.as_str()), heals, "{path}, {context}");
    }
    for (pointer, _) in &fields {
        assert!(found.iter().any(|[path, _]| lies_in(path, pointer)), "no edit of {pointer}, {context}");
    }
    assert_eq!(output.code, Some(fields.iter().any(|(_, heals)| *heals == Heals::Never).into()), "{context}");
    // The server gives an HPA's metrics to whoever updates it, so handing those back moves their manager's time.
    let comparable = |object| if kind == "hpa" { timeless(object) } else { object };
    assert_eq!([content(&child), content(&owner)].map(comparable), before.map(comparable), "{context}");
    assert_eq!(undo_records(&ns), [Value::Null; 0], "{context}");
}

#[test]
fn every_result_is_right_and_everything_is_put_back_over_twenty_seeded_runs() {
    let first = setting("PROPERTY_SEED", 0) * RUNS;
    std::thread::scope(|scope| (first..first + RUNS).for_each(|seed| _ = scope.spawn(move || run(seed))));
}

#[test]
fn kube_controller_manager_heals_a_replica_sets_replicas() {
    let ns = Cluster::private(&[]).namespace("real");
    ns.cluster.start_workload_controllers();
    allow(&ns);
    let web = ns.deploy(&deployment("web"));
    let set = eventually_some("the ReplicaSet", || ns.cluster.api.list("apps/v1", "ReplicaSet", &ns.name).pop());
    let set = ns.object("apps/v1", "ReplicaSet", set["metadata"]["name"].as_str().unwrap());
    eventually("the Deployment to settle", || {
        web.field("/status/observedGeneration") == web.field("/metadata/generation")
    });
    let before = [content(&set), content(&web)];

    let output = probe(&ns, &format!("ns/{}", ns.name), "30s").args(&["--kinds", "rs", "-o", "json"]).succeeds();
    assert_eq!(results(&output), [["spec.replicas", "healed"]]);
    let object = &output.json()["objects"][0];
    assert!(object["owner_kind"] == "Deployment" && object["fields"][0]["seconds"].is_number(), "{output}");
    assert_eq!([content(&set), content(&web)], before);

    // It leaves a label alone, so the Deployment is touched, and copies that annotation to the ReplicaSet.
    set.merge("kube-controller-manager", json!({"metadata": {"labels": {"tier": "db"}}}));
    let before = [content(&set), content(&web)];
    probe(&ns, &format!("rs/{}", set.name()), "1s").args(&["--field", "metadata.labels"]).exits(1);
    assert_eq!([content(&set), content(&web)].map(timeless), before.map(timeless));
}

#[test]
fn two_variants_are_probed_side_by_side_and_their_difference_comes_first() {
    let ns = lab("variants");
    let named = |name: &str| with(service(name), json!({"metadata": {"labels": {"app.kubernetes.io/name": name}}}));
    let [mysql, redis] = ["mysql", "redis"].map(|name| widget_child(&ns, named(name)));
    ns.deploy(&service("no-owner"));
    let _operator = StandIn::start(&ns, &owner_of(&ns, &mysql), &mysql, vec![("/spec/type".to_owned(), Heals::AtOnce)]);
    let run =
        |format| probe(&ns, &format!("ns/{}", ns.name), PATIENT).args(&["--field", "spec.type", "-o", format]).exits(1);

    let text = run("text");
    let lines = Vec::from_iter(text.stdout.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert_eq!(
        lines[..3],
        [
            "Widget: Service spec.type is healed for mysql, but never healed for redis.",
            "",
            "FIELD EDIT svc/mysql svc/redis"
        ]
    );
    assert!(lines[3].starts_with("spec.type change healed, ") && lines[3].ends_with("s never"), "{text}");
    text.says(&["change spec.type from ClusterIP to NodePort", "[2/2] svc/redis spec.type: never"]);

    let markdown = run("markdown").stdout;
    let commands = markdown.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let before = redis.field("/spec");
    let path = format!("{}:/usr/bin:/bin", tool("kubectl").parent().unwrap().display());
    let shell = Run::new("sh").args(&["-ec", commands]).env("PATH", path).env("HOME", ns.folder());
    let shown = shell.env("KUBECONFIG", ns.cluster.kubeconfig()).succeeds();
    assert_eq!(shown.stdout.matches("\n  type: NodePort").count(), 2, "{shown}");
    assert_eq!(redis.field("/spec"), before);
}

#[test]
fn a_reconcile_for_one_child_is_not_taken_for_a_healing_of_its_sibling() {
    let ns = lab("siblings");
    let owner = widget(&ns, "both");
    let children = ["a", "b"].map(|name| ns.create(WIDGETS, &owned_by(&owner, service(name))));
    let fields = || vec![("/spec/type".to_owned(), Heals::OnReconcile)];
    let _operators = children.each_ref().map(|child| StandIn::start(&ns, &owner, child, fields()));
    let output =
        probe(&ns, &format!("ns/{}", ns.name), PATIENT).args(&["--field", "spec.type", "-o", "json"]).succeeds();
    assert_eq!([0, 1].map(|index| output.json()["objects"][index]["fields"][0]["result"].clone()), ["on-reconcile"; 2]);
}

#[test]
fn a_custom_resource_gets_its_edits_from_its_schema() {
    let ns = lab("custom");
    let only_grows = json!([{"rule": "self >= oldSelf"}]);
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer", "maximum": 3},
        "shards": {"type": "integer", "x-kubernetes-validations": only_grows},
        "only": {"type": "integer", "minimum": 1, "maximum": 1},
        "interval": {"type": "string"},
        "tier": {"type": "string", "enum": ["LoadBalancer", "low", "high"]},
        "deletionPolicy": {"type": "string"},
        "verbose": {"type": "boolean"},
        "options": {"type": "object", "additionalProperties": {"type": "string"}},
    }});
    let mut crd = fixtures::schemaless_crd("probed.example.com/v1", "Gadget", "Namespaced");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = json!({"type": "object", "properties": {"spec": spec}});
    ns.cluster.install_crd(&crd);
    let values = json!({"size": 3, "shards": 1, "only": 1, "interval": "30s", "tier": "low", "deletionPolicy": "Keep", "options": {"a": "x", "b": "y"}});
    let gadget = widget_child(
        &ns,
        json!({"apiVersion": "probed.example.com/v1", "kind": "Gadget", "metadata": {"name": "g"}, "spec": values}),
    );
    let before = content(&gadget);

    let output = probe(&ns, "gadget/g", BRIEF).args(&["-o", "json"]).exits(1);
    let expected = [
        ["spec.interval", "never"],
        ["spec.only", "refused"],
        [r#"spec.options["a"]"#, "never"],
        [r#"spec.options["b"]"#, "never"],
        [r#"spec.options["driftwarden.io-probe"]"#, "never"],
        ["spec.size", "never"],
        ["spec.tier", "never"],
        ["spec.verbose", "never"],
    ];
    assert_eq!(results(&output), expected);
    output.says(&[
        "from 30s to 31s",
        "from 3 to 4, or else 2",
        "from low to high",
        r#"\"path\":\"/spec/size\",\"value\":2"#,
    ]);
    output.says(&["skip spec.shards: its CRD may not let it be changed back", "skip spec.deletionPolicy"]);
    assert_eq!(content(&gadget), before);
}

#[test]
fn the_server_takes_every_edit_of_a_generated_object_and_each_is_put_back() {
    let (mut dice, ns) = (Dice::new(seed()), Cluster::private(&[]).namespace("generated"));
    ns.cluster.install_crd(&widget_crd());
    allow(&ns);
    let mut objects = Vec::new();
    for (kind, name) in KINDS.iter().flat_map(|kind| ["created", "applied"].map(|name| (kind, name))) {
        let owner = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": format!("{}-{name}", kind.to_lowercase())}});
        let manifest = owned_by(&ns.create("tests", &owner), manifest(&mut dice, kind, name));
        objects.push(if name == "applied" { ns.apply(WIDGETS, &manifest) } else { ns.create(WIDGETS, &manifest) });
    }
    let before = Vec::from_iter(objects.iter().map(content));
    let output = probe(&ns, &format!("ns/{}", ns.name), "1ms").args(&["--kinds", "@all", "-o", "json"]).exits(1);
    let report = output.json();
    let fields = report["objects"].as_array().unwrap().iter().flat_map(|object| object["fields"].as_array().unwrap());
    let (made, refused): (Vec<_>, Vec<_>) = fields.partition(|field| field["result"] == "never");
    assert!(refused.is_empty() && made.len() > objects.len(), "{}\n{}", json!(refused), output.stderr);
    for (object, before) in objects.iter().zip(before) {
        assert_eq!(json!(json_patch::diff(&before, &content(object))), json!([]), "{}", object.path());
    }
}
