//! `check` in a pipeline: what fails it, what it selects, and what it prints for a pull request.

use crate::faults::release;
use crate::support::fixtures::{parse_yaml, to_yaml};
use crate::support::*;

fn gate(ns: &Namespace, manifests: &[Value], fail_on: &str) -> Run {
    ns.driftwarden(&["check", "-f", "-", "--fail-on", fail_on]).stdin(to_yaml(manifests))
}

fn deployed() -> [Value; 2] {
    [with(service("web"), json!({"metadata": {"labels": {"tier": "front"}}})), hpa("web")]
}

/// A changed value, a new label, a field that had its default, another port, a lower bound that goes, and a new object.
fn proposed() -> [Value; 3] {
    let ports = json!([{"name": "http", "port": 80, "targetPort": 8081}, {"name": "admin", "port": 81}]);
    let change = json!({"metadata": {"labels": {"team": "a"}}, "spec": {"type": "NodePort", "ports": ports}});
    let [web, scaler] = deployed();
    [with(web, change), with(scaler, json!({"spec": {"maxReplicas": 9, "minReplicas": null}})), service("new")]
}

fn a_proposal_passes_and_a_hand_edit_fails(ns: &Namespace) {
    gate(ns, &deployed(), "edited,unapplied,missing,exposed").succeeds();
    gate(ns, &proposed(), "edited,exposed").succeeds().says(&["not named by --fail-on: unapplied, missing"]);
    for fail_on in ["unapplied", "missing"] {
        gate(ns, &proposed(), fail_on).exits(1);
    }
    let verdicts = Verdicts::of(ns.driftwarden(&["check", "-f", "-"]).stdin(to_yaml(&proposed())));
    let causes: Vec<_> =
        ["svc/web", "hpa/web"].iter().flat_map(|it| verdicts.fields(it)).map(|it| &it["cause"]).collect();
    assert_eq!(causes, ["unapplied"; 6], "{}", verdicts.report);

    ns.hpa("web").edit(max_replicas(50));
    for manifests in [&deployed()[..], &proposed()] {
        gate(ns, manifests, "edited").exits(1).says(&["kubectl-edit"]);
        gate(ns, manifests, "exposed").succeeds();
    }
    gate(ns, &deployed(), "unapplied,missing").succeeds();
}

fn remove_the_label(ns: &Namespace) {
    ns.service("web").edit(json!({"metadata": {"labels": {"tier": null}}}));
}

#[test]
fn after_a_client_side_apply() {
    let ns = Cluster::shared().namespace("gate-csa");
    deployed().iter().for_each(|manifest| _ = ns.deploy(manifest));
    a_proposal_passes_and_a_hand_edit_fails(&ns);
    remove_the_label(&ns);
    gate(&ns, &proposed()[..1], "edited").exits(1);
}

#[test]
fn a_pass_says_where_it_has_not_looked() {
    let ns = Cluster::shared().namespace("gate-notes");
    let manifests = [service("only-in-gate-notes")];
    ns.deploy(&manifests[0]);
    let elsewhere = ns.cluster.admin().driftwarden(&["check", "-f", "-", "--fail-on", "edited"]);
    elsewhere.stdin(to_yaml(&manifests)).succeeds().says(&["every object in default is missing", "pass -n"]);
    gate(&ns, &manifests, "exposed").succeeds().says(&["add undeclared to --fail-on"]);
    assert_eq!(gate(&ns, &manifests, "exposed,undeclared").succeeds().stderr.matches("--fail-on").count(), 0);
}

#[test]
fn after_helm() {
    let ns = Cluster::shared().namespace("gate-helm");
    release::upgrade(&ns, &deployed()).succeeds();
    a_proposal_passes_and_a_hand_edit_fails(&ns);
    remove_the_label(&ns);
    gate(&ns, &proposed()[..1], "edited").exits(1);
}

#[test]
fn after_a_server_side_apply_only_the_daemon_knows_of_a_removal() {
    let ns = Cluster::shared().namespace("gate-ssa");
    deployed().iter().for_each(|manifest| _ = ns.apply("kustomize-controller", manifest));
    a_proposal_passes_and_a_hand_edit_fails(&ns);
    gate(&ns, &proposed()[..1], "edited").succeeds().says(&["removed by hand counts as unapplied"]);

    let _daemon = ns.daemon().start();
    eventually("the baseline", || ns.baseline("svc-web").try_get().is_some());
    assert!(!gate(&ns, &proposed()[..1], "edited").succeeds().stdout.contains("removed by hand"));
    remove_the_label(&ns);
    gate(&ns, &proposed()[..1], "edited").exits(1);
}

#[test]
fn exposures_and_undeclared_objects_fail_when_asked_to() {
    let ns = Cluster::shared().namespace("gate-exposed");
    let check = |fail_on| ns.driftwarden(&["check", "--fail-on", fail_on]);
    let open = ns.deploy(&with(service("open"), of_type("LoadBalancer")));
    gate(&ns, &[service("open")], "edited,exposed").succeeds();
    open.delete();

    let web = ns.deploy(&service("web"));
    let by_hand = ns.create("kubectl-expose", &service("by-hand"));
    check("exposed").succeeds();
    check("undeclared").exits(1);
    gate(&ns, &[service("web")], "undeclared").exits(1).says(&["by-hand"]);
    gate(&ns, &[service("web"), service("by-hand")], "undeclared").succeeds();
    by_hand.edit(of_type("NodePort"));
    check("exposed").exits(1);
    ns.driftwarden(&["check"]).succeeds();

    gate(&ns, &[service("web")], "exposed").succeeds();
    web.edit(of_type("LoadBalancer"));
    gate(&ns, &[service("web")], "exposed").exits(1);
}

#[test]
fn objects_are_selected_by_name_label_and_kind() {
    let ns = Cluster::shared().namespace("select");
    let manifests = [deployed()[0].clone(), hpa("web"), service("api")];
    manifests.iter().for_each(|manifest| _ = ns.deploy(manifest));
    ns.create("kubectl-create", &service("stray"));
    remove_the_label(&ns);
    let file = ns.write_manifests("all.yaml", &manifests);
    for files in [&[][..], &["-f", file.to_str().unwrap()]] {
        let check = |args: &[&str]| ns.driftwarden(&["check"]).args(files).args(args);
        for (args, selected) in [
            (&["svc/api", "hpa/web"][..], &["hpa/web", "svc/api"][..]),
            (&["--kinds", "hpa"], &["hpa/web"]),
            (&["-l", "tier=front"], &["svc/web"]),
            (&["-l", "!tier", "--kinds", "hpa,hpa"], &["hpa/web"]),
            (&[&format!("ns/{}", ns.name)], &["hpa/web", "svc/api", "svc/web"]),
        ] {
            assert_eq!(Vec::from_iter(Verdicts::of(check(args)).objects.keys()), selected, "{files:?} {args:?}");
        }
        check(&["-l", "tier=front"]).exits(1).says(&["not matching tier=front; leave out -l"]);
        check(&["-l", "tier=typo"]).exits(2).says(&["--allow-empty"]);
        check(&["-l", "tier=typo", "--allow-empty"]).succeeds().says(&["Checked 0 objects"]);
        check(&["svc/typo"]).exits(2).says(&["typo"]);
        check(&["svc/stray"]).exits(2).says(&["stray"]);
        check(&["svc/api", "--kinds", "hpa"]).exits(2).says(&["--kinds"]);
    }
}

#[test]
fn a_path_with_nothing_to_check_passes_only_if_allowed() {
    let ns = Cluster::shared().namespace("empty");
    ns.deploy(&service("web")).edit(of_type("NodePort"));
    let other = ns.write("other/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let bare = ns.write("bare/README.md", "").with_file_name("");
    for path in [other.as_path(), other.parent().unwrap(), &bare, "-".as_ref()] {
        ns.driftwarden(&["check", "-f"]).arg(path).exits(2).says(&["--allow-empty"]);
        ns.driftwarden(&["check", "--allow-empty", "-f"]).arg(path).succeeds().says(&["Checked 0 objects"]);
    }
    let beside =
        ns.driftwarden(&["check", "--allow-empty", "-f", "-", "-f"]).arg(&other).stdin(service("web").to_string());
    beside.exits(1).says(&["Skipped 1 object of other kinds"]);
    ns.driftwarden(&["check", "--allow-empty", "-f", "no-such-folder"]).exits(2);
    ns.driftwarden(&["check", "--allow-empty", "-f", "-"]).stdin("kind: [Service").exits(2);
}

#[test]
fn markdown_fits_a_comment_however_much_has_drifted() {
    let ns = Cluster::shared().namespace("markdown");
    let manifests: Vec<_> = (0..1500).map(|number| service(&format!("web-{number}"))).collect();
    let output = gate(&ns, &manifests, "missing").args(&["-o", "markdown"]).exits(1);
    assert!(output.stdout.len() < 60_000, "{}", output.stdout.len());
    let shown = output.stdout.matches("`svc/web-").count();
    output.says(&["check: failed", &format!("And {} more rows", 1500 - shown), "1500 missing"]);
}

#[test]
fn the_ignore_rules_in_yaml_pass_through_the_chart() {
    let ns = Cluster::shared().namespace("ignore-yaml");
    let noted = |value: &str| json!({"metadata": {"annotations": {"example.com/note": value}}});
    let web = ns.deploy(&with(service("web"), noted("a")));
    web.edit(with(noted("off: \"{{ x }}\"\n# y"), json!({"spec": {"ports": [{"name": "debug", "port": 6060}]}})));
    ns.deploy(&hpa("web")).edit(max_replicas(2_000_000));
    let values = ns.write("values.yaml", &ns.driftwarden(&["check", "-o", "ignore-yaml"]).exits(1).stdout);

    let template = [
        "template",
        "--kube-version",
        "1.34.0",
        "--show-only",
        "templates/config.yaml",
        "--set",
        "watch.hpas=true",
        "-f",
    ];
    let rendered = ns.helm(4, &template).arg(values).arg(repository("deploy/helm/driftwarden")).succeeds();
    let config = ns.write("config.toml", parse_yaml(&rendered.stdout)[0]["data"]["config.toml"].as_str().unwrap());
    ns.driftwarden(&["check", "--config"]).arg(&config).succeeds().says(&["2 in sync"]);
    ns.hpa("web").edit(max_replicas(3));
    ns.driftwarden(&["check", "--config"]).arg(&config).exits(1);
}

#[test]
fn the_documented_pipelines_pass_a_proposal_and_fail_an_edit() {
    let page = std::fs::read_to_string(repository("docs/check.md")).unwrap();
    let examples: Vec<_> = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let ns = Cluster::shared().namespace("documented");
    let workflow = ns.write("drift.yaml", examples[0]);
    Run::new(tool("actionlint")).arg("-shellcheck").arg(tool("shellcheck")).arg(workflow).succeeds();
    let [github, gitlab] = [0, 1].map(|index| parse_yaml(examples[index]).remove(0));
    let lines: Vec<_> =
        gitlab["drift"]["script"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
    let scripts = [github["jobs"]["drift"]["steps"][1]["run"].as_str().unwrap().to_owned(), lines.join("\n")];

    let scaler = ns.deploy(&hpa("web"));
    ns.write_manifests("deploy/all.yaml", &[with(hpa("web"), max_replicas(9))]);
    ns.write("deploy/kustomization.yaml", "resources: [all.yaml]");
    let programs =
        [tool("kubectl"), env!("CARGO_BIN_EXE_driftwarden").into()].map(|it| it.parent().unwrap().to_owned());
    let path =
        std::env::join_paths(programs.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
    let path = path.unwrap();
    let run_all = |code, heading| {
        for script in &scripts {
            let bash = Run::new("bash").args(&["-ec", &format!("cd \"$0\"\n{script}")]).arg(ns.folder());
            bash.env("PATH", &path).env("KUBECONFIG", ns.cluster.kubeconfig()).exits(code);
            assert!(std::fs::read_to_string(ns.folder().join("drift.md")).unwrap().starts_with(heading), "{script}");
        }
    };
    run_all(0, "### driftwarden check: passed, with differences");
    scaler.edit(json!({"spec": {"minReplicas": 5}}));
    run_all(1, "### driftwarden check: failed");
}

#[test]
fn a_hotfix_that_has_been_deployed_fails_no_later_proposal() {
    let ns = Cluster::shared().namespace("gate-hotfix");
    let scaled = |name: &str, bound| with(hpa(name), max_replicas(bound));
    let deploy = |bound| {
        ns.kubectl_apply(&scaled("client", bound)).succeeds();
        ns.kubectl_apply(&scaled("server", bound)).arg("--server-side").succeeds();
        release::upgrade(&ns, &[scaled("chart", bound)]).succeeds();
    };
    let names = ["client", "server", "chart"];
    deploy(10);
    for name in names {
        ns.hpa(name).merge("kubectl-patch", max_replicas(30));
        gate(&ns, &[scaled(name, 40)], "edited").exits(1);
    }
    deploy(30);
    gate(&ns, &names.map(|name| scaled(name, 40)), "edited").succeeds().says(&["3 drifted"]);
}

#[test]
fn an_edit_that_only_the_daemon_ignores_still_fails() {
    let ns = Cluster::shared().namespace("gate-ignored");
    ns.deploy(&service("web")).edit(of_type("NodePort"));
    let _daemon = ns.daemon().config("[[ignore]]\nname = 'web'").start();
    eventually("the baseline", || ns.baseline("svc-web").try_get().is_some());
    ns.driftwarden(&["check", "--fail-on", "edited"]).exits(1);
    let unknown = ns.cluster.admin().driftwarden(&["check", "-n", "no-such", "-o", "markdown"]).exits(2);
    assert!(unknown.stdout.contains("could not tell") && unknown.stdout.contains("was not found"), "{unknown}");
}
