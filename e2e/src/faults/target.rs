use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::lab;

/// One member's Pod, by UID: a fault never follows the name to a later Pod.
#[derive(Clone, Debug)]
pub struct Target {
    name: String,
    uid: String,
    node: String,
}

impl Target {
    pub fn of(pod: &Pod) -> Result<Self> {
        let name = pod.name_any();
        let uid = pod.uid().with_context(|| format!("{name} has no UID"))?;
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone());
        Ok(Self { node: node.with_context(|| format!("{name} is on no node"))?, name, uid })
    }

    /// The root of the data volume, on either medium, whether or not the container runs.
    pub(super) fn volume(&self) -> Result<PathBuf> {
        let pid_file = lab::state()?.join("nodes").join(&self.node).join("pid");
        let pid = fs::read_to_string(pid_file).with_context(|| format!("{} is off", self.node))?;
        // A tmpfs is mounted in the node's mount namespace alone, which a process's `root` link leads into.
        let volumes = PathBuf::from(format!("/proc/{}/root/var/lib/kubelet/pods/{}/volumes", pid.trim(), self.uid));
        let memory = volumes.join("kubernetes.io~empty-dir/data");
        if memory.is_dir() {
            return Ok(memory);
        }
        let claimed = entries(&volumes.join("kubernetes.io~local-volume"))?;
        claimed.into_iter().next().with_context(|| format!("{self} has no data volume"))
    }

    /// The Pod's processes, with their names. The runtime puts them in cgroups that are named for the Pod's UID.
    pub(super) fn processes(&self) -> impl Iterator<Item = (u32, String)> {
        let all = fs::read_dir("/proc").into_iter().flatten().flatten();
        all.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(|&pid| self.owns(pid))
            .filter_map(|pid| Some((pid, proc_file(pid, "comm")?.trim().to_owned())))
    }

    /// False once the process has exited, so a pid that was used again is never mistaken for it.
    pub(super) fn owns(&self, pid: u32) -> bool {
        proc_file(pid, "cgroup").is_some_and(|cgroups| cgroups.contains(&self.uid))
            && state(pid).is_some_and(|state| state != 'Z')
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(super) fn proc_file(pid: u32, name: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/{pid}/{name}")).ok()
}

/// The letter that `ps` shows.
pub(super) fn state(pid: u32) -> Option<char> {
    proc_file(pid, "stat")?.rsplit_once(") ")?.1.chars().next()
}

/// What a folder holds, in order of name.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).with_context(|| format!("listing {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
