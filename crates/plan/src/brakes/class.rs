//! Which of several operators runs a cluster.
//!
//! `spec.className` says who should, and `status.className` who does. An operator acts only while both name it. Each
//! change of the status is a compare-and-swap, and only the holder lets go, so two never act at once.
//!
//! The operator with no class writes no name. Its mark is the finalizer, which it puts on before anything else.

use api::{EtcdCluster, names};

/// In `status.className` between one operator and the next. No class can have this name.
pub const NOBODY: &str = "<none>";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing<'a> {
    Ours,
    /// It is meant for us, and nobody holds it.
    Take,
    /// It is meant for us, and the operator of this class has yet to let go.
    Await(Option<&'a str>),
    /// We hold it, and it is meant for another.
    Release,
    Theirs,
}

pub fn standing<'a>(own: Option<&str>, cluster: &'a EtcdCluster) -> Standing<'a> {
    let named = cluster.status.as_ref().and_then(|status| status.class_name.as_deref());
    // A backup tool restores the finalizer without the status. A spec that was never edited has had no other class.
    let is_marked = cluster.metadata.finalizers.iter().flatten().any(|it| it == names::FINALIZER)
        && cluster.metadata.generation > Some(1);
    let holder = match named {
        Some(NOBODY) => None,
        Some(class) => Some(Some(class)),
        None => (is_marked || cluster.class().is_none()).then_some(None),
    };
    match (cluster.class() == own, holder) {
        (true, Some(holder)) if holder == own => Standing::Ours,
        (true, Some(holder)) => Standing::Await(holder),
        (true, None) => Standing::Take,
        (false, Some(holder)) if holder == own => Standing::Release,
        (false, _) => Standing::Theirs,
    }
}

#[cfg(test)]
mod tests {
    use api::EtcdClusterSpec;

    use super::{Standing::*, *};

    fn cluster(wanted: Option<&str>, named: Option<&str>, has_finalizer: bool, generation: i64) -> EtcdCluster {
        let spec = EtcdClusterSpec { class_name: wanted.map(Into::into), ..EtcdClusterSpec::default() };
        let mut cluster = EtcdCluster::new("demo", spec);
        cluster.status.get_or_insert_default().class_name = named.map(Into::into);
        cluster.metadata.finalizers = has_finalizer.then(|| vec![names::FINALIZER.into()]);
        cluster.metadata.generation = Some(generation);
        cluster
    }

    #[test]
    fn an_operator_acts_only_on_what_is_meant_for_it_and_held_by_it() {
        let (a, b, nobody) = (Some("a"), Some("b"), Some(NOBODY));
        #[rustfmt::skip]
        let cases = [
            //                                                                      no class  a            b
            ("new, with no class",      cluster(None, None, false, 1),             [Ours,     Theirs,      Theirs]),
            ("an empty class",          cluster(Some(""), None, true, 7),          [Ours,     Theirs,      Theirs]),
            ("new, of a",               cluster(a, None, false, 1),                [Theirs,   Take,        Theirs]),
            ("a mistake, corrected",    cluster(a, None, false, 2),                [Theirs,   Take,        Theirs]),
            ("restored from a backup",  cluster(a, None, true, 1),                 [Theirs,   Take,        Theirs]),
            ("run by a",                cluster(a, a, true, 3),                    [Theirs,   Ours,        Theirs]),
            ("from no class to a",      cluster(a, None, true, 2),                 [Release,  Await(None), Theirs]),
            ("from a to b",             cluster(b, a, true, 2),                    [Theirs,   Release,     Await(a)]),
            ("from a to no class",      cluster(None, a, true, 2),                 [Await(a), Release,     Theirs]),
            ("let go, for b",           cluster(b, nobody, true, 2),               [Theirs,   Theirs,      Take]),
            ("let go, for no class",    cluster(None, nobody, true, 2),            [Take,     Theirs,      Theirs]),
        ];
        for (story, cluster, expected) in cases {
            assert_eq!([None, a, b].map(|own| standing(own, &cluster)), expected, "{story}");
        }
    }

    /// Three operators, each with a cache that lags as it likes and passes that last as long as they like.
    #[test]
    fn two_operators_never_act_at_once_and_the_right_one_ends_up_with_it() {
        let classes = [None, Some("a"), Some("b")];
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut versions = vec![cluster(classes[rng.usize(..3)], None, false, 1)];
            let (mut cached, mut is_acting) = ([0; 3], [false; 3]);
            for turn in 0..400 {
                let (who, latest) = (rng.usize(..3), versions.len() - 1);
                let mut next = versions[latest].clone();
                match rng.u8(..10) {
                    0 if turn < 100 => {
                        next.spec.class_name = classes[who].map(Into::into);
                        next.metadata.generation = next.metadata.generation.map(|it| it + 1);
                        versions.push(next);
                    }
                    0..=3 => cached[who] = rng.usize(cached[who]..=latest),
                    4 => is_acting[who] = false,
                    _ => {
                        let seen = &versions[cached[who]];
                        match standing(classes[who], seen) {
                            Ours if seen.metadata.finalizers.is_some() => is_acting[who] = true,
                            Ours => next.metadata.finalizers = Some(vec![names::FINALIZER.into()]),
                            Take => next.status.get_or_insert_default().class_name = classes[who].map(Into::into),
                            Release if !is_acting[who] => {
                                next.status.get_or_insert_default().class_name = Some(NOBODY.into());
                            }
                            _ => {}
                        }
                        if cached[who] == latest && (&next.metadata, &next.status) != (&seen.metadata, &seen.status) {
                            versions.push(next);
                        }
                    }
                }
                assert!(is_acting.iter().filter(|it| **it).count() <= 1, "seed {seed}");
            }
            let last = versions.last().unwrap();
            assert_eq!(standing(last.class(), last), Ours, "seed {seed}");
        }
    }
}
