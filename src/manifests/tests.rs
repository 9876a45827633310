use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::*;

fn service(name: &str, port: u32) -> String {
    format!("apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{ports: [{{port: {port}}}]}}\n")
}

fn tree(files: &[(&str, &str)]) -> (TempDir, Library) {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let library = Library::new(vec![folder.path().to_owned()], "shop".to_owned());
    (folder, library)
}

/// `name` for a sound manifest, `name!` for a broken one and `-name` for one that is gone.
fn changes(scan: &Scan) -> Vec<String> {
    let word = |(key, manifest): &(Key, Option<Manifest>)| match manifest {
        Some(manifest) => format!("{}{}", key.name, if manifest.broken.is_some() { "!" } else { "" }),
        None => format!("-{}", key.name),
    };
    scan.changes.iter().map(word).collect()
}

#[test]
fn a_repository_gives_its_whole_objects_and_advice_on_the_rest() {
    let (folder, mut library) = tree(&[
        ("apps/WEB.YAML", &service("web", 80)),
        ("apps/patch.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {type: NodePort}"),
        ("plain/kustomization.yaml", "resources: [svc.yaml]"),
        ("plain/svc.yaml", &service("plain", 80)),
        ("base/kustomization.yaml", "resources: [svc.yaml]"),
        ("base/svc.yaml", &service("base", 80)),
        ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: port.yaml}]"),
        ("prod/port.yaml", &service("base", 81)),
        ("chart/Chart.yaml", "name: c"),
        ("chart/templates/svc.yaml", "kind: Service\n{{- if .Values.x }}"),
        (".git/stash.yaml", &service("web", 1)),
        ("values.yaml", "service: {type: ClusterIP}"),
        ("playbook.yml", "- name: {{ item }} x\n"),
        ("tsconfig.json", "{ // a comment\n \"a\": [1 }"),
    ]);
    symlink(folder.path(), folder.path().join("apps/loop")).unwrap();
    symlink("nowhere", folder.path().join("dangling.yaml")).unwrap();
    let scan = library.scan();
    assert_eq!((changes(&scan), &scan.errors), (vec!["plain".to_owned(), "web".to_owned()], &vec![]));
    for advice in ["patch.yaml:2", "helm template", "kustomize build"] {
        assert!(scan.skipped.iter().any(|line| line.contains(advice)), "{advice} in {:?}", scan.skipped);
    }
}

#[test]
fn only_a_changed_file_is_reported_and_a_broken_one_keeps_its_objects() {
    let (folder, mut library) = tree(&[("a.yaml", &service("a", 80)), ("b.yaml", &service("b", 80))]);
    assert_eq!(changes(&library.scan()), ["a", "b"]);
    assert!(library.scan().changes.is_empty());
    fs::write(folder.path().join("a.yaml"), "kind: [").unwrap();
    let scan = library.scan();
    assert_eq!(changes(&scan), ["a!"]);
    assert!(scan.errors[0].contains("a.yaml:1"), "{:?}", scan.errors);
    fs::remove_file(folder.path().join("a.yaml")).unwrap();
    assert_eq!(changes(&library.scan()), ["-a"]);
    fs::remove_file(folder.path().join("b.yaml")).unwrap();
    assert_eq!(changes(&library.scan()), ["b!"]);
}

#[test]
fn two_declarations_conflict_only_if_they_differ() {
    let explicit = service("a", 80).replace("80", "80, protocol: TCP");
    assert!(tree(&[("one.yaml", &service("a", 80)), ("two.yaml", &explicit)]).1.scan().errors.is_empty());
    let errors = tree(&[("one.yaml", &service("a", 80)), ("two.yaml", &service("a", 81))]).1.scan().errors;
    assert!(errors[0].contains("one.yaml:2") && errors[0].contains("two.yaml:2"), "{errors:?}");
}

#[test]
fn a_folder_with_only_a_chart_is_an_error_that_says_how_to_render_it() {
    let errors = tree(&[("Chart.yaml", "name: c"), ("templates/a.yaml", &service("a", 80))]).1.scan().errors;
    assert!(errors[0].contains("holds no Service") && errors[0].contains("helm template"), "{errors:?}");
}

fn overlays() -> (TempDir, Library) {
    tree(&[
        ("base/kustomization.yaml", "resources: [svc.yaml]"),
        ("base/svc.yaml", &service("web", 80)),
        ("tls/kustomization.yaml", "kind: Component\nnamePrefix: tls-"),
        ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patches/port.yaml}]"),
        ("prod/patches/port.yaml", &service("web", 81)),
        ("other.yaml", &service("other", 80)),
    ])
}

#[test]
fn only_the_kustomizations_that_get_deployed_are_advised_on() {
    let skipped = overlays().1.scan().skipped;
    assert!(matches!(&skipped[..], [note] if note.contains("/prod | driftwarden")), "{skipped:?}");
}

#[test]
fn a_patch_that_looks_whole_is_refused_even_by_its_own_path() {
    let (folder, _) = overlays();
    for path in ["prod/patches/port.yaml", "prod/patches", "prod/kustomization.yaml"] {
        let scan = Library::new(vec![folder.path().join(path)], "shop".to_owned()).scan();
        assert!(scan.changes.is_empty() && scan.errors.len() == 1, "{path}: {:?}", scan.errors);
    }
}

#[test]
fn a_url_is_met_with_advice() {
    let errors = Library::new(vec!["https://example.invalid/a.yaml".into()], "shop".to_owned()).scan().errors;
    assert!(errors[0].contains("pipe it in"), "{errors:?}");
}
