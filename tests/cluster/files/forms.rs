//! However a file was saved or wrapped, it gives the same result as the clean one.

use std::path::PathBuf;

use crate::support::fixtures::to_yaml;
use crate::support::*;

const CLEAN: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {app: web}
  annotations:
    note: |
      café
      ouvert
spec:
  selector: {app: web}
  ports:
  - {name: http, port: 80}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 8
";

/// The ways in which editors and shells save one text.
fn encodings(text: &str) -> [(&'static str, Vec<u8>); 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        ("bom", format!("\u{feff}{text}").into()),
        ("crlf", text.replace('\n', "\r\n").into()),
        ("notepad", windows.clone().into()),
        ("powershell", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("utf-16be", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("no-last-newline", text.trim_end().into()),
    ]
}

fn write_bytes(ns: &Namespace, name: &str, bytes: &[u8]) -> PathBuf {
    let path = ns.write(name, "");
    std::fs::write(&path, bytes).unwrap();
    path
}

/// The objects of [`CLEAN`], with the HPA drifted, so that a result shows both a match and a difference.
fn drifted(prefix: &str) -> Namespace {
    let ns = Cluster::shared().namespace(prefix);
    for manifest in fixtures::parse_yaml(CLEAN) {
        ns.deploy(&manifest);
    }
    ns.hpa("web").edit(max_replicas(9));
    ns
}

#[test]
fn every_form_of_a_manifest_gives_the_same_report() {
    let ns = drifted("forms");
    let clean = Verdicts::of(ns.driftwarden(&["check", "-f", "-"]).stdin(CLEAN));
    assert_eq!((clean.paths("svc/web"), clean.paths("hpa/web")), (vec![], vec!["spec.maxReplicas"]));

    let objects = fixtures::parse_yaml(CLEAN);
    let list = |items: Value| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let others = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {commit: 123e4567}\n---\n";
    let texts = [
        ("UPPER.YAML", CLEAN.to_owned()),
        ("short.yml", CLEAN.to_owned()),
        ("empty-documents.yaml", format!("# head\n---\n---\n# nothing\n--- # one\n{CLEAN}...\n---\n")),
        ("anchors.yaml", CLEAN.replace("labels:", "labels: &l").replace("selector: {app: web}", "selector: {<<: *l}")),
        ("stream.JSON", format!("{:#}\n{}", objects[0], objects[1])),
        ("json-documents.yaml", to_yaml(&objects)),
        ("list.json", list(json!(objects)).to_string()),
        ("nested-list.yaml", format!("kind: List\napiVersion: v1\nitems:\n- {}\n", list(json!(objects)))),
        ("thousands.yaml", format!("{}{CLEAN}", others.repeat(5000))),
        ("twice.yaml", format!("{CLEAN}---\n{CLEAN}")),
    ];
    let saved = encodings(CLEAN).map(|(name, bytes)| (format!("{name}.yaml"), bytes));
    for (name, bytes) in texts.map(|(name, text)| (name.to_owned(), text.into_bytes())).into_iter().chain(saved) {
        // By its folder, where a file that was not understood could be passed over.
        let file = write_bytes(&ns, &format!("in {name}/{name}"), &bytes);
        let verdicts = Verdicts::of(ns.driftwarden(&["check", "-f"]).arg(file.parent().unwrap()));
        assert_eq!(verdicts.objects, clean.objects, "{name}");
        assert_eq!(verdicts.report["coverage"]["unseen"], json!([]), "{name}");
    }
}

#[test]
fn every_form_of_a_config_has_the_same_effect() {
    let ns = drifted("config-forms");
    ns.service("web").edit(json!({"metadata": {"annotations": {"note": "fermé"}}}));
    ns.driftwarden(&["check"]).exits(1).says(&["2 drifted"]);
    let tables = "# Agreed.\n[[ignore]]\nkind = 'HorizontalPodAutoscaler'\nfields = ['spec.maxReplicas']\n\n\
        [[ignore]]\nfields = ['metadata.annotations[\"note\"]']\nvalue = \"fermé\"\n";
    let inline = "ignore = [\n\t{ fields = [\"spec.maxReplicas\"] },\n\t{ \"kind\" = \"Service\", name = 'web' },\n]";
    for (name, bytes) in encodings(tables).into_iter().chain([("clean", tables.into()), ("inline", inline.into())]) {
        let config = write_bytes(&ns, &format!("{name}.TOML"), &bytes);
        ns.driftwarden(&["check", "--config"]).arg(config).succeeds().says(&["2 in sync"]);
    }
}

#[test]
fn a_legacy_encoding_is_refused_and_not_guessed() {
    let ns = Cluster::shared().namespace("latin-1");
    let latin: Vec<u8> = CLEAN.chars().map(|character| u8::try_from(character).unwrap()).collect();
    let file = write_bytes(&ns, "latin.yaml", &latin);
    for option in ["-f", "--config"] {
        ns.driftwarden(&["check", option]).arg(&file).exits(2).says(&["latin.yaml", "save it as UTF-8"]);
    }
}

#[test]
fn exports_match_what_they_came_from_and_show_a_later_edit() {
    let ns = drifted("exports");
    ns.deploy(&with(service("balanced"), json!({"spec": {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}})));
    let raw = format!("/api/v1/namespaces/{}/services", ns.name);
    let requests: [(&[&str], usize); 5] = [
        (&["get", "svc,hpa", "-o", "yaml"], 3),
        (&["get", "svc,hpa", "-o", "json", "--show-managed-fields"], 3),
        (&["get", "svc,hpa.v1.autoscaling", "-o", "yaml", "--show-managed-fields"], 3),
        (&["get", "svc/web", "-o", "yaml"], 1),
        (&["get", "--raw", &raw], 2),
    ];
    // The namespace comes from the export.
    let check = |export: &str| Verdicts::of(ns.cluster.admin().driftwarden(&["check", "-f", "-"]).stdin(export));
    let exports = requests.map(|(request, count)| {
        let export = ns.kubectl(request).succeeds().stdout;
        let verdicts = check(&export);
        assert_eq!(verdicts.objects.len(), count, "{request:?}");
        assert!(verdicts.objects.keys().all(|name| verdicts.paths(name).is_empty()), "{}", verdicts.report);
        export
    });
    ns.service("web").edit(of_type("NodePort"));
    for export in exports {
        assert_eq!(check(&export).paths("svc/web"), ["spec.type"]);
    }
}

#[test]
fn a_mistake_is_placed_by_file_and_line_in_every_encoding() {
    let ns = Cluster::shared().namespace("lines");
    for (from, to, line, message) in [
        ("maxReplicas", "maxReplica", 20, "did you mean `maxReplicas`?"),
        ("maxReplicas: 8", "maxReplicas: {{ .Values.max }}", 20, "placeholder"),
        ("port: 80", "port: '${PORT}'", 13, "placeholder"),
        ("  maxReplicas", "\tmaxReplicas", 20, "tab"),
        ("  labels", "  lables", 5, "did you mean `labels`?"),
        ("kind: Service", "kind: service", 2, "did you mean Service"),
    ] {
        for (_, bytes) in encodings(&CLEAN.replace(from, to)) {
            let file = write_bytes(&ns, "app.yaml", &bytes);
            ns.driftwarden(&["check", "-f"]).arg(file).exits(2).says(&[&format!("app.yaml:{line}: "), message]);
        }
    }
}
