use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fastrand::Rng;

use super::{ServiceName, Url};

fn label(rng: &mut Rng) -> String {
    format!("{}-{}", rng.lowercase(), rng.u16(..))
}

#[test]
fn what_is_not_one_http_url_is_refused() {
    #[rustfmt::skip]
    let texts = [
        "", "http://", "http://:2379", "http://old:", "http://old:65536", "http://old:2379/v3", "http://old..shop",
        "http://root:secret@old:2379", "http://old:2379,http://new:2379", "http://fd00::1", "http://[old]:2379",
        "http://[fd00::1", " http://old", "http://old ", "unixs://old:2379",
    ];
    for text in texts {
        assert_eq!(Url::parse(text), None, "{text}");
    }
}

#[test]
fn every_address_is_read_as_itself_and_stands_for_no_service() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        // Runs of zeros are written short.
        let six = Ipv6Addr::from([(); 8].map(|()| if rng.bool() { 0 } else { rng.u16(..) }));
        let address = if rng.bool() { IpAddr::from(six) } else { Ipv4Addr::from(rng.u32(..)).into() };
        let port = rng.u16(1..);
        let url = Url::parse(&format!("http://{}", std::net::SocketAddr::new(address, port))).unwrap();
        assert_eq!((url.address(), url.port, url.https), (Some(address), port, false));
        assert!(url.services("shop").is_empty() && !url.is_in_kubernetes(), "{url}");
    }
}

#[test]
fn every_name_that_kubernetes_gives_a_service_or_its_pod_leads_to_it() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (pod, service, namespace) = (label(&mut rng), label(&mut rng), label(&mut rng));
        let hostname = rng.bool().then_some(pod.as_str());
        let full = [service.as_str(), &namespace, "svc", "cluster", "local", ""];
        let length = rng.usize(1..=full.len());
        let host = hostname.iter().chain(&full[..length]).copied().collect::<Vec<_>>().join(".");
        let url = Url::parse(&format!("https://{}", if rng.bool() { host.to_uppercase() } else { host })).unwrap();
        let asked_from = if length == 1 { namespace.as_str() } else { "elsewhere" };
        let expected = ServiceName { namespace: &namespace, service: &service, hostname };
        assert!(url.services(asked_from).contains(&expected), "{url}");
        assert!(!url.is_local() && url.port == 2379 && (length < 3 || url.is_in_kubernetes()), "{url}");
    }
}
