//! Which watches have yet to list their objects. Until they have, an object that is merely not listed would look lost.

use std::collections::HashMap;

use tokio::sync::watch;

/// By namespace. `None` is what every cluster needs.
#[derive(Default)]
pub(super) struct Listing(watch::Sender<HashMap<Option<String>, Pending>>);

#[derive(Default)]
struct Pending {
    watches: usize,
    is_failing: bool,
}

impl Listing {
    pub(super) fn expect(&self, namespace: &Option<String>) {
        self.0.send_modify(|all| all.entry(namespace.clone()).or_default().watches += 1);
    }

    /// If that was the namespace's last, calls `announce` before anyone can see so. Were it later, the roll call that
    /// waits for the lists could begin in between, and be asked for a second time.
    pub(super) fn done(&self, namespace: &Option<String>, announce: impl FnOnce()) {
        self.0.send_if_modified(|all| {
            let Some(pending) = all.get_mut(namespace) else { return false };
            pending.watches -= 1;
            if pending.watches > 0 {
                return false;
            }
            all.remove(namespace);
            announce();
            true
        });
    }

    pub(super) fn failing(&self, namespace: &Option<String>) {
        self.0.send_modify(|all| all.get_mut(namespace).into_iter().for_each(|pending| pending.is_failing = true));
    }

    pub(super) fn has(&self, namespace: &str) -> bool {
        let all = self.0.borrow();
        all.is_empty() || !(all.contains_key(&None) || all.contains_key(&Some(namespace.into())))
    }

    /// A namespace that cannot be listed holds up no other.
    pub(super) async fn settled(&self) {
        let mut changes = self.0.subscribe();
        drop(changes.wait_for(|all| all.iter().all(|(namespace, it)| namespace.is_some() && it.is_failing)).await);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_namespace_waits_for_its_own_watches_and_the_shared_ones() {
        let (listing, [shop, closed]) = (Listing::default(), ["shop", "closed"].map(|it| Some(it.to_owned())));
        [&None, &shop, &shop, &closed].into_iter().for_each(|namespace| listing.expect(namespace));
        let done = |namespace| {
            let mut is_last = false;
            listing.done(namespace, || is_last = true);
            is_last
        };
        let state = || (listing.has("shop"), listing.has("closed"), listing.settled().now_or_never().is_some());

        assert!(!done(&shop) && done(&shop));
        listing.failing(&None);
        listing.failing(&closed);
        assert_eq!(state(), (false, false, false), "without the Nodes, every member would look lost");
        done(&None);
        assert_eq!(state(), (true, false, true));
        done(&closed);
        assert_eq!(state(), (true, true, true));
        listing.expect(&shop);
        listing.failing(&shop);
        assert_eq!(state(), (false, true, true), "one of its watches has been forbidden");
        assert!(done(&shop) && listing.has("shop"));
    }
}
