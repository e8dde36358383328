#include "report/document.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_SIZE = 2048, /* a listed path and the words around it */
    LABEL_WIDTH = 10,
    BAR_WIDTH = 16
};

static bool is_word_byte(char byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* Whether Markdown, as GitHub extends it, could take this byte of `text` for markup or a link. */
static bool is_markup(const char *text, const char *byte)
{
    switch (*byte) {
    case '_':
        return byte == text || !is_word_byte(byte[-1]) || !is_word_byte(byte[1]);
    case ':':
        return byte[1] == '/';
    case '.':
        return byte - text >= 3 && strncasecmp(byte - 3, "www", 3) == 0;
    default:
        return strchr("\\`*[]|~#$", *byte);
    }
}

static void put_markdown(FILE *stream, const char *text)
{
    for (const char *byte = text; *byte; byte++) {
        if (*byte == '<')
            fputs("&lt;", stream);
        else if (*byte == '>')
            fputs("&gt;", stream);
        else if (*byte == '&')
            fputs("&amp;", stream);
        else if (*byte == '@') /* no escape stops a mention or a mail link, but a break does */
            fputs("@<!-- -->", stream);
        else
            fprintf(stream, "%s%c", is_markup(text, byte) ? "\\" : "", *byte);
    }
}

static void put_text(struct document *document, const char *bytes)
{
    char text[TEXT_ESCAPED_SIZE(LINE_SIZE)];
    text_escape(text, sizeof text, bytes, document->rule);
    if (document->markdown)
        put_markdown(document->stream, text);
    else
        fputs(text, document->stream);
}

PRINTF_LIKE(2, 0)
static void put_line(struct document *document, const char *format, va_list values)
{
    char line[LINE_SIZE];
    vsnprintf(line, sizeof line, format, values);
    put_text(document, line);
    putc('\n', document->stream);
}

static void begin_block(struct document *document, const char *markdown_prefix)
{
    if (document->begun && (document->markdown || !document->under_heading))
        putc('\n', document->stream);
    if (document->markdown)
        fputs(markdown_prefix, document->stream);
    document->begun = true;
    document->in_list = document->under_heading = false;
}

void document_title(struct document *document, const char *format, ...)
{
    begin_block(document, "## ");
    va_list values;
    va_start(values, format);
    put_line(document, format, values);
    va_end(values);
}

void document_heading(struct document *document, const char *text)
{
    begin_block(document, "### ");
    put_text(document, text);
    putc('\n', document->stream);
    document->under_heading = true;
}

void document_paragraph(struct document *document, const char *lead, const char *format, ...)
{
    begin_block(document, lead ? "**" : "");
    if (lead) {
        put_text(document, lead);
        fputs(document->markdown ? "** " : "  ", document->stream);
    }
    va_list values;
    va_start(values, format);
    put_line(document, format, values);
    va_end(values);
}

void document_item(struct document *document, const char *label, const char *format, ...)
{
    if (!document->in_list)
        begin_block(document, "");
    document->in_list = true;
    if (document->markdown)
        fprintf(document->stream, label ? "- **%s:** " : "- ", label);
    else
        fprintf(document->stream, "  %-*s ", LABEL_WIDTH, label ? label : "");
    va_list values;
    va_start(values, format);
    put_line(document, format, values);
    va_end(values);
}

/* `owed` counts the blanks that wait for text to follow them, so that no line ends in one. */
static void put_cell(struct document *document, const struct column *column, const char *text,
                     int *owed)
{
    int padding = (int)minus((size_t)abs(column->width), strlen(text));
    if (document->markdown)
        fprintf(document->stream, "%*s|", *owed, "");
    *owed = (document->markdown ? 1 : *owed + 2) + (column->width > 0 ? padding : 0);
    if (*text) {
        fprintf(document->stream, "%*s", *owed, "");
        for (; document->markdown && *text == ' '; text++) /* Markdown would drop an indent */
            fputs("&ensp;", document->stream);
        put_text(document, text);
        *owed = 0;
    }
    *owed += (column->width < 0 ? padding : 0) + document->markdown;
}

/* With no cells, writes the titles. */
void document_row(struct document *document, const char *const *cells)
{
    int owed = 0;
    for (const struct column *column = document->columns; column->title; column++)
        put_cell(document, column, cells ? *cells++ : column->title, &owed);
    fputs(document->markdown ? " |\n" : "\n", document->stream);
}

void document_table(struct document *document, const struct column *columns)
{
    begin_block(document, "");
    document->columns = columns;
    document_row(document, NULL);
    if (!document->markdown)
        return;
    for (const struct column *column = columns; column->title; column++) {
        putc('|', document->stream);
        for (int i = 0; i <= abs(column->width); i++)
            putc('-', document->stream);
        putc(column->width > 0 ? ':' : '-', document->stream);
    }
    fputs("|\n", document->stream);
}

struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list values;
    va_start(values, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, values);
    va_end(values);
    return phrase;
}

struct phrase document_bar(const struct document *document, double share)
{
    struct phrase bar = {""};
    char *end = bar.text;
    for (int i = 0; i < BAR_WIDTH && i < round(share * BAR_WIDTH); i++)
        end = stpcpy(end, document->rule == TEXT_ASCII ? "#" : "█");
    return bar;
}
