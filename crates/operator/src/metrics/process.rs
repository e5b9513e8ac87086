//! What the process uses, under the names that every Prometheus client gives it. Without /proc, most of it is left out.

use std::{fmt, fs};

use jiff::Timestamp;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter},
};

/// USER_HZ, which Linux fixes on every architecture but Alpha and Itanium.
const TICKS_A_SECOND: f64 = 100.0;

#[derive(Debug)]
pub(super) struct Process {
    started_at: Timestamp,
}

impl Process {
    pub fn starting() -> Self {
        Self { started_at: Timestamp::now() }
    }
}

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let [stat, status] =
            ["stat", "status"].map(|it| fs::read_to_string(format!("/proc/self/{it}")).unwrap_or_default());
        if let Some(seconds) = cpu_seconds(&stat) {
            let help = "The CPU time that the process has used.";
            ConstCounter::new(seconds).encode(encoder.encode_descriptor(
                "process_cpu_seconds",
                help,
                None,
                MetricType::Counter,
            )?)?;
        }
        let resident = figure(&status, "VmRSS:").map(|kib| kib.saturating_mul(1024));
        // The listing is itself among them.
        let open = fs::read_dir("/proc/self/fd").ok().map(|all| all.skip(1).count() as u64);
        let tasks = tokio::runtime::Handle::try_current().ok().map(|it| it.metrics().num_alive_tasks() as u64);
        let gauges = [
            ("process_resident_memory_bytes", "The process's resident memory.", resident),
            ("process_open_fds", "Open files and connections.", open),
            ("process_threads", "Threads of the operating system.", figure(&status, "Threads:")),
            (
                "process_start_time_seconds",
                "When the process started.",
                u64::try_from(self.started_at.as_second()).ok(),
            ),
            ("etcd_operator_tasks", "Asynchronous tasks that have not ended.", tasks),
        ];
        for (name, help, value) in gauges {
            if let Some(value) = value {
                encoder.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)?;
            }
        }
        Ok(())
    }
}

/// utime and stime are the 14th and 15th fields. The second is the program's name, in brackets, and may hold anything.
fn cpu_seconds(stat: &str) -> Option<f64> {
    let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(|field| field.parse::<f64>().ok());
    Some((ticks.next()?? + ticks.next()??) / TICKS_A_SECOND)
}

fn figure(status: &str, name: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_are_found_whatever_the_program_is_called() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let name: String = (0..rng.usize(..16)).map(|_| rng.choice([')', '(', ' ', '7', 'a']).unwrap()).collect();
            let stat = format!("7 ({name}) S 1 7 7 0 -1 4194560 2502 0 3 0 250 50 9 9 20 0 4 0 1234\n");
            assert_eq!(cpu_seconds(&stat), Some(3.0), "{stat}");
            let status = format!("Name:\t{name}\nVmHWM:\t   20000 kB\nVmRSS:\t   12345 kB\nThreads:\t4\n");
            assert_eq!((figure(&status, "VmRSS:"), figure(&status, "Threads:")), (Some(12345), Some(4)));
        }
        assert_eq!((cpu_seconds(""), cpu_seconds("7 (a) S 1"), figure("", "VmRSS:")), (None, None, None));
    }
}
