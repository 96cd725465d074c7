#include "lib/stream/codec.h"
#include "lib/stream/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    BUFFER_BYTES = 1 << 18,
    FRAME_START_BYTES = 5, // the magic number and the descriptor
    CHECKSUM_BIT = 4,      // in the descriptor
};

struct Reader {
    char *const *paths;
    int remaining;
    Losses *losses;
    ZSTD_DCtx *zstd;

    const char *name; // of the open file, or NULL between files
    int descriptor;
    bool regular;  // it is a file, and no pipe
    bool began;    // the file has had a header
    bool open;     // and that header has had no end marker
    int64_t count; // records since the header

    ZSTD_inBuffer in;
    Packed *packed; // or NULL
    uint8_t *body;  // the current record, uncompressed; its arrays point here
    size_t size, capacity;
    uint8_t buffer[BUFFER_BYTES];
};

// Reads until `wanted` bytes are buffered. 0 if the file ends first.
static int fill(Reader *reader, size_t wanted)
{
    ZSTD_inBuffer *in = &reader->in;
    while (in->size - in->pos < wanted) {
        memmove(reader->buffer, reader->buffer + in->pos, in->size - in->pos);
        *in = (ZSTD_inBuffer){reader->buffer, in->size - in->pos, 0};
        ssize_t got = read(reader->descriptor, reader->buffer + in->size, BUFFER_BYTES - in->size);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return FAIL("%s", strerror(errno));
        in->size += got > 0 ? (size_t)got : 0;
    }
    return 1;
}

static int need_bytes(Reader *reader, size_t wanted)
{
    int filled = fill(reader, wanted);
    return filled ? filled : FAIL("the stream is cut short inside a record");
}

static int read_frame(Reader *reader)
{
    TRY(need_bytes(reader, FRAME_START_BYTES));
    const uint8_t *start = reader->buffer + reader->in.pos;
    uint32_t magic = 0;
    memcpy(&magic, start, sizeof magic);
    if (magic != ZSTD_MAGICNUMBER)
        return reader->began ? FAIL("the stream is corrupt: no zstd frame where one should begin")
                             : FAIL("not a psi stream; psi-decode makes one from pictures");
    if (!(start[sizeof magic] & CHECKSUM_BIT))
        return FAIL("the stream is corrupt: a zstd frame has no checksum");
    for (;;) {
        TRY(list_reserve(&reader->body, &reader->capacity, reader->size + BUFFER_BYTES, 1));
        ZSTD_outBuffer out = {reader->body + reader->size, BUFFER_BYTES, 0};
        size_t before = reader->in.pos;
        size_t more = ZSTD_decompressStream(reader->zstd, &out, &reader->in);
        if (ZSTD_isError(more))
            return FAIL("the stream is corrupt: %s", ZSTD_getErrorName(more));
        reader->size += out.pos;
        if (reader->packed)
            TRY(packed_append(reader->packed, reader->buffer + before, reader->in.pos - before));
        if (reader->size > LIMIT_RECORD_BYTES)
            return FAIL("a record is past the limit of %d MiB", LIMIT_RECORD_BYTES >> 20);
        if (!more)
            return 0;
        if (out.pos < out.size)
            TRY(need_bytes(reader, 1));
    }
}

// Reads a record or a marker. 0 if the file ends cleanly before one.
static int read_map(Reader *reader, Record *record)
{
    record_clear(record);
    int whole = fill(reader, 1);
    if (whole <= 0)
        return whole;
    Guard guard = {0};
    reader->size = 0;
    if (reader->packed) {
        reader->packed->size = 0;
        reader->packed->compact = reader->regular;
    }
    do {
        TRY(read_frame(reader));
        TRY(whole = guard_scan(&guard, reader->body, reader->size));
    } while (!whole);
    TRY(codec_unpack(record, reader->body, reader->size));
    return 1;
}

static int take_header(Reader *reader, const Record *header)
{
    if (reader->open)
        return FAIL("a stream begins inside another that has no end marker");
    int64_t version = record_int(header, "version", 0);
    if (version < 1 || version > STREAM_VERSION)
        return FAIL("the stream has format version %" PRId64 "; this release reads 1 to %d",
                    version, STREAM_VERSION);
    reader->began = reader->open = true;
    reader->count = 0;
    return 0;
}

static int take_end(Reader *reader, const Record *marker)
{
    int64_t written = record_int(marker, "records", -1);
    if (written != reader->count)
        return FAIL("the end marker counts %" PRId64 " records, but %" PRId64 " arrived", written,
                    reader->count);
    int64_t skipped = record_int(marker, "skipped", 0);
    int64_t accepted = record_int(marker, "accepted", 0);
    if (accepted < 0 || accepted > skipped || skipped > INT32_MAX)
        return FAIL("the end marker's count of skipped inputs is out of range");
    reader->losses->skipped += skipped;
    reader->losses->accepted += accepted;
    const Value *causes = record_find(marker, "causes");
    if (causes && causes->type == VALUE_LIST)
        for (const Item *item = causes->first; item; item = item->next)
            if (item->value.type == VALUE_TEXT)
                TRY(losses_note(reader->losses, item->value.text));
    reader->open = false;
    return 0;
}

static int next_in_file(Reader *reader, Record *record)
{
    int got = 0;
    while ((got = read_map(reader, record)) > 0) {
        const char *marker = record_text(record, "psi", "");
        if (!strcmp(marker, "begin")) {
            TRY(take_header(reader, record));
        } else if (!reader->open) {
            return FAIL("not a psi stream: a record comes before any header");
        } else if (!strcmp(marker, "end")) {
            TRY(take_end(reader, record));
        } else if (!record_text(record, "key", NULL)) {
            return FAIL("record %" PRId64 " has no text field 'key'", reader->count + 1);
        } else {
            reader->count++;
            return 1;
        }
    }
    TRY(got);
    if (!reader->began)
        return FAIL("the input is empty");
    if (reader->open)
        return FAIL("the stream has no end marker: it was cut, or an earlier tool failed");
    return 0;
}

static int open_file(Reader *reader)
{
    const char *path = *reader->paths++;
    reader->remaining--;
    bool standard = !strcmp(path, "-");
    if (standard && isatty(STDIN_FILENO))
        return FAIL("standard input is a terminal; name a stream or pipe one in");
    reader->descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (reader->descriptor < 0)
        return FAIL_ERRNO("%s", path);
    reader->name = standard ? "standard input" : path;
    struct stat status;
    reader->regular = fstat(reader->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    reader->began = false;
    return 0;
}

static void close_file(Reader *reader)
{
    if (reader->name && reader->descriptor != STDIN_FILENO)
        close(reader->descriptor);
    reader->name = NULL;
}

int reader_next(Reader *reader, Record *record)
{
    while (reader->name || reader->remaining) {
        if (!reader->name)
            TRY(open_file(reader));
        int got = next_in_file(reader, record);
        if (got)
            return got > 0 ? 1 : FAIL_IN("%s", reader->name);
        close_file(reader);
    }
    return 0;
}

Reader *reader_open(int count, char *const *paths, Losses *losses)
{
    static char *const STANDARD_INPUT[] = {"-"};
    Reader *reader = calloc(1, sizeof *reader);
    if (!reader || !(reader->zstd = ZSTD_createDCtx())) {
        free(reader);
        error_set("out of memory");
        return NULL;
    }
    reader->paths = count ? paths : STANDARD_INPUT;
    reader->remaining = count ? count : 1;
    reader->losses = losses;
    return reader;
}

void reader_keep_packed(Reader *reader, Packed *packed)
{
    reader->packed = packed;
}

void reader_close(Reader **reader)
{
    if (!*reader)
        return;
    close_file(*reader);
    ZSTD_freeDCtx((*reader)->zstd);
    free((*reader)->body);
    free(*reader);
    *reader = NULL;
}
