#include "lib/media/ending.h"

#include <libavutil/imgutils.h>

static bool index_passes_end(AVStream *video, int64_t size)
{
    int count = avformat_index_get_entries_count(video);
    return count > 0 && avformat_index_get_entry(video, count - 1)->pos >= size;
}

// A GIF ends in a semicolon, or else in the zero that closes a frame, which strchr finds too.
static bool gif_is_short(AVIOContext *bytes, int64_t size)
{
    return avio_seek(bytes, size - 1, SEEK_SET) >= 0 && !strchr(";\n", avio_r8(bytes));
}

// An AVI states its length after its first four bytes, unless it was written to a pipe.
static bool avi_is_short(AVIOContext *bytes, int64_t size)
{
    enum { LENGTH_AT = 4, BODY_AT = 8 };
    int64_t length = avio_seek(bytes, LENGTH_AT, SEEK_SET) < 0 ? 0 : avio_rl32(bytes);
    return length != UINT32_MAX && BODY_AT + length > size;
}

// A transport stream is whole packets of 188 bytes, or 192 or 204 with extras.
static bool transport_stream_is_short(int64_t size)
{
    return size % 188 && size % 192 && size % 204;
}

// YUV4MPEG is a line, then for each frame a line and the pixels.
static bool y4m_is_short(AVIOContext *bytes, const AVCodecParameters *codec, int64_t size)
{
    int64_t pixels = av_image_get_buffer_size(codec->format, codec->width, codec->height, 1);
    return avio_seek(bytes, size - pixels - 1, SEEK_SET) >= 0 && avio_r8(bytes) != '\n';
}

bool ending_is_missing(const AVFormatContext *format, AVStream *video)
{
    const char *kind = format->iformat->name;
    AVIOContext *bytes = format->pb;
    if (!bytes->seekable)
        return false;
    int64_t size = avio_size(bytes);
    return index_passes_end(video, size) || (!strcmp(kind, "gif") && gif_is_short(bytes, size)) ||
           (!strcmp(kind, "avi") && avi_is_short(bytes, size)) ||
           (!strcmp(kind, "mpegts") && transport_stream_is_short(size)) ||
           (!strcmp(kind, "yuv4mpegpipe") && y4m_is_short(bytes, video->codecpar, size));
}
