//! Holds the source to what `docs/architecture.md` says of it, and the docs to their links.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(under: &str, extension: &str) -> Vec<PathBuf> {
    let paths = WalkDir::new(root().join(under)).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// The modules whose row in the table of modules ends in `answer`.
fn modules(answer: &str) -> Vec<String> {
    let page = read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter(|row| row.ends_with(&format!("| {answer} |")));
    rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

#[test]
fn the_core_does_no_io() {
    let (pure, impure) = (modules("no"), modules("yes"));
    let mut banned = ["tokio", "kube::", "hyper", "tracing", "std::fs", "std::env", "std::thread", "::now()"]
        .map(String::from)
        .to_vec();
    banned.extend(impure.iter().map(|module| format!("crate::{module}")));
    for file in files("src", "rs") {
        let top = file.strip_prefix(root().join("src")).unwrap().iter().next().unwrap();
        let module = Path::new(top).file_stem().unwrap().to_str().unwrap().to_owned();
        if pure.contains(&module) {
            // CEL reaches us through kube, and is pure.
            let source = read_to_string(&file).unwrap().replace("kube::core::cel", "");
            let found: Vec<_> = banned.iter().filter(|word| source.contains(*word)).collect();
            assert!(found.is_empty(), "{} uses {found:?}", file.display());
        } else {
            assert!(
                impure.contains(&module) || ["lib", "main", "fixtures"].contains(&&*module),
                "{module} is not in the table"
            );
        }
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in files("docs", "md").into_iter().chain([root().join("README.md")]) {
        let text = read_to_string(&page).unwrap();
        let links =
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"));
        for link in links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_anchor = |text: String| {
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|line| line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor)
            };
            let is_sound =
                if anchor.is_empty() { target.exists() } else { read_to_string(&target).is_ok_and(has_anchor) };
            assert!(is_sound, "{} links to {link}", page.display());
        }
    }
}
