//! Starves a member through its container's cgroup. The limits end with the container.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::target::proc_file;
use super::volume::unless_gone;
use super::{Fault, Target};

const ROOT: &str = "/sys/fs/cgroup";

impl Target {
    /// Leaves etcd `millicores` of CPU, at least 1, handed out once a second.
    pub fn starve_cpu(&self, millicores: u32) -> Result<Fault> {
        let (cgroup, quota) = (self.cgroup("cpu")?, millicores * 1000);
        if is_v2() {
            return self.limit(cgroup.join("cpu.max"), &format!("{quota} 1000000"), "max".into());
        }
        fs::write(cgroup.join("cpu.cfs_period_us"), "1000000")?;
        self.limit(cgroup.join("cpu.cfs_quota_us"), &quota.to_string(), "-1".into())
    }

    /// Kills etcd, and leaves its next run `millicores` of CPU from the moment that it has opened its database.
    pub async fn restart_with_cpu(&self, millicores: u32) -> Result<Fault> {
        self.kill().await?;
        let has_database = |pid| proc_file(pid, "maps").is_some_and(|maps| maps.contains("member/snap/db"));
        self.until("open its database", || self.etcd_pid().is_some_and(has_database)).await?;
        self.starve_cpu(millicores)
    }

    /// Limits how fast etcd writes to the disk under a volume of class `local` or `roaming`.
    pub fn starve_disk(&self, bytes_per_second: u64) -> Result<Fault> {
        let (cgroup, disk) = (self.cgroup("blkio")?, disk_under(&self.volume()?)?);
        if is_v2() {
            let limit = format!("{disk} wbps={bytes_per_second}");
            return self.limit(cgroup.join("io.max"), &limit, format!("{disk} wbps=max"));
        }
        let file = cgroup.join("blkio.throttle.write_bps_device");
        self.limit(file, &format!("{disk} {bytes_per_second}"), format!("{disk} 0"))
    }

    fn limit(&self, file: PathBuf, limit: &str, none: String) -> Result<Fault> {
        fs::write(&file, limit).with_context(|| format!("writing {limit} to {}", file.display()))?;
        Ok(Fault::new(format!("the starving of {self}"), move || {
            if file.exists() { unless_gone(fs::write(file, none)) } else { Ok(()) }
        }))
    }

    fn cgroup(&self, controller: &str) -> Result<PathBuf> {
        let listing = proc_file(self.running_etcd()?, "cgroup").unwrap_or_default();
        let wanted = if is_v2() { "" } else { controller };
        let found = listing.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|it| it == wanted).then(|| format!("{ROOT}/{controllers}{path}"))
        });
        Ok(found.with_context(|| format!("{self} is in no {controller} cgroup"))?.into())
    }
}

fn is_v2() -> bool {
    Path::new(ROOT).join("cgroup.controllers").exists()
}

/// `major:minor` of the whole disk: the kernel throttles no partition.
fn disk_under(path: &Path) -> Result<String> {
    let device = fs::metadata(path)?.dev();
    let (major, minor) = ((device >> 8) & 0xfff, (device & 0xff) | ((device >> 12) & 0xf_ff00));
    let block = PathBuf::from(format!("/sys/dev/block/{major}:{minor}"));
    let number = block.join(if block.join("partition").exists() { "../dev" } else { "dev" });
    let number = fs::read_to_string(number).with_context(|| format!("{} is on no block device", path.display()))?;
    Ok(number.trim().to_owned())
}
