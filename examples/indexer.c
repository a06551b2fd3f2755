// A toy search indexer with the usual troubles, for `make demo` to find:
//
//   - one thread prepares the documents while nothing else can start;
//   - the workers then queue for one lock, which each holds while it sorts;
//   - they also wait for a slow store, at the other end of a socket;
//   - and one thread ranks the words at the end.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    DOCUMENTS = 42,
    DOCUMENT_SIZE = 2 << 20,
    MOST_WORDS = DOCUMENT_SIZE / 2,
    BUCKETS = 1 << 21,
    DOCUMENTS_PER_COMMIT = 6,
    COMMIT_MICROSECONDS = 100000,
};

static char documents[DOCUMENTS][DOCUMENT_SIZE];
static atomic_int next_document;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t word_counts[BUCKETS];
static int store_socket[2];

static void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static uint32_t next_random(void)
{
    static uint64_t state = 88172645463325252;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (uint32_t)(state >> 32);
}

static char pick_letter(void)
{
    static const char common_first[] = "etaoinshrdlcumwfgypbvkjxqz";
    uint32_t a = next_random() % 26, b = next_random() % 26;
    return common_first[a * b / 25];
}

static void write_document(char *text)
{
    for (size_t at = 0; at < DOCUMENT_SIZE; at++)
        text[at] = next_random() % 6 ? pick_letter() : ' ';
}

static void prepare_documents(void)
{
    for (size_t i = 0; i < DOCUMENTS; i++)
        write_document(documents[i]);
}

static uint32_t hash_word(const char *word, size_t length)
{
    uint32_t hash = 2166136261;
    for (int round = 0; round < 6; round++)
        for (size_t i = 0; i < length; i++)
            hash = (hash ^ (uint8_t)word[i]) * 16777619;
    return hash % BUCKETS;
}

static size_t tokenize(const char *text, uint32_t *words)
{
    size_t count = 0;
    for (size_t at = 0, start = 0; at < DOCUMENT_SIZE; at++) {
        if (text[at] != ' ')
            continue;
        if (at > start)
            words[count++] = hash_word(text + start, at - start);
        start = at + 1;
    }
    return count;
}

static void sift_down(uint32_t *heap, size_t at, size_t count)
{
    uint32_t value = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (value <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

static void make_heap(uint32_t *values, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift_down(values, at, count);
}

static void sort_descending(uint32_t *values, size_t count)
{
    make_heap(values, count);
    while (count-- > 1) {
        uint32_t least = values[0];
        values[0] = values[count];
        values[count] = least;
        sift_down(values, 0, count);
    }
}

static void merge_into_index(uint32_t *words, size_t count)
{
    pthread_mutex_lock(&index_lock);
    sort_descending(words, count); // needs no lock, but has it
    for (size_t i = 0; i < count; i++)
        word_counts[words[i]]++;
    pthread_mutex_unlock(&index_lock);
}

static void commit_to_store(void)
{
    char token = 0;
    require(write(store_socket[0], &token, 1) == 1, "write");
    require(read(store_socket[0], &token, 1) == 1, "read");
}

static void *index_documents(void *name)
{
    pthread_setname_np(pthread_self(), name);
    uint32_t *words = malloc(MOST_WORDS * sizeof(*words));
    require(words, "malloc");
    for (int i; (i = next_document++) < DOCUMENTS;) {
        merge_into_index(words, tokenize(documents[i], words));
        if (i % DOCUMENTS_PER_COMMIT == 0)
            commit_to_store();
    }
    free(words);
    return NULL;
}

static void *serve_commits(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (char token; read(store_socket[1], &token, 1) == 1;) {
        usleep(COMMIT_MICROSECONDS);
        require(write(store_socket[1], &token, 1) == 1, "write");
    }
    return NULL;
}

static pthread_t start_thread(void *(*body)(void *), char *name)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, body, name) == 0, "pthread_create");
    return thread;
}

static void build_index(void)
{
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, store_socket) == 0, "socketpair");
    pthread_t store = start_thread(serve_commits, "store");
    pthread_t workers[WORKERS];
    char names[WORKERS][16];
    for (int i = 0; i < WORKERS; i++) {
        snprintf(names[i], sizeof(names[i]), "worker-%d", i + 1);
        workers[i] = start_thread(index_documents, names[i]);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    close(store_socket[0]);
    pthread_join(store, NULL);
}

static uint32_t rank_words(void)
{
    sort_descending(word_counts, BUCKETS);
    return word_counts[0];
}

int main(void)
{
    prepare_documents();
    build_index();
    printf("indexed %d documents; the commonest word occurs %u times\n", DOCUMENTS, rank_words());
    return 0;
}
