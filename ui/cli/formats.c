#include "cli/formats.h"

#include <errno.h>
#include <string.h>

#include "picture/picture.h"
#include "report/report.h"
#include "views/screen.h"

enum format format_of_name(const char *name)
{
    static const char *const extensions[FORMAT_UNKNOWN] = {".json", ".md", ".png", ".svg", ".txt"};
    const char *extension = strrchr(name, '.');
    for (enum format format = 0; extension && format < FORMAT_UNKNOWN; format++)
        if (strcasecmp(extension, extensions[format]) == 0)
            return format;
    return FORMAT_UNKNOWN;
}

bool format_is_picture(enum format format)
{
    return format == FORMAT_PNG || format == FORMAT_SVG;
}

static int write_drawing(enum picture_format format, struct subject subject,
                         struct grid_style style, FILE *stream)
{
    struct grid *grid =
        subject.run ? screen_report(subject.run, style) : screen_compare(subject.comparison, style);
    if (!grid)
        return -ENOMEM;
    int error = picture_write(grid, format, stream);
    grid_destroy(grid);
    return error;
}

int format_write(enum format format, struct subject subject, bool ascii, FILE *stream)
{
    switch (format) {
    case FORMAT_JSON:
        return subject.run ? report_write_json(subject.run, stream)
                           : comparison_write_json(subject.comparison, stream);
    case FORMAT_MARKDOWN:
        return subject.run ? report_write_markdown(subject.run, stream)
                           : comparison_write_markdown(subject.comparison, stream);
    case FORMAT_PNG:
        return write_drawing(PICTURE_PNG, subject, (struct grid_style){.color = true}, stream);
    case FORMAT_SVG:
        return write_drawing(PICTURE_SVG, subject, (struct grid_style){.color = true}, stream);
    default:
        return write_drawing(PICTURE_TEXT, subject, (struct grid_style){.ascii = ascii}, stream);
    }
}
