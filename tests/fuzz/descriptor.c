#include "tests/fuzz/properties.h"

#include <stdlib.h>

/* Random bytes rarely pass the checksum, so the input also serves as the fields of a real one. */
static bool holds_when_packed(const uint8_t *bytes, size_t size)
{
    nw_descriptor_t descriptor = {0};
    uint8_t packed[NW_DESCRIPTOR_MAX];
    memcpy(&descriptor, bytes, size < sizeof descriptor ? size : sizeof descriptor);
    descriptor.name[NW_SEGMENT_NAME_MAX - 1] = '\0';
    return descriptor_property_holds(packed, nw_descriptor_pack(&descriptor, packed));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!descriptor_property_holds(bytes, size) || !holds_when_packed(bytes, size))
        abort();
    return 0;
}
