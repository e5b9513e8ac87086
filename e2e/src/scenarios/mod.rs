//! Black-box scenarios: each acts as a user or causes a real fault, and judges by what Kubernetes and etcd show.

mod auth;
mod backup;
mod changes;
mod cluster_deletion;
mod controls;
mod crash_loop;
mod defaults;
mod etcd_model;
mod formation;
mod heal;
mod input;
mod join;
mod maintenance;
mod member_deletion;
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
        cluster_deletion::scenarios(),
        controls::scenarios(),
        crate::chaos::scenarios(),
        crash_loop::scenarios(),
        defaults::scenarios(),
        etcd_model::scenarios(),
        formation::scenarios(),
        heal::scenarios(),
        input::scenarios(),
        join::scenarios(),
        maintenance::scenarios(),
        member_deletion::scenarios(),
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
        scale::scenarios(),
        strangers::scenarios(),
        tls::scenarios(),
    ];
    groups.into_iter().flatten().collect()
}
