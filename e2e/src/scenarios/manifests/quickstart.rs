//! A reader pastes each block of docs/quickstart.md, and gets what the page promises.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use api::{EtcdCluster, Reason};
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret};

use crate::{
    harness::{Ctx, Page, Shell},
    scenarios::{backup::snapshots::stored, support::none_left},
};

const FOUNDERS: [&str; 3] = ["demo-0", "demo-1", "demo-2"];

pub async fn run(ctx: Ctx) -> Result<()> {
    let (page, cluster) = (Page::read("docs/quickstart.md")?, ctx.cluster("demo"));
    let shell = Shell::new(&ctx).await?.within(Duration::from_secs(120));
    let mut left = page.blocks("sh").into_iter().map(|block| block.place);
    let mut follow = async |anchor: &str, promised: &[&str]| -> Result<()> {
        let mut printed = String::new();
        for block in page.section(anchor)?.blocks("sh") {
            let next = left.next().unwrap_or_default();
            ensure!(next == block.place, "the scenario would go to {}, and a reader to {next}", block.place);
            printed += &shell.run(&block).await?;
        }
        for words in promised {
            ensure!(printed.contains(words), "#{anchor} did not print {words:?}:\n{printed}");
        }
        Ok(())
    };

    follow("create-a-cluster", &FOUNDERS).await?;
    follow("write-and-read", &["/greeting\nhello"]).await?;
    follow("connect-an-application", &["/greeting\nhello"]).await?;

    follow("lose-a-members-data", &[Reason::VolumeLost.as_str(), "/greeting\nhello"]).await?;
    let members = cluster.ready().await?;
    let newcomers: Vec<_> = members.iter().filter(|name| !FOUNDERS.contains(&name.as_str())).collect();
    let (3, [successor]) = (members.len(), &newcomers[..]) else {
        bail!("after the heal, the members are {members:?}")
    };
    let copy = ctx.kubectl(&["exec", successor, "--", "etcdctl", "get", "/greeting", "--consistency=s"]).await?;
    ensure!(copy.contains("hello"), "{successor} has not copied the key: {copy}");

    follow("grow", &["5 of 5 voters healthy; can take 2 more failures"]).await?;
    follow("take-a-backup", &["pvc://demo-backups/"]).await?;
    stored(&ctx, "first").await?;

    follow("clean-up", &[]).await?;
    ctx.gone::<EtcdCluster>("demo").await?;
    none_left::<Pod>(&cluster).await?;
    none_left::<PersistentVolumeClaim>(&cluster).await?;
    none_left::<Secret>(&cluster).await?;
    none_left::<ConfigMap>(&cluster).await?;
    ctx.gone::<PersistentVolumeClaim>("demo-backups").await?;

    let left: Vec<_> = left.collect();
    ensure!(left.is_empty(), "the scenario does not run {left:?}");
    Ok(())
}
