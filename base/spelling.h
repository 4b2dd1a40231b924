/* For suggesting the known word that is nearest to a mistyped one. */
#ifndef NW_BASE_SPELLING_H
#define NW_BASE_SPELLING_H

#include <stddef.h>

/* The edits that turn the first `length` characters of `typed` into `known`, ignoring case. */
size_t nw_spelling_distance(const char *typed, size_t length, const char *known);

#endif
