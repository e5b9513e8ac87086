//! A user with rights in one namespace alone, and an operator that is down.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::laptop::Laptop;
use crate::{
    harness::{Cluster, OPERATOR, eventually},
    scenarios::support::examples,
};

const AS_TENANT: &str = "--kubeconfig tenant.json --context tenant";

pub async fn check(cluster: &Cluster, laptop: &Laptop) -> Result<()> {
    let (ctx, namespace) = (&cluster.ctx, &cluster.ctx.namespace);
    ctx.kubectl(&["apply", "-f", &examples().join("plugin-role.yaml").display().to_string()]).await?;
    let account = format!("--serviceaccount={namespace}:default");
    ctx.kubectl(&["create", "rolebinding", "tenant", "--role=kubectl-etcd", &account]).await?;
    let mut config: Value = serde_json::from_str(&ctx.kubectl(&["config", "view", "--flatten", "-o", "json"]).await?)?;
    config["users"] =
        json!([{"name": "tenant", "user": {"token": ctx.kubectl(&["create", "token", "default"]).await?.trim()}}]);
    let context = json!({"cluster": config["clusters"][0]["name"], "user": "tenant", "namespace": namespace});
    config["contexts"] = json!([{"name": "tenant", "context": context}]);
    laptop.home.write("tenant.json", config.to_string())?;

    let status = format!("status demo {AS_TENANT}");
    let live = json!({"live": true, "operator": "Unknown", "quorum": true, "members": [{"ready": true}]});
    eventually("the Role to be in force", || laptop.says(&status, 0, live.clone())).await?;
    laptop.command(&format!("kubectl etcd ctl demo {AS_TENANT} -- member list"), "").await?.exited(0)?;
    let dry_run = format!("member restart demo-0 --dry-run {AS_TENANT}");
    laptop.says(&dry_run, 0, json!({"result": "Allowed"})).await?;
    let contents = ["objects/etcdusers.json", "objects/services.json", "logs/demo-0.log", "warnings.txt"];
    laptop.says(&format!("report demo --file tenant.tar.gz {AS_TENANT}"), 0, json!({"contents": contents})).await?;

    let role = ctx.kubectl(&["get", "role", "kubectl-etcd", "-o", "json"]).await?;
    ctx.apply(serde_json::from_str(&role.replace("\"pods/portforward\"", "\"pods/status\""))?).await?;
    let reported =
        json!({"live": false, "quorum": true, "leader": "demo-0", "members": [{"ready": true, "lag": null}]});
    eventually("the operator's word to be shown", || laptop.says(&status, 0, reported.clone())).await?;
    laptop.run(&dry_run, "").await?.exited(2)?;

    // What an operator leaves behind when it dies. The real one serves the other scenarios.
    let spec = json!({"holderIdentity": "gone", "renewTime": "2020-01-01T00:00:00.000000Z"});
    ctx.apply(
        json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": OPERATOR}, "spec": spec}),
    )
    .await?;
    let orphaned = json!({"findings": [{"reason": "OperatorDown"}]});
    laptop.says(&format!("doctor demo --operator-namespace {namespace}"), 1, orphaned).await?;

    let missing = laptop.run("status nothing", "").await?.exited(2)?.stderr;
    ensure!(missing.contains("there is no EtcdCluster nothing"), "{missing}");
    let offered = laptop.command(&format!("kubectl __complete etcd member pause -n {namespace} demo d"), "").await?;
    ensure!(offered.stdout.starts_with("demo-0\n"), "kubectl offers {:?}", offered.stdout);
    Ok(())
}
