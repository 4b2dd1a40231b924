#include "sm_btl/staging.h"

#include <string.h>

void nw_sm_staging_init(nw_sm_staging_t *staging)
{
    memset(staging, 0, sizeof *staging);
    nw_list_init(&staging->borrowers);
    staging->free_units = NW_SM_STAGING_UNITS;
}

void nw_sm_borrower_init(nw_sm_borrower_t *borrower, _Atomic(uint32_t) *returned)
{
    *borrower = (nw_sm_borrower_t){
        .link = NW_LIST_INIT(borrower->link),
        .returned = returned,
        .lent = NW_FIRST_COUNT,
        .taken_back = NW_FIRST_COUNT,
    };
    atomic_store_explicit(returned, NW_FIRST_COUNT, memory_order_relaxed);
}

static void take_back_oldest(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower)
{
    borrower->taken_back++;
    if (borrower->has_spare) {
        borrower->has_spare = false;
        return;
    }
    const uint16_t first = borrower->oldest;
    const uint16_t units = staging->loans[first].units;
    memset(&staging->is_lent[first], false, units);
    staging->free_units += units;
    borrower->units -= units;
    borrower->oldest = staging->loans[first].next;
}

static void take_back(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower, uint32_t until)
{
    while (borrower->taken_back != until)
        take_back_oldest(staging, borrower);
    if (borrower->taken_back == borrower->lent)
        nw_list_remove(&borrower->link);
}

NW_OUT_OF_LINE static void take_back_returned(nw_sm_staging_t *staging)
{
    NW_LIST_FOR_EACH(link, &staging->borrowers) {
        nw_sm_borrower_t *borrower = NW_CONTAINER_OF(link, nw_sm_borrower_t, link);
        /* Pairs with the receiver's release: it has read the bytes about to be overwritten. */
        take_back(staging, borrower,
                  atomic_load_explicit(borrower->returned, memory_order_acquire));
    }
}

void nw_sm_staging_write_off(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower)
{
    take_back(staging, borrower, borrower->lent);
}

static bool is_within_share(const nw_sm_staging_t *staging, const nw_sm_borrower_t *borrower,
                            uint32_t units)
{
    return borrower->units + units <= staging->free_units / 2;
}

/* Moves the cursor to a free unit, of which there is one, and measures the free run there. */
static uint32_t find_run(nw_sm_staging_t *staging, uint32_t wanted)
{
    const unsigned char *const map = staging->is_lent;
    const unsigned char *start = &map[staging->cursor];
    if (*start) {
        start = memchr(start, false, NW_SM_STAGING_UNITS - staging->cursor);
        if (!start)
            start = memchr(map, false, NW_SM_STAGING_UNITS);
        staging->cursor = (uint32_t)(start - map);
    }
    const size_t limit = nw_min_size(wanted, NW_SM_STAGING_UNITS - staging->cursor);
    const unsigned char *const end = memchr(start, true, limit);
    return (uint32_t)(end ? (size_t)(end - start) : limit);
}

static void count_loan(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower)
{
    if (borrower->lent++ == borrower->taken_back)
        nw_list_append(&staging->borrowers, &borrower->link);
}

static void lend_at_cursor(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower, uint32_t units)
{
    const uint16_t first = (uint16_t)staging->cursor;
    memset(&staging->is_lent[first], true, units);
    staging->loans[first].units = (uint16_t)units;
    staging->free_units -= units;
    staging->cursor = (first + units) % NW_SM_STAGING_UNITS;
    if (borrower->units == 0)
        borrower->oldest = first;
    else
        staging->loans[borrower->newest].next = first;
    borrower->newest = first;
    borrower->units += units;
    count_loan(staging, borrower);
}

size_t nw_sm_staging_lend(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower, size_t size,
                          uint32_t *offset)
{
    uint32_t units = (uint32_t)((size + NW_SM_STAGING_UNIT - 1) / NW_SM_STAGING_UNIT);
    if (NW_UNLIKELY(!is_within_share(staging, borrower, units) ||
                    staging->is_lent[staging->cursor])) {
        take_back_returned(staging);
        if (nw_sm_borrower_is_starved(borrower))
            units = (uint32_t)nw_min_size(units, staging->free_units / 2);
        if (units == 0 || !is_within_share(staging, borrower, units))
            return 0;
    }
    units = find_run(staging, units);
    *offset = staging->cursor * NW_SM_STAGING_UNIT;
    lend_at_cursor(staging, borrower, units);
    return nw_min_size(size, (size_t)units * NW_SM_STAGING_UNIT);
}

void nw_sm_staging_stagger(nw_sm_staging_t *staging, uintptr_t source)
{
    const uint32_t place = (uint32_t)((source + NW_SM_PAGE / 2) % NW_SM_PAGE / NW_SM_STAGING_UNIT);
    const uint32_t skipped = (place - staging->cursor) % (NW_SM_PAGE / NW_SM_STAGING_UNIT);
    staging->cursor = (staging->cursor + skipped) % NW_SM_STAGING_UNITS;
}

void nw_sm_staging_lend_spare(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower)
{
    borrower->has_spare = true;
    count_loan(staging, borrower);
}
