/* walktop: top for a parallel directory walk. docs/architecture.md has a map of the source. */
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "advice/peer_flags.h"
#include "app/app.h"
#include "app/terminal.h"
#include "output/compare_main.h"
#include "output/file.h"

enum {
    EXPECTED_DESCRIPTORS = 4096,
    LARGE_BLOCK = 128 * 1024,
    ARENA_HEADROOM = 1024 * 1024 /* less than a huge page, so it takes no memory until used */
};

static void prepare_descriptors(void)
{
    /* The first file opened would take the number of a closed one, and be printed into. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);

    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit))
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    /* Once there are threads, each growth of the kernel's table stalls them all for milliseconds,
     * which would pass for storage. So grow it now. */
    int high = fcntl(STDIN_FILENO, F_DUPFD, (int)min_u64(limit.rlim_cur, EXPECTED_DESCRIPTORS) - 1);
    if (high >= 0)
        close(high);
}

static void prepare_memory(void)
{
#ifdef __GLIBC__
    /* Left alone, malloc raises this limit, and then never gives large blocks back. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    /* An arena that grows by the page locks the address space each time. Workers' page faults then
     * wait, which would pass for storage. */
    mallopt(M_TOP_PAD, ARENA_HEADROOM);
    /* Each further arena takes 64 MiB of address space, however little it holds. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
#endif
}

static bool can_have_screen(const struct options *options)
{
    bool trace_on_stdin = options->replay && strcmp(options->replay, "-") == 0;
    if (options->batch || options->json || options->stream ||
        isatty(STDIN_FILENO) == trace_on_stdin || !isatty(STDOUT_FILENO) ||
        output_file_is_stdout(options->list) || output_file_is_stdout(options->record))
        return false;
    if (terminal_is_capable())
        return true;
    const char *name = getenv("TERM");
    complain("TERM=%s cannot show a screen, so running as with --batch; try TERM=xterm",
             name ? name : "");
    return false;
}

static int run(struct options *options)
{
    /* A write that fails is reported, and the other outputs are still written. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    prepare_descriptors();
    if (options->compare.count)
        return compare_main(options);
    struct reports *reports = reports_open(options);
    if (!reports)
        return STATUS_TROUBLE;
    int status = STATUS_OK;
    if (options->perfetto && !export_perfetto(options)) {
        status = STATUS_TROUBLE;
    } else if (!options->perfetto || options->reports.count || options->json || options->stream) {
        options->batch = options->perfetto || !can_have_screen(options);
        prepare_memory();
        if (!options->batch || options->tune || options->replay || options->attach)
            peers_look_in(getenv("PATH"));
        status = app_run(options, reports,
                         options->replay   ? player_open
                         : options->attach ? attached_open
                                           : live_open);
    }
    reports_close(reports);
    return status;
}

int main(int argc, char **argv)
{
    /* Only the character set: figures are written and read with a point in every locale. */
    setlocale(LC_CTYPE, "");
    struct options options;
    enum options_result parsed = options_parse(&options, argc, argv);
    options.ascii |= strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
    int status = parsed == OPTIONS_RUN        ? run(&options)
                 : parsed == OPTIONS_ANSWERED ? STATUS_OK
                                              : STATUS_TROUBLE;
    options_free(&options);
    return status;
}
