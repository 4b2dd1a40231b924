#include "sm_btl/migrating.h"

static_assert(NW_SM_BUFFERS < 32, "a word has a bit for each");

static nw_sm_part_t *part_of(const nw_sm_buffers_t *buffers, uint32_t home)
{
    return (nw_sm_part_t *)(void *)(buffers->first_part + home * buffers->part_size);
}

void nw_sm_buffers_init(nw_sm_buffers_t *buffers, void *first_part, size_t part_size, size_t home)
{
    *buffers = (nw_sm_buffers_t){.first_part = first_part,
                                 .part_size = part_size,
                                 .home = (uint32_t)home,
                                 .at_home = (1U << NW_SM_BUFFERS) - 1};
}

unsigned char *nw_sm_buffer_bytes(const nw_sm_buffers_t *buffers, nw_sm_buffer_t buffer)
{
    return part_of(buffers, (buffer - 1) / NW_SM_BUFFERS)->buffers[(buffer - 1) % NW_SM_BUFFERS];
}

static nw_sm_buffer_t take_cold(nw_sm_buffers_t *buffers)
{
    _Atomic(uint32_t) *const returned = &part_of(buffers, buffers->home)->returned_buffers;
    /* Pairs with the release in send_coldest_home: the last holder's reads are over. */
    if (buffers->at_home == 0 && atomic_load_explicit(returned, memory_order_relaxed) != 0)
        buffers->at_home = atomic_exchange_explicit(returned, 0, memory_order_acquire);
    if (buffers->at_home == 0)
        return NW_SM_NO_BUFFER;
    const uint32_t index = (uint32_t)__builtin_ctz(buffers->at_home);
    buffers->at_home &= buffers->at_home - 1;
    buffers->credit--;
    return buffers->home * NW_SM_BUFFERS + index + 1;
}

static nw_sm_buffer_t remove_held(nw_sm_buffers_t *buffers, size_t index)
{
    const nw_sm_buffer_t buffer = buffers->held[index].buffer;
    for (buffers->count--; index < buffers->count; index++)
        buffers->held[index] = buffers->held[index + 1];
    return buffer;
}

static size_t misfit(nw_sm_held_t held, size_t size)
{
    return held.size > size ? held.size - size : size - held.size;
}

static size_t best_fit(const nw_sm_buffers_t *buffers, size_t size)
{
    const nw_sm_held_t *const held = buffers->held;
    size_t best = buffers->count - 1;
    for (size_t i = best; i-- > 0 && held[best].size != size;)
        if (misfit(held[i], size) < misfit(held[best], size))
            best = i;
    return best;
}

/* Its index, or the count if it is not held. */
static size_t find_held(const nw_sm_buffers_t *buffers, nw_sm_buffer_t buffer)
{
    for (size_t i = buffers->count; i-- > 0;)
        if (buffers->held[i].buffer == buffer)
            return i;
    return buffers->count;
}

/* The first of the adjacent buffers that end with the hottest, as far as `size` needs them. */
static size_t start_of_run(const nw_sm_buffers_t *buffers, size_t size)
{
    size_t start = buffers->count - 1;
    for (; size > NW_SM_BUFFER_SIZE; size -= NW_SM_BUFFER_SIZE) {
        const size_t before = find_held(buffers, buffers->held[start].buffer - 1);
        if (before == buffers->count)
            break;
        start = before;
    }
    return start;
}

static size_t choose_held(const nw_sm_buffers_t *buffers, size_t size)
{
    const size_t next =
        buffers->next_in_run ? find_held(buffers, buffers->next_in_run) : buffers->count;
    if (next < buffers->count)
        return next;
    return size > NW_SM_BUFFER_SIZE ? start_of_run(buffers, size) : best_fit(buffers, size);
}

nw_sm_buffer_t nw_sm_buffer_take(nw_sm_buffers_t *buffers, size_t size)
{
    buffers->was_used = true;
    const nw_sm_buffer_t buffer = buffers->count > 0
                                      ? remove_held(buffers, choose_held(buffers, size))
                                  : buffers->credit > 0 ? take_cold(buffers)
                                                        : NW_SM_NO_BUFFER;
    buffers->next_in_run = buffer && size > NW_SM_BUFFER_SIZE ? buffer + 1 : NW_SM_NO_BUFFER;
    return buffer;
}

size_t nw_sm_buffers_at_hand(const nw_sm_buffers_t *buffers)
{
    return buffers->count +
           nw_min_size(buffers->credit, (size_t)__builtin_popcount(buffers->at_home));
}

size_t nw_sm_buffers_take_peak(nw_sm_buffers_t *buffers)
{
    const size_t peak = buffers->peak;
    buffers->peak = 0;
    return peak;
}

static void send_coldest_home(nw_sm_buffers_t *buffers)
{
    const uint32_t number = remove_held(buffers, 0) - 1;
    atomic_fetch_or_explicit(&part_of(buffers, number / NW_SM_BUFFERS)->returned_buffers,
                             1U << number % NW_SM_BUFFERS, memory_order_release);
}

void nw_sm_buffer_keep(nw_sm_buffers_t *buffers, nw_sm_buffer_t buffer, uint32_t size)
{
    buffers->credit += buffers->credit < NW_SM_BUFFERS;
    if (buffer == NW_SM_NO_BUFFER)
        return;
    if (buffers->count == NW_SM_MOST_HELD)
        send_coldest_home(buffers);
    buffers->held[buffers->count++] = (nw_sm_held_t){buffer, size};
    buffers->peak = nw_max_size(buffers->peak, buffers->count);
}

void nw_sm_buffers_sweep(nw_sm_buffers_t *buffers)
{
    while (!buffers->was_used && buffers->count > 0)
        send_coldest_home(buffers);
    buffers->was_used = false;
}
