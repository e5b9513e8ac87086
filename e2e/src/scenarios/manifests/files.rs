//! The repository's Markdown and examples, read as they are now.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

pub struct File {
    /// From the root of the repository.
    pub path: String,
    pub text: String,
}

impl File {
    /// `path:line`, for the byte at `offset`.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path, self.text[..offset].matches('\n').count() + 1)
    }
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn markdown() -> Result<Vec<File>> {
    below("", &["md"])
}

pub fn examples() -> Result<Vec<File>> {
    below("deploy/examples/", &["yaml", "yml", "json"])
}

fn below(folder: &str, extensions: &[&str]) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root().join(folder)).with_context(|| format!("listing {folder}"))? {
        let entry = entry?;
        let (name, on_disk) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        let path = format!("{folder}{name}");
        if entry.file_type()?.is_dir() {
            // Cargo tags its build folder, whatever that is called.
            if name != ".git" && name != "target" && !on_disk.join("CACHEDIR.TAG").exists() {
                files.extend(below(&format!("{path}/"), extensions)?);
            }
        } else if on_disk.extension().is_some_and(|it| extensions.iter().any(|wanted| it == *wanted)) {
            let text = fs::read_to_string(on_disk).with_context(|| format!("reading {path}"))?;
            files.push(File { path, text });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}
