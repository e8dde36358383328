#include "picture/picture.h"

#include <dlfcn.h>
#include <errno.h>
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

/* Each thread starts the next and waits for it, so that all are alive at once. */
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
    if (!WALKTOP_PICTURES) /* a constant, so that a static program does not link dlopen */
        return -ENOPKG;
    void *handle = dlopen(PICTURE_MODULE_FILE, RTLD_NOW); /* never closed, as glib requires */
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
