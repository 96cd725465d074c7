#include "lib/media/video.h"

#include "lib/media/decoder.h"
#include "lib/media/display.h"
#include "lib/media/shot.h"

static const char DEINTERLACE[] = "bwdif=mode=send_frame:deint=interlaced";
enum { LEAST_INTERLACED_SIDE = 8, FALLBACK_RATE = 25 };

struct Video {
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

static int start(Video *video, const char *path, int threads)
{
    video->decoder.show_pictures = true;
    TRY(decoder_open(&video->decoder, path, threads));
    video->decoded = av_frame_alloc();
    video->frame = av_frame_alloc();
    if (!video->decoded || !video->frame)
        return FAIL("out of memory");
    const Container *container = &video->decoder.container;
    AVRational rate = av_guess_frame_rate(container->format, container->stream, NULL);
    video->step = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1.0 / FALLBACK_RATE;
    video->origin = NAN;
    video->display.threads = container->pictures ? 1 : threads;
    return 0;
}

Video *video_open(const char *path, int threads, bool find_cuts)
{
    Video *video = allocate_zeroed(sizeof *video);
    if (video && start(video, path, threads) < 0)
        video_close(&video);
    if (video)
        video->find_cuts = find_cuts;
    return video;
}

double video_duration(const Video *video)
{
    const Container *container = &video->decoder.container;
    int64_t ticks = container->format->duration;
    return container->pictures || ticks < 0 ? 0 : (double)ticks / AV_TIME_BASE;
}

static bool is_interlaced(const Video *video, const AVFrame *frame)
{
    // In a PNG the flag tells the order of its bytes, not that rows differ in time.
    enum AVCodecID codec = video->decoder.container.stream->codecpar->codec_id;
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
static int deinterlace(Video *video)
{
    FilterGraph *filter = &video->deinterlacer;
    bool fits = filter_accepts(filter, video->decoded);
    video->decoded->pts = video->decoder.frames; // it drops a frame that has none
    TRY(filter_push(filter, fits ? video->decoded : NULL));
    int got = filter_pull(filter, video->frame);
    if (fits)
        av_frame_unref(video->decoded);
    else
        filter_close(filter);
    return got;
}

static int next_progressive(Video *video)
{
    AVFrame *decoded = video->decoded;
    int got = 0;
    while (got == 0) {
        int waiting = decoded->buf[0] ? 1 : decoder_next(&video->decoder, decoded);
        TRY(waiting);
        if (waiting && !video->deinterlacer.graph && is_interlaced(video, decoded))
            TRY(filter_open(&video->deinterlacer, decoded, DEINTERLACE, video->display.threads));
        if (!video->deinterlacer.graph) {
            av_frame_unref(video->frame);
            av_frame_move_ref(video->frame, decoded);
            return waiting;
        }
        got = deinterlace(video);
    }
    return got;
}

// A frame whose timestamp is missing or runs backwards comes one step after the frame before.
static void advance_clock(Video *video)
{
    int64_t ticks = video->frame->best_effort_timestamp;
    AVRational tick = video->decoder.container.stream->time_base;
    double stamp = ticks == AV_NOPTS_VALUE ? NAN : (double)ticks * tick.num / tick.den;
    if (stamp - video->origin > video->time) {
        video->step = stamp - video->origin - video->time;
        video->time = stamp - video->origin;
    } else {
        video->time += video->frames ? video->step : 0;
        video->origin = stamp - video->time;
    }
    video->frames++;
}

int video_next(Video *video, FrameInfo *info)
{
    int got = next_progressive(video);
    if (got <= 0)
        return got;
    advance_clock(video);
    const Container *container = &video->decoder.container;
    AVFrame *frame = video->frame;
    *info = (FrameInfo){.time = video->time,
                        .duration = container->still ? 0 : video->step,
                        .cut = video->find_cuts && shot_is_cut(&video->shot, frame)};
    display_find_orientation(container->stream, frame, &video->orientation);
    AVRational aspect = av_guess_sample_aspect_ratio(container->format, container->stream, frame);
    if (container->pictures) // there it is a ratio of printing resolutions
        aspect.num = 0;
    TRY(display_size(frame, aspect, video->orientation, &info->size));
    return 1;
}

int video_draw(Video *video, Size size, uint8_t *rgb)
{
    return display_draw(&video->display, video->frame, video->orientation, size, rgb);
}

void video_close(Video **video)
{
    if (!*video)
        return;
    display_close(&(*video)->display);
    filter_close(&(*video)->deinterlacer);
    av_frame_free(&(*video)->frame);
    av_frame_free(&(*video)->decoded);
    decoder_close(&(*video)->decoder);
    free(*video);
    *video = NULL;
}
