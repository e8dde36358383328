#include "app/complain.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void complain(const char *format, ...)
{
    char raw[8192], shown[TEXT_ESCAPED_SIZE(sizeof raw)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    fprintf(stderr, "walktop: %s\n", text_escape(shown, sizeof shown, raw, TEXT_SHOWN));
}
