/* Intrusive circular lists. An entry that is in no list points to itself. */
#ifndef NW_BASE_LIST_H
#define NW_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct nw_list {
    struct nw_list *next;
    struct nw_list *previous;
} nw_list_t;

#define NW_LIST_INIT(list) \
    {                      \
        &(list), &(list)   \
    }

/* The body may remove `entry`, but no other. */
#define NW_LIST_FOR_EACH(entry, list)                                                          \
    for (nw_list_t * (entry) = (list)->next, *entry##_next = (entry)->next; (entry) != (list); \
         (entry) = entry##_next, entry##_next = (entry)->next)

static inline void nw_list_init(nw_list_t *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool nw_list_is_empty(const nw_list_t *list)
{
    return list->next == list;
}

/* Whether an entry's list holds another entry. */
static inline bool nw_list_has_neighbour(const nw_list_t *entry)
{
    return entry->next != entry->previous;
}

static inline size_t nw_list_count(const nw_list_t *list)
{
    size_t count = 0;
    for (const nw_list_t *entry = list->next; entry != list; entry = entry->next)
        count++;
    return count;
}

static inline void nw_list_append(nw_list_t *list, nw_list_t *entry)
{
    nw_list_t *const last = list->previous;
    entry->next = list;
    entry->previous = last;
    last->next = entry;
    list->previous = entry;
}

/* For an entry that is not looked at again before it is appended. */
static inline void nw_list_unlink(const nw_list_t *entry)
{
    nw_list_t *const previous = entry->previous;
    nw_list_t *const next = entry->next;
    previous->next = next;
    next->previous = previous;
}

static inline void nw_list_remove(nw_list_t *entry)
{
    nw_list_unlink(entry);
    nw_list_init(entry);
}

static inline void nw_list_move(nw_list_t *list, nw_list_t *entry)
{
    nw_list_remove(entry);
    nw_list_append(list, entry);
}

static inline void nw_list_move_all(nw_list_t *list, nw_list_t *from)
{
    NW_LIST_FOR_EACH(entry, from)
        nw_list_move(list, entry);
}

#endif
