#include <nearwire/result.h>

const char *nw_version(void)
{
    return NW_VERSION;
}
