#include "lib/media/crew.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Short sources pass a long one until their share of the budget is spent. That share is small
// beside a decoder's memory, so that many files take little more than a few. Fields take memory
// too.
enum { JOBS_A_WORKER = 16, SHARES_A_BUDGET = 8, NOTE_BYTES = 4096 };

// What a worker has for the sink: a record, or else the error of a skipped input.
typedef struct Note {
    struct Note *next;
    Record record;
    const char *skipped;
    size_t bytes;
} Note;

typedef struct {
    Crew *crew;
    Arena arena;
    Source source;
    const char *key;
    Note *first, *last;
    bool done, failed;
    char *failure; // the error, if there was memory for it
} Job;

struct Crew {
    const ClipPlan *plan;
    const ClipSink *sink;
    Arena arena;
    pthread_t *workers;
    int worker_count;
    atomic_bool closing;

    pthread_mutex_t lock; // guards what follows, and each job's notes and `done`
    pthread_cond_t for_caller, for_workers;
    Job *jobs; // a ring
    int job_count;
    int64_t passed, begun, added; // counts of jobs
    double bytes, most_bytes;     // in notes
};

static Job *job_at(const Crew *crew, int64_t number)
{
    return &crew->jobs[number % crew->job_count];
}

static void note_free(Note *note)
{
    record_clear(&note->record);
    free(note);
}

// The job whose turn it is may always have one note waiting, or none could move.
static bool has_room(const Crew *crew, const Job *job, size_t bytes)
{
    return crew->bytes + (double)bytes <= crew->most_bytes ||
           (job == job_at(crew, crew->passed) && !job->first);
}

// Waits until there is room for a note, so that nothing is copied before then.
static bool reserve(Job *job, size_t bytes)
{
    Crew *crew = job->crew;
    pthread_mutex_lock(&crew->lock);
    while (!crew->closing && !has_room(crew, job, bytes))
        pthread_cond_wait(&crew->for_workers, &crew->lock);
    crew->bytes += (double)bytes;
    pthread_mutex_unlock(&crew->lock);
    return !crew->closing;
}

static int fill_note(Note *note, const Record *record)
{
    if (record)
        return record_copy(&note->record, record);
    return (note->skipped = arena_printf(&note->record.arena, "%s", error_text())) ? 0 : -1;
}

static int post(void *context, Record *record)
{
    Job *job = context;
    size_t bytes = NOTE_BYTES + (record ? array_bytes(&record_find(record, "frames")->array) : 0);
    if (!reserve(job, bytes))
        return ENOUGH_CLIPS;
    Note *note = malloc(sizeof *note);
    if (!note)
        return FAIL("out of memory");
    *note = (Note){.record = EMPTY_RECORD, .bytes = bytes};
    if (fill_note(note, record) < 0) {
        note_free(note);
        return -1;
    }
    pthread_mutex_lock(&job->crew->lock);
    *(job->first ? &job->last->next : &job->first) = note;
    job->last = note;
    pthread_cond_signal(&job->crew->for_caller);
    pthread_mutex_unlock(&job->crew->lock);
    return GO_ON;
}

static int post_skip(void *job)
{
    return post(job, NULL);
}

static void *work(void *context)
{
    Crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    while (!crew->closing) {
        if (crew->begun == crew->added) {
            pthread_cond_wait(&crew->for_workers, &crew->lock);
            continue;
        }
        Job *job = job_at(crew, crew->begun++);
        pthread_mutex_unlock(&crew->lock);
        ClipSink sink = {post, post_skip, job, &crew->closing};
        job->failed = clips_cut(crew->plan, &sink, &job->source, job->key) < 0;
        job->failure = job->failed ? arena_printf(&job->arena, "%s", error_text()) : NULL;
        pthread_mutex_lock(&crew->lock);
        job->done = true;
        pthread_cond_signal(&crew->for_caller);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

// Gives back the room of the note before, and waits for the job's next. NULL at the job's end.
static Note *next_note(Crew *crew, Job *job, size_t freed)
{
    pthread_mutex_lock(&crew->lock);
    crew->bytes -= (double)freed;
    pthread_cond_broadcast(&crew->for_workers);
    while (!job->first && !job->done)
        pthread_cond_wait(&crew->for_caller, &crew->lock);
    Note *note = job->first;
    if (note)
        job->first = note->next;
    else
        crew->passed++;
    pthread_mutex_unlock(&crew->lock);
    return note;
}

static int pass_on_job(Crew *crew)
{
    const ClipSink *sink = crew->sink;
    Job *job = job_at(crew, crew->passed);
    size_t freed = 0;
    for (Note *note = NULL; (note = next_note(crew, job, freed));) {
        if (note->skipped)
            error_set("%s", note->skipped);
        int status =
            note->skipped ? sink->skip(sink->context) : sink->emit(sink->context, &note->record);
        freed = note->bytes;
        note_free(note);
        if (status != GO_ON)
            return status;
    }
    return job->failed ? FAIL("%s", job->failure ? job->failure : "out of memory") : GO_ON;
}

static int copy_source(Job *job, const Source *source, const char *key)
{
    char **files = ARENA_NEW(&job->arena, char *, source->file_count);
    NEED(files);
    for (int i = 0; i < source->file_count; i++)
        NEED(files[i] = arena_printf(&job->arena, "%s", source->files[i]));
    job->source =
        (Source){arena_printf(&job->arena, "%s", source->name), files, source->file_count};
    job->key = arena_printf(&job->arena, "%s", key);
    return job->source.name && job->key ? 0 : -1;
}

int crew_add(Crew *crew, const Source *source, const char *key)
{
    int status = crew->added - crew->passed == crew->job_count ? pass_on_job(crew) : GO_ON;
    if (status != GO_ON)
        return status;
    Job *job = job_at(crew, crew->added);
    arena_free(&job->arena);
    *job = (Job){crew};
    TRY(copy_source(job, source, key));
    pthread_mutex_lock(&crew->lock);
    crew->added++;
    pthread_cond_broadcast(&crew->for_workers);
    pthread_mutex_unlock(&crew->lock);
    return GO_ON;
}

int crew_drain(Crew *crew)
{
    int status = GO_ON;
    while (status == GO_ON && crew->passed < crew->added)
        status = pass_on_job(crew);
    return status;
}

static int start(Crew *crew, int workers)
{
    NEED(crew->workers = ARENA_NEW(&crew->arena, pthread_t, workers));
    NEED(crew->jobs = ARENA_NEW(&crew->arena, Job, (size_t)workers * JOBS_A_WORKER));
    crew->job_count = workers * JOBS_A_WORKER;
    crew->most_bytes = workers * crew->plan->budget_mib * (1 << 20) / SHARES_A_BUDGET;
    for (; crew->worker_count < workers; crew->worker_count++) {
        int code = pthread_create(&crew->workers[crew->worker_count], NULL, work, crew);
        if (code)
            return FAIL("cannot start a thread: %s", strerror(code));
    }
    return 0;
}

Crew *crew_open(const ClipPlan *plan, const ClipSink *sink, int workers)
{
    Crew *crew = malloc(sizeof *crew);
    if (!crew) {
        error_set("out of memory");
        return NULL;
    }
    *crew = (Crew){plan, sink, .lock = PTHREAD_MUTEX_INITIALIZER,
                   .for_caller = PTHREAD_COND_INITIALIZER, .for_workers = PTHREAD_COND_INITIALIZER};
    if (start(crew, workers) < 0)
        crew_close(&crew);
    return crew;
}

void crew_close(Crew **handle)
{
    Crew *crew = *handle;
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->closing = true;
    pthread_cond_broadcast(&crew->for_workers);
    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < crew->worker_count; i++)
        pthread_join(crew->workers[i], NULL);
    for (Job *job = crew->jobs; job < crew->jobs + crew->job_count; job++) {
        for (Note *note = NULL; (note = job->first); note_free(note))
            job->first = note->next;
        arena_free(&job->arena);
    }
    arena_free(&crew->arena);
    free(crew);
    *handle = NULL;
}
