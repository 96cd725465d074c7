#include "lib/metric/runs.h"

#include <stdlib.h>
#include <string.h>

static int add_line(json_t *run, json_t *settings, const char *line, size_t length)
{
    // Seeds may be past Jansson's integers.
    json_auto_t *row = json_loadb(line, length, JSON_DECODE_INT_AS_REAL, NULL);
    const char *key = json_string_value(json_object_get(row, "key"));
    json_t *scores = json_object_get(row, "scores");
    if (!key || !json_is_object(scores))
        return FAIL("this is not the output of psi-eval TASK --json");
    if (json_object_get(run, key))
        return FAIL("the key '%s' comes twice, so clips cannot be paired", key);
    if (settings && !json_object_size(run))
        json_object_update(settings, json_object_get(row, "settings"));
    return json_object_set(run, key, scores) < 0 ? FAIL("out of memory") : 0;
}

static int read_lines(FILE *file, const char *path, json_t *run, json_t *settings)
{
    char *line = NULL;
    size_t capacity = 0;
    int status = 0;
    ssize_t length = 0;
    for (long number = 1; !status && (length = getline(&line, &capacity, file)) > 0; number++)
        if (add_line(run, settings, line, length) < 0)
            status = FAIL_IN("%s: line %ld", path, number);
    if (!status && ferror(file))
        status = FAIL_ERRNO("%s", path);
    free(line);
    return status;
}

int run_read(const char *path, json_t *run, json_t *settings)
{
    if (!strcmp(path, "-"))
        return read_lines(stdin, "standard input", run, settings);
    FILE *file = fopen(path, "r");
    if (!file)
        return FAIL_ERRNO("%s", path);
    int status = read_lines(file, path, run, settings);
    fclose(file);
    return status;
}

int run_check_keys(json_t *run, const json_t *other, const char *other_path)
{
    const char *key = NULL;
    const json_t *scores = NULL;
    json_object_foreach(run, key, scores)
    {
        if (!json_object_get(other, key))
            return FAIL("%s lacks the clip '%s'; --shared-keys compares the rest", other_path, key);
    }
    return 0;
}
