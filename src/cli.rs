//! The command line: one file per command.

mod accept;
mod check;
mod config;
mod connection;
mod daemons;
mod explain;
mod history;
mod kinds;
mod lists;
mod manifests;
mod markdown;
mod mode;
mod moment;
mod namespace;
mod output;
mod pause;
mod pause_list;
mod pause_subject;
mod probe;
mod report;
mod resume;
mod revert;
mod run;
mod selection;
mod status;
mod survey;
mod target;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::connection::Connection;
use self::output::Output;

const EXAMPLES: &str = "\
Examples:
  driftwarden check -A                    What has drifted, anywhere?
  driftwarden check -f deploy/ -o diff    Does the cluster match these manifests?
  driftwarden explain svc/redis -n db     What should it be, and who changed it?
  driftwarden history -A --exposed        Who has opened a Service to the outside?
  driftwarden run                         Watch, record, and revert where asked to
  driftwarden status                      Is the daemon alive, and what does it do where?
  driftwarden mode db revert              Ask for reverts in one namespace";

/// Detects, records and reverts drift of Kubernetes Services, HorizontalPodAutoscalers and any other kind
#[derive(Parser)]
#[command(name = "driftwarden", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
struct Global {
    #[command(flatten)]
    connection: Connection,
    /// The configuration file [default: the daemon's settings; for run and check, the built-in ones]
    #[arg(long, global = true, env = "DRIFTWARDEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The namespace, also for manifests that name none [default: the context's]
    #[arg(short, long, global = true, value_name = "NS", value_parser = target::name)]
    namespace: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Watch the cluster, record drift, and revert it in the namespaces that opt in
    Run(run::Args),
    /// Compare the cluster with its intent once; exits 0 if in sync, 1 on drift, 2 if it could not tell
    Check(check::Args),
    /// Show one object's intent field by field, who wrote what, and what a revert would do
    Explain(explain::Args),
    /// Show each daemon and its settings, with modes, pauses and windows; exits 0 if one leads, 1 if none does
    Status(status::Args),
    /// Show what has happened: drift, exposures, deletions, pauses and more, with values and users
    History(history::Args),
    /// Show which controllers heal which fields, and where they treat their children differently
    Report(report::Args),
    /// Edit an operator's objects in a test namespace, and show which edits it repairs; exits 1 if it leaves one
    Probe(probe::Args),
    /// Revert an object, or a whole namespace, now
    Revert(revert::Args),
    /// Make the live values an object's, or a whole namespace's, baseline
    Accept(accept::Args),
    /// Show or set a namespace's mode
    Mode(mode::Args),
    /// Stop reverts of an object or a namespace for a while; detection goes on
    Pause(pause::Args),
    /// End a pause
    Resume(resume::Args),
    /// Print the CRDs
    #[command(after_help = "Example:\n  driftwarden crds | kubectl apply -f -")]
    Crds,
    /// Work with the configuration file
    #[command(subcommand)]
    Config(config::Command),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(driftwarden completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// How a command ends. An error exits as [`Exit::Trouble`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean,
    Drift,
    Trouble,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let is_plugin = program.file_name().is_some_and(|name| name == "kubectl-drift");
    let command = if is_plugin { Cli::command().bin_name("kubectl drift") } else { Cli::command() };
    let cli = Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());

    let mut out = Output::default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let exit = runtime.map_err(Into::into).and_then(|runtime| {
        let exit = runtime.block_on(dispatch(cli, &mut out));
        // Dropping the runtime would wait for a credential plugin that hangs.
        runtime.shutdown_background();
        exit
    });
    let exit = out.flush().and(exit).unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        Exit::Trouble
    });
    ExitCode::from(exit as u8)
}

async fn dispatch(Cli { command, global }: Cli, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(&global, args).await,
        Command::Check(args) => check::run(&global, args, out).await,
        Command::Explain(args) => explain::run(&global, args, out).await,
        Command::Status(args) => status::run(&global, args, out).await,
        Command::History(args) => history::run(&global, args, out).await,
        Command::Report(args) => report::run(&global, args, out).await,
        Command::Probe(args) => probe::run(&global, args, out).await,
        Command::Revert(args) => revert::run(&global, args, out).await,
        Command::Accept(args) => accept::run(&global, args, out).await,
        Command::Mode(args) => mode::run(&global, args, out).await,
        Command::Pause(args) => pause::run(&global, args, out).await,
        Command::Resume(args) => resume::run(&global, args, out).await,
        Command::Config(command) => config::run(&global, command, out),
        Command::Crds => {
            let all = [crate::records::DEFINITIONS, crate::status::DEFINITION, crate::history::DEFINITION];
            out.line(all.join("---\n").trim_end());
            Ok(Exit::Clean)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "driftwarden", &mut script);
            out.line(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Clean)
        }
    }
}
