//! What Kubernetes tells of the source: its Service, its Pods and what else is in the namespace.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use api::names;
use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaim, Pod, Service, ServicePort},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::ResourceExt;

use super::settings::Settings;
use crate::session::{Session, call};

#[derive(Default)]
pub struct Source {
    pub namespace: String,
    /// The one that its clients use. Absent if only URLs were given.
    pub service: Option<Service>,
    /// A member's. The others are taken to be alike.
    pub pod: Option<Pod>,
    /// All in the namespace.
    pub services: Vec<Service>,
    pub pods: Vec<Pod>,
    pub claims: Vec<PersistentVolumeClaim>,
}

impl Source {
    pub async fn read(session: &Session, service: Option<&str>) -> Result<Self> {
        let (services, pods, all) = (session.api::<Service>(), session.api::<Pod>(), Default::default());
        let claims = session.api::<PersistentVolumeClaim>();
        let (services, pods, claims) = tokio::try_join!(
            call("listing Services", services.list(&all)),
            call("listing Pods", pods.list(&all)),
            call("listing PVCs", claims.list(&all)),
        )?;
        Ok(Self { claims: claims.items, ..Self::among(&session.namespace, services.items, pods.items, service)? })
    }

    pub fn among(namespace: &str, services: Vec<Service>, pods: Vec<Pod>, name: Option<&str>) -> Result<Self> {
        let mut source = Self { namespace: namespace.into(), services, pods, ..Self::default() };
        let Some(name) = name else { return Ok(source) };
        let service = source.services.iter().find(|it| it.name_any() == name).cloned();
        let service = service.with_context(|| format!("there is no Service {name} in namespace {namespace}"))?;
        // A chart's Jobs may carry the same labels.
        let is_member =
            |pod: &&Pod| selects(&service, pod.labels()) && pod.owner_references().iter().all(|it| it.kind != "Job");
        source.pod = source.pods.iter().find(is_member).cloned();
        let manager = source.pod.as_ref().and_then(|pod| pod.labels().get(names::CLUSTER_LABEL));
        ensure!(manager.is_none(), "Service {name} already leads to the EtcdCluster {}", manager.map_or("", |it| it));
        Ok(Self { service: Some(service), ..source })
    }

    pub fn settings(&self) -> Option<Settings<'_>> {
        Settings::of(self.pod.as_ref()?)
    }

    /// The one that holds the Pod's data.
    pub fn claim(&self) -> Option<&PersistentVolumeClaim> {
        let name = self.settings()?.claim()?;
        self.claims.iter().find(|claim| claim.name_any() == name)
    }

    pub fn serves_https(&self) -> bool {
        let Some(settings) = self.settings() else { return false };
        settings.flag("listen-client-urls").is_some_and(|urls| !urls.contains("http://") && urls.contains("https://"))
    }

    /// Unless its flags show that it does not. To name a CA is enough to make etcd ask.
    pub fn asks_for_certificates(&self) -> bool {
        let Some(settings) = self.settings().filter(|it| it.flag("cert-file").is_some()) else { return true };
        settings.flag("trusted-ca-file").is_some() || settings.flag("client-cert-auth") == Some("true")
    }

    fn client_port(&self) -> Option<&ServicePort> {
        let ports = self.service.as_ref()?.spec.as_ref()?.ports.as_deref()?;
        let usual = ports.iter().find(|it| it.port == i32::from(names::CLIENT_PORT));
        let named = ports.iter().find(|it| it.name.as_ref().is_some_and(|name| name.contains("client")));
        usual.or(named).or(ports.first())
    }

    /// Where the Service sends its clients, if that is no port of our members.
    pub fn stray_target_port(&self) -> Option<String> {
        let port = self.client_port()?;
        let target = match &port.target_port {
            Some(IntOrString::String(name)) => name.clone(),
            Some(IntOrString::Int(number)) => number.to_string(),
            None => port.port.to_string(),
        };
        (target != "client" && target != names::CLIENT_PORT.to_string()).then_some(target)
    }

    /// The Service's URL, under the name that its members advertise if they do: their certificate has that one.
    pub fn endpoint(&self, is_https: bool) -> Option<String> {
        let service = self.service.as_ref()?;
        let port = self.client_port().map_or(names::CLIENT_PORT.into(), |it| it.port);
        let host = names::service_host(&service.name_any(), &self.namespace);
        let advertised = self.settings().and_then(|it| it.flag("advertise-client-urls")).unwrap_or_default();
        let host = advertised.split(',').filter_map(host_of).find(|it| it.starts_with(&host)).unwrap_or(&host);
        Some(format!("{}://{host}:{port}", if is_https { "https" } else { "http" }))
    }

    /// The names by which clients may know the Service.
    pub fn service_names(&self, domain: Option<&str>) -> Vec<String> {
        let Some(name) = self.service.as_ref().map(ResourceExt::name_any) else { return Vec::new() };
        let host = names::service_host(&name, &self.namespace);
        let in_full = domain.map(|domain| format!("{host}.{domain}"));
        [name.clone(), format!("{name}.{}", self.namespace), host].into_iter().chain(in_full).collect()
    }
}

pub fn selects(service: &Service, labels: &BTreeMap<String, String>) -> bool {
    let selector = service.spec.as_ref().and_then(|spec| spec.selector.as_ref()).filter(|it| !it.is_empty());
    selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels.get(key) == Some(value)))
}

fn host_of(url: &str) -> Option<&str> {
    url.split_once("://")?.1.split([':', '/']).next()
}

/// The cluster's DNS domain, if the URL has a name in full.
pub fn domain_of(url: &str) -> Option<&str> {
    Some(host_of(url)?.split_once(".svc.")?.1.trim_end_matches('.')).filter(|domain| !domain.is_empty())
}
