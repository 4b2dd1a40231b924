#include "tests/support/shaped.h"

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    GUARD = 64,
    MOST_PIECES = 4096,
};

struct shaped {
    nw_layout_t layout;
    unsigned char *memory;
    size_t extent;
    size_t block;
    size_t count;
    atomic_bool is_in_use;
    atomic_bool was_misused;
    struct iovec pieces[]; /* for every shape: the reference that its layout is checked against */
};

static size_t pick_block(shape_t shape, size_t size, uint64_t *random)
{
    static const size_t blocks[] = {1, 2, 3, 4, 8, 13, 16, 24, 32, 64, 100, 256, 1000, 5000, 70000};
    if (shape == CONTIGUOUS || size == 0)
        return nw_max_size(size, 1);
    size_t block = nw_min_size(blocks[random_below(random, NW_COUNT_OF(blocks))], size);
    if (shape == VECTORED || shape == CUSTOM)
        return nw_max_size(block, size / MOST_PIECES);
    block = nw_min_size(block, MOST_PIECES);
    while (size % block != 0)
        block--;
    return size / block > MOST_PIECES ? size / block : block;
}

/* Each piece gives a random part of its bytes to the next, and some give all. */
static void make_ragged(shaped_t *buffer, uint64_t *random)
{
    for (size_t i = 0; i + 1 < buffer->count; i += 2) {
        struct iovec *piece = &buffer->pieces[i];
        const size_t given =
            random_below(random, 4) == 0 ? piece->iov_len : random_below(random, piece->iov_len);
        piece[0].iov_len -= given;
        piece[1].iov_len += given;
    }
}

static void copy_range(shaped_t *buffer, size_t offset, size_t size, char *to, const char *from)
{
    if (atomic_exchange(&buffer->is_in_use, true) || offset + size > buffer->layout.size) {
        buffer->was_misused = true;
        return;
    }
    for (size_t done = 0; done < size;) {
        const size_t within = (offset + done) % buffer->block;
        const size_t part = nw_min_size(size - done, buffer->block - within);
        char *place = (char *)buffer->pieces[(offset + done) / buffer->block].iov_base + within;
        if (to)
            memcpy(to + done, place, part);
        else if (from)
            memcpy(place, from + done, part);
        done += part;
    }
    buffer->is_in_use = false;
}

static void pack(void *buffer, size_t offset, void *packed, size_t size)
{
    copy_range(buffer, offset, size, packed, NULL);
}

static void unpack(void *buffer, size_t offset, const void *packed, size_t size)
{
    copy_range(buffer, offset, size, NULL, packed);
}

static nw_layout_t layout_of(shaped_t *buffer, shape_t shape, size_t size, ptrdiff_t stride)
{
    const void *first = buffer->pieces[0].iov_base;
    switch (shape) {
    case STRIDED:
    case BACKWARDS:
        return nw_layout_strided(first, size / buffer->block, buffer->block, stride);
    case VECTORED:
        return nw_layout_vectored(buffer->pieces, buffer->count);
    case CUSTOM:
        return nw_layout_custom(buffer, size, pack, unpack);
    default:
        return nw_layout_contiguous(first, size);
    }
}

shaped_t *shaped_new(shape_t shape, size_t size, uint64_t variant)
{
    const size_t block = pick_block(shape, size, &variant);
    const size_t count = nw_max_size((size + block - 1) / block, 1);
    const size_t pitch = block * (shape == VECTORED ? 2 : 1) + random_below(&variant, 17);
    const size_t lead = GUARD + random_below(&variant, GUARD);
    const bool descends = shape != CONTIGUOUS && shape != STRIDED;

    shaped_t *buffer = new_zeroed(1, sizeof *buffer + count * sizeof(struct iovec));
    buffer->block = block;
    buffer->count = count;
    buffer->extent = lead + count * pitch + GUARD;
    buffer->memory = new_blank(buffer->extent);
    for (size_t i = 0; i < count; i++)
        buffer->pieces[i] =
            (struct iovec){buffer->memory + lead + (descends ? count - 1 - i : i) * pitch,
                           nw_min_size(block, size - i * block)};
    if (shape == VECTORED)
        make_ragged(buffer, &variant);
    buffer->layout =
        layout_of(buffer, shape, size, descends ? -(ptrdiff_t)pitch : (ptrdiff_t)pitch);
    return buffer;
}

const nw_layout_t *shaped_layout(const shaped_t *buffer)
{
    return &buffer->layout;
}

void shaped_fill(shaped_t *buffer, uint64_t seed)
{
    for (size_t i = 0; i < buffer->count; seed += buffer->pieces[i++].iov_len)
        fill_pattern(buffer->pieces[i].iov_base, buffer->pieces[i].iov_len, seed);
}

bool shaped_close(shaped_t *buffer, size_t size, uint64_t seed)
{
    bool is_right = !buffer->was_misused;
    size_t done = 0;
    for (size_t i = 0; i < buffer->count && done < size; i++) {
        const size_t part = nw_min_size(buffer->pieces[i].iov_len, size - done);
        is_right &= has_pattern(buffer->pieces[i].iov_base, part, seed + done);
        memset(buffer->pieces[i].iov_base, BLANK, part);
        done += part;
    }
    is_right &= done == size && is_blank(buffer->memory, buffer->extent);
    free(buffer->memory);
    free(buffer);
    return is_right;
}
