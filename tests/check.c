#include "tests/check.h"

#include <limits.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CASES = 256 };
enum { PASSED, FAILED, SKIPPED, OUTCOMES };

static struct {
    const char *name;
    void (*run)(void);
} cases[MOST_CASES];
static int case_count;
static jmp_buf on_end;

void check_register(const char *name, void (*run)(void))
{
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

void check_failed(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    longjmp(on_end, FAILED);
}

void check_skip(const char *reason)
{
    printf("skipped: %s\n", reason);
    longjmp(on_end, SKIPPED);
}

static int run_case(int index)
{
    switch (setjmp(on_end)) {
    case FAILED:
        printf("FAILED %s\n", cases[index].name);
        return FAILED;
    case SKIPPED:
        return SKIPPED;
    default:
        cases[index].run();
        return PASSED;
    }
}

static bool chosen(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], name))
            return true;
    return argc == 1;
}

int main(int argc, char **argv)
{
#ifdef __GLIBC__ // faulting freed memory in again would take half of the kernel tests' time
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
#endif
    bool listing = argc == 2 && !strcmp(argv[1], "--list");
    int counts[OUTCOMES] = {0};
    for (int i = 0; i < case_count; i++) {
        if (listing)
            puts(cases[i].name);
        else if (chosen(cases[i].name, argc, argv))
            counts[run_case(i)]++;
    }
    if (listing)
        return 0;
    printf("%d passed, %d failed\n", counts[PASSED], counts[FAILED]);
    if (counts[SKIPPED] && !counts[PASSED] && !counts[FAILED])
        return CHECK_SKIPPED;
    return counts[FAILED] || !counts[PASSED];
}
