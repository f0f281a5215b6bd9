//! Fetches memory ahead of its use.
//!
//! In a large index nearly every first read misses the processor's caches, and one miss takes as
//! long as streaming several kilobytes. A loop that only fetches has many misses under way at once,
//! where the code that needs the data would wait for one after another.

const CACHE_LINE: usize = 64;

/// Fetches each cache line of some items.
#[inline(always)]
pub(super) fn prefetch<T: Copy>(items: &[T]) {
    for line in items.chunks(CACHE_LINE / size_of::<T>()) {
        prefetch_one(&line[0]);
    }
}

#[inline(always)]
pub(super) fn prefetch_one<T: Copy>(item: &T) {
    if cfg!(target_arch = "x86_64") {
        hint(item);
    } else {
        // A plain read does the same, though the processor cannot run as far ahead of it.
        std::hint::black_box(*item);
    }
}

/// Fetches an item without reading it, where stable Rust has a way to.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn hint<T>(item: &T) {
    fearless_simd::kernel!(
        #[inline(always)]
        fn fetch(_sse2: Sse2, address: *const i8) {
            core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(address);
        }
    );
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        fetch(sse2, std::ptr::from_ref(item).cast());
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(super) fn hint<T>(_item: &T) {}
