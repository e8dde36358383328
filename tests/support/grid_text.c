#include "support/grid_text.h"

#include <string.h>

#include "picture/picture.h"
#include "support/testing.h"

const char *grid_text(const struct grid *grid)
{
    static char text[1 << 20];
    text[0] = '\0';
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_non_null(stream);
    assert_int_equal(picture_write(grid, PICTURE_TEXT, stream), 0);
    assert_int_equal(fclose(stream), 0);
    return text;
}

void assert_shows_at(const struct grid *grid, const char *text, bool expected, const char *file,
                     int line)
{
    const char *shown = grid_text(grid);
    if ((strstr(shown, text) != NULL) == expected)
        return;
    fprintf(stderr, "%s\"%s\" is %s the screen above\n", shown, text, expected ? "not on" : "on");
    _fail(file, line);
}
