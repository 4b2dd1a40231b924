#include "base/bytes.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

/* Compacts only once as many bytes have been dropped as are held, which amortizes the copy. */
bool nw_bytes_reserve(nw_bytes_t *bytes, size_t size)
{
    const size_t held = nw_bytes_size(bytes);
    if (bytes->end + size > bytes->capacity && bytes->start >= held && bytes->start > 0) {
        memcpy(bytes->memory, bytes->memory + bytes->start, held);
        *bytes = (nw_bytes_t){bytes->memory, 0, held, bytes->capacity};
    }
    if (bytes->end + size <= bytes->capacity)
        return true;
    const size_t capacity = nw_max_size(bytes->end + size, 2 * bytes->capacity);
    char *memory = realloc(bytes->memory, capacity);
    if (memory)
        *bytes = (nw_bytes_t){memory, bytes->start, bytes->end, capacity};
    return memory != NULL;
}

char *nw_bytes_extend(nw_bytes_t *bytes, size_t size)
{
    if (!nw_bytes_reserve(bytes, size))
        return NULL;
    bytes->end += size;
    return bytes->memory + bytes->end - size;
}

void nw_bytes_drop(nw_bytes_t *bytes, size_t size)
{
    bytes->start += size;
    if (bytes->start == bytes->end)
        bytes->start = bytes->end = 0;
}
