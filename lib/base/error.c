#include "lib/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_SIZE = 8192 };

static _Thread_local char text[TEXT_SIZE];

// Control characters in file names or keys would break the line or drive the terminal.
static void compose(const char *format, va_list arguments, const char *cause)
{
    char line[TEXT_SIZE];
    vsnprintf(line, sizeof line, format, arguments);
    size_t length = strlen(line);
    if (cause)
        snprintf(line + length, sizeof line - length, ": %s", cause);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    memcpy(text, line, strlen(line) + 1);
}

void error_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, NULL);
    va_end(arguments);
}

void error_set_errno(const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, cause);
    va_end(arguments);
}

void error_prefix(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, text);
    va_end(arguments);
}

const char *error_text(void)
{
    return text;
}
