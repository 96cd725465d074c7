#include "tools/common/tool.h"

#include "lib/base/overwrite.h"
#include "tools/common/describe.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };
enum { MOST_OPTIONS = 64 };

static const char *tool_name = "psi";
static atomic_bool progress_shown;

static void clear_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

void tool_warn(const char *format, ...)
{
    char line[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    clear_progress();
    fprintf(stderr, "%s: %s\n", tool_name, line);
}

void tool_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    // With wrapping off, so that a line wider than the terminal can still be overwritten.
    fprintf(stderr, "\r\033[K\033[?7l%s: %s\033[?7h", tool_name, line);
    progress_shown = true;
}

int run_emit(Run *run, Record *record)
{
    TRY(options_note(run->tool->options, run->tool->name, record));
    if (run->job)
        job_await_turn(run->job);
    return writer_put(run->writer, record);
}

int run_skip(Run *run, bool accepted)
{
    tool_warn("%s", error_text());
    run->own_skips++;
    run->losses.skipped++;
    run->losses.accepted += accepted;
    return losses_note(&run->losses, error_text());
}

// Drawing a clip over the files that it came from would lose them.
static int protect_sources(const Record *record)
{
    SCRATCH(arena);
    char *rest = arena_printf(&arena, "%s", record_text(record, "joined", ""));
    NEED(rest);
    while (rest)
        TRY(overwrite_protect(strsep(&rest, "\n")));
    return overwrite_protect(record_text(record, "source", ""));
}

static int handle_record(Run *run, Record *record)
{
    const Tool *tool = run->tool;
    bool bypass = tool->first_parts_only && record_continues_clip(record);
    run->withheld = false;
    if (tool->kind == TOOL_SINK && run->output_path)
        TRY(protect_sources(record));
    if (!bypass && tool->each(run, record) < 0)
        return FAIL_IN("record '%s'", record_key(record));
    return tool->kind == TOOL_FILTER && !run->withheld ? run_emit(run, record) : 0;
}

static int handle_records(Run *run)
{
    SCOPED(record_clear) Record record = EMPTY_RECORD;
    int got = 0;
    while ((got = run->job ? job_next(run->job, &record) : reader_next(run->reader, &record)) > 0)
        TRY(handle_record(run, &record));
    return got;
}

// The other threads may be waiting for input that never comes, so a failure ends the process from
// here, once the records before it are written.
static void abandon(const Job *job)
{
    job_await_turn(job);
    tool_warn("%s", error_text());
    output_remove_drafts();
    _exit(EXIT_FAILED);
}

static void do_first_job(Job *job, void *context)
{
    Run *run = context;
    run->job = job;
    if (handle_records(run) < 0)
        abandon(job);
    run->job = NULL;
}

// If it cannot begin, as for want of memory, the threads that did go on without it.
static void do_other_job(Job *job, void *context)
{
    const Run *first = context;
    const Tool *tool = first->tool;
    Run run = {tool, first->options, .writer = first->writer, .job = job};
    if (tool->begin(&run) == 0 && (handle_records(&run) < 0 || (tool->end && tool->end(&run) < 0)))
        abandon(job);
    tool->release();
}

static int read_records(Run *run)
{
    SCOPED(reader_close)
    Reader *reader = reader_open(run->operand_count, run->operands, &run->losses);
    NEED(run->reader = reader);
    return run->jobs > 1 ? jobs_run(reader, run->jobs, do_first_job, do_other_job, run)
                         : handle_records(run);
}

static int protect_inputs(const Run *run)
{
    TRY(overwrite_protect("/dev/stdin"));
    for (int i = 0; i < run->operand_count; i++)
        TRY(overwrite_protect(run->operands[i]));
    for (const Option *option = run->options; option->type; option++)
        if (option->type == OPTION_PATH && option->given && !option->written)
            TRY(overwrite_protect(*(const char *const *)option->target));
    return 0;
}

static int work(Run *run)
{
    const Tool *tool = run->tool;
    TRY(protect_inputs(run));
    if (tool->begin)
        TRY(tool->begin(run));
    if (tool->kind == TOOL_FILTER || tool->kind == TOOL_SOURCE)
        NEED(run->writer = writer_open(run->output_path));
    TRY(tool->produce ? tool->produce(run) : read_records(run));
    if (tool->end)
        TRY(tool->end(run));
    return run->writer ? writer_finish(run->writer, &run->losses) : 0;
}

static int exit_status(const Run *run)
{
    if (losses_check(&run->losses) == 0)
        return EXIT_DONE;
    if (run->losses.skipped > run->own_skips)
        tool_warn("%s", error_text());
    return EXIT_FAILED;
}

static void stop(int number)
{
    output_remove_drafts();
    raise(number);
}

static void watch_signals(void)
{
    static const int FATAL[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    const struct sigaction once = {.sa_handler = stop, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(FATAL); i++) {
        struct sigaction before;
        sigaction(FATAL[i], NULL, &before);
        if (before.sa_handler != SIG_IGN || FATAL[i] == SIGPIPE) // nohup's choice stands
            sigaction(FATAL[i], &once, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); // so that the write fails and is reported
}

static int execute(Run *run)
{
    watch_signals();
    bool failed = work(run) < 0;
    clear_progress();
    if (failed)
        tool_warn("%s", error_text());
    return failed ? EXIT_FAILED : exit_status(run);
}

typedef struct {
    bool help, mdoc, version;
} Requests;

static void gather_options(Option *all, Run *run, Requests *requests)
{
    const Tool *tool = run->tool;
    const Option common[] = {
        {"output", OPTION_PATH, (void *)&run->output_path,
         tool->output_name ? tool->output_name : "FILE", NULL,
         tool->output_help ? tool->output_help
                           : "write to FILE, which appears only when it is whole",
         .letter = 'o', .written = true},
        {"help", OPTION_FLAG, &requests->help, .help = "show the options and exit", .letter = 'h'},
        {"help-mdoc", OPTION_FLAG, &requests->mdoc, .help = "show them as man page source"},
        {"version", OPTION_FLAG, &requests->version, .help = "show the version and exit"},
        {0},
    };
    for (const Option *option = tool->options; option->type; option++)
        *all++ = *option;
    memcpy(all, common, sizeof common);
}

static int answer(const Tool *tool, const Option *options, Requests requests)
{
    if (requests.help) {
        printf("Usage: %s [OPTION...] %s\n%s\n\n", tool->name,
               tool->operands ? tool->operands : "[STREAM...]", tool->summary);
        options_print_help(options);
        printf("\nSee %s(1) and psi(7).\n", tool->name);
    } else if (requests.mdoc) {
        options_print_mdoc(options);
    } else {
        printf("%s %s\n", tool->name, PSI_VERSION);
    }
    return fflush(stdout) ? EXIT_FAILED : EXIT_DONE;
}

static int check_usage(Run *run)
{
    const Tool *tool = run->tool;
    if (run->operand_count && tool->operands && !*tool->operands)
        return FAIL("unexpected argument '%s'", run->operands[0]);
    return tool->check ? tool->check(run) : 0;
}

int tool_main(const Tool *tool, int argc, char **argv)
{
    tool_name = tool->name;
    Run run = {.tool = tool, .operands = argv + 1};
    Requests requests = {0};
    Option options[MOST_OPTIONS];
    gather_options(options, &run, &requests);
    run.options = options;
    SCRATCH(arena);
    run.operand_count =
        options_spell_defaults(options, &arena) < 0 ? -1 : options_parse(options, argc, argv);

    int status = EXIT_USAGE;
    if (run.operand_count >= 0 && (requests.help || requests.mdoc || requests.version))
        status = answer(tool, options, requests);
    else if (run.operand_count < 0 || check_usage(&run) < 0)
        tool_warn("%s (see --help)", error_text());
    else
        status = execute(&run);

    if (tool->release)
        tool->release();
    writer_close(&run.writer);
    losses_free(&run.losses);
    options_free(options);
    return status;
}
