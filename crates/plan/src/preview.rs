//! What would come of a request to one member. It has no rules of its own: it reads the planners' and the gate's answers.

use api::{Reason, Requests};

use crate::{Change, Hold, Observation, Step, brakes, cluster, gate, member, report};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Preview {
    /// It would begin at once, in these words.
    Starts(String),
    /// It would go ahead by itself, after a step that is under way.
    Follows(Hold),
    Refused(Hold),
    /// Nothing holds it back, and it calls for no step.
    Idle,
}

/// `before` and `after` are one look, without the request and with it. What they share is not the request's doing.
pub fn preview(before: &Observation, after: &Observation, name: &str) -> Preview {
    // The Event of a write to the record says what is about to happen. That of any other step is in the past tense.
    let starts = |step: &Step| {
        let note = report::note(after, step).filter(|_| matches!(step, Step::Write(..)));
        Preview::Starts(note.map_or_else(|| step.to_string(), |note| note.message))
    };
    let (own, own_before) = (member::next(after, name), member::next(before, name));
    if let Some(step) = own.step.as_ref().filter(|step| own_before.step.as_ref() != Some(step)) {
        return starts(step);
    }
    let (whole, whole_before) = (cluster::next(after), cluster::next(before));
    let enrolment =
        whole.step.as_ref().filter(|step| matches!(step, Step::Write(_, Change::Enroll(_))) && whole != whole_before);
    let needs_successor = match own.hold.as_ref().map(|hold| hold.reason) {
        Some(Reason::AwaitingSuccessor) => true,
        None | Some(Reason::AwaitingTurn) => enrolment.is_some(),
        Some(_) => false,
    };
    let successors_hold = after.member(name).filter(|_| needs_successor).and_then(|it| gate::may_add(after, it).err());
    let removals_hold = brakes::any(after).err().filter(|_| needs_successor).map(|hold| hold.of("remove it"));
    let clusters_hold = whole.hold.clone().filter(|_| whole.hold != whole_before.hold);
    let earlier_step =
        own.step.map(|step| Hold::new(Reason::AwaitingTurn, format!("another step comes first: {step}")));
    match (successors_hold.map(|hold| hold.of("add its successor")).or(removals_hold).or(clusters_hold), enrolment) {
        (None, Some(step)) if needs_successor => starts(step),
        (hold, _) => {
            hold.or(own.hold).or(earlier_step).or_else(|| reported(before, after, name)).map_or(Preview::Idle, held)
        }
    }
}

/// Why the member's status would say that a new request waits, though no planner wants a step for it.
fn reported(before: &Observation, after: &Observation, name: &str) -> Option<Hold> {
    let answers = |seen: &Observation| {
        let all = report::requests(seen, seen.member(name)?, None, &Requests::default());
        Some([all.restart, all.defrag, all.leader, all.move_to_node])
    };
    let earlier = answers(before)?;
    let answer = answers(after)?.into_iter().filter(|answer| !earlier.contains(answer)).flatten().next()?;
    let reason = Reason::ALL.iter().find(|reason| Some(reason.as_str()) == answer.reason.as_deref())?;
    Some(Hold::new(*reason, report::without_runbook(&answer.message?)))
}

fn held(hold: Hold) -> Preview {
    match hold.reason {
        Reason::AwaitingTurn | Reason::AwaitingBudget | Reason::AwaitingSuccessor => Preview::Follows(hold),
        _ => Preview::Refused(hold),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Verb,
        fixture::{Cluster, voters},
    };

    #[test]
    fn a_preview_is_what_the_planners_would_do_about_the_request() {
        let (replace, pause) = (|it: Cluster| it.deleted(1), |it: Cluster| it.paused(1));
        let resume = |it: Cluster| it.object(1, |object| object.paused = false);
        let restart = |it: Cluster| it.object(1, |object| object.requested.restart = Some("now".into()));
        let (move_it, misplace) = (|it: Cluster| it.asked_to(1, "b2"), |it: Cluster| it.asked_to(1, "z9"));
        let placed = || voters(3).on_nodes("a1 b1 c1 b2");
        let suspended = voters(3).wish(|wish| wish.suspend = true);
        let stopped = voters(3).wish(|wish| wish.brakes.stop = Some(Hold::new(Reason::DisruptionsStopped, "")));
        #[rustfmt::skip]
        let cases: [(_, _, &dyn Fn(Cluster) -> Cluster, _); _] = [
            ("a successor comes first",  voters(3),                           &replace, "Adding demo-3"),
            ("a dead one leaves first",  voters(3).oom_killed(1).settled(),   &replace, "Removing demo-1"),
            ("once it is out of service", voters(3).oom_killed(1),            &replace, "follows: AwaitingTurn"),
            ("no successor could join",  voters(3).paused(2).settled(),       &replace, "refused: VoterUnhealthy"),
            ("there is no quorum",       voters(3).down(0).down(2),           &replace, "refused: QuorumLost"),
            ("the operator is stopped",  stopped,                             &replace, "refused: DisruptionsStopped"),
            ("one of three may stop",    voters(3),                           &pause,   "Stopping demo-1"),
            ("a second may not",         voters(3).paused(2).settled(),       &pause,   "refused: WouldLoseQuorum"),
            ("nor one in memory",        voters(3).in_memory(),               &pause,   "refused: MemoryCannotStop"),
            ("another step is claimed",  voters(5).claimed(2, Verb::Restart), &pause,   "follows: AwaitingTurn"),
            ("the cluster is suspended", suspended,                           &pause,   "refused: Suspended"),
            ("it gets its Pod back",     voters(3).paused(1).settled(),       &resume,  "create pod demo-1"),
            ("it has no Pod to restart", voters(3).paused(1).settled(),       &restart, "refused: Paused"),
            ("a move takes a successor", placed(),                            &move_it, "Adding demo-3"),
            ("and a node that fits",     placed(),                            &misplace, "refused: MoveRefused"),
            ("it was never paused",      voters(3),                           &resume,  "idle"),
        ];
        for (story, cluster, request, expected) in cases {
            let said = match preview(&cluster.seen(), &request(cluster).seen(), "demo-1") {
                Preview::Starts(words) => words,
                Preview::Follows(hold) => format!("follows: {}", hold.reason),
                Preview::Refused(hold) => format!("refused: {}", hold.reason),
                Preview::Idle => "idle".into(),
            };
            assert!(said.starts_with(expected), "{story}: {said}");
        }
    }
}
