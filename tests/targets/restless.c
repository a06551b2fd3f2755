// Starts short threads without end, each with a name of its own that holds an escape sequence.
#include "tests/targets/target.h"

FRAME void *short_lived(void *number)
{
    char name[16];
    snprintf(name, sizeof(name), "\033[2J\xc3\xa9%u", (unsigned)(uintptr_t)number);
    name_thread(name);
    usleep(100 * 1000);
    return NULL;
}

int main(void)
{
    announce_ready();
    for (uintptr_t number = 0;; number++) {
        pthread_detach(start_thread_with(short_lived, (void *)number));
        usleep(20 * 1000);
    }
}
