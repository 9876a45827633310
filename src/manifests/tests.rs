use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use tempfile::TempDir;

use super::*;

fn library_of(path: PathBuf, depth: Depth) -> Library {
    Library::new(vec![path], depth, "shop".to_owned(), Kinds::default())
}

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
    let library = library_of(folder.path().to_owned(), Depth::Recursive);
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

fn settled(library: &mut Library) -> Scan {
    library.scan_at(Instant::now() + SETTLING_TIME)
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
    assert_eq!(changes(&library.scan()), ["a!"]);
    assert_eq!(changes(&settled(&mut library)), ["-a"]);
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
        let scan = library_of(folder.path().join(path), Depth::Recursive).scan();
        assert!(scan.changes.is_empty() && scan.errors.len() == 1, "{path}: {:?}", scan.errors);
    }
}

#[test]
fn a_url_is_met_with_advice() {
    let errors = library_of("https://example.invalid/a.yaml".into(), Depth::Recursive).scan().errors;
    assert!(errors[0].contains("pipe it in"), "{errors:?}");
}

/// The objects that a scan says may be absent.
fn optional(scan: &Scan) -> Vec<&str> {
    let optional = scan.changes.iter().filter(|(_, manifest)| manifest.as_ref().is_some_and(|found| !found.must_exist));
    optional.map(|(key, _)| &*key.name).collect()
}

#[test]
fn only_what_a_kustomization_includes_must_exist() {
    let (folder, mut library) = tree(&[
        ("plain.yaml", &service("plain", 80)),
        ("apps/kustomization.yaml", "resources: [./listed.yaml, more/nested.yaml, kept, ../shared]"),
        ("apps/listed.yaml", &service("listed", 80)),
        ("apps/listed-old.yaml", &service("listed", 81)),
        ("apps/retired.yaml", &service("retired", 80)),
        ("apps/more/nested.yaml", &service("nested", 80)),
        ("apps/more/stray.yaml", &service("stray", 80)),
        ("apps/kept/kustomization.yml", "resources: [svc.yaml]"),
        ("apps/kept/svc.yaml", &service("kept", 80)),
        ("apps/dropped/kustomization.yaml", "resources: [svc.yaml]"),
        ("apps/dropped/svc.yaml", &service("dropped", 80)),
        ("shared/kustomization.yaml", "kind: Component\nresources: [svc.yaml]"),
        ("shared/svc.yaml", &service("shared", 80)),
        ("unused/kustomization.yaml", "kind: Component\nresources: [svc.yaml]"),
        ("unused/svc.yaml", &service("unused", 80)),
    ]);
    let scan = library.scan();
    assert_eq!((optional(&scan), &scan.errors), (vec!["dropped", "retired", "stray", "unused"], &vec![]));
    assert_eq!(scan.changes.len(), 9);
    assert!(scan.changes.iter().flat_map(|(_, found)| found).all(|found| !found.file.ends_with("listed-old.yaml")));
    assert!(scan.skipped.iter().any(|note| note.contains("retired.yaml")), "{:?}", scan.skipped);

    for (path, expected) in [("apps/more", &["stray"][..]), ("apps/dropped", &[]), ("apps/retired.yaml", &[])] {
        let scan = library_of(folder.path().join(path), Depth::Recursive).scan();
        assert_eq!((optional(&scan), &scan.errors), (expected.to_vec(), &vec![]), "{path}");
    }
}

#[test]
fn a_change_of_the_kustomization_alone_changes_what_must_exist() {
    for name in ["kustomization.yaml", "Kustomization"] {
        let both = "resources: [a.yaml, b.yaml]";
        let (folder, mut library) = tree(&[(name, both), ("a.yaml", &service("a", 80)), ("b.yaml", &service("b", 80))]);
        assert!(optional(&library.scan()).is_empty());
        for (text, expected) in [("resources: [a.yaml]", &["b"][..]), (both, &[])] {
            fs::write(folder.path().join(name), text).unwrap();
            assert_eq!(changes(&library.scan()), ["b!"]);
            let scan = settled(&mut library);
            assert_eq!((changes(&scan), optional(&scan)), (vec!["b".to_owned()], expected.to_vec()), "{name}");
        }
    }
}

#[test]
fn a_template_stops_a_scan_only_if_it_may_hold_an_audited_object() {
    let scan = |text: &str| tree(&[("web.yaml", &service("web", 80)), ("other.yaml", text)]).1.scan();
    let passed = scan("apiVersion: v1\nkind: ConfigMap\ndata:\n%{ if x }\n  a: ${b}\n%{ endif }\n");
    assert_eq!((changes(&passed), passed.errors), (vec!["web".to_owned()], vec![]));
    for (text, message) in [
        (format!("%{{ if x }}\n{}%{{ endif }}\n", service("a", 80)), "other.yaml:2: this is a template placeholder"),
        (format!("# ${{HOME}}\n{}", service("a", 80).replace("Service", "Servcie")), "did you mean Service"),
    ] {
        let errors = scan(&text).errors;
        assert!(matches!(&errors[..], [error] if error.contains(message)), "{errors:?}");
    }
}

#[test]
fn subfolders_can_be_left_out() {
    let (folder, mut library) = tree(&[
        ("app/web.yaml", &service("web", 80)),
        ("app/tls/web.yaml", &service("web", 443)),
        ("app/chart/Chart.yaml", "name: c"),
    ]);
    let scan = |path: &str, depth| library_of(folder.path().join(path), depth).scan();
    let top = scan("app", Depth::TopLevel);
    assert_eq!((changes(&top), top.errors, top.skipped), (vec!["web".to_owned()], vec![], vec![]));
    assert!(scan("app", Depth::Recursive).errors[0].ends_with("; --recursive=false leaves subfolders out"));
    assert!(library.scan().errors[0].ends_with("; pass only one of them"));
    assert!(scan("", Depth::TopLevel).errors[0].ends_with("; --recursive also reads its subfolders"));
}

#[test]
fn a_refusal_gives_one_hint() {
    let (_folder, mut library) = tree(&[
        ("a/kustomization.yaml", "resources: []"),
        ("b/kustomization.yaml", "namePrefix: b-"),
        ("c/kustomization.yaml", "namePrefix: c-"),
        ("patch.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {type: NodePort}"),
    ]);
    let errors = library.scan().errors;
    assert!(
        errors[0].matches("skipped").count() == 1 && errors[0].ends_with("/b | driftwarden check -f -`"),
        "{errors:?}"
    );
}

#[test]
fn no_start_of_a_file_changes_or_drops_an_object_before_it_has_settled() {
    let whole = format!(
        "{}---\n{}  type: NodePort\n",
        service("a", 80),
        service("b", 80).replace("{ports: [{port: 80}]}", "\n  ports: [{port: 80}]")
    );
    let (folder, mut library) = tree(&[("both.yaml", &whole), ("other.yaml", &service("other", 80))]);
    let declared: BTreeMap<_, _> = library.scan().changes.into_iter().collect();
    for end in 0..=whole.len() {
        fs::write(folder.path().join("both.yaml"), &whole[..end]).unwrap();
        for (key, manifest) in library.scan().changes {
            let manifest = manifest.expect("no object is dropped");
            assert_eq!(manifest.document, declared[&key].as_ref().unwrap().document, "{:?}", &whole[..end]);
            assert!(end < whole.len() || manifest.broken.is_none());
        }
    }
    assert!(settled(&mut library).changes.is_empty());
}

#[test]
fn a_shorter_file_holds_only_what_it_changes_and_a_longer_one_counts_at_once() {
    let both = |port| format!("{}---\n{}", service("a", 80), service("b", port));
    let (folder, mut library) = tree(&[("both.yaml", &both(80))]);
    library.scan();
    for (port, at_once, later) in [(8080, ["a", "b"], &[][..]), (81, ["a", "b!"], &["a", "b"])] {
        fs::write(folder.path().join("both.yaml"), both(port)).unwrap();
        assert_eq!(changes(&library.scan()), at_once);
        assert_eq!(changes(&settled(&mut library)), later);
    }
}

#[test]
fn an_object_that_moves_to_another_file_and_changes_is_no_conflict() {
    let (folder, mut library) = tree(&[("old.yaml", &service("a", 80))]);
    library.scan();
    fs::remove_file(folder.path().join("old.yaml")).unwrap();
    fs::write(folder.path().join("renamed.yaml"), service("a", 81)).unwrap();
    let scan = library.scan();
    assert_eq!((changes(&scan), scan.errors), (vec!["a".to_owned()], vec![]));
}

#[test]
fn a_file_that_is_broken_from_the_start_is_unread_until_it_is_mended_for_good() {
    let (folder, mut library) = tree(&[("a.yaml", "kind: ["), ("b.yaml", &service("b", 80))]);
    assert!(library.scan().has_unread_files);
    fs::write(folder.path().join("a.yaml"), "").unwrap();
    assert!(library.scan().has_unread_files);
    fs::write(folder.path().join("a.yaml"), service("a", 80)).unwrap();
    library.scan();
    assert!(!settled(&mut library).has_unread_files);

    fs::write(folder.path().join("c.yaml"), "kind: [").unwrap();
    assert!(!library.scan().has_unread_files, "what was in force before it is known");
    assert!(library_of(folder.path().join("absent"), Depth::Recursive).scan().has_unread_files);
}

#[test]
fn an_object_stays_declared_while_the_file_that_it_may_have_moved_to_is_broken() {
    let (folder, mut library) = tree(&[("a.yaml", &service("a", 80)), ("other.yaml", &service("other", 80))]);
    library.scan();
    fs::remove_file(folder.path().join("a.yaml")).unwrap();
    fs::write(folder.path().join("b.yaml"), "kind: [").unwrap();
    assert_eq!(changes(&library.scan()), ["a!"]);
    assert_eq!(changes(&settled(&mut library)), [""; 0]);
    fs::write(folder.path().join("b.yaml"), service("b", 80)).unwrap();
    assert_eq!(changes(&settled(&mut library)), ["-a", "b"]);
}

#[test]
fn a_file_that_is_empty_at_the_start_or_comes_late_is_unread_until_it_has_settled() {
    let (_folder, mut library) = tree(&[("a.yaml", ""), ("b.yaml", &service("b", 80))]);
    assert_eq!([library.scan(), settled(&mut library)].map(|scan| scan.has_unread_files), [true, false]);

    let (folder, mut library) = tree(&[]);
    library.scan();
    fs::write(folder.path().join("a.yaml"), service("a", 80)).unwrap();
    let scans = [library.scan(), settled(&mut library)];
    assert_eq!(scans.map(|scan| (scan.has_unread_files, scan.changes.len())), [(true, 0), (false, 1)]);
}

#[test]
fn writing_the_same_content_again_does_not_put_off_its_settling() {
    let (folder, mut library) = tree(&[("a.yaml", &service("a", 8080))]);
    let start = Instant::now();
    library.scan_at(start);
    let scans = [start, start + SETTLING_TIME].map(|now| {
        fs::write(folder.path().join("new"), service("a", 80)).unwrap();
        fs::rename(folder.path().join("new"), folder.path().join("a.yaml")).unwrap();
        changes(&library.scan_at(now))
    });
    assert_eq!(scans, [["a!"], ["a"]]);
}

#[test]
fn the_folders_alone_tell_of_a_file_that_is_added_or_replaced() {
    let (folder, mut library) = tree(&[("apps/web.yaml", &service("web", 80))]);
    let (apps, long_ago) = (folder.path().join("apps"), std::time::UNIX_EPOCH);
    for name in ["cache.yaml", "web.yaml"] {
        // A folder's time has steps of some milliseconds.
        fs::File::open(&apps).unwrap().set_modified(long_ago).unwrap();
        library.scan();
        assert!(!library.expects_changes());
        fs::write(apps.join("next"), service(name.trim_end_matches(".yaml"), 8080)).unwrap();
        fs::rename(apps.join("next"), apps.join(name)).unwrap();
        assert!(library.expects_changes(), "{name}");
    }
}

#[test]
fn a_file_that_keeps_its_length_and_its_time_is_read_again() {
    let (folder, mut library) = tree(&[("a.yaml", &service("a", 80))]);
    let path = folder.path().join("a.yaml");
    let before = fs::metadata(&path).unwrap();
    assert_eq!(changes(&library.scan()), ["a"]);
    // A file system's clock moves in steps.
    let changed = |metadata: &fs::Metadata| (metadata.ctime(), metadata.ctime_nsec());
    while changed(&fs::metadata(&path).unwrap()) == changed(&before) {
        fs::write(&path, service("a", 81)).unwrap();
        fs::File::open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    }
    assert_eq!(changes(&library.scan()), ["a"]);
}

#[test]
fn a_folder_that_fails_does_not_count_as_empty() {
    use rustix::io::Errno;
    let errors = [Errno::NOENT, Errno::LOOP, Errno::ACCESS, Errno::IO, Errno::STALE, Errno::MFILE];
    assert_eq!(errors.map(|errno| walk::leads_nowhere(&errno.into())), [true, true, false, false, false, false]);
}
