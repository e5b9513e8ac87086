//! The dashboard's queries, with its variables filled in as Grafana would.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{
    files::{self, items},
    prometheus::Prometheus,
};
use crate::harness::{Cluster, eventually};

/// The dashboard with one cluster selected.
pub struct Dashboard(Value);

impl Dashboard {
    pub fn of(cluster: &Cluster) -> Result<Self> {
        let values = [
            ("$namespace", cluster.ctx.namespace.as_str()),
            ("$etcd_cluster", cluster.name.as_str()),
            ("$__rate_interval", "1m"),
            ("$__range", "15m"),
        ];
        let text = values.into_iter().fold(files::text("dashboard.json")?, |text, (name, it)| text.replace(name, it));
        Ok(Self(text.parse().context("parsing dashboard.json")?))
    }

    /// Each with its panel's title. A panel in a collapsed row lies within that row.
    fn queries(&self) -> Vec<(&str, &str)> {
        let panels = items(&self.0["panels"]).flat_map(|panel| items(&panel["panels"]).chain([panel]));
        let targets = panels.flat_map(|panel| items(&panel["targets"]).map(move |it| [&panel["title"], &it["expr"]]));
        targets.map(|both| both.map(|it| it.as_str().unwrap_or_default()).into()).collect()
    }

    pub fn query_of(&self, title: &str) -> Result<&str> {
        let found = self.queries().into_iter().find(|(its, _)| *its == title);
        Ok(found.with_context(|| format!("the dashboard has no panel {title:?}"))?.1)
    }

    /// Waits until every query has given a number, and every variable a choice.
    pub async fn fills(&self, prometheus: &Prometheus) -> Result<()> {
        let queries = self.queries();
        ensure!(!queries.is_empty(), "the dashboard has no queries");
        for (title, query) in queries {
            eventually(&format!("data in the panel {title:?}"), || async {
                let found = prometheus.query(query).await?;
                ensure!(found.iter().any(|(_, value)| value.is_finite()), "{query} gives {found:?}");
                Ok(())
            })
            .await?;
        }
        for variable in items(&self.0["templating"]["list"]).filter(|it| it["type"] == "query") {
            let call = variable["query"].as_str().and_then(|it| it.strip_prefix("label_values(")?.strip_suffix(')'));
            let (series, label) = call.and_then(|it| it.rsplit_once(", ")).with_context(|| variable.to_string())?;
            let choices = prometheus.get(&format!("label/{label}/values"), &format!("match[]={series}")).await?;
            ensure!(items(&choices).next().is_some(), "the variable {} has no choices", variable["name"]);
        }
        Ok(())
    }
}
