//! The operator's own image, which its Jobs run too.

use api::Reason;
use k8s_openapi::api::core::v1::Pod;
use plan::Hold;

use crate::{
    context::Context,
    kubernetes::{Failure, Outcome},
};

/// Its name in the manifests. Admission may put another container first.
const CONTAINER: &str = "operator";

impl Context {
    pub async fn own_image(&self) -> Outcome<String> {
        if let Some(image) = self.settings.image.clone().filter(|image| !image.is_empty()) {
            return Ok(image);
        }
        let pod = match std::env::var("POD_NAME") {
            Ok(name) => self.kubernetes.get::<Pod, Pod>(&self.namespace, &name).await?,
            Err(_) => None,
        };
        let containers = pod.and_then(|pod| pod.spec).map(|spec| spec.containers).unwrap_or_default();
        let own = containers.iter().find(|container| container.name == CONTAINER).or(containers.first());
        own.and_then(|container| container.image.clone()).ok_or_else(|| {
            let message = "the operator does not run in a Pod, so it does not know its image: set ETCD_OPERATOR_IMAGE";
            Failure::Refused(Hold::new(Reason::JobStuck, message))
        })
    }
}
