/* A program that is watched from outside. Its threads are the snapshot's workers. */
#ifndef MODEL_WATCHED_H
#define MODEL_WATCHED_H

#include <stdint.h>

#include "model/fields.h"

/* All zeroes where no program is watched. Strings are raw bytes. */
struct watched {
    char command[1024]; /* quoted for a shell; a longer one is cut */
    char program[16];   /* the name of the processes that have done the most work */
    char bypasser[16];  /* and of those that have waited on storage the longest past a gate */
    unsigned pid;
    bool exited;                 /* and the status is known, as it is only for a child of ours */
    unsigned exit_status;        /* as a shell gives it: 128 + N after signal N */
    uint64_t processes, threads; /* all that were seen, ended ones too */
    uint64_t live_processes, live_threads;
};

extern const struct field_table watched_table;

#endif
