//! Files in a bucket. A draft is a multipart upload that has not been completed.

use std::{
    io::{self, Read, Write},
    time::Duration,
};

use api::Reason;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use jiff::Timestamp;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, path::Path};
use tokio::{runtime::Runtime, task::JoinHandle};

use crate::{
    Error, Result,
    backend::{Backend, Draft, Entry},
};

/// One part is filled while another is sent. S3 takes 10,000 parts, so a file may have 78 GiB.
const PART: usize = 8 << 20;
const ABORT_DEADLINE: Duration = Duration::from_secs(5);

pub struct Bucket {
    client: Box<dyn ObjectStore>,
    runtime: Runtime,
}

impl Bucket {
    pub fn new(client: Box<dyn ObjectStore>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self { client, runtime: runtime.map_err(|error| Error::new(Reason::JobFailed, error))? })
    }

    fn call<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.runtime.block_on(request).map_err(Error::of_bucket)
    }
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|error| Error::new(Reason::SnapshotNotFound, error))
}

impl Backend for Bucket {
    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let folder = path(folder)?;
        let entries = async {
            let entries = self.client.list(Some(&folder)).map_ok(|object| Entry {
                key: object.location.into(),
                size: object.size,
                modified: Timestamp::from_second(object.last_modified.timestamp()).unwrap_or_default(),
            });
            entries.try_collect().await
        };
        // All that a listing can fail to find is the bucket.
        self.call(entries).map_err(|error| match error.reason {
            Reason::SnapshotNotFound => Error { reason: Reason::BucketNotFound, ..error },
            _ => error,
        })
    }

    fn read(&self, key: &str) -> Result<(Box<dyn Read + '_>, u64)> {
        let object = self.call(self.client.get(&path(key)?))?;
        let size = object.meta.size;
        Ok((Box::new(Download { bucket: self, chunks: object.into_stream(), chunk: Bytes::new() }), size))
    }

    fn create(&self, key: &str) -> Result<Box<dyn Draft + '_>> {
        Ok(Box::new(Upload { bucket: self, path: path(key)?, part: Vec::new(), parts: None, sending: None }))
    }

    fn delete(&self, key: &str) -> Result {
        match self.call(self.client.delete(&path(key)?)) {
            Err(error) if error.reason == Reason::SnapshotNotFound => Ok(()),
            other => other,
        }
    }
}

struct Download<'a> {
    bucket: &'a Bucket,
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(chunk) = self.bucket.call(self.chunks.try_next())? else {
                // A reader may ask again at the end, and a stream may not be.
                self.chunks = futures::stream::empty().boxed();
                return Ok(0);
            };
            self.chunk = chunk;
        }
        let taken = self.chunk.split_to(buffer.len().min(self.chunk.len()));
        buffer[..taken.len()].copy_from_slice(&taken);
        Ok(taken.len())
    }
}

struct Upload<'a> {
    bucket: &'a Bucket,
    path: Path,
    part: Vec<u8>,
    /// Begun with the first full part: a smaller file takes one request.
    parts: Option<Box<dyn MultipartUpload>>,
    sending: Option<JoinHandle<object_store::Result<()>>>,
}

impl Upload<'_> {
    fn await_part(&mut self) -> Result {
        let Some(sending) = self.sending.take() else { return Ok(()) };
        self.bucket.call(async { sending.await? })
    }

    fn send_part(&mut self) -> Result {
        self.await_part()?;
        let bucket = self.bucket;
        let parts = match &mut self.parts {
            Some(parts) => parts,
            none => none.insert(bucket.call(bucket.client.put_multipart(&self.path))?),
        };
        self.sending = Some(bucket.runtime.spawn(parts.put_part(std::mem::take(&mut self.part).into())));
        Ok(())
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART {
            self.send_part()?;
        }
        let room = PART - self.part.len();
        self.part.reserve_exact(room);
        let taken = &bytes[..bytes.len().min(room)];
        self.part.extend_from_slice(taken);
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Upload<'_> {
    fn commit(mut self: Box<Self>) -> Result {
        let bucket = self.bucket;
        if self.parts.is_none() {
            let content = std::mem::take(&mut self.part);
            return bucket.call(bucket.client.put(&self.path, content.into())).map(drop);
        }
        self.send_part()?;
        self.await_part()?;
        if let Some(parts) = &mut self.parts {
            bucket.call(parts.complete())?;
        }
        self.parts = None;
        Ok(())
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if let Some(sending) = &self.sending {
            sending.abort();
        }
        if let Some(parts) = &mut self.parts {
            // Parts that this fails to remove take up room, but no listing shows them.
            let _ = self.bucket.runtime.block_on(async { tokio::time::timeout(ABORT_DEADLINE, parts.abort()).await });
        }
    }
}
