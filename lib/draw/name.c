#include "lib/draw/name.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_KEY_BYTES = 200 }; // leaves room for the rest of a name of 255

bool name_has_frame(const char *pattern)
{
    return pattern && strstr(pattern, "{frame}");
}

bool name_has_placeholder(const char *pattern)
{
    return name_has_frame(pattern) ||
           (pattern && (strstr(pattern, "{n}") || strstr(pattern, "{key}")));
}

// A long key keeps its end, which is where a path's own name is.
static char *safe_key(const char *key)
{
    if (strlen(key) > MOST_KEY_BYTES)
        key += strlen(key) - MOST_KEY_BYTES;
    while ((*key & 0xc0) == 0x80) // within a character
        key++;
    char *safe = strdup(*key ? key : "_");
    for (char *c = safe; c && *c; c++)
        if (isascii(*c) && !isalnum(*c) && (c == safe || !strchr(".-", *c)))
            *c = '_';
    return safe;
}

static bool skip_word(const char **text, const char *word)
{
    bool found = !strncmp(*text, word, strlen(word));
    *text += found ? strlen(word) : 0;
    return found;
}

static char *expand(const Namer *namer, int64_t frame)
{
    char *path = NULL;
    size_t length = 0;
    FILE *text = namer->key ? open_memstream(&path, &length) : NULL;
    for (const char *at = namer->pattern; text && *at;) {
        if (skip_word(&at, "{n}"))
            fprintf(text, "%" PRId64, namer->clips - 1);
        else if (skip_word(&at, "{key}"))
            fputs(namer->key, text);
        else if (skip_word(&at, "{frame}"))
            fprintf(text, "%06" PRId64, frame);
        else
            fputc(*at++, text);
    }
    if (!text || fclose(text) || !path)
        error_set("out of memory");
    return path;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

int namer_next_clip(Namer *namer, const char *key)
{
    namer->clips++;
    if (!name_has_placeholder(namer->pattern))
        return 0;
    free(namer->key);
    namer->key = safe_key(key);
    char *path = expand(namer, 0);
    NEED(path);
    char **found = tsearch(path, &namer->taken, by_text);
    if (found && *found == path)
        return 0;
    free(path);
    if (!found)
        return FAIL("out of memory");
    return FAIL("%s would be written twice; put {n} in the output's name", *found);
}

static int make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) < 0 && errno != EEXIST)
            return FAIL_ERRNO("%s", path);
        *slash = '/';
    }
    return 0;
}

int namer_open(Namer *namer, int64_t frame, Output *output)
{
    if (!name_has_placeholder(namer->pattern))
        return output_open(output, namer->pattern, true);
    free(namer->path);
    NEED(namer->path = expand(namer, frame));
    TRY(make_folders(namer->path));
    return output_open(output, namer->path, true);
}

void namer_free(Namer *namer)
{
    tdestroy(namer->taken, free);
    free(namer->key);
    free(namer->path);
    *namer = (Namer){0};
}
