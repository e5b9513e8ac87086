//! Installing, upgrading and uninstalling the operator as its users do, and what their tools make of it.

mod drift;
mod gitops;
mod helm;
mod kustomize;
mod namespaces;
mod roles;
mod stage;
mod stored;
mod upgrade;
mod witness;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    let all = [
        Scenario::new("install-helm", helm::run).needs(Needs::WholeLab).takes(90),
        Scenario::new("install-kustomize", kustomize::run).needs(Needs::WholeLab).takes(80),
        Scenario::new("install-namespaces", namespaces::run).needs(Needs::Lab).takes(40),
        Scenario::new("install-roles", roles::run).quick().pods(0).takes(5),
        Scenario::new("install-stored-objects", stored::run).quick().pods(0).takes(2),
        Scenario::new("operator-upgrade", upgrade::run).needs(Needs::WholeLab).takes(110),
        Scenario::new("gitops", gitops::run).needs(Needs::Lab).pods(2).takes(40),
    ];
    all.map(Scenario::any_version).into()
}
