/* cairo's SVG surface draws text as outlines, and then a name can be neither searched for nor
 * copied. So this writes the few elements that a canvas needs itself. */
#include "picture/module/canvas.h"
#include "picture/module/module.h"

static void write_texture(FILE *out, enum texture texture, uint32_t ground)
{
    const struct tile *tile = canvas_tile(texture);
    fprintf(out,
            "<pattern id=\"texture%d\" width=\"%d\" height=\"%d\" patternUnits=\"userSpaceOnUse\">"
            "<path stroke=\"#%06x\" stroke-width=\"%g\" d=\"",
            texture, CANVAS_TILE, CANVAS_TILE, ground, tile->stroke_width);
    for (int i = 0; i < tile->stroke_count; i++)
        fprintf(out, "M%d %dL%d %d", tile->strokes[i].x1, tile->strokes[i].y1, tile->strokes[i].x2,
                tile->strokes[i].y2);
    fputs("\"/></pattern>\n", out);
}

static void start_rect(FILE *out, struct box box)
{
    fprintf(out, "<rect x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"", box.x, box.y, box.width,
            box.height);
}

static void fill(void *out, struct box box, uint32_t rgb, enum texture texture)
{
    start_rect(out, box);
    fprintf(out, " fill=\"#%06x\"/>\n", rgb);
    if (texture != TEXTURE_SOLID) {
        start_rect(out, box);
        fprintf(out, " fill=\"url(#texture%d)\"/>\n", texture);
    }
}

/* A grid holds no control character, so these three are all that XML needs escaped. */
static void write_cell(FILE *out, const struct cell *cell)
{
    char bytes[CELL_TEXT_SIZE];
    cell_text(cell, bytes);
    for (const char *at = bytes; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else
            fputc(*at, out);
    }
}

/* textLength keeps the columns where the viewer has only some other font. */
static void text(void *out, const struct text_run *run)
{
    fprintf(out, "<text x=\"%d\" y=\"%d\" textLength=\"%d\" fill=\"#%06x\"%s>", run->x,
            run->baseline, run->count * CANVAS_CELL_WIDTH, run->rgb,
            run->bold ? " font-weight=\"bold\"" : "");
    for (int i = 0; i < run->count; i++)
        write_cell(out, &run->cells[i]);
    fputs("</text>\n", out);
}

int svg_write(const struct grid *grid, FILE *out)
{
    struct box bounds = canvas_bounds(grid);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%g\" height=\"%g\""
            " viewBox=\"0 0 %g %g\" font-family=\"'" CANVAS_FONT "', Menlo, Consolas, monospace\""
            " font-size=\"%g\" xml:space=\"preserve\">\n"
            "<style>rect { shape-rendering: crispEdges }"
            " text { white-space: pre; unicode-bidi: bidi-override }</style>\n<defs>\n",
            bounds.width, bounds.height, bounds.width, bounds.height, CANVAS_FONT_SIZE);
    for (int i = 0; i < TEXTURE_COUNT; i++)
        write_texture(out, i, canvas_ground(grid));
    fputs("</defs>\n", out);
    canvas_draw(&(struct canvas){out, fill, text}, grid);
    fputs("</svg>\n", out);
    return 0;
}
