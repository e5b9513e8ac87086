//! A reader's terminal, into which blocks of the docs are pasted.

use std::{collections::BTreeMap, env, fs, os::unix::fs::symlink, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use tokio::{process::Command, time::timeout};

use super::{Block, Ctx, Scratch, run};

/// Each block gets a bash of its own, which hands its variables on to the next. The first command that fails ends it.
const PROLOGUE: &str = r#"source "$0/.variables"; trap 'export -p > "$0/.variables"' EXIT; set -aeuo pipefail"#;

/// Its kubectl is in the scenario's namespace, and finds the plugin that was built with the scenarios.
pub struct Shell {
    /// The working folder. It is also first on the PATH.
    pub home: Scratch,
    /// The variables that the scenario has set, each with its value until a block has been given that.
    given: Mutex<BTreeMap<String, Option<String>>>,
    patience: Duration,
}

impl Shell {
    pub async fn new(ctx: &Ctx) -> Result<Self> {
        let (home, plugin) = (Scratch::new(ctx)?, env::current_exe()?.with_file_name("kubectl-etcd"));
        ensure!(plugin.exists(), "there is no {}: run `cargo build --workspace`", plugin.display());
        symlink(&plugin, home.path("kubectl-etcd"))?;
        home.write(".variables", "")?;
        let config = home.path(".kubeconfig");
        fs::write(&config, run("kubectl", &["config", "view", "--raw", "--flatten", "--minify"], "").await?)?;
        let enter = ["--kubeconfig", &config, "config", "set-context", "--current", "--namespace", &ctx.namespace];
        run("kubectl", &enter, "").await?;
        Ok(Self { home, given: Mutex::default(), patience: Duration::MAX })
    }

    /// Fails a block that takes longer, and says what it had printed.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Sets a variable as the reader would: a line `NAME=example` in a block is from now on left out.
    pub fn set(&self, name: &str, value: impl ToString) -> &Self {
        self.given.lock().insert(name.into(), Some(value.to_string()));
        self
    }

    /// Runs the block, and returns its standard output. A failure carries the commands, and all that they printed.
    pub async fn run(&self, block: &Block) -> Result<String> {
        self.script(&block.text).await.with_context(|| block.place.clone())
    }

    /// [`Self::run`], for commands of the scenario's own. Cancelling it kills every process that they started.
    pub async fn script(&self, commands: &str) -> Result<String> {
        let script = self.with_values(commands);
        let folder = self.home.path("");
        let child = Command::new("bash")
            .args(["-c", &format!("{PROLOGUE}\n{script}"), &folder])
            .env("KUBECONFIG", self.home.path(".kubeconfig"))
            .env("PATH", format!("{folder}:{}", env::var("PATH")?))
            .current_dir(&folder)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(fs::File::create(self.home.path(".stdout"))?)
            .stderr(fs::File::create(self.home.path(".stderr"))?)
            .kill_on_drop(true)
            .spawn();
        let mut child = child.context("starting bash")?;
        let mut group = Group(child.id());
        let ended = timeout(self.patience, child.wait()).await;
        group.0.take_if(|_| ended.is_ok());
        let [stdout, stderr] = [".stdout", ".stderr"].map(|file| self.printed(file));
        if env::var_os("E2E_TRACE").is_some() {
            eprintln!("$ {script}{stderr}{stdout}");
        }
        let how = match ended {
            Ok(Ok(status)) if status.success() => return Ok(stdout),
            Ok(status) => format!("ended with {}", status?),
            Err(_) => format!("did not end in {}s", self.patience.as_secs()),
        };
        bail!("these commands {how}:\n{script}They printed:\n{stdout}{stderr}")
    }

    fn with_values(&self, commands: &str) -> String {
        let (mut given, mut script) = (self.given.lock(), String::new());
        for (name, value) in given.iter_mut() {
            script.extend(value.take().map(|value| format!("{name}='{}'\n", value.replace('\'', r"'\''"))));
        }
        let kept = commands.lines().filter(|line| assigned(line).is_none_or(|name| !given.contains_key(name)));
        script.extend(kept.flat_map(|line| [line, "\n"]));
        script
    }

    fn printed(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path(file)).unwrap_or_default()).into_owned()
    }
}

/// The variable to which the line gives an example value: one word, or a quoted text, that the shell does not expand.
fn assigned(line: &str) -> Option<&str> {
    let (name, value) = line.split(" #").next()?.trim_end().split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let is_quoted = value.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')).is_some_and(|it| !it.contains('\''));
    (is_name && (is_quoted || !value.contains([' ', '$', '`']))).then_some(name)
}

/// The processes of a block that has not ended.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // They may all have exited meanwhile.
            std::process::Command::new("kill").args(["-s", "KILL", "--", &format!("-{leader}")]).output().ok();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_example_value_is_the_readers_to_change() {
        #[rustfmt::skip]
        let cases = [
            ("MEMBER=demo-1",                 Some("MEMBER")),
            ("NEW_SIZE=16Gi    # or more",    Some("NEW_SIZE")),
            ("ARGS='[\"--a=1\", \"--b\"]'",   Some("ARGS")),
            ("NODE=$(kubectl get pod a)",     None),
            ("SECRET=$CLUSTER-client",        None),
            ("LANG=C sort",                   None),
            ("kubectl scale a --replicas=3",  None),
        ];
        for (line, name) in cases {
            assert_eq!(super::assigned(line), name, "{line}");
        }
    }
}
