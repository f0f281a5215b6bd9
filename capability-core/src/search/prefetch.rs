//! Reads memory ahead of its use.
//!
//! In a large index nearly every first read misses the processor's caches, and one miss takes as
//! long as streaming several kilobytes. A loop that only reads has many misses under way at once,
//! where the code that needs the data would wait for one after another.

use std::hint::black_box;

const CACHE_LINE: usize = 64;

/// Reads one item in each cache line.
#[inline]
pub(super) fn prefetch<T: Copy>(items: &[T]) {
    for line in items.chunks(CACHE_LINE / size_of::<T>()) {
        black_box(line[0]);
    }
}
