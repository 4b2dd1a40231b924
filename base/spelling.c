#include "base/spelling.h"

#include "base/compiler.h"

#include <ctype.h>

#define COMPARED_MAX 64

/* Levenshtein's, keeping one row of the matrix. */
size_t nw_spelling_distance(const char *typed, size_t length, const char *known)
{
    size_t row[COMPARED_MAX + 1];
    length = nw_min_size(length, COMPARED_MAX);
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        const int letter = toupper((unsigned char)*known);
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t replaced = diagonal + (letter != toupper((unsigned char)typed[i - 1]));
            diagonal = row[i];
            row[i] = nw_min_size(replaced, nw_min_size(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}
