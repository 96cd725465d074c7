#include "lib/media/video.h"

#include "lib/base/installed.h"
#include "lib/media/movie.h"
#include "lib/media/picture.h"

#include <stdlib.h>

// A movie, or else a picture.
struct Video {
    const MoviePlugin *ffmpeg;
    Movie *movie;
    Arena arena;
    Array picture;
    bool shown; // the picture has been the current frame
};

static int with_cause(const Video *video, int status)
{
    return status < 0 ? FAIL("%s", video->ffmpeg->error_text()) : status;
}

static int start(Video *video, const char *path, int threads, bool find_cuts)
{
    int got = picture_read(path, &video->arena, &video->picture);
    if (got)
        return got;
    if (!(video->ffmpeg = installed_symbol("lib/psi/libpsi-ffmpeg.so", "psi_ffmpeg")))
        return FAIL_IN("videos need FFmpeg");
    video->movie = video->ffmpeg->open(path, threads, find_cuts);
    return with_cause(video, video->movie ? 0 : -1);
}

Video *video_open(const char *path, int threads, bool find_cuts)
{
    Video *video = allocate_zeroed(sizeof *video);
    if (video && start(video, path, threads, find_cuts) < 0)
        video_close(&video);
    return video;
}

double video_duration(const Video *video)
{
    return video->movie ? video->ffmpeg->duration(video->movie) : 0;
}

int video_next(Video *video, FrameInfo *info)
{
    if (video->movie)
        return with_cause(video, video->ffmpeg->next(video->movie, info));
    if (video->shown)
        return 0;
    video->shown = true;
    *info = (FrameInfo){.size = {video->picture.shape[1], video->picture.shape[0]}};
    return 1;
}

int video_draw(Video *video, Size size, uint8_t *rgb)
{
    return video->movie ? with_cause(video, video->ffmpeg->draw(video->movie, size, rgb))
                        : picture_scale(&video->picture, size, rgb);
}

void video_close(Video **video)
{
    if (!*video)
        return;
    if ((*video)->movie)
        (*video)->ffmpeg->close((*video)->movie);
    arena_free(&(*video)->arena);
    free(*video);
    *video = NULL;
}
