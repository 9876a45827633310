//! `driftwarden run`

use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;

use super::manifests::{ManifestArgs, require_no_errors};
use super::{Exit, Global, kinds};
use crate::cluster::kinds::Resolver;
use crate::config::Config;
use crate::daemon::{self, Clock, Intake, PolledFiles, Setup};
use crate::engine::{Engine, Scope};
use crate::serve::Metrics;
use crate::settings;
use crate::sinks::log::{self, LogFormat};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  driftwarden run\n  driftwarden run -f /srv/git/rendered --listen 0.0.0.0:9464 --log-format json"
)]
pub struct Args {
    #[command(flatten)]
    manifests: ManifestArgs,
    /// Where to serve /metrics, /healthz and /readyz [default: 127.0.0.1:9464]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// The form of the log on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Write only while holding a Lease, so that several replicas can run
    #[arg(long)]
    leader_elect: bool,
    /// Start although a manifest is broken, and revert only what the others declare [default: true in a pod]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    allow_broken_manifests: Option<bool>,
}

pub async fn run(global: &Global, args: Args) -> Result<Exit> {
    let file = global.config.as_ref().map(|file| settings::read(file).map(|text| (file.clone(), text))).transpose()?;
    let mut config = file.as_ref().map_or_else(|| Ok(Config::default()), |(file, text)| settings::parse(file, text))?;
    config.leader.enabled |= args.leader_elect;
    // The settings that the daemon publishes are those in force, the flags included.
    config.listen = args.listen.unwrap_or(config.listen);
    let api = global.connection.open().await?.without_waiting();
    let clock = Clock::starting_at(api.now());
    let (profiles, errors) = settings::profiles(&config);
    let address = config.listen;
    let mut in_force = config.clone();
    in_force.intent.manifests.splice(..0, args.manifests.paths.iter().cloned());
    let mut resolver = Resolver::for_daemon(&api, &config.watch);
    let kinds = resolver.resolve().await.context(kinds::FAILURE)?;
    let own_namespace = config.leader.namespace_or(api.default_namespace()).into();
    let scope = Scope { kinds: kinds.clone(), own_namespace, server_minor: api.server_minor, ..Scope::default() };
    let mut engine = Engine::new(in_force, profiles, scope, clock.now());
    let intake = Intake::open(&api, &mut engine);

    // On another thread, so that the first lists get under way meanwhile.
    let namespace = global.namespace(&api).to_owned();
    let manifests = spawn_blocking(move || args.manifests.scan(&config, &namespace, &kinds)).await?;
    // Nobody sees a pod's exit code in time, and a restart after a bad commit would end all auditing.
    let is_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
    if let Some((_, scan)) = manifests.as_ref().filter(|_| !args.allow_broken_manifests.unwrap_or(is_pod)) {
        require_no_errors(&scan.errors)?;
    }
    let bound = TcpListener::bind(address).await;
    let listener =
        bound.map_err(|error| anyhow::anyhow!("cannot listen on {address}: {error}; choose another with --listen"))?;

    let log = log::init(args.log_format)?;
    if !api.clock_offset.is_zero() {
        tracing::warn!(
            "this machine's clock is off the API server's by {:#.0}, so the server's is used",
            -api.clock_offset
        );
    }
    let mut metrics = Metrics::new()?;
    metrics.files.profile_errors = errors.len();
    for error in errors {
        tracing::error!("{error}; the profiles in this file are left out");
    }
    let files = PolledFiles { config: file, manifests };
    daemon::run(Setup { api, clock, engine, intake, metrics, log, listener, files, resolver })
        .await
        .context("the daemon cannot start")?;
    Ok(Exit::Clean)
}
