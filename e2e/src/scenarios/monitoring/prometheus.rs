//! A Prometheus of the scenario's own, with the configuration and the rules that are shipped.

use std::net::TcpListener;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::files::{self, items};
use crate::harness::{Ctx, OPERATOR, Scratch, eventually, run};

pub struct Prometheus {
    address: String,
}

/// `prometheus` or `promtool`.
pub fn tool(ctx: &Ctx, program: &str) -> Result<String> {
    Ok(ctx.lab()?.tool(program)?.join("bin").join(program).display().to_string())
}

/// Runs `work` while the operator, and the members in the scenario's namespace, are scraped.
pub async fn with_prometheus<T>(ctx: &Ctx, work: impl AsyncFnOnce(&Prometheus) -> Result<T>) -> Result<T> {
    let mut config = files::yaml("prometheus.yaml")?;
    config["global"] = json!({"scrape_interval": "2s", "evaluation_interval": "2s"});
    config["rule_files"] = json!([files::path("alerts.yaml")]);
    for job in config["scrape_configs"].as_array_mut().context("prometheus.yaml has no scrapes")? {
        let namespace = if job["job_name"] == OPERATOR { OPERATOR } else { ctx.namespace.as_str() };
        let discovery = &mut job["kubernetes_sd_configs"][0];
        discovery["namespaces"] = json!({"names": [namespace]});
        discovery["kubeconfig_file"] = json!(ctx.lab()?.state.join("kubeconfig"));
    }
    let folder = Scratch::new(ctx)?;
    folder.write("prometheus.json", config.to_string())?;
    let prometheus = Prometheus { address: TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string() };
    let (file, data) = (folder.path("prometheus.json"), folder.path("data"));
    let args = ["--config.file", &file, "--storage.tsdb.path", &data, "--web.listen-address", &prometheus.address];
    let served = async {
        eventually("Prometheus", || prometheus.query("vector(1)")).await?;
        work(&prometheus).await
    };
    ctx.beside(&tool(ctx, "prometheus")?, &args, served).await
}

impl Prometheus {
    /// The `data` of an answer from the HTTP API.
    pub async fn get(&self, path: &str, parameter: &str) -> Result<Value> {
        let url = format!("http://{}/api/v1/{path}", self.address);
        let body = run("curl", &["-sSG", "--noproxy", "*", "--data-urlencode", parameter, &url], "").await?;
        let mut answer: Value = body.parse().with_context(|| format!("Prometheus answers {body:?}"))?;
        ensure!(answer["status"] == "success", "Prometheus refuses {parameter}: {}", answer["error"]);
        Ok(answer["data"].take())
    }

    /// The labels and the present value of each series.
    pub async fn query(&self, query: &str) -> Result<Vec<(Value, f64)>> {
        let data = self.get("query", &format!("query={query}")).await?;
        let read = |series: &Value| Some((series["metric"].clone(), series["value"][1].as_str()?.parse().ok()?));
        items(&data["result"]).map(read).collect::<Option<_>>().with_context(|| format!("{query} gives {data}"))
    }

    /// The value of a query that gives one series.
    pub async fn value(&self, query: &str) -> Result<f64> {
        let found = self.query(query).await?;
        ensure!(found.len() == 1, "{query} gives {found:?}");
        Ok(found[0].1)
    }

    /// Waits until the query gives one series, with this value.
    pub async fn shows(&self, query: &str, expected: f64) -> Result<()> {
        eventually(&format!("{query} to be {expected}"), || async {
            let value = self.value(query).await?;
            ensure!(value == expected, "it is {value}");
            Ok(())
        })
        .await
    }

    /// Checks that every rule has been evaluated, and the last time without an error.
    pub async fn check_rules(&self) -> Result<()> {
        let data = self.get("rules", "type=alert").await?;
        let rules: Vec<_> = items(&data["groups"]).flat_map(|group| items(&group["rules"])).collect();
        ensure!(!rules.is_empty(), "no rule is loaded");
        for rule in rules {
            ensure!(rule["health"] == "ok", "{} is {}: {}", rule["name"], rule["health"], rule["lastError"]);
        }
        Ok(())
    }
}
