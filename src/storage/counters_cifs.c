/* The counters of Linux's SMB client. The format is that of cifs_stats_proc_show and
 * smb2_print_stats in fs/smb/client. Each command of a compound counts, as it does at the server.
 *
 * The file lists connections to shares by name, and does not say which mount uses which. So a
 * mount's counters are the sum over all connections to its share. Times are kept only by a
 * debugging option, and then for a whole server, so they are not read. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "storage/counters.h"

/* Each command's label in the file, and its name in the protocol, short enough for the view. */
static const struct {
    const char *label, *name;
} commands[] = {{"Creates:", "CREATE"},
                {"Closes:", "CLOSE"},
                {"QueryDirectories:", "QUERY_DIR"},
                {"QueryInfos:", "QUERY_INFO"},
                {"SetInfos:", "SET_INFO"},
                {"Reads:", "READ"},
                {"Writes:", "WRITE"},
                {"Flushes:", "FLUSH"},
                {"Locks:", "LOCK"},
                {"IOCTLs:", "IOCTL"},
                {"ChangeNotifies:", "CHANGE_NOTIFY"}};

/* The length of "//server/share" in a mount's source, which may go on to name a folder. */
static size_t share_length(const char *source)
{
    const char *server = source + strspn(source, "/");
    const char *share = strchrnul(server, '/');
    return (size_t)((*share ? strchrnul(share + 1, '/') : share) - source);
}

static bool have_same_share(const struct mount *a, const struct mount *b)
{
    size_t length = share_length(a->source);
    return length == share_length(b->source) && memcmp(a->source, b->source, length) == 0;
}

/* The name in a heading such as "1) \\server\share", or NULL for any other line. */
static const char *name_in_heading(const char *line)
{
    return isdigit((unsigned char)*line) ? text_after(line + strspn(line, "0123456789"), ") ")
                                         : NULL;
}

/* A tab and "DISCONNECTED" may follow the name. */
static bool is_share_of(const char *name, const char *source)
{
    size_t length = share_length(source);
    if (strcspn(name, "\t\n") != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (name[i] != (source[i] == '/' ? '\\' : source[i]))
            return false;
    return true;
}

/* Returns the count after `label`, or 0 unless `unit` follows it. The kernel prints its 32-bit
 * counters as signed. */
static uint32_t count_in(const char *line, const char *label, const char *unit)
{
    const char *number = text_after(line, label);
    if (!number)
        return 0;
    char *end;
    uint32_t count = (uint32_t)strtoll(number, &end, 10);
    return text_after(end, unit) ? count : 0;
}

static void parse(const char *text, const struct mount *mount, struct kernel_counters *counters)
{
    uint64_t all = 0, requests[COUNT_OF(commands)] = {0};
    bool listed = false, in_share = false;
    for (const char *line = text; *line; line = counters_next_line(line)) {
        const char *name = name_in_heading(line);
        if (name)
            in_share = is_share_of(name, mount->source);
        if (!in_share)
            continue;
        listed = true;
        all += count_in(line, "SMBs:", "");
        /* SMB 1 and old kernels have other lines, so all their requests end up under "other". */
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            requests[i] += count_in(line, commands[i].label, " total");
    }
    if (!listed)
        return;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        counters_add_operation(counters, commands[i].name, requests[i], 0, 0);
        all = minus(all, requests[i]);
    }
    counters_add_operation(counters, "other", all, 0, 0);
}

const struct counter_reader cifs_counters = {"cifs", COUNTERS_UNTIMED, "/proc/fs/cifs/Stats", parse,
                                             .counts_together = have_same_share};
