//! The examples in `--help`.

use crate::support::*;

/// The arguments of each `driftwarden ...` under "Example", without the shell around it or the remark after it.
fn examples(help: &str) -> Vec<Vec<String>> {
    let lines = help.lines().skip_while(|line| !line.starts_with("Example"));
    let commands = lines.filter_map(|line| line.split_once("driftwarden ")?.1.split(['|', '>', ')']).next());
    let words = |command: &str| {
        let quoted = command.split("  ").next().unwrap().split(['\'', '"']).enumerate();
        let words =
            quoted.flat_map(|(n, part)| if n % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        words.map(str::to_owned).collect()
    };
    commands.map(words).collect()
}

#[test]
fn every_command_has_examples_that_it_accepts() {
    let top = Run::driftwarden(&["--help"]).succeeds().stdout;
    let listed = top.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|l| l.split_whitespace().next());
    let mut pages = vec![vec![], vec!["config", "check"]];
    pages.extend(listed.filter(|name| !["help", "config"].contains(name)).map(|name| vec![name]));
    assert!(pages.contains(&vec!["resume"]), "{top}");
    Run::driftwarden(&["check", "--no-such-flag"]).exits(2).says(&["try '--help'"]);
    for page in pages {
        let examples = examples(&Run::driftwarden(&page).arg("--help").succeeds().stdout);
        assert!(!examples.is_empty(), "{page:?} has no example");
        for example in examples {
            // With no cluster and no files, an example gets as far as missing one of them.
            let output = example.iter().fold(Run::driftwarden(&[]), Run::arg).output();
            assert!(!output.stderr.contains("try '--help'"), "{output}");
        }
    }
}
