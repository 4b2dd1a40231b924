#include "tests/fuzz/properties.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size);
    for (size_t i = 0; i < nw_setting_count; i++)
        if (!setting_property_holds(&nw_setting_table[i], text))
            abort();
    free(text);
    return 0;
}
