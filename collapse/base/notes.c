#include "collapse/base/notes.h"

#include "collapse/base/intern.h"

#include <pthread.h>
#include <string.h>

// A target can cause any number of different warnings.
enum { MAX_NOTES = 200 };

struct notes {
    pthread_mutex_t lock;
    struct strings lines, topics;
    string_id taken;
};

struct notes *notes_create(void)
{
    struct notes *notes = mem_zeroed(1, sizeof(*notes));
    pthread_mutex_init(&notes->lock, NULL);
    return notes;
}

void notes_destroy(struct notes *notes)
{
    if (!notes)
        return;
    strings_deinit(&notes->lines);
    strings_deinit(&notes->topics);
    pthread_mutex_destroy(&notes->lock);
    free(notes);
}

void notes_add(struct notes *notes, const char *fmt, ...)
{
    if (!notes)
        return;
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *formatted = mem_vprintf(fmt, args);
    va_end(args);

    pthread_mutex_lock(&notes->lock);
    bool full = strings_count(&notes->lines) > MAX_NOTES;
    const char *line = full ? "further warnings are not shown" : formatted;
    strings_intern(&notes->lines, line, strlen(line));
    pthread_mutex_unlock(&notes->lock);
}

bool notes_raise_topic(struct notes *notes, const char *topic)
{
    if (!notes)
        return false;
    pthread_mutex_lock(&notes->lock);
    size_t before = strings_count(&notes->topics);
    if (before <= MAX_NOTES)
        strings_intern(&notes->topics, topic, strlen(topic));
    bool is_new = strings_count(&notes->topics) > before;
    pthread_mutex_unlock(&notes->lock);
    return is_new;
}

const char *notes_take(struct notes *notes)
{
    pthread_mutex_lock(&notes->lock);
    bool any = notes->taken + 1 < strings_count(&notes->lines);
    const char *line = any ? strings_text(&notes->lines, ++notes->taken) : NULL;
    pthread_mutex_unlock(&notes->lock);
    return line;
}
