//! Black-box scenarios: each acts as a user or causes a real fault, and judges by what Kubernetes and etcd show.

mod heal;

use crate::harness::Scenario;

pub fn all() -> Vec<Scenario> {
    [heal::scenarios()].into_iter().flatten().collect()
}
