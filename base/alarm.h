/* Wakes the progress thread from its wait on an eventfd. Raising the alarm costs one load if it is
 * raised already, and a system call only if the thread is asleep (`is_dozing`). */
#ifndef NW_BASE_ALARM_H
#define NW_BASE_ALARM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/eventfd.h>

typedef struct nw_alarm {
    int descriptor; /* an eventfd */
    atomic_bool is_raised;
    atomic_bool is_dozing;
} nw_alarm_t;

/* The thread sets `is_dozing` before it clears `is_raised`, so one of the two sees the other. */
static inline void nw_alarm_raise(nw_alarm_t *alarm)
{
    if (!alarm->is_raised && !atomic_exchange(&alarm->is_raised, true) && alarm->is_dozing)
        eventfd_write(alarm->descriptor, 1);
}

#endif
