// Each language's reader, on a fake target that holds a real process's memory, damaged.
//
// Random bytes would fail a reader's first check, and most of a real process is never looked at. So
// the places that a clean walk reads are noted, by the line of code that reads them, and an input
// is a list of changes to those. The linker's --wrap, in fuzz.mk, lets this file see the reads.
#include "collapse/base/cursor.h"
#include "pmp/target/fake.h"
#include "tests/support/process_image.h"

#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct place {
    uint8_t *at;
    uint64_t addr;
    size_t size;
};

struct reading_site {
    const void *code;
    VEC(struct place) places;
};

struct image {
    struct fake_target fake;
    struct maps maps;
    struct still_process process;
    VEC(struct reading_site) sites;
};

static VEC(struct image *) images;
static struct image *noting;

static void add_place(struct image *image, const void *code, struct place place)
{
    size_t i = 0;
    while (i < image->sites.len && image->sites.data[i].code != code)
        i++;
    if (i == image->sites.len)
        vec_push(&image->sites, (struct reading_site){.code = code});
    vec_push(&image->sites.data[i].places, place);
}

static uint8_t *bytes_at(const struct image *image, uint64_t addr, size_t size)
{
    vec_each(region, &image->fake.regions)
        if (addr - region->addr < region->content.size &&
            size <= region->content.size - (addr - region->addr))
            return (uint8_t *)region->content.data + (addr - region->addr);
    return NULL;
}

static void note_read(const void *code, uint64_t addr, size_t size)
{
    uint8_t *at = noting && size ? bytes_at(noting, addr, size) : NULL;
    if (at)
        add_place(noting, code, (struct place){at, addr, size});
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
#define WRAP(type, name, size, parameters, arguments)       \
    type __real_##name parameters;                          \
    type __wrap_##name parameters;                          \
    type __wrap_##name parameters                           \
    {                                                       \
        note_read(__builtin_return_address(0), addr, size); \
        return __real_##name arguments;                     \
    }
WRAP(uint64_t, peek_uint, size, (struct peek * peek, uint64_t addr, size_t size),
     (peek, addr, size))
WRAP(bool, peek_bytes, size, (struct peek * peek, uint64_t addr, void *out, size_t size),
     (peek, addr, out, size))
WRAP(bool, stack_memory_read, 8, (struct stack_memory * stack, uint64_t addr, uint64_t *out),
     (stack, addr, out))
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static void take(FILE *file, void *out, size_t size)
{
    if (fread(out, size, 1, file) != 1)
        abort();
}

// What the walks did not read is zeros.
static void map_rows(struct image *image)
{
    vec_each(row, &image->maps.rows) {
        size_t size = row->end - row->start;
        if (!row->is_readable)
            continue;
        void *content = mmap(NULL, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (content == MAP_FAILED)
            abort();
        fake_target_map(&image->fake, (struct fake_region){row->start,
                                                           {content, size},
                                                           row->is_executable,
                                                           *row->path ? row->path : NULL,
                                                           row->file_offset});
    }
}

static void load(struct image *image, FILE *file)
{
    static char maps[1 << 20];
    struct image_head head;
    take(file, &head, sizeof(head));
    take(file, maps, head.maps_size);
    text_append(&image->maps.text, maps, head.maps_size - 1);
    maps_parse(&image->maps);
    fake_target_init(&image->fake, IMAGE_PAGE_SIZE);
    image->fake.start = head.start;
    image->process.has_waits = head.has_waits;
    map_rows(image);
    for (struct image_thread thread; head.thread_count--;) {
        take(file, &thread, sizeof(thread));
        vec_push(&image->process.threads, thread);
    }
    vec_each(thread, &image->process.threads) {
        uint64_t *value = thread->registers.value;
        add_place(image, "all", (struct place){(uint8_t *)value, 0, REGISTER_COUNT * 8UL});
        add_place(image, "pc", (struct place){(uint8_t *)&value[REGISTER_PC], 0, 8});
    }
    for (struct image_page page; fread(&page, sizeof(page), 1, file);) {
        uint8_t *at = bytes_at(image, page.addr, IMAGE_PAGE_SIZE);
        if (!at)
            continue;
        memcpy(at, page.content, IMAGE_PAGE_SIZE);
        add_place(image, "pages", (struct place){at, page.addr, IMAGE_PAGE_SIZE});
    }
    still_process_init(&image->process, &image->fake.target);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    CLEANUP(text_deinit) struct text pattern = {0};
    text_printf(&pattern, "%s/*.image", getenv("FUZZ_DATA") ?: ".");
    glob_t found;
    if (glob(pattern.data, 0, NULL, &found))
        abort();
    for (char **path = found.gl_pathv; *path; path++) {
        FILE *file = fopen(*path, "r");
        noting = mem_zeroed(1, sizeof(*noting));
        vec_push(&images, noting);
        load(noting, file);
        fclose(file);
        if (!still_process_walk(&noting->process)) {
            fprintf(stderr, "%s has no frames of a language\n", *path);
            abort();
        }
    }
    globfree(&found);
    noting = NULL;
    return 0;
}

struct undo {
    struct place place;
    uint64_t value;
};

static struct place choose(const struct reading_site *site, struct cursor *in)
{
    uint64_t choice = cursor_uint(in, 4);
    struct place place = site->places.data[choice % site->places.len];
    if (place.size <= sizeof(uint64_t))
        return place;
    size_t skip = choice / site->places.len % (place.size / 4 - 1) * 4;
    return (struct place){place.at + skip, place.addr + skip, sizeof(uint64_t)};
}

static uint64_t value_at(struct place place)
{
    uint64_t value = 0;
    memcpy(&value, place.at, place.size);
    return value;
}

static struct undo damage(const struct image *image, struct cursor *in)
{
    const struct reading_site *site = &image->sites.data[cursor_uint(in, 1) % image->sites.len];
    struct place place = choose(site, in);
    uint64_t old = value_at(place), how = cursor_uint(in, 1);
    struct cursor operand = cursor_at(cursor_take(in, 6), 0), again = operand;
    uint64_t number = (uint64_t)cursor_int(&again, 6);
    // Another value from the same site makes a cycle, or mixes two objects.
    uint64_t values[] = {value_at(choose(site, &operand)), number,
                         old + (uint64_t)(int8_t)number,   old ^ UINT64_C(1) << number % 64,
                         UINT64_MAX >> number % 64,        UINT64_C(1) << number % 64,
                         place.addr - number % 256,        0};
    memcpy(place.at, &values[how % ARRAY_LEN(values)], place.size);
    return (struct undo){place, old};
}

// The second walk meets what the readers have kept from the first.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_at((struct bytes){data, size}, 0);
    struct image *image = images.data[cursor_uint(&in, 1) % images.len];
    VEC(struct undo) undos = {0};
    languages_deinit(&image->process.program.languages);
    image->process.program.languages = (struct languages){0};
    for (size_t left = size / 2, round = 0; round < 2; round++, left = 0) {
        while (cursor_remaining(&in) >= left + 12)
            vec_push(&undos, damage(image, &in));
        still_process_walk(&image->process);
    }
    while (undos.len) {
        const struct undo *undo = &undos.data[--undos.len];
        memcpy(undo->place.at, &undo->value, undo->place.size);
    }
    vec_deinit(&undos);
    return 0;
}
