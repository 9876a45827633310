//! The rules on imports. Each function returns one message for each violation.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::imports::Import;

/// Paths that do I/O or read the clock, with everything under them.
const IO_PATHS: [&str; 32] = [
    "anstream",
    "hyper",
    "hyper_util",
    "indicatif",
    "kube",
    "rustix",
    "sqlx",
    "tokio",
    "tokio_rustls",
    "tracing",
    "tracing_subscriber",
    "walkdir",
    "std::env",
    "std::fs",
    "std::os",
    "std::process",
    "std::thread",
    "std::io::stdin",
    "std::io::stdout",
    "std::io::stderr",
    "std::net::TcpListener",
    "std::net::TcpStream",
    "std::net::ToSocketAddrs",
    "std::net::UdpSocket",
    "std::time::Instant",
    "std::time::SystemTime",
    "std::time::UNIX_EPOCH",
    "std::dbg!",
    "std::eprint!",
    "std::eprintln!",
    "std::print!",
    "std::println!",
];
/// The CEL interpreter comes through kube, and is pure.
const CEL: &str = "kube::core::cel";

/// The top-level module of a file: `engine` for `engine.rs` and for `engine/judge.rs`.
pub fn module_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

pub fn module_cycles(imports: &BTreeSet<Import>) -> Vec<String> {
    Graph::new(imports, |file| Some(module_of(file))).cycles()
}

pub fn file_cycles(imports: &BTreeSet<Import>, module: &str) -> Vec<String> {
    Graph::new(imports, |file| (module_of(file) == module).then_some(file)).cycles()
}

/// The shortest chain of imports from one top-level module to another, if there is any.
pub fn chains(imports: &BTreeSet<Import>, from: &str, to: &str) -> Vec<String> {
    let graph = Graph::new(imports, |file| Some(module_of(file)));
    graph.shortest_chain(from, to).iter().map(|chain| graph.describe(chain)).collect()
}

pub fn io_outside(imports: &BTreeSet<Import>, io_modules: &[&str]) -> Vec<String> {
    let is_io_module = |file: &str| io_modules.contains(&module_of(file));
    let does_io = |Import { path, target, .. }: &Import| {
        let is_under = |prefix: &str| format!("{path}::").starts_with(&format!("{prefix}::"));
        let is_io_path = IO_PATHS.into_iter().any(is_under) && !is_under(CEL);
        is_io_path || path.ends_with("::now") || target.as_deref().is_some_and(is_io_module)
    };
    imports.iter().filter(|import| !is_io_module(&import.file) && does_io(import)).map(describe).collect()
}

fn describe(import: &Import) -> String {
    format!("src/{} uses {}", import.file, import.path)
}

/// For each pair of nodes, one import that leads from the first to the second.
struct Graph<'a>(BTreeMap<&'a str, BTreeMap<&'a str, &'a Import>>);

impl<'a> Graph<'a> {
    /// `node` names the node that a file belongs to, or leaves the file out with `None`.
    fn new(imports: &'a BTreeSet<Import>, node: impl Fn(&'a str) -> Option<&'a str>) -> Self {
        let mut edges = BTreeMap::<_, BTreeMap<_, _>>::new();
        for import in imports {
            if let (Some(from), Some(to)) = (node(&import.file), import.target.as_deref().and_then(&node))
                && from != to
            {
                edges.entry(from).or_default().entry(to).or_insert(import);
            }
        }
        Self(edges)
    }

    /// The nodes along at least one edge, both ends included.
    fn shortest_chain(&self, from: &'a str, to: &str) -> Option<Vec<&'a str>> {
        let (mut chains, mut seen) = (VecDeque::from([vec![from]]), BTreeSet::new());
        while let Some(chain) = chains.pop_front() {
            for &next in self.0.get(chain[chain.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
                let longer = [&chain[..], &[next]].concat();
                if next == to {
                    return Some(longer);
                }
                if seen.insert(next) {
                    chains.push_back(longer);
                }
            }
        }
        None
    }

    /// Enough cycles to show every node that lies on one.
    fn cycles(&self) -> Vec<String> {
        let (mut cycles, mut shown) = (Vec::new(), BTreeSet::new());
        for &node in self.0.keys() {
            if !shown.contains(node)
                && let Some(cycle) = self.shortest_chain(node, node)
            {
                cycles.push(self.describe(&cycle));
                shown.extend(cycle);
            }
        }
        cycles
    }

    fn describe(&self, chain: &[&str]) -> String {
        let imports: Vec<_> = chain.windows(2).map(|pair| describe(self.0[pair[0]][pair[1]])).collect();
        format!("{}: {}", chain.join(" -> "), imports.join("; "))
    }
}
