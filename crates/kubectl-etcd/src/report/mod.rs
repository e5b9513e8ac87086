//! `report`.

mod collect;
mod redact;

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use collect::Bundle;
use flate2::{Compression, write::GzEncoder};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    output::{self, Document},
    session::Session,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: crate::Target,
    /// The .tar.gz file to write, which must not exist. Unless set, one named for the cluster and the time
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// How many lines to take from the end of each log
    #[arg(long, default_value_t = 5000, value_name = "LINES")]
    tail: u32,
}

#[derive(Serialize)]
struct Report {
    namespace: String,
    cluster: String,
    file: PathBuf,
    contents: Vec<String>,
    /// What could not be collected.
    warnings: Vec<String>,
}

impl Document for Report {
    const KIND: &str = "Report";

    fn text(&self) -> String {
        format!("Wrote {}, with {} files.\n", self.file.display(), self.contents.len())
    }
}

pub async fn run(session: &Session, args: Args) -> Result<ExitCode> {
    let (cluster, now) = (args.target.cluster, Timestamp::now());
    let folder = format!("etcd-report-{cluster}-{}", now.strftime("%Y%m%dT%H%M%SZ"));
    let file = args.file.unwrap_or_else(|| format!("{folder}.tar.gz").into());
    let bundle = collect::collect(session, &cluster, args.tail).await?;
    write(&file, &folder, now, &bundle).with_context(|| format!("writing {}", file.display()))?;
    bundle.warnings.iter().for_each(output::warn);
    let (namespace, contents) = (session.namespace.clone(), bundle.files.into_keys().collect());
    Report { namespace, cluster, file, contents, warnings: bundle.warnings }.print(session.flags.output)?;
    Ok(ExitCode::SUCCESS)
}

fn write(path: &Path, folder: &str, now: Timestamp, bundle: &Bundle) -> Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(File::create_new(path)?, Compression::default()));
    for (name, text) in &bundle.files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len().try_into()?);
        header.set_mode(0o644);
        header.set_mtime(now.as_second().try_into()?);
        archive.append_data(&mut header, format!("{folder}/{name}"), text.as_bytes())?;
    }
    Ok(archive.into_inner()?.finish()?.flush()?)
}
