/* Whether a program would load the gate's library, make its calls through it, and come to no harm.
 * It reads the program's file. Everything here is safe between vfork and exec. */
#ifndef GATE_LOADABLE_H
#define GATE_LOADABLE_H

#include <stdbool.h>

enum loadable {
    LOADABLE,
    LOADABLE_MISSING, /* there is no such program, so starting it will fail */
    LOADABLE_UNREADABLE,
    LOADABLE_GO,
    LOADABLE_STATIC,
    LOADABLE_PRIVILEGED, /* setuid, setgid or with capabilities: its loader ignores the library */
    LOADABLE_FOREIGN,    /* 32-bit, or for another C library: its loader would complain */
    LOADABLE_SANITIZED   /* with AddressSanitizer's library, which must be the first to be loaded */
};

/* With `search`, a name without a slash is looked for in PATH. A script is judged by its
 * interpreter. The library is taken to suit the dynamic loader of this process. */
enum loadable loadable_check(const char *name, bool search);
/* That loader's path, or NULL in a static or 32-bit process. */
const char *loadable_own_loader(void);

#endif
