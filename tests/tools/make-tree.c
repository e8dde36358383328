/* Makes trees for tests and benchmarks, much faster than a shell can.
 *
 *   make-tree DIR even DIRS FANOUT FILES  DIRS directories in all, each with FILES empty files
 *   make-tree DIR deep DEPTH SIDES        a chain, with SIDES more directories at each level
 *   make-tree DIR random SEED ENTRIES     hard links, symlinks, sparse files, FIFOs, odd names and
 *                                         unreadable directories, the same for the same seed */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/common.h"
#include "base/random.h"

enum {
    MOST_RANDOM_DIRS = 400
};

static int must(long result, const char *name)
{
    if (result < 0)
        err(1, "%s", name);
    return (int)result;
}

static int make_directory(int parent, const char *name)
{
    must(mkdirat(parent, name, 0755), name);
    return must(openat(parent, name, O_RDONLY | O_DIRECTORY), name);
}

static void make_files(int parent, unsigned long count)
{
    for (unsigned long i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "file-%lu", i);
        must(mknodat(parent, name, S_IFREG | 0644, 0), name);
    }
}

/* Directory n has the children n * fanout + 1 and up. */
static void make_even(int directory, unsigned long number, const unsigned long shape[3])
{
    unsigned long dirs = shape[0], fanout = shape[1];
    make_files(directory, shape[2]);
    for (unsigned long i = 0; i < fanout && number * fanout + 1 + i < dirs; i++) {
        char name[48];
        snprintf(name, sizeof name, "dir-%lu", i);
        make_even(make_directory(directory, name), number * fanout + 1 + i, shape);
    }
    close(directory);
}

static void make_deep(int directory, unsigned long depth, unsigned long sides)
{
    for (; depth > 0; depth--) {
        for (unsigned long i = 0; i < sides; i++) {
            char name[48];
            snprintf(name, sizeof name, "%lu-%lu", depth, i);
            close(make_directory(directory, name));
        }
        int child = make_directory(directory, "d");
        close(directory);
        directory = child;
    }
}

struct grower {
    uint64_t seed;
    int directories[MOST_RANDOM_DIRS];
    unsigned count;
    int file_parent; /* of the latest file, for hard links to it */
    char file[NAME_MAX + 1];
};

static void choose_name(struct grower *grower, unsigned long number, char *name)
{
    static const char *const odd[] = {"a b",   "new\nline", "\x1b[2J", "\xff\xfe", "%s%n",
                                      "q\"\\", "日本語",    "-rf",     "..x",      "*"};
    unsigned pick = random_below(&grower->seed, 4 * COUNT_OF(odd));
    int width = pick == COUNT_OF(odd) ? 240 : 1;
    snprintf(name, NAME_MAX + 1, "%s%0*lu", pick < COUNT_OF(odd) ? odd[pick] : "n", width, number);
}

static void grow_file(struct grower *grower, int parent, const char *name)
{
    static const char contents[9000] = "text";
    int file = must(openat(parent, name, O_WRONLY | O_CREAT, 0644), name);
    if (random_below(&grower->seed, 8) == 0)
        must(ftruncate(file, (off_t)random_below(&grower->seed, 1 << 30) << 4), name);
    else
        must(write(file, contents, random_below(&grower->seed, sizeof contents)), name);
    close(file);
    grower->file_parent = parent;
    snprintf(grower->file, sizeof grower->file, "%s", name);
}

static void grow(struct grower *grower, unsigned long number)
{
    char name[NAME_MAX + 1];
    choose_name(grower, number, name);
    /* A third goes into one directory, which gets large enough to be listed in parts. */
    unsigned place =
        random_below(&grower->seed, 3) ? random_below(&grower->seed, grower->count) : 0;
    int parent = grower->directories[place];
    unsigned kind = random_below(&grower->seed, 20);
    if (kind < 2 && grower->count < MOST_RANDOM_DIRS)
        grower->directories[grower->count++] = make_directory(parent, name);
    else if (kind < 5 && *grower->file)
        must(linkat(grower->file_parent, grower->file, parent, name, 0), name);
    else if (kind < 7)
        must(symlinkat(kind % 2 ? ".." : "/usr", parent, name), name);
    else if (kind < 8)
        must(mkfifoat(parent, name, 0644), name);
    else
        grow_file(grower, parent, name);
}

static void make_random(int root, uint64_t seed, unsigned long entries)
{
    struct grower grower = {.seed = seed, .directories = {root}, .count = 1};
    for (unsigned long number = 0; number < entries; number++)
        grow(&grower, number);
    for (unsigned i = grower.count / 2 + 1; i < grower.count; i++)
        if (random_below(&grower.seed, 20) == 0)
            must(fchmod(grower.directories[i], 0), "chmod");
}

int main(int argc, char **argv)
{
    const char *kind = argc > 2 ? argv[2] : "";
    if (argc != (strcmp(kind, "even") == 0 ? 6 : 5))
        errx(2, "usage: make-tree DIR even|deep|random NUMBER...");
    unsigned long numbers[3] = {0};
    for (int i = 3; i < argc; i++)
        numbers[i - 3] = strtoul(argv[i], NULL, 10);
    int root = make_directory(AT_FDCWD, argv[1]);
    if (strcmp(kind, "even") == 0)
        make_even(root, 0, numbers);
    else if (strcmp(kind, "deep") == 0)
        make_deep(root, numbers[0], numbers[1]);
    else
        make_random(root, numbers[0], numbers[1]);
    return 0;
}
