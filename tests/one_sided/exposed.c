#include "tests/one_sided/exposed.h"

void scale_and_add(uint32_t code, void *target, const void *operand, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)target)[i] = ((uint8_t *)target)[i] * code + ((const uint8_t *)operand)[i];
}

exposed_t expose(nw_win_kind_t kind, size_t size)
{
    const int ranks = nw_size(comm);
    exposed_t exposed = {
        .kind = kind,
        .own = kind >= NW_WIN_OWN ? new_zeroed(size, 1) : NULL,
        .size = size,
        .starts = new_zeroed((size_t)ranks, sizeof(size_t)),
        .ranks = ranks,
        .next = (me + 1) % ranks,
        .previous = (me + ranks - 1) % ranks,
    };
    note_case("window of kind %d", kind);
    OK(nw_win_create(comm, &(nw_win_options_t){kind, size, exposed.own, scale_and_add},
                     &exposed.win));
    if (kind == NW_WIN_DYNAMIC) {
        OK(nw_win_attach(exposed.win, exposed.own, size));
        OK(nw_allgather(comm, &(size_t){(size_t)exposed.own}, exposed.starts, sizeof(size_t)));
    } else {
        exposed.own = nw_win_base(exposed.win, me);
    }
    return exposed;
}

void withdraw(exposed_t *exposed)
{
    OK(nw_win_free(exposed->win));
    if (exposed->kind >= NW_WIN_OWN)
        free(exposed->own);
    free(exposed->starts);
}

void with_each_kind(size_t size, void (*body)(const exposed_t *exposed))
{
    static const nw_win_kind_t portable[] = {NW_WIN_ALLOCATED, NW_WIN_OWN, NW_WIN_DYNAMIC};
    for (size_t i = 0; i < NW_COUNT_OF(portable); i++) {
        exposed_t exposed = expose(portable[i], size);
        body(&exposed);
        withdraw(&exposed);
    }
}

static size_t word_at(const exposed_t *exposed, int rank, size_t index)
{
    return exposed->starts[rank] + index * sizeof(int64_t);
}

int64_t read_word(const exposed_t *exposed, int rank, size_t index)
{
    int64_t value = -1;
    OK(nw_get(exposed->win, rank, word_at(exposed, rank, index), &value, sizeof value));
    OK(nw_win_flush_local(exposed->win, rank));
    return value;
}

void write_word(const exposed_t *exposed, int rank, size_t index, int64_t value)
{
    OK(nw_put(exposed->win, rank, word_at(exposed, rank, index), &value, sizeof value));
    OK(nw_win_flush(exposed->win, rank));
}

int64_t add_to_word(const exposed_t *exposed, int rank, size_t index, int64_t amount)
{
    OK(nw_fetch_and_op(exposed->win, rank, word_at(exposed, rank, index), &amount, &amount,
                       NW_INT64, NW_SUM));
    OK(nw_win_flush(exposed->win, rank));
    return amount;
}
