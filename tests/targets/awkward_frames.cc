// Waits in frames whose names and arguments are hard to take apart in a debugger's text.
#include <pthread.h>
#include <unistd.h>

static pthread_barrier_t started;

namespace
{
void rest(const char *text)
{
    pthread_barrier_wait(&started);
    while (text)
        pause();
}
} // namespace

template <typename Signature, int N> struct Caller {
    void operator()(const char *text, int) const
    {
        rest(text);
    }
};

static void *worker(void *)
{
    pthread_setname_np(pthread_self(), "odd \"one\" 1");
    Caller<void(int), 2>()("a) at b.c:1; c (x=", 7);
    return nullptr;
}

int main()
{
    pthread_t thread;
    pthread_barrier_init(&started, nullptr, 2);
    pthread_create(&thread, nullptr, worker, nullptr);
    pthread_barrier_wait(&started);
    char byte;
    return write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0;
}
