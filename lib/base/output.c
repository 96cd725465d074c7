#include "lib/base/output.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DRAFTS = 16, PIPE_BYTES = 1 << 20 };

static _Atomic(char *) drafts[MOST_DRAFTS];

static void swap_draft(char *old, char *replacement)
{
    for (int i = 0; i < MOST_DRAFTS; i++) {
        char *expected = old;
        if (atomic_compare_exchange_strong(&drafts[i], &expected, replacement))
            return;
    }
}

void output_remove_drafts(void)
{
    for (int i = 0; i < MOST_DRAFTS; i++) {
        const char *draft = drafts[i];
        if (draft)
            unlink(draft);
    }
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

// A file that is replaced keeps its permissions, and a symbolic link to it stays a link.
static int open_draft(Output *output, const char *path, const struct stat *existing)
{
    output->target = existing ? realpath(path, NULL) : strdup(path);
    if (!output->target || (existing && access(path, W_OK) < 0))
        return FAIL_ERRNO("%s", path);
    const char *slash = strrchr(output->target, '/');
    int folder = slash ? (int)(slash + 1 - output->target) : 0;
    char *draft = NULL;
    if (asprintf(&draft, "%.*s" OUTPUT_DRAFT_PREFIX "XXXXXX", folder, output->target) < 0)
        return FAIL("out of memory");
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) {
        error_set_errno("%s", path);
        free(draft);
        return -1;
    }
    output->draft = draft;
    swap_draft(NULL, draft);
    fchmod(descriptor, existing ? existing->st_mode & 0777 : new_file_mode());
    output->file = fdopen(descriptor, "w+b");
    return output->file ? 0 : FAIL_ERRNO("%s", path);
}

int output_open(Output *output, const char *path, bool binary)
{
    *output = (Output){.name = path};
    struct stat existing;
    if (!path || !strcmp(path, "-")) {
        *output = (Output){.file = stdout, .name = "standard output"};
    } else if (stat(path, &existing) < 0) {
        return open_draft(output, path, NULL);
    } else if (S_ISREG(existing.st_mode)) {
        return open_draft(output, path, &existing);
    } else if (!(output->file = fopen(path, "wbe"))) {
        return FAIL_ERRNO("%s", path);
    }
    if (binary && isatty(fileno(output->file)))
        return FAIL("binary output to a terminal; use -o FILE, or pipe it to psi-dump");
    fcntl(fileno(output->file), F_SETPIPE_SZ, PIPE_BYTES); // only a hint, and only for pipes
    return 0;
}

int output_write(Output *output, const void *bytes, size_t size)
{
    if (size && fwrite(bytes, 1, size, output->file) != size)
        return FAIL_ERRNO("%s", output->name);
    return 0;
}

int output_flush(Output *output)
{
    if (fflush(output->file) || ferror(output->file))
        return FAIL_ERRNO("%s", output->name);
    return 0;
}

static void forget_draft(Output *output)
{
    swap_draft(output->draft, NULL);
    free(output->draft);
    output->draft = NULL;
}

int output_commit(Output *output)
{
    TRY(output_flush(output));
    if (output->draft) {
        if (fsync(fileno(output->file)) < 0 || rename(output->draft, output->target) < 0)
            return FAIL_ERRNO("%s", output->name);
        forget_draft(output);
    }
    output_discard(output);
    return 0;
}

void output_discard(Output *output)
{
    if (output->file && output->file != stdout)
        fclose(output->file);
    if (output->draft) {
        unlink(output->draft);
        forget_draft(output);
    }
    free(output->target);
    *output = (Output){0};
}
