#include "pmp/sample/holder_search.h"

#include "pmp/sample/time_budget.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

struct holder_search {
    holder_finder *find;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    holder_requests queue;
    bool must_end;
};

void holder_request_drop(struct holder_request *request)
{
    if (request && atomic_exchange(&request->is_settled, true))
        free(request);
}

static void forget_dropped(holder_requests *requests)
{
    size_t kept = 0;
    vec_each(request, requests) {
        if ((*request)->is_settled)
            free(*request);
        else
            requests->data[kept++] = *request;
    }
    requests->len = kept;
}

// None once the search must end.
static holder_requests await_requests(struct holder_search *search, int64_t earliest_ns)
{
    holder_requests taken = {0};
    struct timespec earliest = timespec_from_ns(earliest_ns);
    pthread_mutex_lock(&search->lock);
    while (!search->must_end && !taken.len) {
        forget_dropped(&search->queue);
        if (clock_now_ns() < earliest_ns) {
            pthread_cond_clockwait(&search->changed, &search->lock, CLOCK_MONOTONIC, &earliest);
        } else if (!search->queue.len) {
            pthread_cond_wait(&search->changed, &search->lock);
        } else {
            taken = search->queue;
            search->queue = (holder_requests){0};
        }
    }
    pthread_mutex_unlock(&search->lock);
    return taken;
}

static void *serve(void *context)
{
    struct holder_search *search = context;
    for (struct time_budget budget = {0};;) {
        CLEANUP(vec_deinit)
        holder_requests requests = await_requests(search, time_budget_opens_ns(&budget));
        if (!requests.len)
            return NULL;
        int64_t cost_ns = search->find(&requests);
        time_budget_spend(&budget, cost_ns, clock_now_ns());
        vec_each(request, &requests)
            holder_request_drop(*request);
    }
}

// The thread starts here, so that it has none of the sampler's priority, and takes no signal.
struct holder_search *holder_search_create(holder_finder *find)
{
    struct holder_search *search = mem_zeroed(1, sizeof(*search));
    *search = (struct holder_search){find, .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    search->has_thread = pthread_create(&search->thread, NULL, serve, search) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (search->has_thread)
        pthread_setname_np(search->thread, "pmp-holders");
    return search;
}

void holder_search_destroy(struct holder_search *search)
{
    if (!search)
        return;
    pthread_mutex_lock(&search->lock);
    search->must_end = true;
    pthread_cond_signal(&search->changed);
    pthread_mutex_unlock(&search->lock);
    if (search->has_thread)
        pthread_join(search->thread, NULL);
    forget_dropped(&search->queue);
    vec_deinit(&search->queue);
    free(search);
}

struct holder_request *holder_search_ask(struct holder_search *search, pid_t pid, pid_t tid,
                                         const struct proc_syscall *call)
{
    struct holder_request *request = mem_zeroed(1, sizeof(*request));
    *request = (struct holder_request){pid, tid, *call, .lock_fd = -1};
    pthread_mutex_lock(&search->lock);
    // A slow search must not let the queue grow without end.
    if (search->queue.len == search->queue.cap)
        forget_dropped(&search->queue);
    vec_push(&search->queue, request);
    pthread_cond_signal(&search->changed);
    pthread_mutex_unlock(&search->lock);
    return request;
}
