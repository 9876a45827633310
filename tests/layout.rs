//! Checks the direction of imports between modules, and that the core does no I/O.

#[path = "layout/examples.rs"]
mod examples;
#[path = "layout/imports.rs"]
mod imports;
#[path = "layout/rules.rs"]
mod rules;

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::Path;

use self::imports::Import;

/// Every other module, a new one included, belongs to the core.
const IO_MODULES: [&str; 11] =
    ["cli", "cluster", "daemon", "lib", "main", "manifests", "postgres", "serve", "settings", "sinks", "webhook"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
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
