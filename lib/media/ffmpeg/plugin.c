// The plug-in behind lib/media/video.h, for all that FFmpeg reads.
#include "lib/media/decoder.h"
#include "lib/media/display.h"
#include "lib/media/movie.h"
#include "lib/media/shot.h"

static const char DEINTERLACE[] = "bwdif=mode=send_frame:deint=interlaced";
enum { LEAST_INTERLACED_SIDE = 8, FALLBACK_RATE = 25 };

struct Movie {
    Decoder decoder;
    AVFrame *decoded; // the next frame, if it has data
    FilterGraph deinterlacer;
    AVFrame *frame; // the current one
    int64_t frames;
    double time, step; // of the current frame, and since the one before
    double origin;     // the timestamp, in seconds, that stands for time 0; NaN until one is seen
    Orientation orientation;
    Display display;
    bool find_cuts;
    CutDetector shot;
};

static int start(Movie *movie, const char *path, int threads)
{
    movie->decoder.show_pictures = true;
    TRY(decoder_open(&movie->decoder, path, threads));
    movie->decoded = av_frame_alloc();
    movie->frame = av_frame_alloc();
    if (!movie->decoded || !movie->frame)
        return FAIL("out of memory");
    const Container *container = &movie->decoder.container;
    AVRational rate = av_guess_frame_rate(container->format, container->stream, NULL);
    movie->step = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1.0 / FALLBACK_RATE;
    movie->origin = NAN;
    movie->display.threads = container->pictures ? 1 : threads;
    return 0;
}

static void movie_close(Movie *movie)
{
    display_close(&movie->display);
    filter_close(&movie->deinterlacer);
    av_frame_free(&movie->frame);
    av_frame_free(&movie->decoded);
    decoder_close(&movie->decoder);
    free(movie);
}

static Movie *movie_open(const char *path, int threads, bool find_cuts)
{
    Movie *movie = allocate_zeroed(sizeof *movie);
    if (!movie)
        return NULL;
    movie->find_cuts = find_cuts;
    if (start(movie, path, threads) == 0)
        return movie;
    movie_close(movie);
    return NULL;
}

static double movie_duration(const Movie *movie)
{
    const Container *container = &movie->decoder.container;
    int64_t ticks = container->format->duration;
    return container->pictures || ticks < 0 ? 0 : (double)ticks / AV_TIME_BASE;
}

static bool is_interlaced(const Movie *movie, const AVFrame *frame)
{
    // In a PNG the flag tells the order of its bytes, not that rows differ in time.
    enum AVCodecID codec = movie->decoder.container.stream->codecpar->codec_id;
    if (codec == AV_CODEC_ID_PNG || codec == AV_CODEC_ID_APNG ||
        FFMIN(frame->width, frame->height) < LEAST_INTERLACED_SIDE)
        return false;
#ifdef AV_FRAME_FLAG_INTERLACED
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
    return frame->interlaced_frame;
#endif
}

// Gives the deinterlacer the waiting frame. When there is none that fits, it gives up the last
// one that it holds, and closes. 1 if that made a new current frame.
static int deinterlace(Movie *movie)
{
    FilterGraph *filter = &movie->deinterlacer;
    bool fits = filter_accepts(filter, movie->decoded);
    movie->decoded->pts = movie->decoder.frames; // it drops a frame that has none
    TRY(filter_push(filter, fits ? movie->decoded : NULL));
    int got = filter_pull(filter, movie->frame);
    if (fits)
        av_frame_unref(movie->decoded);
    else
        filter_close(filter);
    return got;
}

static int next_progressive(Movie *movie)
{
    AVFrame *decoded = movie->decoded;
    int got = 0;
    while (got == 0) {
        int waiting = decoded->buf[0] ? 1 : decoder_next(&movie->decoder, decoded);
        TRY(waiting);
        if (waiting && !movie->deinterlacer.graph && is_interlaced(movie, decoded))
            TRY(filter_open(&movie->deinterlacer, decoded, DEINTERLACE, movie->display.threads));
        if (!movie->deinterlacer.graph) {
            av_frame_unref(movie->frame);
            av_frame_move_ref(movie->frame, decoded);
            return waiting;
        }
        got = deinterlace(movie);
    }
    return got;
}

// A frame whose timestamp is missing or runs backwards comes one step after the frame before.
static void advance_clock(Movie *movie)
{
    int64_t ticks = movie->frame->best_effort_timestamp;
    AVRational tick = movie->decoder.container.stream->time_base;
    double stamp = ticks == AV_NOPTS_VALUE ? NAN : (double)ticks * tick.num / tick.den;
    if (stamp - movie->origin > movie->time) {
        movie->step = stamp - movie->origin - movie->time;
        movie->time = stamp - movie->origin;
    } else {
        movie->time += movie->frames ? movie->step : 0;
        movie->origin = stamp - movie->time;
    }
    movie->frames++;
}

static int movie_next(Movie *movie, FrameInfo *info)
{
    int got = next_progressive(movie);
    if (got <= 0)
        return got;
    advance_clock(movie);
    const Container *container = &movie->decoder.container;
    AVFrame *frame = movie->frame;
    *info = (FrameInfo){.time = movie->time,
                        .duration = container->still ? 0 : movie->step,
                        .cut = movie->find_cuts && shot_is_cut(&movie->shot, frame)};
    display_find_orientation(container->stream, frame, &movie->orientation);
    AVRational aspect = av_guess_sample_aspect_ratio(container->format, container->stream, frame);
    if (container->pictures) // there it is a ratio of printing resolutions
        aspect.num = 0;
    TRY(display_size(frame, aspect, movie->orientation, &info->size));
    return 1;
}

static int movie_draw(Movie *movie, Size size, uint8_t *rgb)
{
    return display_draw(&movie->display, movie->frame, movie->orientation, size, rgb);
}

__attribute__((visibility("default"))) const MoviePlugin psi_ffmpeg = {
    movie_open, movie_duration, movie_next, movie_draw, movie_close, error_text};
