#include "pmp/watch/watcher.h"

#include "collapse/base/clock.h"
#include "pmp/trace/reaper.h"

#include <sys/param.h>
#include <sys/wait.h>

// Enough to hold a stall, what came before it, and what tells how its threads usually behave.
static int64_t searched_ns(int64_t over_ns)
{
    return MAX(12 * NS_PER_S, 4 * over_ns);
}

int64_t watcher_window_ns(int64_t over_ns)
{
    return MAX(60 * NS_PER_S, searched_ns(over_ns));
}

void watcher_start(struct watcher *watcher, const pid_list *pids, bool has_started_them)
{
    deaths_init(&watcher->deaths, pids);
    watcher->command = has_started_them ? pids->data[0] : 0;
    watcher->next_look_ns = NS_PER_S;
    runner_start_checks(watcher->runner);
}

void watcher_deinit(struct watcher *watcher)
{
    deaths_deinit(&watcher->deaths);
    stall_news_deinit(&watcher->news);
}

static void catch_up(struct watcher *watcher)
{
    recorder_cut(watcher->recorder);
    recorder_collect(watcher->recorder);
}

static void look_for_stalls(struct watcher *watcher, bool is_last)
{
    int64_t now_ns = recorder_elapsed_ns(watcher->recorder);
    int64_t earliest_ns = now_ns - watcher_window_ns(watcher->over_ns);
    // After a long write, or a suspension, it goes back to where it left off.
    int64_t from_ns = MIN(stall_news_oldest_ns(&watcher->news, earliest_ns, now_ns),
                          watcher->news.seen_until_ns + NS_PER_S);
    CLEANUP(chunk_destroy_at_exit)
    struct chunk *recent =
        recorder_name_recent(watcher->recorder, now_ns - from_ns + searched_ns(watcher->over_ns));
    CLEANUP(stalls_deinit) stall_list stalls = stalls_find(recent->profile, watcher->over_ns);
    stall_news_choose(&watcher->news, &stalls, recent->start_ns, recent->end_ns, is_last);
    stalls_keep_chosen(&stalls, recent->profile, watcher->selection);
    struct event_batch batch = {.profile = recent->profile, .origin_ns = recent->start_ns};
    vec_each(stall, &stalls)
        vec_push(&batch.events, (struct event){.stall = stall});
    if (batch.events.len)
        watcher->tell(watcher->context, &batch);
    vec_deinit(&batch.events);
}

static void tell_other(struct watcher *watcher, struct event event)
{
    catch_up(watcher);
    CLEANUP(chunk_destroy_at_exit)
    struct chunk *all = recorder_name_recent(watcher->recorder, WHOLE_WINDOW);
    watcher->tell(watcher->context,
                  &(struct event_batch){{&event, 1, 1}, all->profile, all->start_ns});
}

static void tell_of_health(struct watcher *watcher)
{
    for (struct health_failure failure; runner_poll(watcher->runner, watcher->notes, &failure);) {
        CLEANUP(free_ptr) char *outcome = wait_status_words(failure.status);
        CLEANUP(free_ptr)
        char *sentence =
            mem_printf("the health check %s", failure.is_overdue ? "has not answered" : outcome);
        tell_other(watcher, (struct event){NULL, "health", sentence, failure.took_ns});
    }
}

static void tell_of_deaths(struct watcher *watcher)
{
    for (struct death death; deaths_take(&watcher->deaths, &death);) {
        if (!death.is_known && death.pid == watcher->command)
            death.is_known = reaper_command_status(&death.status);
        if (death.is_known && WIFEXITED(death.status))
            continue;
        CLEANUP(free_ptr) char *outcome = wait_status_words(death.status);
        CLEANUP(free_ptr)
        char *sentence = mem_printf("%s (pid %d) %s", death.name, death.pid,
                                    death.is_known ? outcome : "has ended, and pmp cannot see how");
        tell_other(watcher, (struct event){NULL, "death", .sentence = sentence});
    }
}

void watcher_attend(struct watcher *watcher)
{
    tell_of_deaths(watcher);
    // A check can fail before there is any sample to save.
    if (recorder_elapsed_ns(watcher->recorder) >= NS_PER_S / 4)
        tell_of_health(watcher);
    if (recorder_elapsed_ns(watcher->recorder) < watcher->next_look_ns)
        return;
    catch_up(watcher);
    look_for_stalls(watcher, false);
    watcher->next_look_ns = (recorder_elapsed_ns(watcher->recorder) / NS_PER_S + 1) * NS_PER_S;
}

void watcher_save(struct watcher *watcher)
{
    tell_other(watcher, (struct event){NULL, "request", .sentence = "SIGUSR1 asked for a profile"});
}

void watcher_finish(struct watcher *watcher)
{
    catch_up(watcher);
    look_for_stalls(watcher, true);
    tell_of_deaths(watcher);
    runner_finish(watcher->runner, 0, watcher->notes);
}
