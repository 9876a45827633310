//! The flags of `check`.

use crate::cli::kinds;
use crate::cli::manifests::ManifestArgs;
use crate::cli::target::Target;
use crate::config::Selector;
use crate::kinds::{Key, KindName};

#[derive(clap::Args)]
#[command(after_help = "\
It uses no settings but those of --config, whatever a daemon has.

Examples:
  driftwarden check -A
  driftwarden check svc/redis -n db
  driftwarden check -f deploy/ -n shop -o diff
  helm template web ./chart | driftwarden check -f - -n shop --fail-on edited -o markdown
  driftwarden check -A --kinds @workloads,netpol
  driftwarden check -A --all-contexts
  driftwarden check -A -o ignore >> config.toml")]
pub struct Args {
    /// Check only these: KIND/NAME, such as svc/web, or ns/NAME
    #[arg(value_name = "OBJECT")]
    pub targets: Vec<Target>,
    #[command(flatten)]
    pub manifests: ManifestArgs,
    /// Check every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// Check only the objects whose live or declared labels match
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<Selector>,
    /// Check only these kinds, such as svc,deploy, or @workloads, @network, @access, @config or @all
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub kinds: Vec<KindName>,
    /// Check every context of the kubeconfig
    #[arg(long, conflicts_with = "contexts")]
    pub all_contexts: bool,
    /// What gives exit 1 [default: edited,unapplied,missing]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<Failure>,
    /// Pass although a path or the selection holds nothing to check
    #[arg(long)]
    pub allow_empty: bool,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// Also list the objects that no source speaks for
    #[arg(long)]
    pub unmanaged: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A table
    Text,
    /// A unified diff
    Diff,
    Json,
    /// For a pull request's comment
    Markdown,
    /// Ignore rules for today's drift, for the configuration file
    Ignore,
    /// The same for the chart's values
    IgnoreYaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Failure {
    /// Someone has changed the object
    Edited,
    /// The intent has changed and the object has not followed, as with a proposed change
    Unapplied,
    /// A declared object does not exist
    Missing,
    /// An edit opens a way in from outside; or an undeclared object does, which -f shows only beside `undeclared`
    Exposed,
    /// A person made an object that nothing declares
    Undeclared,
}

impl Args {
    pub fn fail_on(&self) -> Vec<Failure> {
        if self.fail_on.is_empty() {
            vec![Failure::Edited, Failure::Unapplied, Failure::Missing]
        } else {
            self.fail_on.clone()
        }
    }

    pub fn has_fail_on(&self) -> bool {
        !self.fail_on.is_empty()
    }

    pub fn is_by_files(&self) -> bool {
        !self.manifests.paths.is_empty()
    }

    /// Whether objects are named, and no namespace.
    pub fn names_only_objects(&self) -> bool {
        !self.targets.is_empty() && self.named_namespaces().next().is_none()
    }

    pub fn named_namespaces(&self) -> impl Iterator<Item = &String> {
        self.targets.iter().filter_map(|target| if let Target::Namespace(name) = target { Some(name) } else { None })
    }

    pub fn named_objects(&self) -> impl Iterator<Item = (&KindName, &str)> {
        self.targets.iter().filter_map(|target| {
            if let Target::Object(kind, name) = target { Some((kind, name.as_str())) } else { None }
        })
    }

    /// Whether the object is among those named, and of a kind that was asked for. A named object is looked for in
    /// `namespace`, or in any if that is `None`.
    pub fn selects(&self, key: &Key, namespace: Option<&str>) -> bool {
        let is_named = |target: &Target| match target {
            Target::Namespace(name) => *key.namespace == **name,
            Target::Object(kind, name) => {
                let is_in_place = key.is_cluster_scoped() || namespace.is_none_or(|own| *key.namespace == *own);
                kind.includes(key.kind) && *key.name == **name && is_in_place
            }
        };
        (self.targets.is_empty() || self.targets.iter().any(is_named)) && kinds::allows(&self.kinds, key.kind)
    }

    /// The kinds that the flags and the objects name.
    pub fn named_kinds(&self) -> Vec<KindName> {
        self.kinds.iter().chain(self.named_objects().map(|(kind, _)| kind)).cloned().collect()
    }
}
