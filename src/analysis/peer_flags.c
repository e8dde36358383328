#include "analysis/peer_flags.h"

#include <stdio.h>

static const struct {
    const char *tool, *option;
    unsigned extra_threads;
    const char *note;
} peers[PEER_COUNT] = {
    {"dua", "-t ", 0, ""},
    {"dust", "-T ", 0, ""},
    {"fd", "-j ", 0, "its threads also run commands"},
    {"rg", "-j ", 0, "its threads also search"},
    {"rclone", "--checkers ", 0, "also governs other work"},
    {"ncdu", "-t ", 0, "from 2.5"},
    {"bfs", "-j", 1, "from 3.0; counts its main thread"},
    {"pdu", "--threads ", 0, ""},
    {"diskus", "-j ", 0, ""},
    {"gdu", NULL, 0, "no such flag; -m caps cores"},
    {"du", NULL, 0, "always one thread"},
};

struct peer_flag peer_flag(unsigned index, unsigned workers)
{
    struct peer_flag peer = {.tool = peers[index].tool, .note = peers[index].note};
    if (peers[index].option)
        snprintf(peer.flag, sizeof peer.flag, "%s%u", peers[index].option,
                 workers + peers[index].extra_threads);
    return peer;
}
