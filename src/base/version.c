#include <walktop/api.h>

const char *walktop_version(void)
{
    return WALKTOP_VERSION;
}
