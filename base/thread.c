#include "base/thread.h"

#include "base/error.h"

#include <signal.h>
#include <string.h>

nw_result_t nw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument)
{
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGSYS);
    sigdelset(&blocked, SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error != 0)
        return NW_FAIL(NW_ERR_SYSTEM,
                       "cannot start a thread: %s; raise `ulimit -u` or the container's pid limit",
                       strerror(error));
    pthread_setname_np(*thread, name);
    return NW_OK;
}
