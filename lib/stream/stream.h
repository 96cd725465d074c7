// Reading and writing streams of records. psi(5) is the format.
#pragma once

#include "lib/base/output.h"
#include "lib/stream/record.h"

enum { STREAM_VERSION = 1 };

// The inputs that were skipped on the way to a stream, as its end marker lists them.
// Start from a zeroed Losses.
typedef struct {
    Arena arena;
    Value causes; // a list of text, each "file: cause"; only the first few thousand are kept
    int64_t skipped;
    int64_t accepted; // how many of those the user chose to do without
} Losses;

MUST_CHECK int losses_note(Losses *losses, const char *cause);
void losses_free(Losses *losses);

typedef struct Reader Reader;

// Reads the named files in turn; none, or "-", is standard input. Adds what their end markers
// list to `losses`.
Reader *reader_open(int count, char *const *paths, Losses *losses);
// Replaces `record` with the next one. 1 for a record, 0 at the proper end, -1 on failure.
// Its arrays may point into the reader, so they last only until the next call.
MUST_CHECK int reader_next(Reader *reader, Record *record);
void reader_close(Reader **reader);

typedef struct Writer Writer;

// NULL or "-" is standard output.
Writer *writer_open(const char *path);
MUST_CHECK int writer_put(Writer *writer, const Record *record);
// Writes the end marker and gives the file its name. Without this call the stream stays invalid.
MUST_CHECK int writer_finish(Writer *writer, const Losses *losses);
void writer_close(Writer **writer);
