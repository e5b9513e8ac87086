//! Black-box scenarios: each acts as a user or causes a real fault, and judges by what Kubernetes and etcd show.

mod auth;
mod backup;
mod changes;
mod classes;
mod cluster_deletion;
mod controls;
mod crash_loop;
mod defaults;
mod etcd_model;
mod formation;
mod heal;
mod input;
mod install;
mod join;
mod maintenance;
mod manifests;
mod member_deletion;
mod migration;
mod monitoring;
mod network_policy;
mod nodes;
mod operator;
mod options;
mod park;
mod plugin;
mod pod_loss;
mod recovery;
mod requests;
mod resume;
mod roll;
mod runbooks;
mod scale;
mod strangers;
mod support;
mod tls;

use crate::harness::Scenario;

pub fn all() -> Vec<Scenario> {
    let groups = [
        auth::scenarios(),
        backup::scenarios(),
        changes::scenarios(),
        classes::scenarios(),
        cluster_deletion::scenarios(),
        controls::scenarios(),
        crash_loop::scenarios(),
        crate::chaos::scenarios(),
        defaults::scenarios(),
        etcd_model::scenarios(),
        formation::scenarios(),
        heal::scenarios(),
        input::scenarios(),
        install::scenarios(),
        join::scenarios(),
        maintenance::scenarios(),
        manifests::scenarios(),
        member_deletion::scenarios(),
        migration::scenarios(),
        monitoring::scenarios(),
        network_policy::scenarios(),
        nodes::scenarios(),
        operator::scenarios(),
        options::scenarios(),
        park::scenarios(),
        plugin::scenarios(),
        pod_loss::scenarios(),
        recovery::scenarios(),
        requests::scenarios(),
        resume::scenarios(),
        roll::scenarios(),
        runbooks::scenarios(),
        scale::scenarios(),
        strangers::scenarios(),
        tls::scenarios(),
    ];
    groups.into_iter().flatten().collect()
}
