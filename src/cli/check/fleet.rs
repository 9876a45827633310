//! Checks one context or several, side by side.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, stream};

use super::pass::{Manifests, Pass};
use super::report::Report;
use super::request::Args;
use super::selection::Selection;
use crate::cli::manifests::require_no_errors;
use crate::cli::{Global, kinds, output};
use crate::cluster::Api;
use crate::cluster::kinds::Reach;
use crate::config::Config;
use crate::kinds::Kinds;
use crate::model::text::printable;

/// How many clusters are listed at once, which bounds the memory.
const AT_ONCE: usize = 8;
/// Connecting takes little memory, and an unreachable cluster holds its place until a deadline.
const CONNECTING_AT_ONCE: usize = 64;
/// A credential plugin that waits for a login must not keep the other clusters' results back for good.
const CONNECT_LIMIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Fleet {
    /// In the order given. An error has the cluster's name and the reason, both safe to print.
    pub outcomes: Vec<Result<Report, (String, String)>>,
    /// Several contexts were asked for, so every line says which one it is about.
    pub names_clusters: bool,
}

impl Fleet {
    pub async fn check(global: &Global, args: &Args, mut config: Config) -> Result<Self> {
        if args.is_by_files() {
            config.intent.manifests.clear();
        }
        let given =
            if args.all_contexts { global.connection.all_contexts()? } else { global.connection.contexts.clone() };
        let is_flag = |word: &OsString| word.to_str().is_some_and(|word| word.split('=').next() == Some("--context"));
        if std::env::args_os().filter(is_flag).count() > given.len() {
            output::warning("a --context after `check` replaces those before it, which are not checked");
        }
        let mut passes = Passes { global, args, config, read: BTreeMap::new() };
        if given.len() <= 1 && !args.all_contexts {
            let api = global.connection.open().await?;
            let named = Some(passes.config.cluster.clone()).filter(|name| !name.is_empty());
            let cluster = printable(&named.or_else(|| api.context.clone()).unwrap_or_default()).into_owned();
            let kinds = passes.kinds(&api).await?;
            let report = passes.prepare(api, kinds, cluster, String::new())?.run().await?;
            return Ok(Self { outcomes: vec![Ok(report)], names_clusters: false });
        }

        let mut contexts = Vec::new();
        for context in given {
            if !contexts.contains(&context) {
                contexts.push(context);
            }
        }
        let connect = async |context: &String| {
            let opened = tokio::time::timeout(CONNECT_LIMIT, global.connection.open_context(Some(context))).await;
            let seconds = CONNECT_LIMIT.as_secs();
            let api = opened.map_err(|_| anyhow!("its credentials did not come within {seconds} s"))??;
            anyhow::Ok((passes.kinds(&api).await?, api))
        };
        output::progress(&format!("connecting to {}", output::count(contexts.len(), "cluster")));
        let connections: Vec<_> = stream::iter(&contexts).map(connect).buffered(CONNECTING_AT_ONCE).collect().await;
        let mut prepared = Vec::new();
        for (context, connection) in contexts.iter().zip(connections) {
            let cluster = printable(context).into_owned();
            // A mistake in a manifest is the command's error, and no cluster's.
            let pass = match connection {
                Ok((kinds, api)) => Ok(passes.prepare(api, kinds, cluster.clone(), format!("{cluster}: "))?),
                Err(error) => Err(error),
            };
            prepared.push((cluster, pass));
        }

        let done = Cell::new(0);
        let run = async |(index, (cluster, pass)): (usize, (String, Result<Pass<'_>>))| {
            let outcome = async { pass?.run().await }.await;
            done.set(done.get() + 1);
            let verb = if outcome.is_ok() { "checked" } else { "could not check" };
            output::progress(&format!("{verb} {cluster} ({} of {})", done.get(), contexts.len()));
            (index, outcome.map_err(|error| (cluster, printable(&format!("{error:#}")).into_owned())))
        };
        let outcomes: BTreeMap<_, _> =
            stream::iter(prepared.into_iter().enumerate()).map(run).buffer_unordered(AT_ONCE).collect().await;
        Ok(Self { outcomes: outcomes.into_values().collect(), names_clusters: true })
    }

    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.outcomes.iter().flatten()
    }

    pub fn failures(&self) -> impl Iterator<Item = &(String, String)> {
        self.outcomes.iter().filter_map(|outcome| outcome.as_ref().err())
    }

    pub fn labelled(&self, report: &Report, line: &str) -> String {
        if self.names_clusters { format!("{}: {line}", report.cluster) } else { line.to_owned() }
    }
}

struct Passes<'a> {
    global: &'a Global,
    args: &'a Args,
    config: Config,
    /// The manifests, for each namespace that has filled in where they name none.
    /// With further kinds, they are also read for each cluster, by its schemas.
    read: BTreeMap<(String, Option<String>), Manifests>,
}

impl<'a> Passes<'a> {
    /// Those of the flags and the objects, and those of the configuration unless the command has named all that it wants.
    async fn kinds(&self, api: &Api) -> Result<Kinds> {
        let (args, watch, named) = (self.args, &self.config.watch, self.args.named_kinds());
        let is_only_objects = args.names_only_objects();
        let configured = if args.kinds.is_empty() && !is_only_objects { &watch.kinds[..] } else { &[] };
        let reach = if args.is_by_files() || is_only_objects {
            Reach::Cluster
        } else if args.all_namespaces {
            Reach::of(&watch.namespaces)
        } else {
            Reach::Namespaces
        };
        let found = kinds::resolve(api, &[&named, configured].concat(), reach).await?;
        named.iter().try_for_each(|name| kinds::require(&found, name))?;
        Ok(found)
    }

    fn prepare(&mut self, api: Api, kinds: Kinds, cluster: String, prefix: String) -> Result<Pass<'a>> {
        let namespace = self.global.namespace(&api).to_owned();
        let reading = (namespace.clone(), (!kinds.discovered().is_empty()).then(|| cluster.clone()));
        if !self.read.contains_key(&reading) {
            let is_stream = |path: &PathBuf| path.as_os_str() == "-" || !(path.is_file() || path.is_dir());
            if !self.read.is_empty() && self.args.manifests.paths.iter().any(is_stream) {
                if reading.1.is_some() {
                    bail!("these kinds are read by each cluster's schemas, and piped manifests only once; pass a file");
                }
                bail!("the contexts have different namespaces, and piped manifests can be read only once; pass -n");
            }
            self.read.insert(reading.clone(), self.read_manifests(&namespace, &kinds)?);
        }
        let (args, config, manifests) = (self.args, self.config.clone(), self.read[&reading].clone());
        let is_namespace_given = self.global.namespace.is_some();
        let declared = manifests.declarations.iter().map(|(key, _)| key.clone()).collect();
        let selection = Selection { args, namespace, is_namespace_given, kinds, declared };
        Ok(Pass { selection, api, config, manifests, cluster, prefix })
    }

    fn read_manifests(&self, namespace: &str, kinds: &Kinds) -> Result<Manifests> {
        let Some((_, scan)) = self.args.manifests.scan(&self.config, namespace, kinds) else {
            return Ok(Manifests::default());
        };
        let judge = |error: &Arc<str>| match scan.empty_paths.contains(error) {
            true if self.args.allow_empty => None,
            true => Some(format!("{error}; pass --allow-empty if that is expected").into()),
            false => Some(Arc::clone(error)),
        };
        require_no_errors(&scan.errors.iter().filter_map(judge).collect::<Vec<_>>())?;
        Ok(Manifests { declarations: scan.changes, left_out: scan.left_out })
    }
}
