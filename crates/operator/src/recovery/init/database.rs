//! Reads three values from etcd's database, a bbolt file, which no tool in etcd's image prints.
//!
//! The file is a tree of pages. The root bucket's values are the other buckets, each a tree of its own or, if it is
//! small, one page kept inside that value.

use std::{fs::File, os::unix::fs::FileExt};

use anyhow::{Context, Result, bail, ensure};

const MAGIC: u64 = 0xED0C_DAED;
const PAGE_HEADER: usize = 16;
const ELEMENT: usize = 16;
const BUCKET_HEADER: usize = 16;
const META: usize = 64;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;
/// A tree that is deeper has a loop in it.
const MOST_DEPTH: usize = 32;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Summary {
    /// Of the last write, to which etcdutl adds its bump.
    pub revision: i64,
    /// Of the cluster's version, which a cluster that was seconds old has not stored yet.
    pub minor: Option<u32>,
    pub has_auth: bool,
}

pub(super) fn summarize(file: &File) -> Result<Summary> {
    let read = |at: u64, into: &mut [u8]| Ok(file.read_exact_at(into, at)?);
    Database::open(&read, file.metadata()?.len()).and_then(|database| database.summary()).context("cannot be read")
}

type Reader<'a> = &'a dyn Fn(u64, &mut [u8]) -> Result<()>;
type Pair = (Vec<u8>, Vec<u8>);

struct Database<'a> {
    read: Reader<'a>,
    size: u64,
    page_size: u64,
    root: u64,
}

fn slice(bytes: &[u8], at: usize, length: usize) -> Result<&[u8]> {
    bytes.get(at..).and_then(|rest| rest.get(..length)).context("an entry runs past the end of its page")
}

fn number(bytes: &[u8], at: usize, length: usize) -> Result<u64> {
    Ok(slice(bytes, at, length)?.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)))
}

fn fnv(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3))
}

impl<'a> Database<'a> {
    /// Of the two meta pages, the sound one with the later transaction counts.
    fn open(read: Reader<'a>, size: u64) -> Result<Self> {
        let meta = |at: u64| {
            let mut meta = [0; META];
            read(at + PAGE_HEADER as u64, &mut meta).ok()?;
            let field = |at, length| number(&meta, at, length).ok();
            let is_sound = field(0, 4)? == MAGIC && field(56, 8)? == fnv(&meta[..56]);
            is_sound.then_some((field(48, 8)?, field(8, 4)?, field(16, 8)?, field(40, 8)?))
        };
        let first = meta(0);
        let second = meta(first.map_or(4096, |(_, page_size, ..)| page_size));
        let (_, page_size, root, pages) = first.max(second).context("it has no meta page")?;
        ensure!(pages.checked_mul(page_size).is_some_and(|used| used <= size), "it is cut short");
        Ok(Self { read, size, page_size, root })
    }

    fn summary(&self) -> Result<Summary> {
        let value = |bucket, key: &[u8]| {
            anyhow::Ok(self.find(bucket, Some(key))?.filter(|(found, _)| found == key).map(|(_, value)| value))
        };
        ensure!(self.bucket(b"key")?.is_some(), "it is not etcd's");
        let revision = match self.find(b"key", None)? {
            Some((key, _)) => i64::from_be_bytes(slice(&key, 0, 8)?.try_into()?),
            None => 0,
        };
        let version = value(b"cluster", b"clusterVersion")?.and_then(|text| String::from_utf8(text).ok());
        Ok(Summary {
            revision,
            minor: version.and_then(|version| version.split('.').nth(1)?.parse().ok()),
            has_auth: value(b"auth", b"authEnabled")?.is_some_and(|flag| flag == [1]),
        })
    }

    fn page(&self, id: u64) -> Result<Vec<u8>> {
        let at = id.checked_mul(self.page_size).filter(|at| *at < self.size).context("a page is missing")?;
        let mut header = [0; PAGE_HEADER];
        (self.read)(at, &mut header)?;
        let length = (number(&header, 12, 4)? + 1).saturating_mul(self.page_size);
        ensure!(number(&header, 0, 8)? == id && length <= self.size - at, "page {id} is damaged");
        let mut page = vec![0; length.try_into()?];
        (self.read)(at, &mut page).map(|()| page)
    }

    /// The top page of the bucket.
    fn bucket(&self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        let found = self.descend(self.page(self.root)?, Some(name))?;
        let Some((_, value)) = found.filter(|(key, _)| key == name) else { return Ok(None) };
        match number(&value, 0, 8)? {
            0 => Ok(Some(value.get(BUCKET_HEADER..).unwrap_or_default().to_vec())),
            id => self.page(id).map(Some),
        }
    }

    fn find(&self, bucket: &[u8], most: Option<&[u8]>) -> Result<Option<Pair>> {
        self.bucket(bucket)?.map_or(Ok(None), |page| self.descend(page, most))
    }

    /// The pair with the greatest key up to `most`, or the last of all.
    fn descend(&self, mut page: Vec<u8>, most: Option<&[u8]>) -> Result<Option<Pair>> {
        for _ in 0..MOST_DEPTH {
            let (kind, mut found) = (number(&page, 8, 2)?, None);
            ensure!(kind == BRANCH || kind == LEAF, "a page is of the wrong kind");
            for at in (PAGE_HEADER..).step_by(ELEMENT).take(number(&page, 10, 2)? as usize) {
                // A leaf's element starts with flags. Both kinds then have the key's offset from the element, and size.
                let fields = if kind == LEAF { at + 4 } else { at };
                let (start, length) = (at + number(&page, fields, 4)? as usize, number(&page, fields + 4, 4)? as usize);
                let key = slice(&page, start, length)?;
                if most.is_none_or(|most| key <= most) {
                    found = Some((at, key, start + length));
                }
            }
            let Some((at, key, end)) = found else { return Ok(None) };
            if kind == LEAF {
                return Ok(Some((key.into(), slice(&page, end, number(&page, at + 12, 4)? as usize)?.into())));
            }
            page = self.page(number(&page, at + 8, 8)?)?;
        }
        bail!("its pages form a loop")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: usize = 512;

    /// For a branch, each value is the number of a page.
    fn page(id: u64, kind: u16, pairs: &[(&[u8], &[u8])]) -> Vec<u8> {
        let mut page =
            [&id.to_le_bytes()[..], &kind.to_le_bytes(), &(pairs.len() as u16).to_le_bytes(), &[0; 4]].concat();
        let mut data = Vec::new();
        for (index, (key, value)) in pairs.iter().enumerate() {
            let [offset, key_size, size] = [(pairs.len() - index) * ELEMENT + data.len(), key.len(), value.len()]
                .map(|it| (it as u32).to_le_bytes());
            let element = if kind == 2 {
                [[0; 4], offset, key_size, size].concat()
            } else {
                [&offset[..], &key_size, value].concat()
            };
            page.extend(element);
            data.extend([*key, *value].concat());
        }
        [page, data].concat()
    }

    fn meta(transaction: u64, root: u64) -> Vec<u8> {
        let fields = [MAGIC | 2 << 32, PAGE as u64, root, 0, 0, 6, transaction].map(u64::to_le_bytes).concat();
        [&[0; PAGE_HEADER][..], &fields, &fnv(&fields).to_le_bytes()].concat()
    }

    fn file() -> Vec<u8> {
        let inline = |key: &[u8], value: &[u8]| [vec![0; BUCKET_HEADER], page(0, 2, &[(key, value)])].concat();
        let (auth, cluster) = (inline(b"authEnabled", &[1]), inline(b"clusterVersion", b"3.5.0"));
        let [two, five, nine] = [2i64, 5, 9].map(i64::to_be_bytes);
        let pages = [
            meta(7, 99),
            meta(8, 2),
            page(2, 2, &[(b"auth", &auth), (b"cluster", &cluster), (b"key", &3u128.to_le_bytes())]),
            page(3, 1, &[(&two, &4u64.to_le_bytes()), (&five, &5u64.to_le_bytes())]),
            page(4, 2, &[(&two, b"a")]),
            page(5, 2, &[(&five, b"b"), (&nine, b"c")]),
        ];
        pages.into_iter().flat_map(|page| page.into_iter().chain([0; PAGE]).take(PAGE)).collect()
    }

    fn summary(file: &[u8]) -> Result<Summary> {
        let read = |at: u64, into: &mut [u8]| slice(file, at as usize, into.len()).map(|it| into.copy_from_slice(it));
        Database::open(&read, file.len() as u64)?.summary()
    }

    #[test]
    fn the_latest_transaction_is_read() {
        assert_eq!(summary(&file()).unwrap(), Summary { revision: 9, minor: Some(5), has_auth: true });
    }

    #[test]
    fn a_cut_file_is_refused_and_no_damage_causes_a_panic() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut file = file();
            assert!(summary(&file[..rng.usize(..file.len())]).is_err());
            for _ in 0..rng.usize(1..8) {
                file[rng.usize(..6) * PAGE + rng.usize(..200)] = rng.u8(..);
            }
            drop(summary(&file));
        }
    }
}
