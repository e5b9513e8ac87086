//! Compression and encryption, in the formats of the `zstd` and `age` tools.

use std::io::{Cursor, Read, Write};

use api::{Compression, Reason, SnapshotOptions};

use crate::{Error, Result, checksum::copy_verified};

const AGE_MAGIC: &[u8] = b"age-encryption.org/";
const X25519_LENGTH: usize = 62;
const ZSTD_MAGIC: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];

/// What is done to a snapshot on its way to the storage.
#[derive(Default)]
pub struct Encoding {
    compression: Compression,
    recipients: Vec<Box<dyn age::Recipient>>,
}

impl Encoding {
    pub fn of(options: &SnapshotOptions) -> Result<Self> {
        let recipients = options.encryption.iter().flat_map(|encryption| &encryption.recipients).enumerate();
        let recipients = recipients.map(|(index, recipient)| {
            parse(recipient).map_err(|why| {
                let field = format!("spec.encryption.recipients[{index}]");
                Error::new(Reason::InvalidSpec, format_args!("{field}: {why}: copy it again from `age-keygen -y`"))
            })
        });
        Ok(Self { compression: options.compression, recipients: recipients.collect::<Result<_>>()? })
    }

    pub fn extension(&self) -> &'static str {
        match (self.compression, self.recipients.is_empty()) {
            (Compression::None, true) => ".db",
            (Compression::None, false) => ".db.age",
            (Compression::Zstd, true) => ".db.zst",
            (Compression::Zstd, false) => ".db.zst.age",
        }
    }

    /// Fails unless `snapshot` is whole. Returns its plain size.
    pub(crate) fn encode(&self, snapshot: &mut dyn Read, out: &mut dyn Write) -> Result<u64> {
        if self.recipients.is_empty() {
            return self.compress(snapshot, out);
        }
        let recipients = self.recipients.iter().map(|recipient| &**recipient);
        let encryptor =
            age::Encryptor::with_recipients(recipients).map_err(|error| Error::new(Reason::InvalidSpec, error))?;
        let mut out = encryptor.wrap_output(out).map_err(Error::of_file)?;
        let size = self.compress(snapshot, &mut out)?;
        out.finish().map_err(Error::of_file)?;
        Ok(size)
    }

    fn compress(&self, snapshot: &mut dyn Read, out: &mut dyn Write) -> Result<u64> {
        if self.compression == Compression::None {
            return copy_verified(snapshot, out, Reason::NoSnapshotSource);
        }
        let mut out = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL).map_err(Error::of_file)?;
        out.include_checksum(true).map_err(Error::of_file)?;
        let size = copy_verified(snapshot, &mut out, Reason::NoSnapshotSource)?;
        out.finish().map_err(Error::of_file)?;
        Ok(size)
    }
}

#[expect(deprecated, reason = "age-keygen makes X25519 keys unless it is given -pq")]
fn parse(recipient: &str) -> std::result::Result<Box<dyn age::Recipient>, &'static str> {
    if recipient.len() > X25519_LENGTH {
        return Ok(Box::new(recipient.parse::<age::pq::Recipient>()?));
    }
    Ok(Box::new(recipient.parse::<age::x25519::Recipient>()?))
}

/// Copies the plain snapshot in `file` to `out`, and returns its size. `identities` is the text of an age identity file.
/// Unless this succeeds, what was written to `out` must be thrown away: the checksum comes last.
pub fn decode<'a>(file: impl Read + 'a, identities: Option<&str>, out: &mut dyn Write) -> Result<u64> {
    let (encrypted, mut file) = starts_with(file, AGE_MAGIC)?;
    if encrypted {
        file = decrypt(file, identities)?;
    }
    let (compressed, mut file) = starts_with(file, ZSTD_MAGIC)?;
    if compressed {
        file = Box::new(zstd::Decoder::new(file).map_err(corrupt)?);
    }
    copy_verified(&mut file, out, Reason::SnapshotCorrupt)
}

fn corrupt(error: std::io::Error) -> Error {
    Error::within(error, Reason::SnapshotCorrupt)
}

/// Also gives the whole of `file` back.
fn starts_with<'a>(mut file: impl Read + 'a, magic: &[u8]) -> Result<(bool, Box<dyn Read + 'a>)> {
    let mut head = Vec::new();
    file.by_ref().take(magic.len() as u64).read_to_end(&mut head).map_err(corrupt)?;
    Ok((head == magic, Box::new(Cursor::new(head).chain(file))))
}

fn decrypt<'a>(file: Box<dyn Read + 'a>, identities: Option<&str>) -> Result<Box<dyn Read + 'a>> {
    let locked = |why| Error::new(Reason::CannotDecrypt, format_args!("the file is encrypted with age, and {why}"));
    let identities = identities.ok_or_else(|| locked("no identity was given"))?;
    let identities = (age::IdentityFile::from_buffer(identities.as_bytes()).ok())
        .and_then(|file| file.into_identities().ok())
        .ok_or_else(|| locked("the identity is not a file that age-keygen wrote"))?;
    let identities = identities.iter().map(|identity| identity.as_ref() as &dyn age::Identity);
    match age::Decryptor::new(file).and_then(|decryptor| decryptor.decrypt(identities)) {
        Ok(plain) => Ok(Box::new(plain)),
        Err(age::DecryptError::NoMatchingKeys) => Err(locked("the identity is not that of any of its recipients")),
        Err(age::DecryptError::Io(error)) => Err(corrupt(error)),
        Err(error) => Err(Error::new(Reason::SnapshotCorrupt, error)),
    }
}
