/* How to give other tools a worker count. It is a starting point: each walks in its own way. */
#ifndef ADVICE_PEER_FLAGS_H
#define ADVICE_PEER_FLAGS_H

enum {
    PEER_COUNT = 13
};

struct peer_flag {
    const char *tool; /* with the first version that has the flag, if older ones are common */
    char flag[24];    /* such as "-t 16" or "GOMAXPROCS=8"; empty if the tool has none */
    const char *note; /* a few words, or empty */
};

/* `index` is below PEER_COUNT. The most used tools come first, and those with no flag last. */
struct peer_flag peer_flag(unsigned index, unsigned workers);

/* For a program's name: what goes before the number, such as "-t " or "GOMAXPROCS="; "" if it is
 * known to have no such setting; NULL if it is not known, or depends on the version. */
const char *peer_option(const char *program);

#endif
