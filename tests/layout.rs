//! Checks the direction of imports between modules, that the core does no I/O, and the links in the docs.

#[path = "layout/examples.rs"]
mod examples;
#[path = "layout/imports.rs"]
mod imports;
#[path = "layout/rules.rs"]
mod rules;

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use self::imports::Import;

/// Every other module, a new one included, belongs to the core.
const IO_MODULES: [&str; 11] =
    ["cli", "cluster", "daemon", "lib", "main", "manifests", "postgres", "serve", "settings", "sinks", "webhook"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(under: &str, extension: &str) -> Vec<PathBuf> {
    let paths = WalkDir::new(root().join(under)).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// The imports of the library. A rule about a module that was renamed would pass unseen, so each in `named` must exist.
fn imports(named: &[&str]) -> BTreeSet<Import> {
    let imports = imports::of_library(&|file| read_to_string(root().join("src").join(file)).ok());
    for module in named {
        assert!(imports.iter().any(|import| rules::module_of(&import.file) == *module), "there is no module {module}");
    }
    imports
}

#[track_caller]
fn assert_none(violations: &[String]) {
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn modules_do_not_import_each_other_in_a_cycle() {
    assert_none(&rules::module_cycles(&imports(&[])));
}

#[test]
fn the_files_of_the_engine_do_not_import_each_other_in_a_cycle() {
    assert_none(&rules::file_cycles(&imports(&["engine"]), "engine"));
}

#[test]
fn cluster_does_not_reach_the_engine() {
    assert_none(&rules::chains(&imports(&["cluster", "engine"]), "cluster", "engine"));
}

#[test]
fn the_core_does_no_io() {
    assert_none(&rules::io_outside(&imports(&[]), &IO_MODULES));
}

/// As GitHub makes it, which drops punctuation.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    words.chars().filter(|it| it.is_alphanumeric() || matches!(it, '-' | '_')).collect()
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in files("docs", "md").into_iter().chain(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name))) {
        let text = read_to_string(&page).unwrap();
        let links =
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"));
        for link in links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_anchor = |text: String| {
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|line| anchor_of(line) == anchor)
            };
            let is_sound =
                if anchor.is_empty() { target.exists() } else { read_to_string(&target).is_ok_and(has_anchor) };
            assert!(is_sound, "{} links to {link}", page.display());
        }
    }
}
