//! CPU, memory and latency readings from `/proc` and from Redis.

use std::fs::read_to_string;

use chat_rounds_tests::{Process, Redis};
use redis::{InfoDict, Value};

pub async fn describe_machine() -> String {
    let info: InfoDict = Redis::plain().await.run_command("INFO").await;
    let version: String = info.get("redis_version").unwrap();
    let cores = std::thread::available_parallelism().unwrap();
    let cpu = read_proc_field("/proc/cpuinfo", "model name");
    let load = read_to_string("/proc/loadavg").unwrap();
    let load = load.split(' ').next().unwrap();
    format!("{cores} cores of {cpu}, Redis {version}; load average at the start {load}.")
}

fn read_proc_field(path: &str, name: &str) -> String {
    let text = read_to_string(path).unwrap();
    let line = text.lines().find(|line| line.starts_with(name));
    line.and_then(|line| line.split_once(':')).map_or("unknown", |(_, value)| value.trim()).into()
}

pub fn read_peak_mib(process: &Process) -> f64 {
    read_status_kib(process, "VmHWM") / 1024.0
}

/// Returns `None` once the process has exited.
pub fn read_peak_mib_if_running(process: &Process) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

pub fn read_resident_kib(process: &Process) -> f64 {
    read_status_kib(process, "VmRSS")
}

fn read_status_kib(process: &Process, name: &str) -> f64 {
    read_proc_field(&format!("/proc/{}/status", process.id()), name)
        .trim_end_matches(" kB")
        .parse()
        .unwrap()
}

/// Returns the CPU time in microseconds of the live threads of `process_id` and its descendants.
pub fn read_cpu_us(process_id: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{process_id}/task")).unwrap().flatten();
    let read_thread_cpu_us = |thread: std::fs::DirEntry| {
        let [times, children] = ["schedstat", "children"]
            .map(|file| read_to_string(thread.path().join(file)).unwrap_or_default());
        let thread_us = times.split_whitespace().next().map_or(0.0, |ns| ns.parse().unwrap()) / 1e3;
        thread_us
            + children
                .split_whitespace()
                .map(|child| read_cpu_us(child.parse().unwrap()))
                .sum::<f64>()
    };
    threads.map(read_thread_cpu_us).sum()
}

pub async fn read_used_memory(redis: &Redis) -> f64 {
    redis.get_info_field("used_memory").await as f64
}

/// Returns the total time in `EVAL` and `EVALSHA`, in microseconds.
pub async fn read_script_us(redis: &Redis) -> f64 {
    let stats: String = redis.run_command("INFO commandstats").await;
    let scripts = stats.lines().filter(|line| line.starts_with("cmdstat_eval"));
    let fields = scripts.flat_map(|line| line.split(','));
    fields.filter_map(|field| field.strip_prefix("usec=")?.parse::<f64>().ok()).sum()
}

/// Id, timestamp, duration in microseconds, command, client address and client name.
type SlowlogEntry = (u64, u64, u64, Vec<Vec<u8>>, Value, Value);

/// Starts a Redis with the slow log that [`take_slowest_command_ms`] reads.
pub async fn start_redis_with_slowlog() -> Redis {
    Redis::with_config("slowlog-log-slower-than 100\nslowlog-max-len 1000000").await
}

/// Formats the duration of the slowest command since the previous call, and resets the slow log.
/// This is wall time, so it includes any time that Redis was descheduled.
pub async fn take_slowest_command_ms(redis: &Redis) -> String {
    let entries: Vec<SlowlogEntry> = redis.run_command("SLOWLOG GET -1").await;
    redis.run_command::<()>("SLOWLOG RESET").await;
    let is_monitoring = |name: &[u8]| name == b"SLOWLOG" || name == b"INFO";
    let max_us =
        entries.iter().filter(|entry| !is_monitoring(&entry.3[0])).map(|entry| entry.2).max();
    max_us.map_or("under 0.1".into(), |us| format!("{:.1}", us as f64 / 1e3))
}
