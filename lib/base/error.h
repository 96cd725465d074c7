// Errors. A function that can fail returns -1 or NULL and leaves one line of text for its thread.
#pragma once

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

void error_set(const char *format, ...) PRINTF_LIKE(1);
void error_set_errno(const char *format, ...) PRINTF_LIKE(1);
void error_prefix(const char *format, ...) PRINTF_LIKE(1);
const char *error_text(void);

// Each is -1: `return FAIL("...")` states a cause, FAIL_ERRNO appends the system's own, and
// FAIL_IN puts a place before the cause that a callee stated.
#define FAIL(...) (error_set(__VA_ARGS__), -1)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), -1)
#define FAIL_IN(...) (error_prefix(__VA_ARGS__), -1)

// Passes a callee's failure on: TRY for a negative status, NEED for a null pointer.
#define TRY(call)       \
    do {                \
        if ((call) < 0) \
            return -1;  \
    } while (0)
#define NEED(pointer)   \
    do {                \
        if (!(pointer)) \
            return -1;  \
    } while (0)
