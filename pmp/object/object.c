#include "pmp/object/object.h"

#include "collapse/base/hash.h"
#include "pmp/object/image_copy.h"
#include "pmp/object/perf_map_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

struct root {
    uint64_t mount, inode;
    dev_t device;
    int fd;
};

struct slot {
    struct object *object;
    struct perf_map_file *perf_map; // of a JIT
    struct stat when_opened;
};

struct object_store {
    pthread_mutex_t lock; // for `slots`
    VEC(struct slot) slots;
    struct int_map by_inode;
    VEC(struct root) roots;
    size_t open_count, open_after_sweep, most_open;
    struct notes *notes;
};

struct object_store *object_store_create(size_t most_open, struct notes *notes)
{
    struct object_store *store = mem_zeroed(1, sizeof(*store));
    pthread_mutex_init(&store->lock, NULL);
    store->most_open = most_open;
    store->notes = notes;
    return store;
}

void object_store_destroy(struct object_store *store)
{
    if (!store)
        return;
    vec_each(slot, &store->slots) {
        perf_map_file_destroy(slot->perf_map);
        elf_file_close(slot->object->elf);
        close_fd(&slot->object->fd);
        free(slot->object->path);
        free(slot->object);
    }
    vec_each(root, &store->roots)
        close_fd(&root->fd);
    vec_deinit(&store->slots);
    vec_deinit(&store->roots);
    int_map_deinit(&store->by_inode);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

int object_store_root(struct object_store *store, const struct target *target)
{
    int fd = target_open_root(target);
    struct statx status = {0};
    if (fd < 0 ||
        statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status) < 0) {
        close_fd(&fd);
        return -1;
    }
    struct root found = {status.stx_mnt_id, status.stx_ino,
                         (dev_t)status.stx_dev_major << 32 | status.stx_dev_minor, fd};
    vec_each(root, &store->roots) {
        if (root->mount == found.mount && root->inode == found.inode &&
            root->device == found.device) {
            close(fd);
            return root->fd;
        }
    }
    vec_push(&store->roots, found);
    return fd;
}

static struct object *add(struct object_store *store, struct object fields,
                          struct perf_map_file *perf_map)
{
    struct object *object = mem_copy(&fields, sizeof(fields));
    struct slot slot = {.object = object, .perf_map = perf_map};
    store->open_count += (object->fd >= 0) + (perf_map ? 2 : 0);
    if (object->fd >= 0)
        fstat(object->fd, &slot.when_opened);
    pthread_mutex_lock(&store->lock);
    vec_push(&store->slots, slot);
    object->handle = store->slots.len;
    pthread_mutex_unlock(&store->lock);
    return object;
}

static bool has_room(const struct object_store *store)
{
    if (store->open_count >= store->most_open)
        notes_add(store->notes, "too many open files, so some programs lack stacks and names; "
                                "raise the hard limit (ulimit -Hn)");
    return store->open_count < store->most_open;
}

static bool read_head(int fd, uint8_t *head)
{
    memset(head, 0, OBJECT_HEAD_SIZE);
    return pread(fd, head, OBJECT_HEAD_SIZE, 0) > 0;
}

static struct object *find_known(const struct object_store *store, const struct map_row *row,
                                 const uint8_t *head)
{
    struct object *object = (struct object *)int_map_get(&store->by_inode, row->inode);
    while (object && (object->device != row->device ||
                      (head && memcmp(object->head, head, OBJECT_HEAD_SIZE) != 0)))
        object = object->next_with_inode;
    return object;
}

struct object *object_store_find(struct object_store *store, const struct target *target,
                                 int root_fd, const struct maps *maps, const struct map_row *row,
                                 const struct map_row *head_row, bool recheck)
{
    bool is_vdso = !row->inode && strcmp(row->path, "[vdso]") == 0;
    if (!row->inode && !is_vdso)
        return NULL;
    // An inode number cannot be given to another file while its first one is open.
    struct object *known = find_known(store, row, NULL);
    if (known && known->is_pinned && !known->next_with_inode && !recheck && !is_vdso &&
        strcmp(known->path, row->path) == 0)
        return known;

    struct object fields = {.root_fd = root_fd, .device = row->device, .inode = row->inode};
    head_row = is_vdso ? row : head_row;
    bool has_head = head_row && target_read(target, head_row->start, fields.head, OBJECT_HEAD_SIZE);
    if ((has_head || is_vdso || known) &&
        (known = find_known(store, row, has_head ? fields.head : NULL)))
        return known;
    // Some JITs map their code twice, from a file in memory.
    if (has_head && memcmp(fields.head, ELFMAG, SELFMAG) != 0)
        return NULL;

    struct mapped_file file = {row, root_fd, {fields.head, has_head ? OBJECT_HEAD_SIZE : 0}};
    fields.fd = is_vdso || !has_room(store) ? -1 : target_open_mapped(target, file);
    // The file's own bytes count: the mapping may have been replaced since the maps were read.
    if (fields.fd >= 0)
        has_head = read_head(fields.fd, fields.head);
    bool is_pinned = fields.fd >= 0;
    bool is_elf = has_head && memcmp(fields.head, ELFMAG, SELFMAG) == 0;
    if (!is_elf || (known = find_known(store, row, fields.head))) {
        close_fd(&fields.fd);
        return is_elf ? known : NULL;
    }
    if (fields.fd < 0 && has_room(store))
        fields.fd = image_copy(target, maps, head_row);
    fields.path = mem_strdup(row->path);
    // Without a descriptor to pin it, the inode number may be given to another file.
    fields.is_pinned = is_pinned;
    fields.next_with_inode = (struct object *)int_map_get(&store->by_inode, row->inode);
    struct object *object = add(store, fields, NULL);
    int_map_set(&store->by_inode, row->inode, (uintptr_t)object);
    return object;
}

struct object *object_store_add_jit(struct object_store *store, const struct target *target,
                                    int root_fd)
{
    struct object fields = {
        .path = mem_strdup(JIT_NAME), .fd = -1, .root_fd = root_fd, .is_jit = true};
    return add(store, fields,
               perf_map_file_create(target_identify(target), has_room(store) ? root_fd : -1));
}

bool object_store_wants_sweep(const struct object_store *store)
{
    enum { FEWEST_NEW = 16 };
    return store->open_count > store->open_after_sweep + store->open_after_sweep / 8 + FEWEST_NEW;
}

void object_store_sweep(struct object_store *store)
{
    int_map_deinit(&store->by_inode);
    vec_each(slot, &store->slots) {
        struct object *object = slot->object;
        bool is_needed = object->is_mapped || object->is_in_a_stack;
        object->is_mapped = false;
        if (is_needed && !object->is_jit) {
            object->next_with_inode = (struct object *)int_map_get(&store->by_inode, object->inode);
            int_map_set(&store->by_inode, object->inode, (uintptr_t)object);
        } else if (!is_needed && object->fd >= 0) {
            close_fd(&object->fd);
            store->open_count--;
        }
    }
    store->open_after_sweep = store->open_count;
}

// A file with a build id can be told from its successor by that.
static bool may_be_overwritten(const struct slot *slot)
{
    struct stat now;
    const struct elf_file *elf = slot->object->elf;
    return !(elf && elf->build_id[0]) && fstat(slot->object->fd, &now) == 0 &&
           (now.st_size != slot->when_opened.st_size ||
            memcmp(&now.st_mtim, &slot->when_opened.st_mtim, sizeof(now.st_mtim)) != 0);
}

struct object_files object_store_files(struct object_store *store, uint32_t handle)
{
    pthread_mutex_lock(&store->lock);
    struct slot slot = store->slots.data[handle - 1];
    pthread_mutex_unlock(&store->lock);
    int fd = slot.perf_map               ? perf_map_file_fd(slot.perf_map)
             : may_be_overwritten(&slot) ? -1
                                         : slot.object->fd;
    return (struct object_files){fd, slot.object->root_fd, slot.object->is_jit};
}

const struct elf_file *object_parse(struct object *object)
{
    // Whoever names the frames reports what is wrong with the file.
    if (!object->is_parsed && object->fd >= 0)
        error_destroy(elf_file_open(object->fd, &object->elf));
    object->is_parsed = true;
    return object->elf;
}
