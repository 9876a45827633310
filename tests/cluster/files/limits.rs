//! Input past each limit of `docs/limits.md` is refused in plain words, by a process with little memory and time.

use std::io::{Cursor, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

const MIB: usize = 1 << 20;

/// The kernel ends the process if it passes either cap, which shows as the wrong exit code.
fn capped(ns: &Namespace, mebibytes: usize, args: &[&str]) -> Run {
    let script = format!("ulimit -d {} && ulimit -t 60 && exec \"$0\" \"$@\"", mebibytes * 1024);
    let run = Run::new("sh").args(&["-c", &script, env!("CARGO_BIN_EXE_driftwarden"), "-n", &ns.name]);
    run.args(args).env("KUBECONFIG", ns.cluster.kubeconfig())
}

#[test]
fn file_size() {
    let ns = Cluster::shared().namespace("size");
    let sparse = ns.folder().join("huge");
    std::fs::File::create(&sparse).unwrap().set_len(8 << 30).unwrap();
    for (option, limit) in [("-f", "limit of 64 MiB"), ("--config", "limit of 4 MiB")] {
        capped(&ns, 256, &["check", option]).arg(&sparse).exits(2).says(&["huge", limit]);
        // A stream has no size to look at first.
        capped(&ns, 256, &["check", option, "/dev/zero"]).exits(2).says(&[limit]);
    }
}

#[test]
fn nesting_aliases_memory_and_the_number_of_documents() {
    let ns = Cluster::shared().namespace("shape");
    let laughs = (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let laughs = format!("a0: &a0 [x]\n{}", laughs.collect::<String>());
    for (text, message) in [
        (format!("a: {}", "[".repeat(MIB)), "limit of 128 levels"),
        (format!("{}x", "- ".repeat(MIB)), "limit of 128 levels"),
        (format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000)), "limit of 128 levels"),
        (format!("{laughs}---\n").repeat(20), "aliases expand past the limit"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(MIB), "*a,".repeat(10_000)), "aliases expand past the limit"),
        (format!("{{\"items\": [{}1]}}", "{\"a\":1},".repeat(MIB)), "limit of 512 MiB"),
        ("---\n".repeat(MIB), "limit of 500000 documents"),
    ] {
        capped(&ns, 256, &["check", "-f"]).arg(ns.write("bomb.yaml", &text)).exits(2).says(&["bomb.yaml", message]);
    }
    let config = ns.write("deep.toml", &format!("ignore = {}", "[".repeat(100_000)));
    capped(&ns, 256, &["config", "check"]).arg(config).exits(2).says(&["deep.toml:1"]);
}

#[test]
fn a_compressed_annotation() {
    let ns = Cluster::shared().namespace("zip");
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("original", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&vec![b' '; 64 * MIB]).unwrap();
    let annotations = json!({"banzaicloud.com/last-applied": STANDARD.encode(archive.finish().unwrap().into_inner())});
    ns.create("operator", &with(service("bomb"), json!({"metadata": {"annotations": annotations}})));
    ns.deploy(&service("sound"));
    capped(&ns, 48, &["check"]).exits(2).says(&["bomb", "limit of 2 MiB", "1 in sync"]);
}

#[test]
fn a_compressed_release() {
    let ns = Cluster::shared().namespace("gzip");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&vec![b' '; 128 * MIB]).unwrap();
    let labels = json!({"owner": "helm", "name": "bomb", "version": "1", "status": "deployed"});
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1",
        "metadata": {"name": "sh.helm.release.v1.bomb.v1", "labels": labels},
        "stringData": {"release": STANDARD.encode(gzip.finish().unwrap())},
    });
    ns.create("helm", &secret);
    ns.deploy(&service("sound"));
    capped(&ns, 112, &["check"]).exits(2).says(&["bomb", "limit of 32 MiB", "1 in sync"]);
}

#[test]
fn profile_expressions() {
    let ns = Cluster::shared().namespace("expressions");
    let config = ns.write("config.toml", "intent.profiles = ['profile.yaml']");
    let check = |expression: &str| {
        let head = "format: 1\nname: example\nowner: {group: example.com, versions: [v1], kind: Example}";
        ns.write(
            "profile.yaml",
            &format!("{head}\nchildren:\n- kind: Service\n  fields: {{}}\n  name: {}\n", json!(expression)),
        );
        capped(&ns, 128, &["config", "check"]).arg(&config)
    };
    check("owner.metadata.name").succeeds();
    for (expression, message) in [
        (format!("'{}'", "a".repeat(3000)), "2048 bytes"),
        (format!("{}1{}", "(".repeat(900), ")".repeat(900)), "nests too deeply"),
        (format!("1{}", "+1".repeat(900)), "nests too deeply"),
        (format!("owner{}", ".a".repeat(900)), "nests too deeply"),
        ("[1].map(a, [1].map(b, [1].map(c, c)))".to_owned(), "nested 2 deep"),
        (["[1].all(a, true)"; 9].join(" && "), "8 loops"),
    ] {
        check(&expression).exits(2).says(&["profile.yaml:", message]);
    }
}
