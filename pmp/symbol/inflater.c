#include "pmp/symbol/inflater.h"

#include "collapse/base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define ZLIB_CONST
#include <zlib.h>

enum { MAX_RATIO = 1032, ZLIB_HEADER_SIZE = 2, STEP = 256 << 10, HUGE_PAGE_SIZE = 2 << 20 };

struct inflater {
    z_stream stream; // the helper's while it works
    uint8_t *content;
    uint64_t size, goal;
    pthread_t helper;
    bool has_helper;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t progress;
    uint64_t ready;
    bool is_helper_working, is_damaged;
};

struct inflater *inflater_create(struct bytes packed, uint64_t size)
{
    if (packed.size <= ZLIB_HEADER_SIZE || packed.size > UINT32_MAX ||
        size / MAX_RATIO > packed.size)
        return NULL;
    struct inflater *inflater = mem_zeroed(1, sizeof(*inflater));
    *inflater = (struct inflater){
        .stream = {.next_in = packed.data + ZLIB_HEADER_SIZE,
                   .avail_in = packed.size - ZLIB_HEADER_SIZE},
        .content = mem_resize(NULL, size, 1),
        .size = size,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .progress = PTHREAD_COND_INITIALIZER,
    };
    // The checksum is at the end, which is seldom reached, so it is not worked out either.
    inflater->is_damaged = inflateInit2(&inflater->stream, -MAX_WBITS) != Z_OK;
    size_t skipped = -(uintptr_t)inflater->content % HUGE_PAGE_SIZE;
    if (size > skipped + HUGE_PAGE_SIZE)
        madvise(inflater->content + skipped, size - skipped, MADV_HUGEPAGE);
    return inflater;
}

static void join_helper(struct inflater *inflater)
{
    if (inflater->has_helper)
        pthread_join(inflater->helper, NULL);
    inflater->has_helper = false;
}

void inflater_destroy(struct inflater *inflater)
{
    if (!inflater)
        return;
    join_helper(inflater);
    inflateEnd(&inflater->stream);
    free(inflater->content);
    free(inflater);
}

static bool is_short_of(const struct inflater *inflater, uint64_t size)
{
    return inflater->ready < size && inflater->ready < inflater->size && !inflater->is_damaged;
}

// Called with the lock held, which it gives up meanwhile.
static void take_step(struct inflater *inflater)
{
    z_stream *stream = &inflater->stream;
    uint64_t room = inflater->size - inflater->ready;
    stream->next_out = inflater->content + inflater->ready;
    stream->avail_out = room < STEP ? room : STEP;
    pthread_mutex_unlock(&inflater->lock);
    int result = inflate(stream, Z_SYNC_FLUSH);
    pthread_mutex_lock(&inflater->lock);
    inflater->is_damaged = (result != Z_OK && result != Z_STREAM_END) || stream->avail_out;
    if (!inflater->is_damaged)
        inflater->ready = stream->total_out;
    pthread_cond_signal(&inflater->progress);
}

struct bytes inflater_reach(struct inflater *inflater, uint64_t size)
{
    pthread_mutex_lock(&inflater->lock);
    while (is_short_of(inflater, size)) {
        if (inflater->is_helper_working)
            pthread_cond_wait(&inflater->progress, &inflater->lock);
        else
            take_step(inflater);
    }
    struct bytes ready = {inflater->content, inflater->ready};
    pthread_mutex_unlock(&inflater->lock);
    return ready;
}

static void *help(void *argument)
{
    struct inflater *inflater = argument;
    pthread_mutex_lock(&inflater->lock);
    while (is_short_of(inflater, inflater->goal))
        take_step(inflater);
    inflater->is_helper_working = false;
    pthread_cond_signal(&inflater->progress);
    pthread_mutex_unlock(&inflater->lock);
    return NULL;
}

void inflater_read_ahead(struct inflater *inflater, uint64_t size)
{
    join_helper(inflater);
    if (!is_short_of(inflater, size))
        return;
    pthread_mutex_lock(&inflater->lock);
    inflater->goal = size;
    inflater->has_helper = pthread_create(&inflater->helper, NULL, help, inflater) == 0;
    inflater->is_helper_working = inflater->has_helper;
    pthread_mutex_unlock(&inflater->lock);
}
