//! Carries out a plan of the TLS planner. Every write is a create or a compare-and-swap.

use anyhow::Context as _;
use api::{ExtraMetadata, Reason};
use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, core::ObjectMeta};
use plan::{
    Change, Hold, Note, Record, Step,
    tls::{
        Issue, Life, Plan, Port, Role, Situation, Source, Trust,
        authority::{self, Keeping, Why},
    },
};
use serde_json::{Value, json};

use super::{
    certificates::{self, Pair},
    read,
    shelf::{self, Keys, Shelf},
    sources::Sources,
};
use crate::{
    act,
    cluster::retention,
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    look::Sight,
    owned, secret,
};

pub enum Write<'a> {
    NewAuthority(Port, Why),
    Keys(Port, Keys),
    Record(Box<Record>),
    Leaf(Role, Option<&'a Issue>, &'a Trust),
    Delete(&'a Secret),
}

pub struct Writer<'a> {
    pub context: &'a Context,
    pub sight: &'a Sight,
    pub sources: &'a Sources,
    pub shelf: &'a Shelf,
    pub situation: &'a Situation,
    pub plan: &'a Plan,
}

/// A refusal, so that the cluster says why, and is still healed.
fn cannot_issue(name: &str) -> impl FnOnce(anyhow::Error) -> Failure {
    move |error| Failure::Refused(Hold::new(Reason::CertificateInvalid, format!("cannot issue {name}: {error:#}")))
}

impl<'a> Writer<'a> {
    /// The writes to make now, in order. A plan rests on the CAs, so any change to those comes alone.
    pub fn due(&self) -> Vec<Write<'a>> {
        let groups: [fn(&Self) -> Vec<Write<'a>>; 3] = [Self::authorities, Self::planned, Self::needless];
        groups.iter().map(|group| group(self)).find(|writes| !writes.is_empty()).unwrap_or_default()
    }

    fn authorities(&self) -> Vec<Write<'a>> {
        let writes = Port::ALL.into_iter().filter_map(|port| {
            let (vault, keys) = (self.shelf.vault(port), self.shelf.contents.keys.get(&port).cloned());
            let is_needed = self.situation.stock(port).source == Source::Own;
            match authority::next(self.situation, port, &vault) {
                Keeping::Make(why) => Some(Write::NewAuthority(port, why)),
                Keeping::ForgetPrevious => Some(Write::Keys(port, Keys { previous: None, ..keys? })),
                Keeping::AsItIs => keys.filter(|_| vault.is_lost && is_needed).map(|keys| Write::Keys(port, keys)),
                Keeping::Delete => None,
            }
        });
        writes.collect()
    }

    fn planned(&self) -> Vec<Write<'a>> {
        let (seen, plan) = (&self.sight.seen, self.plan);
        let has_changed = (&seen.record.tls, seen.record.peer_tls) != (&plan.state, plan.peer_https);
        let record = (seen.recorded && has_changed).then(|| Record {
            tls: plan.state.clone(),
            peer_tls: plan.peer_https,
            ..seen.record.clone()
        });
        let leaves = Role::ALL.into_iter().filter_map(|role| {
            let (stock, issue) = (self.situation.stock(role.port()), plan.issues.get(&role));
            let trust = plan.published.get(&role.port()).filter(|trust| !trust.is_empty())?;
            let has = self.shelf.leaf_secret(role).and_then(|secret| secret::text(secret, "ca.crt"));
            let is_outdated = has != Some(&read::bundle(trust)) || stock.lost.contains(&role);
            let needs_none = matches!(&stock.source, Source::Given(offer) if !offer.leaves.contains_key(&role));
            (issue.is_some() || (is_outdated && (stock.held.contains_key(&role) || needs_none)))
                .then_some(Write::Leaf(role, issue, trust))
        });
        record.map(|record| Write::Record(Box::new(record))).into_iter().chain(leaves).collect()
    }

    fn needless(&self) -> Vec<Write<'a>> {
        let is_closed = |port: Port| {
            self.situation.state.is_some()
                && self.situation.stock(port).source == Source::Off
                && !self.plan.published.contains_key(&port)
        };
        let leaves =
            Role::ALL.into_iter().filter(|role| is_closed(role.port())).map(|role| self.shelf.leaf_secret(role));
        let is_retired =
            |port: &Port| authority::next(self.situation, *port, &self.shelf.vault(*port)) == Keeping::Delete;
        let authorities = Port::ALL.into_iter().filter(is_retired).map(|port| self.shelf.ca_secret(port));
        let secrets = leaves.chain(authorities).flatten();
        secrets.filter(|secret| secret.metadata.deletion_timestamp.is_none()).map(Write::Delete).collect()
    }

    pub async fn perform(&self, write: Write<'_>) -> Outcome {
        let (kubernetes, now) = (&self.context.kubernetes, self.situation);
        match write {
            Write::NewAuthority(port, why) => {
                let (name, life) =
                    (port.ca_secret(&now.identity.cluster), Life::starting(now.time, now.wish.ca_lifetime()));
                let previous = self.shelf.contents.keys.get(&port).map(|keys| keys.newest.clone());
                let bridged = previous.as_ref().filter(|_| port == Port::Client);
                let (newest, bridge) =
                    certificates::new_authority(&name, life, bridged).map_err(cannot_issue(&name))?;
                let request = now.wish.rotation_requested_at.clone();
                self.store_keys(port, &Keys { newest, previous, bridge, request }).await?;
                self.announce(
                    "AuthorityCreated",
                    format!("Made a CA in Secret {name}, valid until {}: {why}", life.until),
                );
                Ok(())
            }
            Write::Keys(port, keys) => self.store_keys(port, &keys).await,
            Write::Record(record) => {
                let refusal = act::take(self.context, self.sight, None, &Step::Write(record, Change::Tidy)).await?;
                refusal.map_or(Ok(()), |hold| Err(Failure::Refused(hold)))
            }
            Write::Leaf(role, issue, trust) => self.store_leaf(role, issue, trust).await,
            Write::Delete(secret) => {
                kubernetes.delete(secret, None).await?;
                let (mut contents, name) = (self.sight.memory.keyring.contents.lock(), secret.name_any());
                contents.leaves.retain(|role, _| role.secret(&now.identity.cluster) != name);
                contents.keys.retain(|port, _| port.ca_secret(&now.identity.cluster) != name);
                Ok(())
            }
        }
    }

    async fn store_keys(&self, port: Port, keys: &Keys) -> Outcome {
        let mut meta = self.metadata(&port.ca_secret(&self.situation.identity.cluster));
        meta.annotations.get_or_insert_default().extend(keys.request.clone().map(|it| (shelf::REQUEST.into(), it)));
        self.store(self.shelf.ca_secret(port), &meta, keys.data()).await
    }

    async fn store_leaf(&self, role: Role, issue: Option<&Issue>, trust: &Trust) -> Outcome {
        let (now, name) = (self.situation, role.secret(&self.situation.identity.cluster));
        let (pair, news) = match issue {
            None => (self.shelf.contents.leaves.get(&role).cloned().unwrap_or_default(), None),
            Some(Issue::Clear) => (Pair::default(), None),
            Some(Issue::Copy) => {
                let pair = self.sources.pairs.get(&role).context("the source gives no certificate")?;
                (pair.clone(), Some(format!("Took up a new {role} certificate in Secret {name}")))
            }
            Some(Issue::Sign(ca)) => {
                let keys = self.shelf.contents.keys.get(&role.port()).context("the port has no CA")?;
                let signer = keys.of(ca).context("the CA's key is gone")?;
                let life = Life::starting(now.time, now.wish.certificate_lifetime());
                let mut pair =
                    certificates::issue(signer, &now.identity.subject(role), life).map_err(cannot_issue(&name))?;
                pair.certificate.extend(keys.bridge.clone().filter(|_| role == Role::Server && *signer == keys.newest));
                (pair, Some(format!("Issued the {role} certificate in Secret {name}, valid until {}", life.until)))
            }
        };
        self.store(self.shelf.leaf_secret(role), &self.metadata(&name), shelf::leaf_data(&pair, trust)).await?;
        news.into_iter().for_each(|message| self.announce("CertificateIssued", message));
        Ok(())
    }

    async fn store(&self, live: Option<&Secret>, meta: &ObjectMeta, mut data: Value) -> Outcome {
        let kubernetes = &self.context.kubernetes;
        match live {
            Some(live) => {
                let patch = json!({"metadata": {"annotations": meta.annotations}, "data": data});
                kubernetes.patch(live, None, Unchanged::Version, patch).await
            }
            None => {
                data.as_object_mut().into_iter().for_each(|data| data.retain(|_, value| !value.is_null()));
                let body = json!({"type": "kubernetes.io/tls", "data": data});
                owned::create::<Secret>(kubernetes, &self.sight.objects.cluster, meta, body).await
            }
        }
    }

    /// Keeps the Secrets' labels and owners as wanted.
    pub async fn tidy(&self) -> Outcome {
        for secret in self.shelf.all() {
            let meta = self.metadata(&secret.name_any());
            owned::ensure(&self.context.kubernetes, &self.sight.objects.cluster, Some(secret), &meta, json!({}))
                .await?;
        }
        Ok(())
    }

    fn metadata(&self, name: &str) -> ObjectMeta {
        let cluster = &self.sight.objects.cluster;
        owned::metadata(
            cluster,
            name,
            &ExtraMetadata::default(),
            retention::state_owners(cluster, &self.sight.seen.record),
        )
    }

    /// The first certificates of a cluster are not worth an Event each.
    fn announce(&self, reason: &'static str, message: String) {
        if self.situation.formed {
            let note = Note { reason, warning: false, message: message.clone() };
            self.context.events.announce(&self.sight.objects.cluster, None, &message, note);
        }
    }
}
