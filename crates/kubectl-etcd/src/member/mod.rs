//! `member`: each action is an edit of the EtcdMember, which is first tried on a copy.

mod request;
mod wait;

use std::{io::Write, process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use api::{EtcdMember, Medium, names};
use clap_complete::ArgValueCandidates;
use kube::ResourceExt;
use plan::preview::{Preview, preview};
use request::Request;
use serde::Serialize;

use crate::{
    completion,
    look::{Look, Operator},
    output::{self, BAD, DOUBTFUL, Document, GOOD, paint},
    session::{self, Session, call},
};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Put a new member in its place, and delete its data
    Replace(Args),
    /// Give it a new Pod. A Memory member is replaced
    Restart(Args),
    /// Stop its Pod, and keep its data and ID
    Pause(Args),
    /// Start a paused member again
    Resume(Args),
    /// Put a successor on another node in its place
    Move {
        #[command(flatten)]
        args: Args,
        /// The node to move to
        #[arg(long, aliases = ["node", "to-node"], value_name = "NODE", value_parser = session::name, add = ArgValueCandidates::new(completion::nodes))]
        to: String,
    },
    /// Defragment its database, out of service meanwhile
    Defrag(Args),
    /// Make it the leader
    Leader(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// The name of the EtcdCluster or, by itself, of the member
    #[arg(value_parser = session::name, add = ArgValueCandidates::new(completion::clusters))]
    cluster: String,
    /// The member's name, or its serial
    #[arg(value_parser = session::name, add = ArgValueCandidates::new(completion::members))]
    member: Option<String>,
    /// Print the gate's answer, and change nothing
    #[arg(long, conflicts_with_all = ["wait", "queue"])]
    dry_run: bool,
    /// Show the progress, and return when it is done
    #[arg(long)]
    wait: bool,
    /// How long --wait waits. The request stays when this runs out
    #[arg(long, default_value = "10m", value_parser = humantime::parse_duration, value_name = "DURATION")]
    timeout: Duration,
    /// Make the request even if it is refused now. It goes ahead once it is allowed
    #[arg(long)]
    queue: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    namespace: String,
    cluster: String,
    member: String,
    action: &'static str,
    dry_run: bool,
    result: State,
    reason: Option<String>,
    message: String,
    /// With `--wait`, the member that took its place.
    successor: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
enum State {
    /// Only of a dry run.
    Allowed,
    /// Nothing was written.
    Refused,
    /// It is so already.
    Unchanged,
    Requested,
    Done,
    Failed,
    TimedOut,
}

impl Outcome {
    fn is(self, result: State, reason: Option<String>, message: impl Into<String>) -> Self {
        Self { result, reason, message: message.into(), ..self }
    }
}

impl Document for Outcome {
    const KIND: &str = "MemberAction";

    fn text(&self) -> String {
        let result = match self.result {
            State::Allowed => paint(GOOD, "allowed"),
            State::Refused => paint(BAD, "refused"),
            State::Unchanged => "nothing to do".into(),
            State::Requested => "requested".into(),
            State::Done => paint(GOOD, "done"),
            State::Failed => paint(BAD, "failed"),
            State::TimedOut => paint(DOUBTFUL, "timed out"),
        };
        let reason = self.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let (dry_run, colon) =
            (if self.dry_run { " (dry run)" } else { "" }, if self.message.is_empty() { "" } else { ": " });
        format!("{} {}{dry_run}: {result}{reason}{colon}{}\n", self.action, self.member, self.message)
    }
}

pub async fn run(session: &Session, action: Action) -> Result<ExitCode> {
    let now = jiff::Timestamp::now().to_string();
    let (request, args) = match action {
        Action::Replace(args) => (Request::Replace, args),
        Action::Restart(args) => (Request::Restart(now), args),
        Action::Pause(args) => (Request::Pause, args),
        Action::Resume(args) => (Request::Resume, args),
        Action::Move { args, to } => (Request::Move(to), args),
        Action::Defrag(args) => (Request::Defrag(now), args),
        Action::Leader(args) => (Request::Leader(now), args),
    };
    let outcome = carry_out(session, &request, &args).await?;
    outcome.print(session.flags.output)?;
    let is_no = matches!(outcome.result, State::Refused | State::Failed | State::TimedOut);
    Ok(if is_no { crate::NO.into() } else { ExitCode::SUCCESS })
}

/// A member's name, from that or from its serial.
pub fn full_name(cluster: &str, member: &str) -> String {
    member.parse().map_or_else(|_| member.into(), |serial| names::member(cluster, serial))
}

async fn names(session: &Session, args: &Args) -> Result<(String, String)> {
    if let Some(member) = &args.member {
        return Ok((args.cluster.clone(), full_name(&args.cluster, member)));
    }
    let (name, namespace) = (&args.cluster, &session.namespace);
    let found = call("reading the member", session.api::<EtcdMember>().get_opt(name)).await?;
    let found = found
        .with_context(|| format!("there is no EtcdMember {name} in namespace {namespace}; give CLUSTER MEMBER"))?;
    Ok((found.spec.cluster_name, name.clone()))
}

async fn carry_out(session: &Session, request: &Request, args: &Args) -> Result<Outcome> {
    let (cluster, name) = names(session, args).await?;
    let look = Look::take(session, &cluster).await?;
    look.warnings.iter().for_each(output::warn);
    let member = look.survey.objects.member(&name).cloned().with_context(|| {
        let known = look.seen.members.iter().filter(|it| it.object.is_some()).map(|it| it.name.as_str());
        format!("{cluster} has no member {name}; its members are {}", known.collect::<Vec<_>>().join(", "))
    })?;
    let outcome = Outcome {
        namespace: session.namespace.clone(),
        cluster,
        member: name,
        action: request.verb(),
        dry_run: args.dry_run,
        result: State::Requested,
        reason: None,
        message: String::new(),
        successor: None,
    };
    if let Some(words) = request.is_met(&member, &look.seen) {
        return Ok(outcome.is(State::Unchanged, None, words));
    }
    if look.operator == Operator::Down {
        output::warn("the operator is down, so no request is carried out until it is back");
    }
    let go = if args.dry_run { State::Allowed } else { State::Requested };
    let outcome = match ask(&look, request, &member)? {
        Some(Preview::Starts(step)) => outcome.is(go, None, format!("the first step: {step}")),
        Some(Preview::Follows(hold)) => outcome.is(go, Some(hold.reason.to_string()), hold.message),
        Some(Preview::Idle) => outcome.is(go, None, "nothing refuses it, and no step is due yet"),
        Some(Preview::Refused(hold)) => {
            // Calling off a pause takes nothing from the cluster.
            let is_made = !args.dry_run && (args.queue || *request == Request::Resume);
            outcome.is(if is_made { go } else { State::Refused }, Some(hold.reason.to_string()), hold.message)
        }
        None if args.dry_run => bail!("the gate has no answer, as too little of the cluster could be seen"),
        None => outcome.is(go, None, "too little of the cluster could be seen from here; the operator's gate decides"),
    };
    if outcome.result == State::Refused {
        output::tell("`kubectl etcd doctor` says what to mend. With --queue, the request waits until it is allowed.");
    }
    if outcome.result != State::Requested {
        return Ok(outcome);
    }
    if let Some(question) = question(&look, request, &outcome.member).filter(|_| !session.flags.yes) {
        confirm(&question)?;
    }
    drop(look);
    if !args.wait {
        return request.send(session, &member).await.map(|()| outcome);
    }
    let progress = wait::Progress::begin(session, &outcome.cluster).await?;
    request.send(session, &member).await?;
    output::tell(outcome.text().trim_end());
    progress.follow(request, args.timeout, outcome).await
}

/// What the operator's planners say to the request, unless we see too little of etcd for that to mean anything.
fn ask(look: &Look, request: &Request, member: &EtcdMember) -> Result<Option<Preview>> {
    if let Some(problem) = &look.problem {
        return Ok(Some(Preview::Refused(problem.clone())));
    }
    let seen = look.survey.observe_with(request.applied_to(member)?)?;
    let sees_enough = look.is_live() && (look.survey.has_nodes || !matches!(request, Request::Move(_)));
    Ok(sees_enough.then(|| preview(&look.seen, &seen, &member.name_any())))
}

/// For a request that deletes data, or that clients will notice.
fn question(look: &Look, request: &Request, name: &str) -> Option<String> {
    let in_memory = look.seen.record.entry(name).is_some_and(|entry| entry.medium == Medium::Memory);
    let members = look.seen.record.active().count() + look.seen.foreign_members().count();
    let pauses = members <= if matches!(request, Request::Defrag(_)) { 1 } else { 2 };
    match request {
        Request::Replace | Request::Move(_) => {
            Some(format!("A new member takes the place of {name}, whose data is deleted."))
        }
        Request::Restart(_) if in_memory => Some(format!("{name} lives in memory, so a new member takes its place.")),
        Request::Restart(_) | Request::Defrag(_) if pauses => {
            Some(format!("With so few voters, the cluster serves nothing while {name} is out."))
        }
        _ => None,
    }
}

pub fn confirm(question: &str) -> Result<()> {
    write!(std::io::stderr(), "{question} Go on? [y/N] ")?;
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        output::tell("");
    }
    ensure!(
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
        "not confirmed, so nothing was changed; --yes skips the question"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::output::{Format, plain};

    /// Scripts rely on these names and types. Add to them, and change none.
    #[test]
    fn the_document_is_a_contract() {
        let outcome = Outcome {
            namespace: "shop".into(),
            cluster: "demo".into(),
            member: full_name("demo", "2"),
            action: Request::Pause.verb(),
            dry_run: true,
            result: State::Refused,
            reason: Some("WouldLoseQuorum".into()),
            message: "why".into(),
            successor: None,
        };
        let expected = json!({
            "apiVersion": "kubectl.etcd-operator.rs/v1", "kind": "MemberAction", "namespace": "shop", "cluster": "demo",
            "member": "demo-2", "action": "pause", "dryRun": true, "result": "Refused", "reason": "WouldLoseQuorum",
            "message": "why", "successor": null,
        });
        assert_eq!(serde_json::from_str::<Value>(&outcome.render(Some(Format::Json)).unwrap()).unwrap(), expected);
        assert_eq!(plain(&outcome.text()), "pause demo-2 (dry run): refused (WouldLoseQuorum): why\n");
    }
}
