/* Helpers for large allocations. Stateless. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/mman.h>

/*
 * Under an rlimit or strict overcommit an allocation can fail, and GLib then aborts. This tries one
 * without touching its pages, and frees it.
 */
static inline bool memory_is_available(gint64 size)
{
    g_autofree void *probe = g_try_malloc((gsize)size);
    return probe != NULL;
}

enum { HUGE_PAGE_BYTES = 2 << 20 };

/*
 * Requests huge pages for the aligned part of a block, which then has far fewer page faults and TLB
 * misses. The kernel may ignore it. Returns `block`.
 */
static inline void *memory_advise_huge_pages(void *block, gsize size)
{
    gsize skipped = -(guintptr)block % HUGE_PAGE_BYTES;
    if (size >= skipped + HUGE_PAGE_BYTES)
        madvise((char *)block + skipped, (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
    return block;
}

/* For a block whose every byte will be written. Smaller ones reuse the heap's pages. */
static inline void *memory_allocate_pixels(gsize pixel_count, gsize pixel_bytes)
{
    enum { MIN_ADVISED_BYTES = 8 * HUGE_PAGE_BYTES };
    void *block = g_malloc_n(pixel_count, pixel_bytes);
    gsize size = pixel_count * pixel_bytes;
    return size < MIN_ADVISED_BYTES ? block : memory_advise_huge_pages(block, size);
}
