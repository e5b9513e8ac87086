//! Where each member is, and where else it could go.

use api::{EtcdClusterSpec, EtcdMember, PodOptions, RequestState, names};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim};
use kube::{ResourceExt, runtime::reflector::ObjectRef};
use plan::{
    Member, Record, Stage,
    placement::{Destination, Site, Spreading},
};
use serde_json::json;

use super::{Objects, fit};
use crate::{
    context::Context,
    member::template::Blueprint,
    watch::{Caches, nodes},
};

pub(super) fn read_spreading(spec: &EtcdClusterSpec) -> Spreading {
    let repels = spec.pod.affinity.as_ref().and_then(|it| it.pod_anti_affinity.as_ref());
    let constraints = spec.pod.topology_spread_constraints.as_ref();
    let by_zone = constraints.is_none_or(|all| all.iter().any(|it| it.topology_key == names::ZONE_LABEL))
        || json!(repels).to_string().contains(names::ZONE_LABEL);
    Spreading { enabled: spec.spread.enabled, after: spec.spread.after.0, by_zone }
}

pub(super) fn read_node(caches: &Caches, name: String, blueprint: &Blueprint) -> plan::Node {
    let Some(node) = caches.nodes.get(&ObjectRef::new(&name)) else {
        return plan::Node { name, lost: true, ..plan::Node::default() };
    };
    // A hold that cannot be read was still meant as one.
    let hold = node.annotations().get(names::HOLD_UNTIL_ANNOTATION).map(|text| text.parse().unwrap_or(Timestamp::MAX));
    plan::Node {
        name,
        lost: !nodes::is_ready(&node),
        closed: fit::is_closed(&node, &blueprint.pod_options()),
        doomed: fit::is_doomed(&node),
        zone: node.labels().get(names::ZONE_LABEL).cloned(),
        hold_until: hold,
    }
}

/// Fills in each member's places. The Nodes are gone through only where some decision could turn on them.
pub(super) fn survey(context: &Context, objects: &Objects, record: Option<&Record>, members: &mut [Member]) {
    let hosts: Vec<_> = members.iter().filter_map(|member| member.node.as_ref()).collect();
    let has_zone_besides = |zone: &str| {
        let is_elsewhere = |node: &Node| node.labels().get(names::ZONE_LABEL).is_some_and(|it| it.as_str() != zone);
        context.caches.nodes.find(is_elsewhere).is_some()
    };
    let matters = may_move(&hosts, has_zone_besides)
        || record.is_some_and(|record| record.active().any(|entry| entry.stage == Stage::Joiner));
    let nodes = if matters { context.caches.nodes.state() } else { Vec::new() };

    for member in members {
        let requested = objects.member(&member.name).and_then(open_request);
        if !matters && requested.is_none() {
            continue;
        }
        let options = Blueprint::new(&context.settings, objects, record, &member.name).pod_options();
        let all = || nodes.iter().map(|node| &**node);
        let open: Vec<_> = all().filter(|node| fit::obstacle(node, &options).is_none()).collect();
        let site = |node: &&Node| Site { node: node.name_any(), zone: node.labels().get(names::ZONE_LABEL).cloned() };
        let claim = objects.volume(&member.name).filter(|_| member.node.as_ref().is_some_and(|node| node.closed));
        member.places = plan::placement::Places {
            open: open.iter().map(site).collect(),
            tolerated: all().filter(|node| fit::is_closed_in_vain(node, &options)).map(Node::name_any).collect(),
            tied: claim.is_some_and(|claim| is_tied(&context.caches, claim, &open, all())),
            destination: requested.map(|node| destination(&context.caches, node, &options)),
        };
    }
}

/// Whether a member's node is closed, or two members are closer than they may need to be.
fn may_move(hosts: &[&plan::Node], has_zone_besides: impl Fn(&str) -> bool) -> bool {
    let pairs = || hosts.iter().enumerate().flat_map(|(at, a)| hosts[..at].iter().map(move |b| (*a, *b)));
    let shared_zone = pairs().find_map(|(a, b)| a.zone.as_deref().filter(|_| a.zone == b.zone));
    hosts.iter().any(|host| host.closed)
        || pairs().any(|(a, b)| a.name == b.name)
        || shared_zone.is_some_and(has_zone_besides)
}

/// A request is carried out once, so that it does not pull the member back after a drain.
fn open_request(member: &EtcdMember) -> Option<&String> {
    let answer = member.status.as_ref().and_then(|status| status.requests.move_to_node.as_ref());
    let is_done = |node: &String| answer.is_some_and(|it| it.value == *node && it.state == RequestState::Done);
    member.spec.move_to_node.as_ref().filter(|node| !is_done(node))
}

fn destination(caches: &Caches, name: &str, options: &PodOptions) -> Destination {
    let obstacle = match caches.nodes.get(&ObjectRef::new(name)) {
        Some(node) => fit::obstacle(&node, options),
        None => Some(format!("there is no node {name}; name one that kubectl get nodes lists")),
    };
    Destination { node: name.into(), obstacle }
}

/// A volume that every node could use is not tied just because none is open.
fn is_tied<'a>(
    caches: &Caches,
    claim: &PersistentVolumeClaim,
    open: &[&Node],
    mut all: impl Iterator<Item = &'a Node>,
) -> bool {
    let name = claim.spec.as_ref().and_then(|spec| spec.volume_name.as_ref());
    let volume = name.and_then(|name| caches.persistent_volumes.get(&ObjectRef::new(name)));
    let reach = volume.as_ref().and_then(|it| it.spec.as_ref()?.node_affinity.as_ref()?.required.as_ref());
    reach.is_some_and(|reach| {
        !open.iter().any(|node| fit::selects(reach, node)) && all.any(|node| !fit::selects(reach, node))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nodes_are_gone_through_only_if_a_member_may_be_better_off_on_another() {
        let node =
            |name: &str, zone: &str| plan::Node { name: name.into(), zone: Some(zone.into()), ..Default::default() };
        let closed = plan::Node { closed: true, ..node("2", "a") };
        #[rustfmt::skip]
        let cases = [
            ("a zone each",      [node("1", "a"), node("2", "b")], vec!["a", "b"], false),
            ("the only zone",    [node("1", "a"), node("2", "a")], vec!["a"],      false),
            ("one of two zones", [node("1", "a"), node("2", "a")], vec!["a", "b"], true),
            ("one node",         [node("1", "a"), node("1", "a")], vec!["a"],      true),
            ("a closed node",    [node("1", "a"), closed],         vec!["a"],      true),
        ];
        for (story, hosts, zones, expected) in cases {
            assert_eq!(may_move(&hosts.each_ref(), |zone| zones.iter().any(|it| *it != zone)), expected, "{story}");
        }
    }
}
