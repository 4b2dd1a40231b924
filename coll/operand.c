#include "coll/operand.h"

#include "base/copy.h"
#include "job/engine.h"

enum {
    WIDEST_ELEMENT = sizeof(double)
};

void nw_combine(const nw_reduction_t *reduction, void *out, const void *left, const void *right,
                size_t size)
{
    if (!reduction->function) {
        nw_combiners[reduction->type][reduction->op](out, left, right, size);
        return;
    }
    void *result = out == left ? nw_without_const(right) : out;
    if (result != right)
        nw_copy(result, right, size);
    reduction->function(reduction->context, left, result, size / reduction->element_size);
    if (result != out)
        nw_copy(out, result, size);
}

static void take_in(void *context, size_t offset, const void *packed, size_t size)
{
    nw_intake_t *intake = context;
    const bool may_combine =
        offset == intake->combined && !nw_engine.progress_thread.is_standing_in;
    const size_t whole = may_combine ? size - size % WIDEST_ELEMENT : 0;
    const char *other = intake->other + offset;
    intake->kernel(intake->out + offset, intake->is_left ? packed : other,
                   intake->is_left ? other : packed, whole);
    intake->combined += whole;
    nw_copy(intake->spill + offset + whole, (const char *)packed + whole, size - whole);
}

nw_layout_t nw_intake_layout(nw_intake_t *intake)
{
    return intake->kernel ? nw_layout_custom(intake, intake->size, NULL, take_in)
                          : nw_layout_contiguous(intake->spill, intake->size);
}

void nw_intake_finish(const nw_intake_t *intake, const nw_reduction_t *reduction)
{
    const size_t done = intake->combined;
    const char *message = intake->spill + done;
    const char *other = intake->other + done;
    nw_combine(reduction, intake->out + done, intake->is_left ? message : other,
               intake->is_left ? other : message, intake->size - done);
}
