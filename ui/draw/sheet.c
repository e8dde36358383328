#include "draw/sheet.h"

#include <limits.h>
#include <string.h>

struct pen sheet_line(struct sheet *sheet)
{
    struct rect area = sheet->area;
    int row = sheet->row++ - sheet->scroll;
    return (struct pen){sheet->grid, area.x, row >= 0 && row < area.height ? area.y + row : -1,
                        area.x + max_int(area.width, 0)};
}

int sheet_room(const struct sheet *sheet)
{
    return max_int(sheet->area.height - sheet->row, 0);
}

int sheet_overflow(const struct sheet *sheet)
{
    return max_int(sheet->row - sheet->area.height, 0);
}

void sheet_split(const struct sheet *sheet, int width, struct sheet *left, struct sheet *right)
{
    *left = *right = *sheet;
    left->area.width = width;
    right->area.x += width + GUTTER;
    right->area.width -= width + GUTTER;
}

void sheet_join(struct sheet *sheet, const struct sheet *left, const struct sheet *right)
{
    sheet->row = max_int(left->row, right->row);
}

void sheet_heading(struct sheet *sheet, const char *title, const char *remark)
{
    struct pen pen = sheet_line(sheet);
    pen_text(&pen, CELL_BOLD, title);
    pen_skip(&pen, 1);
    if (remark && text_width(remark) < pen_room(&pen)) {
        pen_skip(&pen, 1);
        pen_text(&pen, INK_MUTED, remark);
        pen_skip(&pen, 1);
    }
    pen_repeat(&pen, pen_room(&pen), INK_RULE, U'─');
}

void sheet_wrap(struct sheet *sheet, struct pen pen, int most_rows, unsigned look,
                const char *bytes)
{
    struct shown shown;
    show(&shown, sheet->grid, bytes);
    char *text = shown.text;
    int indent = pen.x - sheet->area.x;
    for (; most_rows > 1; most_rows--) {
        size_t length = text_fit(text, pen_room(&pen));
        if (length == 0 || !text[length])
            break;
        char *space = memrchr(text + 1, ' ', length), *end = space ? space : text + length;
        char next = *end;
        *end = '\0';
        pen_text(&pen, look, text);
        *end = next;
        text = space ? end + 1 : end;
        pen = sheet_line(sheet);
        pen_skip(&pen, indent);
    }
    pen_text(&pen, look, text);
}

void sheet_paragraph(struct sheet *sheet, unsigned look, const char *bytes)
{
    sheet_wrap(sheet, sheet_line(sheet), INT_MAX, look, bytes);
}
