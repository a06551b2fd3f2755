#include "pmp/watch/stall_news.h"

#include "collapse/base/clock.h"

#include <sys/param.h>

static const int64_t settled_after_ns = NS_PER_S, lasting_after_ns = 5 * NS_PER_S;
// As the samples before it are forgotten, an old stretch may come to look unusual.
static const int64_t stale_after_ns = 4 * NS_PER_S;

void stall_news_deinit(struct stall_news *news)
{
    vec_deinit(&news->told);
}

// A thread is in one stall at a time, though the next may overlap by way of its other threads.
static struct told_stall *find_told(const struct stall_news *news, const struct stall *stall,
                                    int64_t origin_ns)
{
    int64_t start_ns = origin_ns + stall->start_ns, end_ns = origin_ns + stall->end_ns;
    vec_each(told, &news->told) {
        int64_t shared_ns = MIN(end_ns, told->end_ns) - MAX(start_ns, told->start_ns);
        if (told->kind == stall->kind && stall_holds_up(stall, told->pid, told->tid) &&
            2 * shared_ns > MIN(end_ns - start_ns, told->end_ns - told->start_ns))
            return told;
    }
    return NULL;
}

static bool is_news(struct stall_news *news, struct stall *stall, int64_t origin_ns, int64_t now_ns,
                    bool is_last)
{
    int64_t start_ns = origin_ns + stall->start_ns, end_ns = origin_ns + stall->end_ns;
    bool is_over = !stall->is_ongoing && (is_last || now_ns - end_ns >= settled_after_ns);
    struct told_stall *told = find_told(news, stall, origin_ns);
    if (told) {
        bool has_ended = told->lasts && is_over;
        told->end_ns = MAX(told->end_ns, end_ns);
        told->lasts &= !is_over;
        stall->start_ns = MIN(start_ns, told->start_ns) - origin_ns;
        return has_ended;
    }
    bool lasts = stall->is_ongoing && (is_last || end_ns - start_ns >= lasting_after_ns);
    if ((!is_over && !lasts) || end_ns < news->seen_until_ns - stale_after_ns)
        return false;
    struct thread_key key = stall->threads.data[0]->key;
    vec_push(&news->told,
             (struct told_stall){stall->kind, key.pid, key.tid, start_ns, end_ns, lasts});
    return true;
}

void stall_news_choose(struct stall_news *news, stall_list *stalls, int64_t origin_ns,
                       int64_t now_ns, bool is_last)
{
    size_t kept = 0;
    vec_each(stall, stalls) {
        if (is_news(news, stall, origin_ns, now_ns, is_last))
            stalls->data[kept++] = *stall;
        else
            vec_deinit(&stall->threads);
    }
    stalls->len = kept;
    news->seen_until_ns = now_ns;
    kept = 0;
    vec_each(told, &news->told)
        if (told->end_ns >= now_ns - 2 * stale_after_ns)
            news->told.data[kept++] = *told;
    news->told.len = kept;
}

int64_t stall_news_oldest_ns(const struct stall_news *news, int64_t earliest_ns, int64_t now_ns)
{
    int64_t oldest_ns = now_ns;
    vec_each(told, &news->told)
        if (told->lasts && told->start_ns >= earliest_ns)
            oldest_ns = MIN(oldest_ns, told->start_ns);
    return oldest_ns;
}
