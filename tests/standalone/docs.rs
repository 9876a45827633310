//! The links in the docs.

use std::fs::read_to_string;

use walkdir::WalkDir;

use crate::support::repository;

/// As GitHub makes it, which drops punctuation.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    words.chars().filter(|it| it.is_alphanumeric() || matches!(it, '-' | '_')).collect()
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let docs = WalkDir::new(repository("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    for page in docs.chain(["README.md", "CONTRIBUTING.md"].map(repository)) {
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
