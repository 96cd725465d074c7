#include "tests/fuzz/commands.h"

#include "kernels/pool.h"
#include "lib/base/arena.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_TOOLS = 64, MOST_COMMANDS = UINT8_MAX + 1, MOST_WORDS = 32, WORST_STATUS = 2 };

static struct {
    const char *name;
    int (*entry)(int argc, char **argv);
} tools[MOST_TOOLS];
static int tool_count;

static char *commands[MOST_COMMANDS];
static int command_count;
static int input_file;

// The sections that embed.h names, and what the first held at the start.
extern char data_start[] __asm__("__start_tool_data"), data_stop[] __asm__("__stop_tool_data");
extern char bss_start[] __asm__("__start_tool_bss"), bss_stop[] __asm__("__stop_tool_bss");
static char *fresh_data;

void commands_enrol(const char *name, int (*entry)(int argc, char **argv))
{
    REQUIRE(tool_count < MOST_TOOLS);
    tools[tool_count].name = name;
    tools[tool_count++].entry = entry;
}

// Unlike memcpy, it may cross the gaps that ASan leaves between variables. NULL gives zeros.
__attribute__((no_sanitize("address", "coverage"))) static void
copy_section(volatile char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from ? from[i] : 0;
}

static void start(void)
{
    SCRATCH(arena);
    FILE *list = fopen(arena_printf(&arena, "%s.commands", program_invocation_short_name), "r");
    REQUIRE(list);
    while (command_count < MOST_COMMANDS && fscanf(list, " %m[^\n]", &commands[command_count]) == 1)
        command_count++;
    fclose(list);
    pool_start(1);
    input_file = memfd_create("input", 0);
    fresh_data = malloc(data_stop - data_start);
    REQUIRE(command_count && input_file >= 0 && fresh_data);
    copy_section(fresh_data, data_start, data_stop - data_start);
}

static char *fill_in(Arena *arena, char *word, const void *bytes, size_t size)
{
    const char *place = strstr(word, "TEXT");
    if (place)
        return arena_printf(arena, "%.*s%.*s", (int)(place - word), word, (int)size,
                            (const char *)bytes);
    if (!(place = strstr(word, "FILE")))
        return word;
    REQUIRE(!ftruncate(input_file, 0) && pwrite(input_file, bytes, size, 0) == (ssize_t)size);
    const char *path = arena_printf(arena, "/proc/self/fd/%d", input_file),
               *extension = place + strlen("FILE");
    if (*extension) {
        const char *link = arena_printf(arena, "input-%d%s", input_file, extension);
        REQUIRE(!symlink(path, link) || errno == EEXIST);
        path = link;
    }
    return arena_printf(arena, "%.*s%s", (int)(place - word), word, path);
}

typedef struct {
    int count;
    char *words[MOST_WORDS + 1];
} Line;

static void *call(void *context)
{
    Line *line = context;
    int tool = 0;
    while (tool < tool_count && strcmp(tools[tool].name, line->words[0]) != 0)
        tool++;
    REQUIRE(tool < tool_count);
    copy_section(data_start, fresh_data, data_stop - data_start);
    copy_section(bss_start, NULL, bss_stop - bss_start);
    int status = tools[tool].entry(line->count, line->words);
    REQUIRE(status >= 0 && status <= WORST_STATUS && (!status || *error_text()));
    return NULL;
}

void commands_run(uint8_t choice, const void *bytes, size_t size)
{
    if (!command_count)
        start();
    SCRATCH(arena);
    char *text = arena_printf(&arena, "%s", commands[choice % command_count]);
    Line line = {0};
    while (text && line.count < MOST_WORDS)
        line.words[line.count++] = fill_in(&arena, strsep(&text, " "), bytes, size);
    // A new thread has its thread-local variables fresh too.
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, call, &line) && !pthread_join(thread, NULL));
}
