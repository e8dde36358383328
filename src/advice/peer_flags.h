/* How to give other tools a worker count. It is a starting point: each walks in its own way. */
#ifndef ADVICE_PEER_FLAGS_H
#define ADVICE_PEER_FLAGS_H

enum {
    PEER_COUNT = 14
};

struct peer_flag {
    const char *tool;
    char flag[24];    /* such as "-t 16" or "GOMAXPROCS=8"; empty if the tool has none */
    const char *note; /* a few words, or empty */
};

struct peer_flag peer_flag(const char *program, unsigned workers);

/* For a program's name: what goes before the number, such as "-t " or "GOMAXPROCS="; "" if it is
 * known to have no such setting; NULL if it is not known, or depends on the version. */
const char *peer_option(const char *program);

/* Notes which of the tools are in a list of directories such as PATH. It may block on a dead mount,
 * so it is for the start of the program. */
void peers_look_in(const char *search_path);
/* The flags of those that it found. Returns how many there are. */
unsigned installed_peer_flags(unsigned workers, struct peer_flag flags[PEER_COUNT]);

#endif
