//! The way to a bucket or a volume: from this machine where that can work, and else through a Pod.

use std::{io::Read, path::PathBuf};

use anyhow::{Context, Result, anyhow};
use api::Location;
use k8s_openapi::api::core::v1::Secret;
use store::{Backup, Store, Variables};
use tokio::task::spawn_blocking;

use super::pod::Reader;
use crate::session::{Flags, Session, call};

#[derive(clap::Args)]
pub struct Reach {
    /// The PEM file of the endpoint's CA
    #[arg(long, value_name = "FILE", conflicts_with = "in_cluster")]
    ca_file: Option<PathBuf>,
    /// Read the bucket through a Pod, as a volume always is, for an endpoint that this machine cannot reach
    #[arg(long)]
    in_cluster: bool,
    /// The operator's image, for that Pod. Unless set, the one that took the latest snapshot, or else the operator's own
    #[arg(long)]
    image: Option<String>,
}

pub struct Source {
    pub location: Location,
    way: Way,
}

enum Way {
    Direct(Variables),
    Through(Box<Reader>),
}

impl Source {
    /// Asks Kubernetes nothing unless the location names one of its objects.
    pub async fn at_url(flags: Flags, location: Location, cluster: Option<&str>, reach: &Reach) -> Result<Self> {
        if takes_a_pod(&location, reach) || !store::secret_variables(&location).is_empty() {
            return Self::in_kubernetes(&Session::open(flags).await?, location, cluster, reach).await;
        }
        Self::direct(location, Variables::from_environment(), reach)
    }

    pub async fn in_kubernetes(
        session: &Session,
        location: Location,
        cluster: Option<&str>,
        reach: &Reach,
    ) -> Result<Self> {
        if takes_a_pod(&location, reach) {
            let reader = Reader::create(session, &location, cluster, reach.image.clone()).await?;
            return Ok(Self { location, way: Way::Through(reader.into()) });
        }
        let mut variables =
            if location.credentials_secret.is_some() { Variables::default() } else { Variables::from_environment() };
        for variable in store::secret_variables(&location) {
            let what = format!("reading Secret {}", variable.secret);
            let data = call(&what, session.api::<Secret>().get(variable.secret)).await?.data.unwrap_or_default();
            match data.get(variable.key) {
                Some(value) => drop(variables.0.insert(variable.name.into(), String::from_utf8_lossy(&value.0).into())),
                None => anyhow::ensure!(variable.optional, "Secret {} has no key {}", variable.secret, variable.key),
            }
        }
        Self::direct(location, variables, reach)
    }

    fn direct(location: Location, mut variables: Variables, reach: &Reach) -> Result<Self> {
        if let Some(file) = &reach.ca_file {
            variables.trust(std::fs::read_to_string(file).with_context(|| format!("reading {}", file.display()))?);
        }
        Ok(Self { location, way: Way::Direct(variables) })
    }

    /// Deletes the Pod after `work`, or when the user interrupts it.
    pub async fn closing<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::select! {
            outcome = work => outcome,
            _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
        };
        if let Way::Through(reader) = &self.way {
            reader.delete().await;
        }
        outcome
    }

    pub async fn backups(&self, folder: &str) -> Result<Vec<Backup>> {
        let folder = folder.to_owned();
        match &self.way {
            Way::Direct(variables) => self.with_store(variables, move |store| store.backups(&folder)).await,
            Way::Through(reader) => reader.run("list", &folder, |out| Ok(serde_json::from_reader(out)?)).await,
        }
    }

    /// `consume` is given the file as it is stored, and its size if that is known.
    pub async fn read(
        &self,
        key: &str,
        consume: impl FnOnce(&mut dyn Read, Option<u64>) -> store::Result<u64> + Send + 'static,
    ) -> Result<u64> {
        let key = key.to_owned();
        match &self.way {
            Way::Direct(variables) => {
                let read =
                    move |store: &Store| store.read(&key).and_then(|(mut file, size)| consume(&mut file, Some(size)));
                self.with_store(variables, read).await
            }
            Way::Through(reader) => reader.run("read", &key, |out| Ok(consume(out, None)?)).await,
        }
    }

    async fn with_store<T: Send + 'static>(
        &self,
        variables: &Variables,
        work: impl FnOnce(&Store) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (location, variables) = (self.location.clone(), variables.clone());
        spawn_blocking(move || work(&Store::connect(&location, &variables)?)).await?.map_err(|error| {
            match error.reason {
                api::Reason::StorageUnavailable => {
                    anyhow!("{error}. If only Pods reach the endpoint, pass --in-cluster")
                }
                _ => error.into(),
            }
        })
    }
}

fn takes_a_pod(location: &Location, reach: &Reach) -> bool {
    let has_identity = location.credentials_secret.is_none() && location.service_account_name.is_some();
    reach.in_cluster || location.pvc.is_some() || has_identity
}
