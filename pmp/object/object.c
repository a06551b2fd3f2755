#include "pmp/object/object.h"

#include "collapse/base/clock.h"
#include "collapse/base/hash.h"
#include "pmp/object/image_copy.h"
#include "pmp/object/perf_map_file.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST_SPARE = 64 };

struct object_store {
    size_t most_open;
    struct notes *notes;
    atomic_size_t open_count;

    // Nothing is closed under the lock: the last close of a big file or a mount takes long.
    pthread_mutex_t lock;
    struct int_map by_handle; // all that have not been closed
    handle_list retired;
    struct roots roots; // `own` never changes, and needs no lock

    // For the sampler thread alone.
    VEC(struct object *) active; // all that have not retired
    struct int_map by_inode;
    uint32_t last_handle;
    uint64_t uses;
    size_t next_to_review;
    bool has_changed; // since the last sweep
};

struct object_store *object_store_create(size_t most_open, struct notes *notes)
{
    struct object_store *store = mem_zeroed(1, sizeof(*store));
    pthread_mutex_init(&store->lock, NULL);
    roots_init(&store->roots);
    store->most_open = most_open;
    store->notes = notes;
    return store;
}

static void destroy_object(struct object *object)
{
    if (!object)
        return;
    perf_map_file_destroy(object->perf_map);
    elf_file_close(object->elf);
    close_fd(&object->fd);
    free(object->path);
    free(object);
}

void object_store_destroy(struct object_store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->by_handle.capacity; i++)
        destroy_object((struct object *)store->by_handle.entries[i].value);
    roots_deinit(&store->roots);
    int_map_deinit(&store->by_handle);
    int_map_deinit(&store->by_inode);
    vec_deinit(&store->retired);
    vec_deinit(&store->active);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static uint64_t own_mount(const struct object_store *store)
{
    return store->roots.own.place.mount;
}

static size_t descriptors_of(const struct object *object)
{
    return object->is_jit ? 2 : object->fd >= 0;
}

static struct object *add(struct object_store *store, struct object fields, struct root root)
{
    struct object *object = mem_copy(&fields, sizeof(fields));
    if (object->fd >= 0)
        fstat(object->fd, &object->when_opened);
    pthread_mutex_lock(&store->lock);
    size_t roots_before = store->roots.others.len;
    object->root_fd = roots_share(&store->roots, root);
    store->open_count += descriptors_of(object) + store->roots.others.len - roots_before;
    // After four billion objects the count starts again.
    do
        object->handle = ++store->last_handle;
    while (!object->handle || int_map_get(&store->by_handle, object->handle));
    int_map_set(&store->by_handle, object->handle, (uintptr_t)object);
    pthread_mutex_unlock(&store->lock);

    object->root = object->root_fd < 0 ? store->roots.own.place : root.place;
    object->pins.root_mount = object->root.mount;
    object->stakes = pins_stakes(object->pins, own_mount(store));
    vec_push(&store->active, object);
    return object;
}

static bool has_room(const struct object_store *store)
{
    bool is_full = store->open_count >= store->most_open;
    if (is_full)
        notes_add(store->notes, "too many open files, so some programs lack stacks and names; "
                                "raise the hard limit (ulimit -Hn)");
    return !is_full;
}

static bool read_head(int fd, uint8_t *head)
{
    memset(head, 0, OBJECT_HEAD_SIZE);
    return pread(fd, head, OBJECT_HEAD_SIZE, 0) > 0;
}

static bool is_previous(const struct object *object, const struct object_query *query)
{
    return object && object == query->previous && object->inode == query->row->inode &&
           object->device == query->row->device && strcmp(object->path, query->row->path) == 0;
}

enum { ANY_MOUNT = 0 };

// A process may share only an object that keeps busy nothing but what the process does itself, or
// pmp. `mount` is one that the process keeps busy. `head` is NULL if unknown.
static struct object *find_known(const struct object_store *store, const struct object_query *query,
                                 const uint8_t *head, uint64_t mount)
{
    struct file_place root = (query->root.fd < 0 ? store->roots.own : query->root).place;
    struct object *object = (struct object *)int_map_get(&store->by_inode, query->row->inode);
    for (; object; object = object->next_with_inode) {
        if (object->device != query->row->device ||
            (head && memcmp(object->head, head, OBJECT_HEAD_SIZE) != 0))
            continue;
        if (!object->inode || object->pins.mount == own_mount(store) ||
            is_previous(object, query) ||
            (file_place_equal(object->root, root) &&
             (mount == ANY_MOUNT || object->pins.mount == mount)))
            return object;
    }
    return NULL;
}

static int open_file(const struct object_store *store, const struct object_query *query,
                     struct bytes head)
{
    int fd =
        target_open_mapped(query->target, (struct mapped_file){query->row, query->root.fd, head});
    int own_fd =
        fd < 0 ? -1 : roots_reopen_in_own(&store->roots, query->root, fd, query->row->path);
    if (own_fd < 0)
        return fd;
    close(fd);
    return own_fd;
}

static struct object *add_file(struct object_store *store, const struct object_query *query,
                               struct object fields)
{
    const struct map_row *row = query->row;
    fields.path = mem_strdup(row->path);
    fields.device = row->device;
    fields.inode = row->inode;
    fields.next_with_inode = (struct object *)int_map_get(&store->by_inode, row->inode);
    // Every process may come to share these, so they must not hold on to the first one's root.
    bool is_for_all = !row->inode || fields.pins.mount == own_mount(store);
    bool takes_own_root = is_for_all && query->root.place.mount != own_mount(store);
    struct object *object = add(store, fields, takes_own_root ? store->roots.own : query->root);
    int_map_set(&store->by_inode, row->inode, (uintptr_t)object);
    return object;
}

static struct object *find_or_add(struct object_store *store, const struct object_query *query)
{
    const struct map_row *row = query->row;
    bool is_vdso = !row->inode && strcmp(row->path, VDSO_PATH) == 0;
    if (!row->inode && !is_vdso)
        return NULL;
    // An inode number cannot be given to another file while its first one is open.
    if (!query->recheck && is_previous(query->previous, query) && query->previous->pins.mount)
        return query->previous;

    struct object fields = {0};
    const struct map_row *head_row = is_vdso ? row : query->head_row;
    bool has_head =
        head_row && target_read(query->target, head_row->start, fields.head, OBJECT_HEAD_SIZE);
    struct object *known =
        find_known(store, query, has_head ? fields.head : NULL, query->root.place.mount);
    // Some JITs map their code twice, from a file in memory.
    if (known || (has_head && memcmp(fields.head, ELFMAG, SELFMAG) != 0))
        return known;

    struct bytes in_memory = {fields.head, has_head ? OBJECT_HEAD_SIZE : 0};
    fields.fd = is_vdso || !has_room(store) ? -1 : open_file(store, query, in_memory);
    fields.pins.mount = file_place_of(fields.fd).mount;
    // The file's own bytes count: the mapping may have been replaced since the maps were read.
    if (fields.fd >= 0)
        has_head = read_head(fields.fd, fields.head);
    known = find_known(store, query, has_head ? fields.head : NULL, fields.pins.mount);
    if (known || !has_head || memcmp(fields.head, ELFMAG, SELFMAG) != 0) {
        close_fd(&fields.fd);
        return known;
    }
    // Without a descriptor to pin it, the inode number may be given to another file.
    fields.pins.is_single_use = fields.fd < 0 && !is_vdso;
    if (fields.fd < 0 && has_room(store))
        fields.fd = image_copy(query->target, query->maps, head_row);
    return add_file(store, query, fields);
}

struct object *object_store_find(struct object_store *store, const struct object_query *query)
{
    struct object *object = find_or_add(store, query);
    if (object)
        object->users++;
    return object;
}

struct object *object_store_add_jit(struct object_store *store, const struct target *target)
{
    CLEANUP(close_fd) int root_fd = has_room(store) ? target_open_root(target) : -1;
    struct object fields = {
        .path = mem_strdup(JIT_NAME),
        .fd = -1,
        .is_jit = true,
        .perf_map = perf_map_file_create(target_identify(target), root_fd),
        .pins.is_single_use = true,
        .users = 1,
    };
    return add(store, fields, store->roots.own);
}

void object_store_release(struct object_store *store, struct object *object)
{
    if (!object || --object->users)
        return;
    object->last_use = ++store->uses;
    store->has_changed = true;
}

// Returns whether it asked the kernel.
static bool read_links(struct object_store *store, struct object *object, int64_t now_ns)
{
    if (!object->pins.mount || object->pins.is_deleted)
        return false;
    object->links_read_ns = now_ns;
    object->pins.is_deleted = file_is_deleted(object->fd);
    object->stakes = pins_stakes(object->pins, own_mount(store));
    store->has_changed |= object->pins.is_deleted;
    return true;
}

// A file in use is in no hurry, and there may be thousands of them, so they take turns.
bool object_store_review(struct object_store *store, int64_t now_ns)
{
    const int64_t trusted_ns = 90 * NS_PER_MS;
    size_t turns = 128, first = store->next_to_review;
    bool has_stakes = false;
    for (size_t i = first; i < first + store->active.len; i++) {
        struct object *object = store->active.data[i % store->active.len];
        if (!object->users)
            read_links(store, object, now_ns);
        else if (turns && now_ns - object->links_read_ns >= trusted_ns &&
                 read_links(store, object, now_ns) && !--turns)
            store->next_to_review = i + 1;
        has_stakes |= object->users && object->stakes;
    }
    return has_stakes;
}

static void unlist_inode(struct object_store *store, const struct object *object)
{
    struct object *first = (struct object *)int_map_get(&store->by_inode, object->inode);
    struct object **link = &first;
    while (*link != object)
        link = &(*link)->next_with_inode;
    *link = object->next_with_inode;
    if (first)
        int_map_set(&store->by_inode, object->inode, (uintptr_t)first);
    else
        int_map_remove(&store->by_inode, object->inode);
}

static void retire(struct object_store *store, struct object *object, struct object_witness witness)
{
    if (witness.forget)
        witness.forget(witness.context, object);
    if (!object->is_jit)
        unlist_inode(store, object);
    pthread_mutex_lock(&store->lock);
    vec_push(&store->retired, object->handle);
    pthread_mutex_unlock(&store->lock);
}

bool object_store_sweep(struct object_store *store, bool keeps_spare, struct object_witness witness)
{
    if (!store->has_changed && keeps_spare)
        return false;
    store->has_changed = false;
    CLEANUP(vec_deinit) retirement_cases cases = {0};
    vec_each(object, &store->active)
        vec_push(&cases, (struct retirement_case){(*object)->pins, (*object)->last_use,
                                                  .is_mapped = (*object)->users > 0});
    size_t most_spare = store->most_open / 4 < MOST_SPARE ? store->most_open / 4 : MOST_SPARE;
    retirement_decide(&cases, own_mount(store), keeps_spare ? most_spare : 0);

    store->active.len = 0;
    for (size_t i = 0; i < cases.len; i++) {
        if (cases.data[i].retires)
            retire(store, store->active.data[i], witness);
        else
            store->active.data[store->active.len++] = store->active.data[i];
    }
    return store->active.len < cases.len;
}

// A file with a build id can be told from its successor by that.
static bool may_be_overwritten(const struct object *object)
{
    struct stat now;
    const struct stat *then = &object->when_opened;
    return !(object->elf && object->elf->build_id[0]) && fstat(object->fd, &now) == 0 &&
           (now.st_size != then->st_size ||
            memcmp(&now.st_mtim, &then->st_mtim, sizeof(now.st_mtim)) != 0);
}

struct object_files object_store_files(struct object_store *store, uint32_t handle)
{
    pthread_mutex_lock(&store->lock);
    const struct object *object = (struct object *)int_map_get(&store->by_handle, handle);
    pthread_mutex_unlock(&store->lock);
    if (!object)
        return (struct object_files){-1, -1, false};
    int fd = object->is_jit               ? perf_map_file_fd(object->perf_map)
             : may_be_overwritten(object) ? -1
                                          : object->fd;
    return (struct object_files){fd, object->root_fd, object->is_jit};
}

handle_list object_store_take_retired(struct object_store *store)
{
    pthread_mutex_lock(&store->lock);
    handle_list retired = store->retired;
    store->retired = (handle_list){0};
    pthread_mutex_unlock(&store->lock);
    return retired;
}

void object_store_close(struct object_store *store, uint32_t handle)
{
    pthread_mutex_lock(&store->lock);
    struct object *object = (struct object *)int_map_get(&store->by_handle, handle);
    int_map_remove(&store->by_handle, handle);
    bool frees_root = roots_release(&store->roots, object->root_fd);
    pthread_mutex_unlock(&store->lock);
    size_t count = descriptors_of(object) + frees_root;
    if (frees_root)
        close(object->root_fd);
    destroy_object(object);
    store->open_count -= count;
}

const struct elf_file *object_parse(struct object *object)
{
    // Whoever names the frames reports what is wrong with the file.
    if (!object->is_parsed && object->fd >= 0)
        error_destroy(elf_file_open(object->fd, &object->elf));
    object->is_parsed = true;
    return object->elf;
}
