/* Headings, paragraphs, lists and tables, as Markdown or as plain text. All text may hold any
 * bytes, and comes out as harmless text. Errors stay in the stream, for finish_writing. */
#ifndef REPORT_DOCUMENT_H
#define REPORT_DOCUMENT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/common.h"
#include "base/text.h"

/* In plain text, only the last column may hold anything but ASCII, since it needs no padding. */
struct column {
    const char *title; /* NULL ends the columns */
    int width;         /* negative to align left */
};

/* Set the first three fields and zero the rest. */
struct document {
    FILE *stream;
    bool markdown;
    enum text_rule rule;

    bool begun, in_list, under_heading;
    const struct column *columns;
};

void document_title(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);
void document_heading(struct document *document, const char *text);
/* A paragraph, behind a word that stands out unless `lead` is NULL. */
void document_paragraph(struct document *document, const char *lead, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* A line behind a label of our own words, or NULL. Those that follow one another make a list. */
void document_item(struct document *document, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The columns must last until the table's last row, which has a cell for each. */
void document_table(struct document *document, const struct column *columns);
#define DOCUMENT_ROW(document, ...) document_row(document, (const char *const[]){__VA_ARGS__})
void document_row(struct document *document, const char *const *cells);

/* A short phrase, by value like a struct figure, and cut to fit. */
struct phrase {
    char text[160];
};

struct phrase phrase_of(const char *format, ...) PRINTF_LIKE(1, 2);
/* A bar for a table; empty if the share is not a number. */
struct phrase document_bar(const struct document *document, double share);

#endif
