// Threads that hang on locks. Usage: locks SCENE [KIND]
//
// A comment such as "waits: take" marks a line that the tests look for.
#include "tests/targets/target.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

pthread_mutex_t first_lock, second_lock;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static const char *kind = "";

static int is_kind(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void init_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, is_kind("recursive")    ? PTHREAD_MUTEX_RECURSIVE
                                           : is_kind("errorcheck") ? PTHREAD_MUTEX_ERRORCHECK
                                                                   : PTHREAD_MUTEX_NORMAL);
    if (is_kind("robust"))
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (is_kind("inherit") || is_kind("shared_inherit"))
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (is_kind("shared") || is_kind("shared_inherit"))
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

FRAME void take(pthread_mutex_t *mutex)
{
#ifdef VARIABLE_FRAME
    memset(__builtin_alloca(strlen(kind) + 1), 0, 1);
#endif
    if (is_kind("timed"))
        pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 1000, 0});
    else
        pthread_mutex_lock(mutex); // waits: take
}

FRAME void rest(void)
{
    for (;;)
        pause();
}

static void hold_and_meet(const char *name, pthread_mutex_t *mutex)
{
    name_thread(name);
    pthread_mutex_lock(mutex);
    pthread_barrier_wait(&both_hold);
}

// Holds something, which KIND chooses, and then wants the first lock.
FRAME void *right(void *unused)
{
    if (is_kind("read") || is_kind("write"))
        pthread_rwlock_wrlock(&table_lock);
    if (is_kind("stdio"))
        flockfile(stderr);
    hold_and_meet("right", &second_lock);
    take(&first_lock);
    return unused;
}

FRAME void *left(void *other)
{
    hold_and_meet("left", &first_lock);
    if (is_kind("read"))
        pthread_rwlock_rdlock(&table_lock);
    else if (is_kind("write"))
        pthread_rwlock_wrlock(&table_lock);
    else if (is_kind("stdio"))
        fputs("never written", stderr);
    else if (is_kind("join"))
        pthread_join(*(pthread_t *)other, NULL);
    else
        take(&second_lock);
    return NULL;
}

FRAME void *queue_up(void *mutex)
{
    name_thread("waiter");
    take(mutex);
    return NULL;
}

static void ignore(int number)
{
    (void)number;
}

static void cycle(void)
{
    static pthread_t other;
    other = start_thread_with(right, NULL);
    pthread_t thread = start_thread_with(left, &other);
    signal(SIGUSR1, ignore);
    while (is_kind("signalled") && usleep(20000) == 0)
        pthread_kill(thread, SIGUSR1);
}

static void self(void)
{
    take(&first_lock);
    take(&first_lock);
}

static void *take_and_exit(void *unused)
{
    take(&first_lock);
    return unused;
}

static void abandoned(void)
{
    pthread_join(start_thread_with(take_and_exit, NULL), NULL);
    start_thread_with(queue_up, &first_lock);
}

FRAME void *flush_log(void *unused)
{
    hold_and_meet("flusher", &second_lock);
    sleep(1000);
    return unused;
}

FRAME void *commit(void *unused)
{
    hold_and_meet("committer", &first_lock);
    take(&second_lock);
    return unused;
}

static void convoy(void)
{
    start_thread_with(flush_log, NULL);
    pthread_barrier_wait(&both_hold);
    for (int i = 0; i < 31; i++)
        start_thread_with(queue_up, &second_lock);
}

static void chain(void)
{
    start_thread_with(flush_log, NULL);
    start_thread_with(commit, NULL);
    while (pthread_mutex_trylock(&first_lock) == 0)
        pthread_mutex_unlock(&first_lock);
    for (int i = 0; i < 5; i++)
        start_thread_with(queue_up, &first_lock);
}

static void two_processes(void)
{
    struct {
        pthread_mutex_t locks[2];
        _Atomic int holders;
    } *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    init_mutex(&shared->locks[0]);
    init_mutex(&shared->locks[1]);
    int own = fork() == 0;
    take(&shared->locks[own]);
    for (shared->holders++; shared->holders < 2;)
        usleep(100);
    take(&shared->locks[!own]);
}

static void readers(void)
{
    pthread_rwlock_rdlock(&table_lock);
    pthread_rwlock_rdlock(&table_lock);
    pthread_rwlock_wrlock(&table_lock);
}

// Another library's lock, whose data is just what a self-deadlocked mutex would hold.
static void lookalike(void)
{
    enum { WAIT_PRIVATE = 128 };
    static uint32_t words[10] __attribute__((aligned(8))) = {2, 0, 0, 1};
    words[2] = getpid();
    syscall(SYS_futex, words, WAIT_PRIVATE, 2, NULL);
}

FRAME void await_work(void)
{
    pthread_mutex_lock(&first_lock);
    for (;;)
        pthread_cond_wait(&work_arrived, &first_lock);
}

FRAME void await_reply(void)
{
    await_work();
}

FRAME void handle_request(void)
{
    await_reply();
}

FRAME void *serve(void *request)
{
    name_thread("pool");
    if (request)
        handle_request();
    else
        await_work();
    return NULL;
}

// KIND idle threads, and two that are stuck in a request.
static void pool(void)
{
    for (long i = strtol(kind, NULL, 10); i > 0; i--)
        start_thread_with(serve, NULL);
    for (int i = 0; i < 2; i++)
        start_thread_with(serve, "request");
}

static int waits_begun;

FRAME void *await_turn(void *condition)
{
    name_thread("turn");
    pthread_mutex_lock(&first_lock);
    while (++waits_begun)
        pthread_cond_wait(condition, &first_lock);
    return NULL;
}

static void await_waits(int count)
{
    for (int begun = 0; begun < count; usleep(1000)) {
        pthread_mutex_lock(&first_lock);
        begun = waits_begun;
        pthread_mutex_unlock(&first_lock);
    }
}

// glibc keeps those who began to wait after a signal on a second futex.
static void two_groups(void)
{
    pthread_cond_t *nameless = calloc(1, sizeof(*nameless));
    for (int i = 0; i < 2; i++)
        start_thread_with(await_turn, nameless);
    await_waits(2);
    pthread_cond_signal(nameless);
    await_waits(3);
    name_thread("done");
}

// Takes the locks in both orders, which is safe only because of a third that is taken by trying.
FRAME void *contend(void *is_reversed)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_t *a = is_reversed ? &second_lock : &first_lock;
    pthread_mutex_t *b = is_reversed ? &first_lock : &second_lock;
    for (;;) {
        int takes_both = pthread_mutex_trylock(&turn) == 0;
        take(a);
        if (takes_both) {
            take(b);
            pthread_mutex_unlock(b);
        }
        usleep(20);
        pthread_mutex_unlock(a);
        if (takes_both)
            pthread_mutex_unlock(&turn);
    }
    return NULL;
}

static void *take_briefly(void *unused)
{
    take(&first_lock);
    usleep(20);
    pthread_mutex_unlock(&first_lock);
    return unused;
}

// Owners that exit come and go too.
static void contended(void)
{
    for (int i = 0; i < 8; i++)
        start_thread_with(contend, i % 2 ? "reversed" : NULL);
    for (;;)
        pthread_join(start_thread_with(take_briefly, NULL), NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"cycle", cycle},
                  {"self", self},
                  {"abandoned", abandoned},
                  {"convoy", convoy},
                  {"chain", chain},
                  {"two_processes", two_processes},
                  {"readers", readers},
                  {"lookalike", lookalike},
                  {"pool", pool},
                  {"contended", contended},
                  {"two_groups", two_groups}};
    CHECK(argc > 1);
    kind = argc > 2 ? argv[2] : "";
    init_mutex(&first_lock);
    init_mutex(&second_lock);
    pthread_barrier_init(&both_hold, NULL, 2);
    announce_ready();
    for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    rest();
}
