//! What Linux's `/proc` says of the machine and of a process.

use std::ffi::OsStr;
use std::time::Duration;

use crate::report::Figure;
use crate::settings::{FULL_SIZE, Settings};
use crate::support::{Run, tool};

/// The unit of the times in `/proc/PID/stat`, which the kernel keeps fixed whatever its own tick.
const TICK: Duration = Duration::from_millis(10);

fn read(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}; the benchmark needs Linux"))
}

fn entry(path: &str, key: &str) -> Option<String> {
    let text = read(path);
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(name, _)| name.trim() == key)?;
    Some(value.trim().to_owned())
}

fn mebibytes(path: &str, key: &str) -> f64 {
    let kibibytes = entry(path, key).and_then(|value| value.strip_suffix(" kB")?.parse::<f64>().ok());
    kibibytes.unwrap_or_else(|| panic!("{path} has no {key}")) / 1024.0
}

/// `key` is `VmHWM` for the peak, or `VmRSS` for now.
pub fn memory(pid: u32, key: &str) -> Figure {
    Figure::Mebibytes(mebibytes(&format!("/proc/{pid}/status"), key))
}

/// User and system time of all the threads, living or not.
pub fn cpu_time(pid: u32) -> Duration {
    let stat = read(&format!("/proc/{pid}/stat"));
    let (_, fields) = stat.rsplit_once(") ").expect("the fields follow the command's name");
    TICK * fields.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u32>().expect("a count of ticks")).sum()
}

fn version(program: impl AsRef<OsStr>, args: &[&str]) -> String {
    Run::new(program).args(args).succeeds().stdout.lines().next().unwrap_or_default().to_owned()
}

/// The hardware, versions and size, in Markdown.
pub fn describe(settings: &Settings) -> String {
    let processor = entry("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let cores = std::thread::available_parallelism().expect("count the cores");
    let memory = mebibytes("/proc/meminfo", "MemTotal") / 1024.0;
    let build = match settings.binary.parent().and_then(|folder| folder.file_name()?.to_str()) {
        Some(profile @ ("release" | "debug")) => format!("{profile} build"),
        _ => "from `BENCH_BINARY`".to_owned(),
    };
    let reduced = if settings.services == FULL_SIZE { "" } else { "; **not the size that the targets are set for**" };
    let rows = [
        ("Hardware", format!("{processor}, {cores} cores, {memory:.0} GiB, shared by servers and clients")),
        ("System", format!("Linux {}", read("/proc/sys/kernel/osrelease").trim())),
        ("Binary", format!("{}, {build}", version(&settings.binary, &["--version"]))),
        ("kube-apiserver", version(tool("kube-apiserver"), &["--version"])),
        ("etcd", version(tool("etcd"), &["--version"])),
        ("kubectl", version(tool("kubectl"), &["version", "--client"])),
        ("Size", format!("{} Services and {} HPAs{reduced}", settings.services, settings.hpas())),
    ];
    let rows: String = rows.iter().map(|(name, value)| format!("| {name} | {value} |\n")).collect();
    format!("### Hardware and versions\n\n| Part | Description |\n|---|---|\n{rows}")
}
