//! Whether the API server would take the manifest. Its rules, quotas and policies are known only to it.

use api::{EtcdCluster, Reason};
use kube::api::PostParams;
use plan::Hold;

use crate::session::{Session, call};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Accepted,
    Refused(Hold),
    /// With a warning.
    Unknown(String),
}

pub async fn ask(session: &Session, cluster: &EtcdCluster) -> anyhow::Result<Verdict> {
    let creating = async {
        match session.api().create(&PostParams { dry_run: true, field_manager: None }, cluster).await {
            Err(kube::Error::Api(status)) => Ok(verdict(status.code, status.message.trim())),
            outcome => outcome.map(|_| Verdict::Accepted),
        }
    };
    call("checking the manifest", creating).await
}

fn verdict(code: u16, message: &str) -> Verdict {
    match code {
        404 => Verdict::Unknown("the API server knows no EtcdCluster: install the operator first".into()),
        409 => Verdict::Refused(Hold::new(Reason::NameTaken, format!("{message}; give it another name"))),
        400 | 422 => Verdict::Refused(Hold::new(Reason::InvalidSpec, format!("the API server refuses it: {message}"))),
        _ => Verdict::Unknown(format!("the API server did not check the manifest: {message}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_who_may_not_create_still_gets_the_manifest() {
        let obstacle = |code| match verdict(code, "why") {
            Verdict::Refused(hold) => Some(hold.reason),
            Verdict::Accepted | Verdict::Unknown(_) => None,
        };
        let expected = [None, None, Some(Reason::NameTaken), Some(Reason::InvalidSpec)];
        assert_eq!([403, 404, 409, 422].map(obstacle), expected);
    }
}
