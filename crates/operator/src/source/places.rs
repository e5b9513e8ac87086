//! The addresses behind the source's URLs.
//!
//! A Service is read from the API server, and not from DNS: that shows each of its Pods apart, and works from outside.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use anyhow::Result;
use api::names;
use etcd::ASK_DEADLINE;
use futures::future::{BoxFuture, join_all};
use k8s_openapi::api::{
    core::v1::{Pod, Service},
    discovery::v1::{Endpoint, EndpointSlice},
};
use kube::ResourceExt;
use plan::foreign::{ServiceName, Url};
use tokio::{net::lookup_host, time::timeout};

use crate::kubernetes::Kubernetes;

/// A port in the Pods' network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub address: SocketAddr,
    /// The namespace and the name of the Pod that has the address.
    pub pod: Option<(String, String)>,
}

/// For an onlooker outside that network: gives an address that leads to the place.
pub type Dial = Arc<dyn Fn(Place) -> BoxFuture<'static, Result<SocketAddr>> + Send + Sync>;

impl Place {
    pub(super) async fn reach(&self, dial: Option<&Dial>) -> Result<SocketAddr> {
        match dial {
            Some(dial) => dial(self.clone()).await,
            None => Ok(self.address),
        }
    }
}

/// Finds what a member's Pod would.
pub(super) struct Directory<'a> {
    pub kubernetes: &'a Kubernetes,
    pub namespace: String,
    /// This machine's DNS is not the Pods'.
    pub is_outside: bool,
}

/// A Service and its slices, if there is one, or why that is not known.
type Backing = Result<Option<(Service, Vec<EndpointSlice>)>, String>;

impl Directory<'_> {
    pub async fn find(&self, urls: BTreeSet<Url>) -> BTreeMap<Url, Result<Vec<Place>, String>> {
        let named = urls.iter().flat_map(|url| url.services(&self.namespace)).map(|it| (it.namespace, it.service));
        let named = BTreeSet::from_iter(named);
        let backings = join_all(named.iter().map(|(namespace, name)| self.read(namespace, name))).await;
        let backings = BTreeMap::from_iter(named.into_iter().zip(backings));
        let found = join_all(urls.iter().map(|url| self.find_one(url, &backings))).await;
        urls.iter().cloned().zip(found.into_iter().map(|places| places.and_then(only_remote))).collect()
    }

    async fn read(&self, namespace: &str, name: &str) -> Backing {
        let label = format!("kubernetes.io/service-name={name}");
        let reading = async {
            tokio::try_join!(
                self.kubernetes.get::<Service, Service>(namespace, name),
                self.kubernetes.list::<EndpointSlice, EndpointSlice>(namespace, &label)
            )
        };
        match timeout(ASK_DEADLINE, reading).await {
            Ok(Ok((service, slices))) => Ok(service.map(|service| (service, slices))),
            Ok(Err(failure)) => Err(failure.to_string()),
            Err(_) => Err(format!("the API server has not shown Service {name} in time")),
        }
    }

    async fn find_one(&self, url: &Url, backings: &BTreeMap<(&str, &str), Backing>) -> Result<Vec<Place>, String> {
        if let Some(address) = url.address() {
            return Ok(vec![Place { address: (address, url.port).into(), pod: self.pod_at(address).await }]);
        }
        let (mut host, mut why_not) = (url.host.as_str(), None);
        for name in url.services(&self.namespace) {
            match backings.get(&(name.namespace, name.service)) {
                Some(Ok(Some((service, slices)))) => {
                    match service.spec.as_ref().and_then(|it| it.external_name.as_ref()) {
                        Some(alias) => host = alias,
                        None => return behind(name, url.port, service, slices),
                    }
                }
                Some(Err(why)) => why_not = Some(why.clone()),
                _ if url.is_in_kubernetes() => {
                    return Err(format!("there is no Service {} in namespace {}", name.service, name.namespace));
                }
                _ => {}
            }
        }
        if self.is_outside {
            return Err(
                why_not.unwrap_or_else(|| format!("{host} is no Service's name, so only the operator can look it up"))
            );
        }
        match timeout(ASK_DEADLINE, lookup_host((host, url.port))).await {
            Ok(Ok(found)) => Ok(found.map(|address| Place { address, pod: None }).collect()),
            _ => Err(why_not.unwrap_or_else(|| format!("DNS has no address for {host}"))),
        }
    }

    /// Only the way from outside needs to know.
    async fn pod_at(&self, address: IpAddr) -> Option<(String, String)> {
        if !self.is_outside {
            return None;
        }
        let pods = self.kubernetes.list::<Pod, Pod>(&self.namespace, "").await.ok()?;
        let has_it = |pod: &&Pod| {
            let running = pod.status.as_ref().filter(|status| status.phase.as_deref() == Some("Running"));
            running.and_then(|status| status.pod_ip.as_ref()?.parse().ok()) == Some(address)
        };
        pods.iter().find(has_it).map(|pod| (self.namespace.clone(), pod.name_any()))
    }
}

/// Whoever writes a spec must not have the operator call its own Pod, or its node's link-local services.
fn only_remote(mut places: Vec<Place>) -> Result<Vec<Place>, String> {
    places.retain(|place| !Url::is_local_address(place.address.ip()));
    if places.is_empty() { Err("it has no address that another Pod could dial".into()) } else { Ok(places) }
}

/// Pods that are not ready count too: etcd's own answer says more.
fn behind(name: ServiceName, port: u16, service: &Service, slices: &[EndpointSlice]) -> Result<Vec<Place>, String> {
    let ServiceName { namespace, service: service_name, hostname } = name;
    // That one's operator would remove our members, and its NetworkPolicy lets the operator in on nobody else's behalf.
    if let Some(cluster) = service.labels().get(names::CLUSTER_LABEL) {
        return Err(format!("Service {service_name} is that of the EtcdCluster {cluster}, which no other can join"));
    }
    let spec = service.spec.clone().unwrap_or_default();
    // DNS gives the Pods' own addresses for these, so the port is not translated.
    let is_direct = hostname.is_some() || spec.cluster_ip.as_deref() == Some("None");
    let served = spec.ports.iter().flatten().find(|it| it.port == i32::from(port));
    if !is_direct && served.is_none() {
        return Err(format!("Service {service_name} has no port {port}"));
    }
    let port_name = served.and_then(|it| it.name.as_deref()).unwrap_or_default();
    let is_meant = |it: &&Endpoint| {
        let is_named = |hostname: &str| match &it.hostname {
            Some(own) => own == hostname,
            None => it.addresses.iter().any(|address| address.replace(['.', ':'], "-") == hostname),
        };
        hostname.is_none_or(is_named) && it.conditions.as_ref().is_none_or(|it| it.terminating != Some(true))
    };
    let mut places = Vec::new();
    for slice in slices {
        let target = slice.ports.iter().flatten().find(|it| it.name.as_deref().unwrap_or_default() == port_name);
        let Some(port) = (if is_direct { Some(port) } else { target.and_then(|it| it.port?.try_into().ok()) }) else {
            continue;
        };
        places.extend(slice.endpoints.iter().filter(is_meant).filter_map(|it| {
            let pod = it.target_ref.as_ref().filter(|it| it.kind.as_deref() == Some("Pod"));
            let pod = pod.and_then(|it| Some((namespace.to_owned(), it.name.clone()?)));
            Some(Place { address: SocketAddr::new(it.addresses.first()?.parse().ok()?, port), pod })
        }));
    }
    let none =
        || format!("Service {service_name} has no Pod{}", hostname.map(|it| format!(" {it}")).unwrap_or_default());
    if places.is_empty() { Err(none()) } else { Ok(places) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn found(url: &str, service: Value) -> String {
        let pod = |name: &str, address: &str, conditions: Value| json!({"addresses": [address], "hostname": name, "conditions": conditions, "targetRef": {"kind": "Pod", "name": name}});
        let slice = json!({
            "addressType": "IPv4",
            "ports": [{"name": "peer", "port": 2380}, {"name": "client", "port": 2379}],
            "endpoints": [
                pod("old-0", "192.0.2.1", json!({"ready": true})),
                pod("old-1", "192.0.2.2", json!({"ready": false})),
                pod("old-2", "192.0.2.3", json!({"terminating": true})),
            ],
        });
        let (url, slices) = (Url::parse(url).unwrap(), [serde_json::from_value(slice).unwrap()]);
        let places = behind(url.services("shop")[0], url.port, &serde_json::from_value(service).unwrap(), &slices);
        let spell = |it: Place| format!("{}@{}", it.pod.unwrap().1, it.address);
        places.map_or_else(|why| why, |places| Vec::from_iter(places.into_iter().map(spell)).join(" "))
    }

    #[test]
    fn a_service_leads_to_each_of_its_pods_that_is_not_going() {
        let service =
            |address: &str| json!({"spec": {"clusterIP": address, "ports": [{"name": "client", "port": 80}]}});
        let ours = json!({"metadata": {"labels": {names::CLUSTER_LABEL: "other"}}});
        #[rustfmt::skip]
        let cases = [
            ("http://old:80",         service("192.0.2.9"), "old-0@192.0.2.1:2379 old-1@192.0.2.2:2379"),
            ("http://old:2379",       service("192.0.2.9"), "Service old has no port 2379"),
            ("http://old:2378",       service("None"),      "old-0@192.0.2.1:2378 old-1@192.0.2.2:2378"),
            ("http://old-1.old:2380", service("None"),      "old-1@192.0.2.2:2380"),
            ("http://old-2.old:2380", service("None"),      "Service old has no Pod old-2"),
            ("http://old:80",         ours,                 "Service old is that of the EtcdCluster other, which no other can join"),
        ];
        for (url, service, expected) in cases {
            assert_eq!(found(url, service), expected, "{url}");
        }
    }

    #[test]
    fn an_address_of_the_operators_own_is_left_out() {
        let [own, remote] =
            ["[::1]:2379", "192.0.2.1:2379"].map(|it| Place { address: it.parse().unwrap(), pod: None });
        assert_eq!(only_remote(vec![own.clone(), remote.clone()]), Ok(vec![remote]));
        assert!(only_remote(vec![own]).is_err());
    }
}
