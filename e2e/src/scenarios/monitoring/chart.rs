//! What the chart renders for the Prometheus Operator and for Grafana.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    files::{self, items},
    prometheus::tool,
};
use crate::{
    harness::{self, Ctx, Scratch},
    scenarios::support::expect,
};

const NAME: &str = "blue-etcd-operator";

pub async fn run(ctx: Ctx) -> Result<()> {
    let plain = render(&ctx, json!({})).await?;
    let is_monitoring = |it: &&Value| it["apiVersion"] == "monitoring.coreos.com/v1" || it["kind"] == "ConfigMap";
    ensure!(plain.iter().filter(is_monitoring).count() == 0, "monitoring is on by default");

    let on = json!({"enabled": true, "labels": {"release": "metrics"}});
    let mut monitoring = json!({"podMonitor": on, "etcdPodMonitor": on, "rules": on, "dashboard": on});
    monitoring["rules"]["docsUrl"] = json!("https://docs.example.com/etcd/");
    let all = render(&ctx, json!({"monitoring": monitoring, "namespaces": ["shop"]})).await?;
    let find = |kind: &str, suffix: &str| {
        let found = all.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == format!("{NAME}{suffix}"));
        found.with_context(|| format!("there is no {kind} {NAME}{suffix}"))
    };
    for object in all.iter().filter(is_monitoring) {
        expect("metadata", &object["metadata"], json!({"namespace": ctx.namespace, "labels": {"release": "metrics"}}))?;
    }

    let (monitor, pod) = (&find("PodMonitor", "")?["spec"], &find("Deployment", "")?["spec"]["template"]);
    expect("selector", &monitor["selector"], json!({"matchLabels": {"app.kubernetes.io/instance": "blue"}}))?;
    let ports = json!([{"name": monitor["podMetricsEndpoints"][0]["port"]}]);
    let selected =
        json!({"metadata": {"labels": monitor["selector"]["matchLabels"]}, "spec": {"containers": [{"ports": ports}]}});
    expect("the operator's Pod", pod, selected)?;
    let namespaces = &find("PodMonitor", "-members")?["spec"]["namespaceSelector"];
    expect("namespaceSelector", namespaces, json!({"any": null, "matchNames": ["shop"]}))?;

    let (rules, folder) = (&find("PrometheusRule", "")?["spec"], Scratch::new(&ctx)?);
    let shipped = files::yaml("alerts.yaml")?.to_string().replace("\"docs/", "\"https://docs.example.com/etcd/");
    ensure!(*rules == shipped.parse::<Value>()? && items(&rules["groups"]).count() > 0, "the rules are {rules:#}");
    folder.write("rules.json", rules.to_string())?;
    harness::run(tool(&ctx, "promtool")?, &["check", "rules", &folder.path("rules.json")], "").await?;

    let dashboard = find("ConfigMap", "-dashboard")?;
    let data = json!({"etcd-operator.json": files::text("dashboard.json")?});
    expect("dashboard", dashboard, json!({"metadata": {"labels": {"grafana_dashboard": "1"}}, "data": data}))?;
    ctx.apply(dashboard.clone()).await
}

async fn render(ctx: &Ctx, values: Value) -> Result<Vec<Value>> {
    let args =
        ["template", "blue", &files::path("../chart"), "-n", &ctx.namespace, "-f", "-", "--set=crds.install=false"];
    Ok(serde_saphyr::from_multiple(&harness::run("helm", &args, &values.to_string()).await?)?)
}
