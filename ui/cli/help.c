#include "cli/help.h"

#include <string.h>

#include "cli/option_table.h"
#include "views/actions.h"

enum {
    HELP_COLUMN = 31,
    HELP_WIDTH = 80
};

static const char usage[] =
    "Usage: walktop [OPTION]... [PATH]...\n"
    "  or:  walktop [OPTION]... --replay FILE\n"
    "  or:  walktop [OPTION]... --compare BEFORE.json AFTER.json\n"
    "Walk each PATH (by default the current directory; at most 1,024) in parallel,\n"
    "and show where each worker's time goes and how many workers there should be.\n"
    "Without a terminal on standard input and output, behave as with --batch.\n";

static const char notes[] =
    "\n"
    "A time may carry a unit: 250ms, 10s, 1.5m, 1h30m, 1:30. In a SIZE, K, M, G and T\n"
    "(or KiB, ...) are powers of 1,024, and KB, MB, ... are powers of 1,000.\n"
    "\n"
    "Exit status:\n"
    "  0      all went well, also after q or --duration\n"
    "  1      some entries could not be read\n"
    "  2      bad usage, no readable root, a bad input or an output that failed\n"
    "  128+N  ended by signal N, after a partial report\n"
    "\n"
    "The full manual is in walktop(1).\n"
    "\n"
    "Examples:\n"
    "  walktop /mnt/projects                    watch a walk and turn its knobs\n"
    "  walktop --tune --batch /mnt/projects     find the right number of workers\n"
    "  walktop -j 4 --report a.json /srv        save a report with 4 workers,\n"
    "  walktop -j 32 --report b.json /srv       another with 32,\n"
    "  walktop --compare a.json b.json          and see what changed\n"
    "  walktop -b --record night.zst /srv       record a walk,\n"
    "  walktop --replay night.zst               and watch it later\n";

static void print_item(FILE *stream, const char *label, const char *help)
{
    for (; *help; label = "") {
        int length = (int)strlen(help);
        if (length > HELP_WIDTH - HELP_COLUMN)
            length = (int)((char *)memrchr(help, ' ', HELP_WIDTH - HELP_COLUMN + 1) - help);
        fprintf(stream, "  %-*s %.*s\n", HELP_COLUMN - 3, label, length, help);
        help += length + (help[length] == ' ');
    }
}

static void print_option(FILE *stream, const struct option_spec *spec)
{
    char letter[] = {'-', spec->letter, ',', '\0'}, label[HELP_WIDTH];
    snprintf(label, sizeof label, "%3s --%s%s%s", spec->letter ? letter : "", spec->name,
             spec->value ? "=" : "", spec->value ? spec->value : "");
    if (spec->heading)
        fprintf(stream, "\n%s:\n", spec->heading);
    print_item(stream, label, spec->help);
}

/* In two columns, the keys that apply to just that scope. */
static void print_keys(FILE *stream, const char *heading, unsigned scope)
{
    const struct binding *keys[ACTION_COUNT];
    int count = 0;
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
        if ((action_binding(action)->scope & (SCOPE_LIVE | SCOPE_REPLAY)) == scope)
            keys[count++] = action_binding(action);
    fprintf(stream, "\n%s:\n", heading);
    for (int left = 0, right = (count + 1) / 2; left < (count + 1) / 2; left++, right++) {
        fprintf(stream, "  %-10s %-*s", keys[left]->key_name, right < count ? 29 : 0,
                keys[left]->help);
        if (right < count)
            fprintf(stream, " %-6s %s", keys[right]->key_name, keys[right]->help);
        putc('\n', stream);
    }
}

void help_print(FILE *stream)
{
    fputs(usage, stream);
    for (int id = 0; id < OPTION_COUNT; id++)
        print_option(stream, &option_table[id]);
    print_keys(stream, "Keys", SCOPE_LIVE | SCOPE_REPLAY);
    print_keys(stream, "Keys in a walk", SCOPE_LIVE);
    print_keys(stream, "Keys in a replay", SCOPE_REPLAY);
    fputs(notes, stream);
}
