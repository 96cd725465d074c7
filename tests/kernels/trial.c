#include "tests/kernels/trial.h"

#include "kernels/number.h"
#include "lib/model/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_TABLES = 16, GUARD_BYTES = 1024, POISON = 0xff };
static const double TIMED_SECONDS = 0.02;

static bool is_wanted(const char *name)
{
    const char *only = getenv("PSI_KERNELS");
    return !only || !*only || !strcmp(only, name);
}

static int list_tables(const Kernels **tables)
{
    int count = 0;
    for (const Kernels *const *table = kernels_cpu(); *table; table++)
        if (is_wanted((*table)->name))
            tables[count++] = *table;
    const char *path = getenv("PSI_TEST_CUDA");
    if (path && *path && is_wanted("cuda"))
        NEED(tables[count++] = device_load_plugin(path));
    return count ? 0 : FAIL("PSI_KERNELS names no table that can run here");
}

const Kernels *const *tables_to_test(void)
{
    static const Kernels *tables[MOST_TABLES];
    if (list_tables(tables) < 0) {
        fprintf(stderr, "%s\n", error_text());
        exit(1);
    }
    return tables;
}

const Kernels *last_table_to_test(void)
{
    const Kernels *const *table = tables_to_test();
    while (table[1])
        table++;
    return *table;
}

bool table_is_cpu(const Kernels *table)
{
    for (const Kernels *const *cpu = kernels_cpu(); *cpu; cpu++)
        if (*cpu == table)
            return true;
    return false;
}

void trial_fail(const Trial *trial, const char *cause)
{
    fprintf(stderr, "%s: %s\n", trial->table->name, cause);
    exit(1);
}

static void require_success(const Trial *trial, const char *failure)
{
    if (failure)
        trial_fail(trial, failure);
}

void *trial_host(Trial *trial, size_t count, size_t size)
{
    void *memory = arena_alloc(&trial->arena, count, size);
    if (!memory)
        trial_fail(trial, error_text());
    return memory;
}

float *trial_numbers(Trial *trial, size_t count, float deviation, Format format)
{
    float *values = TRIAL_NEW(trial, float, count);
    for (size_t i = 0; i < count; i++) {
        // Three uniform numbers sum to a mean of 1.5 and a deviation of 0.5.
        float sum = 0;
        for (int term = 0; term < 3; term++)
            sum += random_uniform(&trial->random);
        float value = (sum - 1.5F) * 2 * deviation;
        values[i] = format == FORMAT_F32 ? value : float_from_bf16(bf16_from_float(value));
    }
    return values;
}

int trial_between(Trial *trial, int least, int most)
{
    return least + random_below(&trial->random, most - least + 1);
}

void *trial_output(Trial *trial, const void *host, size_t bytes)
{
    size_t whole = GUARD_BYTES + bytes + GUARD_BYTES;
    char *memory = trial->table->allocate(whole), *image = trial_host(trial, whole, 1);
    if (!memory || trial->buffer_count == MOST_BUFFERS)
        trial_fail(trial, "no room for a buffer");
    memset(image, POISON, whole);
    if (host)
        memcpy(image + GUARD_BYTES, host, bytes);
    trial->table->upload(memory, image, whole);
    trial->buffers[trial->buffer_count++] = (Buffer){memory, bytes};
    return memory + GUARD_BYTES;
}

const void *trial_input(Trial *trial, const void *host, size_t bytes)
{
    const void *memory = trial_output(trial, host, bytes);
    trial->buffers[trial->buffer_count - 1].constant = host;
    return memory;
}

void *trial_encode(Trial *trial, const float *values, size_t count, Format format)
{
    void *encoded = trial_host(trial, count, format_size(format));
    for (size_t i = 0; i < count; i++)
        operand_put(encoded, format, i, values[i]);
    return encoded;
}

const float *trial_floats(Trial *trial, const float *values, size_t count)
{
    return trial_input(trial, values, count * sizeof *values);
}

const char *trial_operands(Trial *trial, const float *values, size_t count)
{
    Format format = trial->table->operand;
    return trial_input(trial, trial_encode(trial, values, count, format),
                       count * format_size(format));
}

void *trial_download(Trial *trial, const void *memory, size_t bytes)
{
    void *host = trial_host(trial, bytes, 1);
    require_success(trial, trial->table->download(host, memory, bytes));
    return host;
}

float *trial_read(Trial *trial, const void *memory, size_t count, Format format)
{
    const void *encoded = trial_download(trial, memory, count * format_size(format));
    float *values = TRIAL_NEW(trial, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = number_at(encoded, format, i);
    return values;
}

void trial_keep(Trial *trial, Result result)
{
    trial->results[trial->result_count++] = result;
}

// One rounding errs by at most 2^-8 in bf16 and 2^-24 in float32. A result meets about three in
// bf16. Sums are always float32, and their thousands of roundings grow as the square root.
double tolerance_of(Format format)
{
    return format == FORMAT_BF16 ? 3 * 0x1p-8 : 128 * 0x1p-24;
}

static void check_buffer(Trial *trial, const Buffer *buffer)
{
    size_t end = GUARD_BYTES + buffer->bytes;
    const unsigned char *image = trial_download(trial, buffer->memory, end + GUARD_BYTES);
    for (int i = 0; i < GUARD_BYTES; i++)
        if (image[i] != POISON || image[end + i] != POISON)
            trial_fail(trial, "wrote outside a buffer");
    if (buffer->constant && memcmp(image + GUARD_BYTES, buffer->constant, buffer->bytes) != 0)
        trial_fail(trial, "changed an input");
}

void trial_end(Trial *trial)
{
    require_success(trial, trial->table->finish());
    while (trial->buffer_count) {
        const Buffer *buffer = &trial->buffers[--trial->buffer_count];
        check_buffer(trial, buffer);
        trial->table->release(buffer->memory);
    }
}

void trial_free(Trial *trial)
{
    trial_end(trial);
    arena_free(&trial->arena);
}

static double finish_time(const Trial *trial)
{
    require_success(trial, trial->table->finish());
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The first call warms up. The clock is read after 1, 2, 4... more, so that a queue stays full.
static bool time_next(Trial *trial, Call *call)
{
    long counted = call->done++ - 1;
    if (counted == 0) {
        call->start = finish_time(trial);
        call->next_look = 1;
    }
    if (counted != call->next_look)
        return true;
    double seconds = finish_time(trial) - call->start;
    trial->seconds = seconds / counted;
    call->next_look *= 2;
    return seconds < TIMED_SECONDS;
}

bool trial_next(Trial *trial, Call *call, int rows)
{
    if (trial->timed) {
        call->rows = rows;
        return time_next(trial, call);
    }
    call->first += call->rows;
    int left = rows - (int)call->first;
    call->rows = trial->call_rows && trial->call_rows < left ? trial->call_rows : left;
    return left > 0;
}
