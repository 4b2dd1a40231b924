/* A thread's floating-point control register: rounding, flushing to zero, and traps. */
#ifndef NW_BASE_FLOAT_MODE_H
#define NW_BASE_FLOAT_MODE_H

#include <fpu_control.h>
#include <stdbool.h>

/* On x86-64, <fpu_control.h> is for the x87, which nearwire's kernels do not use. */
static inline unsigned nw_float_mode(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_stmxcsr();
#else
    fpu_control_t mode;
    _FPU_GETCW(mode);
    return mode;
#endif
}

/* As a program starts, apart from the exceptions that have been raised. */
static inline bool nw_float_mode_is_default(void)
{
#if defined(__x86_64__)
    enum {
        RAISED = 0x3f,
        DEFAULT = 0x1f80
    };
    return (nw_float_mode() & ~(unsigned)RAISED) == DEFAULT;
#else
    return nw_float_mode() == _FPU_DEFAULT;
#endif
}

static inline void nw_set_float_mode(unsigned mode)
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(mode);
#else
    _FPU_SETCW(mode);
#endif
}

#endif
