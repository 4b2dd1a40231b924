#include "bench/node/sizes.h"

#include "base/settings.h"
#include "bench/node/try.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *size_text(size_t size, char text[SIZE_TEXT_MAX])
{
    char wide[NW_SETTING_TEXT_MAX];
    snprintf(text, SIZE_TEXT_MAX, "%.31s", nw_setting_size_text(size, wide));
    return text;
}

static nw_result_t parse_size(const char *text, size_t *size)
{
    if (!nw_setting_parse_size(text, (size_t)1 << 30, size))
        return NW_FAIL(NW_ERR_ARGUMENT, "'%s' is not a size from 0 to 1 GiB, such as 512 or 64k",
                       text);
    return NW_OK;
}

static nw_result_t insert(size_t size, plan_t *plan)
{
    size_t place = 0;
    while (place < plan->size_count && plan->sizes[place] < size)
        place++;
    if (place < plan->size_count && plan->sizes[place] == size)
        return NW_OK;
    if (plan->size_count == SIZES_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "--sizes takes at most %d sizes", SIZES_MAX);
    memmove(&plan->sizes[place + 1], &plan->sizes[place],
            (plan->size_count++ - place) * sizeof size);
    plan->sizes[place] = size;
    return NW_OK;
}

static nw_result_t insert_range(char *range, plan_t *plan)
{
    const char *const first_text = strsep(&range, ":");
    size_t first = 0;
    size_t last = 0;
    TRY(parse_size(first_text, &first));
    TRY(parse_size(range ? range : first_text, &last));
    if (first > last)
        return NW_FAIL(NW_ERR_ARGUMENT, "the range %s:%s runs backwards", first_text, range);
    for (size_t size = first; size < last; size = nw_max_size(2 * size, 1))
        TRY(insert(size, plan));
    return insert(last, plan);
}

nw_result_t sizes_parse(const char *text, plan_t *plan)
{
    char *const copy = strdup(text);
    if (!copy)
        return NW_FAIL(NW_ERR_NO_MEMORY, "out of memory");
    nw_result_t result = NW_OK;
    plan->size_count = 0;
    for (char *rest = copy; rest && result == NW_OK;)
        result = insert_range(strsep(&rest, ","), plan);
    free(copy);
    return result;
}
