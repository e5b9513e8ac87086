//! The client port's CA, for certificates that no member mounts.

use anyhow::Result;
use k8s_openapi::api::core::v1::Secret;
use plan::tls::{Authority, Leaf, Life, Port, Role, Subject};

use super::{
    Keyring,
    certificates::{self, Pair},
    read,
    shelf::{Keys, authority_of, pair_in},
};
use crate::{
    owned, secret,
    watch::{Caches, Key},
};

/// Whatever it signs follows the Secret `<cluster>-client` through a rotation, and so is trusted whenever that is.
#[derive(Default)]
pub struct ClientCa {
    /// The CAs that a client should trust, in PEM.
    pub bundle: Option<String>,
    /// The common names in `<cluster>-client` and `<cluster>-server`.
    pub operator_name: Option<String>,
    pub server_name: Option<String>,
    /// Absent unless the operator has the key.
    pub signer: Option<Signer>,
}

pub struct Signer {
    pub authority: Authority,
    pair: Pair,
}

impl ClientCa {
    pub fn read(caches: &Caches, key: &Key, keyring: &Keyring) -> Self {
        let secret = |name: String| {
            caches.secrets.get(&key.namespace, &name).filter(|secret| owned::is_ours(&secret.metadata, &key.name))
        };
        let Some(client) = secret(Role::Client.secret(&key.name)) else { return Self::default() };
        let keys = secret(Port::Client.ca_secret(&key.name)).and_then(|it| Keys::read(&it, &keyring.reader));
        let signer = |pair: &Pair| Some(Signer { authority: authority_of(pair)?, pair: pair.clone() });
        let signers: Vec<_> = keys.iter().flat_map(Keys::pairs).filter_map(signer).collect();
        let known: Vec<_> = signers.iter().map(|signer| signer.authority.clone()).collect();
        let leaf = pair_in(&client, "tls").and_then(|pair| keyring.reader.leaf(&pair, &known).ok());
        let served = secret(Role::Server.secret(&key.name)).and_then(|server| pair_in(&server, "tls"));
        Self {
            server_name: served.and_then(|pair| keyring.reader.leaf(&pair, &[]).ok()).map(|leaf| leaf.common_name),
            bundle: secret::text(&client, "ca.crt").map(String::from),
            signer: signers.into_iter().find(|it| leaf.as_ref().is_some_and(|leaf| leaf.is_from(&it.authority.ca))),
            operator_name: leaf.map(|leaf| leaf.common_name),
        }
    }

    /// The certificate in a Secret, if it can be read and has its key.
    pub fn leaf_in(&self, secret: &Secret) -> Option<Leaf> {
        let known = Vec::from_iter(self.signer.as_ref().map(|signer| signer.authority.clone()));
        read::leaf(&pair_in(secret, "tls")?, &known).ok()
    }
}

impl Signer {
    pub fn issue(&self, subject: &Subject, life: Life) -> Result<Pair> {
        certificates::issue(&self.pair, subject, life)
    }
}
