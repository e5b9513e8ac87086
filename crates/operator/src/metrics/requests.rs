//! Names a request to the API server as RBAC does.

use hyper::{Method, Uri};

/// The verb, and the resource with its subresource. Neither holds the name of an object or of a namespace.
pub(super) fn describe(method: &Method, uri: &Uri) -> (&'static str, String) {
    let path: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
    let path: &[&str] = match path.as_slice() {
        ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
        _ => &[],
    };
    let path = match path {
        ["namespaces", _, rest @ ..] if !rest.is_empty() => rest,
        _ => path,
    };
    let is_watch = uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
    let verb = match method.as_str() {
        "GET" if is_watch => "watch",
        "GET" if path.len() == 1 => "list",
        "GET" => "get",
        "POST" => "create",
        "PUT" => "update",
        "PATCH" => "patch",
        "DELETE" => "delete",
        _ => "other",
    };
    let resource = match path {
        [] => "other".to_owned(),
        [resource] | [resource, _] => (*resource).to_owned(),
        [resource, _, part, ..] => format!("{resource}/{part}"),
    };
    (verb, resource)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(method: &str, uri: &str) -> String {
        let (verb, resource) = describe(&method.parse().unwrap(), &uri.parse().unwrap());
        format!("{verb} {resource}")
    }

    #[test]
    fn a_request_is_named_by_its_verb_and_resource() {
        #[rustfmt::skip]
        let requests = [
            ("GET",    "/api/v1/pods?&labelSelector=a%3Db",                                "list pods"),
            ("GET",    "/api/v1/nodes?&watch=true&resourceVersion=7",                      "watch nodes"),
            ("GET",    "/api/v1/namespaces/shop",                                          "get namespaces"),
            ("GET",    "/api/v1/namespaces/shop/pods/demo-0/log?&container=etcd",          "get pods/log"),
            ("POST",   "/apis/events.k8s.io/v1/namespaces/shop/events?",                   "create events"),
            ("PUT",    "/apis/coordination.k8s.io/v1/namespaces/shop/leases/a",            "update leases"),
            ("PATCH",  "/apis/etcd-operator.rs/v1beta1/namespaces/a/etcdmembers/b/status", "patch etcdmembers/status"),
            ("DELETE", "/api/v1/namespaces/shop/pods/demo-0",                              "delete pods"),
            ("GET",    "/version",                                                         "get other"),
        ];
        for (method, uri, expected) in requests {
            assert_eq!(described(method, uri), expected, "{uri}");
        }
    }

    #[test]
    fn no_name_becomes_a_label() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let [namespace, name] = [(); 2].map(|()| rng.choice(["namespaces", "api", "status", "demo"]).unwrap());
            let group = rng.choice(["api/v1", "apis/batch/v1"]).unwrap();
            assert_eq!(described("GET", &format!("/{group}/namespaces/{namespace}/jobs/{name}")), "get jobs");
            assert_eq!(described("GET", &format!("/{group}/namespaces/{namespace}/jobs")), "list jobs");
            assert_eq!(described("GET", &format!("/{group}/nodes/{name}")), "get nodes");
        }
    }
}
