#include "pmp/target/fake.h"

#include "pmp/target/safe_open.h"

#include <fcntl.h>
#include <sys/stat.h>

static const struct fake_target *fake_of(const struct target *target)
{
    return (const struct fake_target *)target;
}

// Regions are in order, so one pass reads across those that adjoin.
static size_t read_range(const struct fake_target *fake, uint64_t addr, uint8_t *buffer,
                         size_t size)
{
    size_t done = 0;
    vec_each(region, &fake->regions) {
        uint64_t into = addr + done - region->addr;
        if (done == size || into >= region->content.size)
            continue;
        size_t left = region->content.size - into, count = left < size - done ? left : size - done;
        memcpy(buffer + done, region->content.data + into, count);
        done += count;
    }
    return done;
}

static size_t gather(const struct target *target, const struct iovec *ranges, size_t count,
                     void *buffer)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t got = read_range(fake_of(target), (uint64_t)ranges[i].iov_base,
                                (uint8_t *)buffer + total, ranges[i].iov_len);
        total += got;
        if (got != ranges[i].iov_len)
            break;
    }
    return total;
}

static bool read_maps(const struct target *target, struct maps *maps)
{
    maps->rows.len = 0;
    vec_each(region, &fake_of(target)->regions) {
        struct stat file = {0};
        if (region->path)
            stat(region->path, &file);
        vec_push(&maps->rows, (struct map_row){
                                  .start = region->addr,
                                  .end = region->addr + region->content.size,
                                  .file_offset = region->file_offset,
                                  .device = file.st_dev,
                                  .inode = file.st_ino,
                                  .is_executable = region->is_executable,
                                  .is_readable = true,
                                  .path = region->path ?: "",
                              });
    }
    return maps->rows.len;
}

static struct program_start read_start(const struct target *target)
{
    return fake_of(target)->start;
}

static struct target_identity identify(const struct target *target)
{
    (void)target;
    return (struct target_identity){0};
}

static int open_root(const struct target *target)
{
    (void)target;
    return -1;
}

static int open_mapped(const struct target *target, struct mapped_file file)
{
    (void)target;
    return safe_open(AT_FDCWD, file.row->path);
}

void fake_target_init(struct fake_target *fake, size_t page_size)
{
    static const struct target_form form = {gather,   read_maps, read_start,
                                            identify, open_root, open_mapped};
    *fake = (struct fake_target){.target = {&form, page_size}};
}

void fake_target_deinit(struct fake_target *fake)
{
    vec_deinit(&fake->regions);
}

static int compare_regions(const void *a, const void *b)
{
    return COMPARE(((const struct fake_region *)a)->addr, ((const struct fake_region *)b)->addr);
}

void fake_target_map(struct fake_target *fake, struct fake_region region)
{
    size_t kept = 0;
    vec_each(old, &fake->regions)
        if (old->addr + old->content.size <= region.addr ||
            old->addr >= region.addr + region.content.size)
            fake->regions.data[kept++] = *old;
    fake->regions.len = kept;
    vec_push(&fake->regions, region);
    vec_sort(&fake->regions, compare_regions);
}
