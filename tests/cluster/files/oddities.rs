//! Corners of YAML, with the real kubectl as the judge of what they mean.

use crate::support::*;

const HEAD: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: NAME\n";
const SPEC: &str = "spec:\n  ports: [{port: 80}]\n";

fn annotated(entries: &str) -> String {
    format!("{HEAD}  labels: &labels {{a: b, c: d}}\n  annotations:\n    {entries}\n{SPEC}")
}

fn valued(value: &str) -> String {
    annotated(&format!("key: {value}"))
}

fn on_port(port: &str) -> String {
    format!("{HEAD}spec:\n  ports:\n  - port: {port}\n")
}

/// Writes the Service `odd-N` to `odd-N.yaml` for each text, and has kubectl create them.
fn create(ns: &Namespace, texts: &[String]) -> Output {
    for (index, text) in texts.iter().enumerate() {
        ns.write(&format!("odd-{index}.yaml"), &text.replace("NAME", &format!("odd-{index}")));
    }
    ns.kubectl(&["create", "-f"]).arg(ns.folder()).output()
}

#[test]
fn what_kubectl_accepts_means_the_same_to_us() {
    let words = "oN tRUE nULL ~ null 1e 0x _1 inf NaN -inf 12:30 2024-01-02 2024-01-02T03:04:05Z 1e999 123e4567 0.1.2 \
        1,000 = << a#b -a ?a http://x:80/?a=b 'it''s' \"\\x41\\u00e9\" '${HOME}'";
    let words = words.split(' ');
    let phrases = ["", "a #b", "a\tb", "!!str 12", "! 12", "!custom 12", "!!binary aGk=", "a\n      b", "\"a\n  b\""];
    let blocks = ["|\n      a\n      ---\n", "|+\n      a\n\n", ">-\n      a\n      b\n\n      c", "|2\n        a"];
    let keys = "y n on Off True 'yes' 1 010 0x10 1.0 1.10 1e3 1_0 2024-01-02".split(' ');
    let ports = "080 0120 0x50 0o120 0b1010000 8_0 +80 80.0 80. 8e1".split(' ');
    let entries = [
        "<<: *labels\n    a: later",
        "a: earlier\n    <<: *labels",
        "<<: [{a: first}, *labels]",
        "<<: {a: first}\n    <<: *labels",
        "a: first\n    a: second",
        "{a: &x b, c: &x d, e: *x}",
        "{a: c:d, \"e\":f,\n}",
        "? a\n    : b",
    ];
    let plain = format!("{HEAD}{SPEC}");
    let json = with(service("NAME"), json!({"spec": {"ports": [{"port": 80.0}]}})).to_string();
    let mut texts = vec![
        format!("# head\n---#comment\n{plain}...\n"),
        format!("# one file\n---\n\u{feff}{plain}"),
        format!("{HEAD}  labels: {{a: b}}\n  labels:\n  creationTimestamp: null\n{SPEC}status: {{}}"),
        format!("{SPEC}{HEAD}  annotations:\n    last: |\n      no newline"),
        format!("  {}", plain.replace('\n', "\n  ")),
        plain.replace('\n', "\r"),
        json.replace("}]", "},]"),
        json,
    ];
    texts.extend(words.chain(phrases).chain(blocks).map(valued));
    texts.extend(keys.map(|key| annotated(&format!("{key}: value"))));
    texts.extend(ports.map(on_port));
    texts.extend(entries.map(annotated));

    let ns = Cluster::shared().namespace("oddities");
    let created = create(&ns, &texts);
    assert_eq!(created.code, Some(0), "{created}");
    let verdicts = Verdicts::of(ns.driftwarden(&["check", "-f"]).arg(ns.folder()));
    for (index, text) in texts.iter().enumerate() {
        let name = format!("svc/odd-{index}");
        assert!(verdicts.paths(&name).is_empty(), "{text}\ngave {:?}", verdicts.fields(&name));
    }
}

#[test]
fn what_kubectl_refuses_is_an_error_with_a_line() {
    let values = "yes n Off 1.10 1e3 0x1F 017 08 1_ .5 .inf 12345678901234567890123 [a] *unknown @a %a {{x}}";
    let plain = format!("{HEAD}{SPEC}");
    let mut texts = vec![
        annotated("null: value"),
        annotated("<<: text"),
        valued("a: b"),
        format!("{plain}----\n"),
        format!("{HEAD}  namepsace: other\n{SPEC}"),
        plain.replace("  name", "\tname"),
        plain.replace("Service", "service"),
        plain.replace("kind", "Kind"),
        plain.replace("v1", "apps/v1"),
        plain.replace("apiVersion: v1\n", ""),
    ];
    texts.extend(values.split(' ').map(valued));
    texts.extend(["'80'", "80.5", "1:20"].map(on_port));

    let ns = Cluster::shared().namespace("refused");
    let created = create(&ns, &texts);
    assert_eq!((created.code, created.stdout.as_str()), (Some(1), ""), "{created}");
    for index in 0..texts.len() {
        let file = format!("odd-{index}.yaml");
        let output = ns.driftwarden(&["check", "-f"]).arg(ns.folder().join(&file)).exits(2);
        let place = output.stderr.split_once(&format!("{file}:")).map(|(_, place)| place);
        assert!(place.is_some_and(|place| place.starts_with(char::is_numeric)), "{output}");
    }
}
