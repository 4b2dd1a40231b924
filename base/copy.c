/* The loops are written once and instantiated with each instruction set's way to move a line. */
#include "base/copy.h"

#include <stdint.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

enum {
    LINE = NW_CACHE_LINE,
    PAGE = 4 << 10,
    /* Software prefetch distance. The hardware's prefetcher stops at a page boundary. */
    FETCH_AHEAD = 4 << 10,
    STRANDS = 4,
    BLOCKS_AT_ONCE = 8,
    BLOCKS_AHEAD = 256,
    SMALLEST_INTERLEAVED_MOVE = 4 << 20,
    ZEN_3_AND_4 = 0x19,
    ZEN_5 = 0x1a,
};

typedef void move_line_fn(char *to, const char *from);

/* Long strands start at different places within a page. Otherwise they would share their cache
 * sets, and each load would look like one from the store before it. */
NW_INLINE size_t strand_of(size_t size)
{
    return size < SMALLEST_INTERLEAVED_MOVE ? size / STRANDS / LINE * LINE
                                            : size / STRANDS / PAGE * PAGE - PAGE / STRANDS;
}

/* Interleaves several streams, which DRAM serves faster than one. Prefetching would slow them. */
NW_INLINE void copy_strands(char *to, const char *from, size_t size, move_line_fn *move)
{
    const size_t strand = strand_of(size);
    for (size_t done = 0; done < strand; done += LINE)
        for (size_t i = 0; i < STRANDS; i++)
            move(to + i * strand + done, from + i * strand + done);
    memcpy(to + STRANDS * strand, from + STRANDS * strand, size - STRANDS * strand);
}

/* The ragged ends overlap the whole lines of the destination. */
NW_INLINE void copy_lines(char *to, const char *from, size_t size, move_line_fn *move)
{
    if (size < LINE) {
        nw_copy_short(to, from, size);
        return;
    }
    if (size >= SMALLEST_INTERLEAVED_MOVE) {
        copy_strands(to, from, size, move);
        return;
    }
    size_t done = -(uintptr_t)to % LINE;
    if (done != 0)
        move(to, from);
    for (; done + FETCH_AHEAD + LINE <= size; done += LINE) {
        __builtin_prefetch(from + done + FETCH_AHEAD);
        __builtin_prefetch(to + done + FETCH_AHEAD, 1);
        move(to + done, from + done);
    }
    for (; done + LINE <= size; done += LINE)
        move(to + done, from + done);
    if (done != size)
        move(to + size - LINE, from + size - LINE);
}

/* An ordinary store to a line that is also streamed would fetch it, only to write it out again. */
NW_INLINE void stream_lines(char *to, const char *from, size_t size, move_line_fn *stream)
{
    const size_t head = nw_min_size(-(uintptr_t)to % LINE, size);
    const size_t end = size - (size - head) % LINE;
    nw_copy_short(to, from, head);
    nw_copy_short(to + end, from + end, size - end);
    for (size_t done = head; done < end; done += LINE)
        stream(to + done, from + done);
}

NW_INLINE void copy_block(char *to, const char *from, size_t size, move_line_fn *move)
{
    if (size < LINE) {
        if (__builtin_constant_p(size))
            memcpy(to, from, size);
        else
            nw_copy_short(to, from, size);
        return;
    }
    for (size_t done = 0; done + LINE < size; done += LINE)
        move(to + done, from + done);
    move(to + size - LINE, from + size - LINE);
}

NW_INLINE void copy_blocks_of(size_t size, char *to, const char *from, nw_blocks_t blocks,
                              move_line_fn *move)
{
    size_t left = blocks.count;
    /* A loop of short moves fills the CPU's window with a few lines, so it fetches ahead. */
    for (; size < LINE && left >= BLOCKS_AT_ONCE; left -= BLOCKS_AT_ONCE) {
        const ptrdiff_t ahead = left > BLOCKS_AHEAD ? BLOCKS_AHEAD : 0;
        __builtin_prefetch(from + ahead * blocks.from_stride);
        __builtin_prefetch(to + ahead * blocks.to_stride, 1);
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < BLOCKS_AT_ONCE; i++) {
            copy_block(to, from, size, move);
            to += blocks.to_stride;
            from += blocks.from_stride;
        }
    }
    for (; left > 0; left--, to += blocks.to_stride, from += blocks.from_stride)
        copy_block(to, from, size, move);
}

/* The sizes of common elements get loops of their own, with one move a block. */
NW_INLINE void copy_blocks(char *to, const char *from, nw_blocks_t blocks, move_line_fn *move)
{
    if (blocks.size == sizeof(float))
        copy_blocks_of(sizeof(float), to, from, blocks, move);
    else if (blocks.size == sizeof(double))
        copy_blocks_of(sizeof(double), to, from, blocks, move);
    else if (blocks.size == 2 * sizeof(double))
        copy_blocks_of(2 * sizeof(double), to, from, blocks, move);
    else if (blocks.size == LINE)
        copy_blocks_of(LINE, to, from, blocks, move);
    else
        copy_blocks_of(blocks.size, to, from, blocks, move);
}

#ifdef __x86_64__

#define AVX512 __attribute__((target("avx512f")))
#define AVX2 __attribute__((target("avx2")))

/* Processors from before VBMI2 lower their clock for 512-bit moves. */
static bool avx512_is_supported(void)
{
    return __builtin_cpu_supports("avx512vbmi2");
}

AVX512 static inline void avx512_move(char *to, const char *from)
{
    _mm512_storeu_si512(to, _mm512_loadu_si512(from));
}

AVX512 static inline void avx512_stream(char *to, const char *from)
{
    _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
}

AVX512 static void avx512_cached(void *to, const void *from, size_t size)
{
    copy_lines(to, from, size, avx512_move);
}

AVX512 static void avx512_interleaved(void *to, const void *from, size_t size)
{
    copy_strands(to, from, size, avx512_move);
}

AVX512 static void avx512_streaming(void *to, const void *from, size_t size)
{
    stream_lines(to, from, size, avx512_stream);
    _mm_sfence();
}

AVX512 static void avx512_blocks(void *to, const void *from, const nw_blocks_t *blocks)
{
    copy_blocks(to, from, *blocks, avx512_move);
}

static bool avx2_is_supported(void)
{
    return __builtin_cpu_supports("avx2");
}

AVX2 static inline void avx2_move(char *to, const char *from)
{
    const __m256i low = _mm256_loadu_si256((const void *)from);
    const __m256i high = _mm256_loadu_si256((const void *)(from + 32));
    _mm256_storeu_si256((void *)to, low);
    _mm256_storeu_si256((void *)(to + 32), high);
}

AVX2 static inline void avx2_stream(char *to, const char *from)
{
    _mm256_stream_si256((void *)to, _mm256_loadu_si256((const void *)from));
    _mm256_stream_si256((void *)(to + 32), _mm256_loadu_si256((const void *)(from + 32)));
}

AVX2 static void avx2_cached(void *to, const void *from, size_t size)
{
    copy_lines(to, from, size, avx2_move);
}

AVX2 static void avx2_interleaved(void *to, const void *from, size_t size)
{
    copy_strands(to, from, size, avx2_move);
}

AVX2 static void avx2_streaming(void *to, const void *from, size_t size)
{
    stream_lines(to, from, size, avx2_stream);
    _mm_sfence();
}

AVX2 static void avx2_blocks(void *to, const void *from, const nw_blocks_t *blocks)
{
    copy_blocks(to, from, *blocks, avx2_move);
}

#endif

static bool portable_is_supported(void)
{
    return true;
}

static inline void portable_move(char *to, const char *from)
{
    memcpy(to, from, LINE);
}

static void portable_cached(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

static void portable_blocks(void *to, const void *from, const nw_blocks_t *blocks)
{
    copy_blocks(to, from, *blocks, portable_move);
}

const nw_copy_kernel_t nw_copy_kernels[] = {
#ifdef __x86_64__
    {"avx512", avx512_is_supported, avx512_cached, avx512_interleaved, avx512_streaming,
     avx512_blocks},
    {"avx2", avx2_is_supported, avx2_cached, avx2_interleaved, avx2_streaming, avx2_blocks},
#endif
    {"portable", portable_is_supported, portable_cached, portable_cached, portable_cached,
     portable_blocks},
    {0},
};

const nw_copy_kernel_t *nw_copy_kernel = nw_copy_kernels;

size_t nw_string_hazard;

/* 0 for another maker's CPU. It is read once, since a guest traps on each query. */
static unsigned amd_family;

static unsigned read_amd_family(void)
{
#ifdef __x86_64__
    unsigned signature = 0;
    unsigned unused = 0;
    __builtin_cpu_init();
    if (__builtin_cpu_is("amd") && __get_cpuid(1, &signature, &unused, &unused, &unused))
        return (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
#endif
    return 0;
}

__attribute__((constructor)) static void suit_cpu(void)
{
    amd_family = read_amd_family();
    nw_string_hazard = amd_family == ZEN_3_AND_4 ? 31 : 0;
    while (!nw_copy_kernel->is_supported())
        nw_copy_kernel++;
}

static void copy_string(void *to, const void *from, size_t size)
{
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
    memcpy(to, from, size);
#endif
}

void nw_copy_by(nw_copy_way_t way, void *to, const void *from, size_t size)
{
    if (way == NW_COPY_BY_STRING && !nw_is_string_slow(to, from))
        copy_string(to, from, size);
    else if (way == NW_COPY_BY_STREAMING)
        nw_copy_kernel->streaming(to, from, size);
    else if (way == NW_COPY_INTERLEAVED)
        nw_copy_kernel->interleaved(to, from, size);
    else
        nw_copy(to, from, size);
}

NW_OUT_OF_LINE void nw_move_long(void *to, const void *from, size_t size)
{
    const bool is_zen_3_or_4 = amd_family == ZEN_3_AND_4;
    if (nw_overlap(to, from, size))
        memmove(to, from, size);
    else if (nw_is_string_slow(to, from) || (is_zen_3_or_4 && size >= SMALLEST_INTERLEAVED_MOVE))
        nw_copy(to, from, size);
    else if (is_zen_3_or_4)
        memcpy(to, from, size);
    else
        for (size_t done = 0; done < size; done += NW_LONGEST_MOVE)
            memcpy((char *)to + done, (const char *)from + done,
                   nw_min_size(NW_LONGEST_MOVE, size - done));
}

nw_copy_way_t nw_copy_way_between_caches(void)
{
    return amd_family == 0       ? NW_COPY_BY_VECTORS
           : amd_family >= ZEN_5 ? NW_COPY_BY_STRING
                                 : NW_COPY_BY_STREAMING;
}
