#include "picture/picture.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "base/write.h"
#include "picture/module/module.h"

enum {
    PANGO_THREADS = 4 /* one matches and one sorts, for each of two weights */
};

bool pictures_built_in(void)
{
    return WALKTOP_PICTURES;
}

static void write_text(const struct grid *grid, FILE *out)
{
    for (int y = 0; y < grid->height; y++) {
        const struct cell *row = grid_row(grid, y);
        int end = grid->width;
        while (end > 0 && row[end - 1].code == ' ' && !row[end - 1].marks[0])
            end--;
        for (int x = 0; x < end; x++) {
            char text[CELL_TEXT_SIZE];
            fwrite(text, 1, cell_text(&row[x], text), out);
        }
        fputc('\n', out);
    }
}

/* The module stays loaded, as glib requires. */
#if !WALKTOP_PICTURES
static void *open_module(void)
{
    return NULL;
}
#elif !defined(WALKTOP_SANITIZED)
static void *open_module(void)
{
    return dlopen(PICTURE_MODULE_FILE, RTLD_NOW);
}
#else
/* dlopen searches the run path of its caller, which under a sanitizer is the sanitizer's library.
 * So this asks for the program's own search path. */
static void *open_module(void)
{
    void *program = dlopen(NULL, RTLD_LAZY), *module = NULL;
    Dl_serinfo size;
    if (!program || dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0)
        return NULL;
    Dl_serinfo *search = malloc(size.dls_size);
    if (!search)
        return NULL;
    *search = size;
    unsigned count = dlinfo(program, RTLD_DI_SERINFO, search) == 0 ? search->dls_cnt : 0;
    const Dl_serpath *folders = search->dls_serpath;
    for (unsigned i = 0; i < count && !module; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/" PICTURE_MODULE_FILE, folders[i].dls_name) < PATH_MAX)
            module = dlopen(path, RTLD_NOW);
    }
    free(search);
    return module;
}
#endif

/* Each starts the next and waits for it, so that all are alive at once. */
static void *start_chain(void *argument)
{
    unsigned *left = argument;
    pthread_t next;
    if (--*left > 0 && thread_start(&next, 0, start_chain, left) == 0)
        pthread_join(next, NULL);
    return NULL;
}

/* pango looks for fonts on threads of its own, and aborts the program if it is refused one. */
static bool pango_can_have_threads(void)
{
    unsigned left = PANGO_THREADS + 1;
    start_chain(&left);
    return left == 0;
}

static int write_picture(const struct grid *grid, enum picture_format format, FILE *out)
{
    if (!pictures_built_in())
        return -ENOPKG;
    void *handle = open_module();
    const struct picture_module *module = handle ? dlsym(handle, "walktop_picture_module") : NULL;
    if (!module || strcmp(module->version, WALKTOP_VERSION) != 0)
        return -ELIBACC;
    if (format == PICTURE_SVG)
        return module->write_svg(grid, out);
    return pango_can_have_threads() ? module->write_png(grid, out) : -EUSERS;
}

int picture_write(const struct grid *grid, enum picture_format format, FILE *out)
{
    int error = 0;
    errno = 0;
    if (format == PICTURE_TEXT)
        write_text(grid, out);
    else
        error = write_picture(grid, format, out);
    return error ? error : finish_writing(out);
}

const char *picture_error_text(int error)
{
    if (error == -ENOPKG)
        return "this walktop was built without pictures; build it with -DWALKTOP_PICTURES=ON";
    if (error == -ELIBACC)
        return "cannot load " PICTURE_MODULE_FILE
               ", which is installed with walktop and needs cairo and pango";
    if (error == -EUSERS)
        return "no thread to spare for drawing a PNG (see ulimit -u)";
    if (error == -ENODATA)
        return "fontconfig finds no font to draw a PNG with; install DejaVu Sans Mono, or use .svg";
    return strerror(-error);
}

#ifdef WALKTOP_SANITIZED
/* The sanitizers ask the program for these. fontconfig keeps offsets in place of pointers, which
 * look like leaks; glib locks with bare futexes, so pango's threads look like races. */
__attribute__((visibility("default"))) const char *__lsan_default_options(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}

const char *__lsan_default_suppressions(void)
{
    return "leak:libfontconfig.so\n";
}

const char *__tsan_default_suppressions(void)
{
    return "race:libfontconfig.so\nrace:libglib-2.0.so\nrace:libpango\n";
}
#endif
