#include "lib/media/display.h"

#include "lib/base/vectorised.h"
#include "lib/media/container.h"

#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <math.h>

static const int32_t *find_matrix(const AVStream *stream, const AVFrame *frame)
{
    const AVFrameSideData *own = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (own)
        return (const int32_t *)own->data;
#if LIBAVFORMAT_VERSION_MAJOR < 61 // since FFmpeg 7, decoders copy the stream's to each frame
    return (const int32_t *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#else
    (void)stream;
    return NULL;
#endif
}

void display_find_orientation(const AVStream *stream, const AVFrame *frame,
                              Orientation *orientation)
{
    const int32_t *matrix = find_matrix(stream, frame);
    if (!matrix)
        return;
    // The stored point (x, y) is shown at (a x + c y, b x + d y).
    double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    *orientation =
        fabs(b) > fabs(a) ? (Orientation){true, c < 0, b < 0} : (Orientation){false, a < 0, d < 0};
}

static Size transposed_if(bool transpose, Size size)
{
    return transpose ? (Size){size.height, size.width} : size;
}

int display_size(const AVFrame *frame, AVRational aspect, Orientation orientation, Size *size)
{
    int64_t width = frame->width;
    if (aspect.num > 0 && aspect.den > 0)
        width = FFMAX(1, av_rescale(width, aspect.num, aspect.den));
    TRY(picture_check_size(width, frame->height));
    *size = transposed_if(orientation.transpose, (Size){(int)width, frame->height});
    return 0;
}

static const char *matrix_name(const AVFrame *frame)
{
    switch (frame->colorspace) {
    case AVCOL_SPC_BT709:
        return "bt709";
    case AVCOL_SPC_FCC:
        return "fcc";
    case AVCOL_SPC_SMPTE240M:
        return "smpte240m";
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
        return "bt2020";
    default:
        return tone_is_hdr(frame) ? "bt2020" : "bt601";
    }
}

static void write_chain(char *chain, const AVFrame *frame, Orientation orientation, Size size)
{
    Size stored = transposed_if(orientation.transpose, size);
    snprintf(chain, CHAIN_SIZE,
             "scale=%d:%d:flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp"
             ":in_color_matrix=%s:in_range=%s",
             stored.width, stored.height, matrix_name(frame),
             frame->color_range == AVCOL_RANGE_JPEG ? "pc" : "auto");
    // swscale's quick way from YUV to packed RGB is up to three levels dark. Its exact way takes
    // half the time when it ends in planes.
    bool planes = av_pix_fmt_desc_get(frame->format)->log2_chroma_w > 0;
    av_strlcatf(chain, CHAIN_SIZE, ",format=%s%s%s%s",
                tone_is_hdr(frame) ? "gbrp16le"
                : planes           ? "gbrp"
                                   : "rgb24",
                orientation.transpose ? ",transpose=cclock_flip" : "",
                orientation.mirror ? ",hflip" : "", orientation.flip ? ",vflip" : "");
}

static int prepare(Display *display, const AVFrame *frame, Orientation orientation, Size size)
{
    char chain[CHAIN_SIZE];
    write_chain(chain, frame, orientation, size);
    if (filter_accepts(&display->filter, frame) && !strcmp(chain, display->chain))
        return 0;
    memcpy(display->chain, chain, sizeof chain);
    return filter_open(&display->filter, frame, chain, display->threads);
}

VECTORISED static void interleave(const AVFrame *planes, uint8_t *restrict rgb)
{
    size_t width = planes->width;
    for (ptrdiff_t y = 0; y < planes->height; y++, rgb += 3 * width) {
        const uint8_t *green = planes->data[0] + y * planes->linesize[0];
        const uint8_t *blue = planes->data[1] + y * planes->linesize[1];
        const uint8_t *red = planes->data[2] + y * planes->linesize[2];
        for (size_t x = 0; x < width; x++) {
            rgb[3 * x] = red[x];
            rgb[3 * x + 1] = green[x];
            rgb[3 * x + 2] = blue[x];
        }
    }
}

int display_draw(Display *display, AVFrame *frame, Orientation orientation, Size size, uint8_t *rgb)
{
    TRY(prepare(display, frame, orientation, size));
    TRY(filter_push(&display->filter, frame));
    SCOPED(av_frame_free) AVFrame *shown = av_frame_alloc();
    if (!shown)
        return FAIL("out of memory");
    int got = filter_pull(&display->filter, shown);
    if (got <= 0)
        return got < 0 ? -1 : FAIL("cannot convert its frames");
    int row = 3 * size.width;
    if (tone_is_hdr(frame))
        tone_map(&display->tone, frame, shown, rgb);
    else if (shown->format == AV_PIX_FMT_GBRP)
        interleave(shown, rgb);
    else
        av_image_copy_plane(rgb, row, shown->data[0], shown->linesize[0], row, size.height);
    return 0;
}

void display_close(Display *display)
{
    filter_close(&display->filter);
}
