//! Gives freed memory back to the kernel. By itself glibc gives back only the end of a heap, so whatever a burst has
//! taken, such as the heals after a node loss, would stay resident for good.

use std::time::Duration;

const EVERY: Duration = Duration::from_secs(30);

pub async fn keep_trimmed() {
    loop {
        tokio::time::sleep(EVERY).await;
        trim();
    }
}

#[expect(unsafe_code, reason = "the standard library has no such call")]
fn trim() {
    // SAFETY: it takes no pointer, locks each arena itself, and touches only memory that has been freed.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(test)]
mod tests {
    use std::{fs::File, hint::black_box, os::unix::fs::FileExt};

    use super::*;

    /// Small enough to come from the heap, and not to be mapped by itself.
    const BLOCK: usize = 96 << 10;

    /// By the page table, since other tests share this process's total.
    fn resident(addresses: &[usize]) -> usize {
        let (pages, page) = (File::open("/proc/self/pagemap").unwrap(), page_size());
        let is_present = |address: &&usize| {
            let mut entry = [0; 8];
            pages.read_exact_at(&mut entry, (**address / page * 8) as u64).unwrap();
            u64::from_ne_bytes(entry) >> 63 == 1
        };
        addresses.iter().filter(is_present).count()
    }

    fn page_size() -> usize {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let size = maps.lines().find_map(|line| line.strip_prefix("KernelPageSize:")?.split_whitespace().next());
        size.unwrap().parse::<usize>().unwrap() << 10
    }

    #[test]
    fn what_was_freed_between_live_blocks_is_given_back() {
        let mut blocks: Vec<_> = (0..=320).map(|_| black_box(vec![1u8; BLOCK])).collect();
        let freed = blocks.iter().enumerate().filter(|(index, _)| index % 16 != 0);
        let freed: Vec<_> = freed.map(|(_, block)| block.as_ptr().addr() + BLOCK / 2).collect();
        blocks = blocks.into_iter().step_by(16).collect();
        assert!(resident(&freed) > freed.len() / 2, "glibc has given them back by itself");
        trim();
        assert!(resident(&freed) < freed.len() / 2);
        assert!(blocks.iter().flatten().all(|byte| *byte == 1));
    }
}
