// The symbolizer, and the ELF and unwind tables under it, on this test's own program.
#include "pmp/object/frame_table.h"
#include "pmp/object/object.h"
#include "pmp/symbol/advice.h"
#include "pmp/symbol/owned_elf.h"
#include "pmp/symbol/symbolizer.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

extern const char __ehdr_start[];
char zeroed_variable[100000];

struct fixture {
    struct elf_file *file; // a copy that may be changed
    struct object_files source;
    struct notes *notes;
    struct symbolizer *symbolizer;
};

static uint64_t offset_of(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)__ehdr_start;
}

static struct object_files source_of(void *fixture, __attribute__((unused)) uint32_t handle)
{
    return ((struct fixture *)fixture)->source;
}

static void fixture_init(struct fixture *fixture, bool offline)
{
    CLEANUP(close_fd) int self = open("/proc/self/exe", O_RDONLY);
    int copy = memfd_create("copy", 0);
    assert_true(sendfile(copy, self, NULL, INT32_MAX) > 0);
    *fixture = (struct fixture){owned_elf_open(copy), {copy, -1, false}, notes_create(), NULL};
    assert_non_null(fixture->file);
    struct symbolizer_config config = {
        .source_of = source_of, .context = fixture, .offline = offline};
    fixture->symbolizer = symbolizer_create(config, fixture->notes);
}

static void fixture_deinit(struct fixture *fixture)
{
    assert_null(notes_take(fixture->notes));
    symbolizer_destroy(fixture->symbolizer);
    notes_destroy(fixture->notes);
    owned_elf_close(fixture->file);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void assert_note(struct fixture *fixture, const char *part)
{
    const char *note = notes_take(fixture->notes) ?: "no note";
    if (!strstr(note, part))
        fail_msg("'%s' lacks '%s'", note, part);
}

static struct profile *name_one(struct fixture *fixture, uint64_t address)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    struct module module = {.name =
                                profile_string(profile, fixture->source.is_jit ? JIT_NAME : "test"),
                            .build_id = profile_string(profile, fixture->file->build_id),
                            .handle = 1};
    struct frame frame = {.kind = FRAME_UNNAMED,
                          .module = profile_module(profile, module),
                          .has_address = true,
                          .address = address};
    stack_id stack = profile_stack(profile, 0, profile_frame(profile, frame));
    profile_add_run(profile, profile_thread(profile, (struct thread_key){0}),
                    (struct run){.weight = 1, .stack = stack});
    return symbolizer_name(fixture->symbolizer, profile);
}

// A NULL name stands for none.
static void assert_named(struct fixture *fixture, uint64_t address, const char *name)
{
    CLEANUP(profile_destroy_at_exit) struct profile *named = name_one(fixture, address);
    const struct frame *outermost = profile_leaf(named, 1);
    assert_int_equal(outermost->kind, name ? FRAME_CODE : FRAME_UNNAMED);
    if (name)
        assert_string_equal(profile_text(named, outermost->name), name);
}

TEST(unwind_entries_bound_their_function)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, false);
    CLEANUP(frame_table_destroy_at_exit)
    struct frame_table *table = frame_table_create(fixture.file);
    uint64_t start = fixture.file->base_vaddr + offset_of(symbolizer_name);
    struct frame_entry entry, other;
    assert_true(frame_table_find(table, start + 1, &entry));
    assert_int_equal(entry.start, start);
    assert_true(!frame_table_find(table, entry.end, &other) || other.start == entry.end);
    assert_false(frame_table_find(table, fixture.file->base_vaddr, &other));

    uint8_t code[16];
    assert_int_equal(elf_file_read(fixture.file, start, code, sizeof(code)), sizeof(code));
    assert_memory_equal(code, (void *)symbolizer_name, sizeof(code));
    assert_int_equal(elf_file_read(fixture.file, UINT64_MAX - 4, code, sizeof(code)), 0);
}

TEST(variables_are_found_with_their_offset)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, false);
    struct module_ref module = {"test", "", "", 1};
    struct data_symbol found =
        symbolizer_find_data(fixture.symbolizer, module, offset_of(zeroed_variable + 99999));
    assert_string_equal(found.name, "zeroed_variable");
    assert_int_equal(found.offset, 99999);
    assert_null(symbolizer_find_data(fixture.symbolizer, module, offset_of(symbolizer_name)).name);
}

TEST(answers_outlive_a_file_that_is_emptied)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, false);
    assert_named(&fixture, offset_of(symbolizer_name), "symbolizer_name");
    assert_true(waitpid(-1, NULL, WNOHANG) < 0);
    assert_int_equal(ftruncate(fixture.file->fd, 0), 0);
    assert_named(&fixture, offset_of(symbolizer_name), "symbolizer_name");
    assert_named(&fixture, offset_of(symbolizer_create), NULL);
    assert_named(&fixture, offset_of(symbolizer_destroy), NULL);
    assert_note(&fixture, "not an ELF file");
}

TEST(a_kept_process_survives_requests_but_not_a_truncated_file)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, true);
    assert_named(&fixture, offset_of(symbolizer_name), "symbolizer_name");
    assert_named(&fixture, offset_of(symbolizer_create), "symbolizer_create");
    assert_int_equal(waitpid(-1, NULL, WNOHANG), 0);
    assert_int_equal(ftruncate(fixture.file->fd, 0), 0);
    assert_named(&fixture, offset_of(symbolizer_destroy), "symbolizer_destroy");
    assert_note(&fixture, "crashed");
}

TEST(a_file_overwritten_by_another_build_gives_no_names)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, false);
    GElf_Shdr note;
    assert_non_null(elf_file_section(fixture.file, ".note.gnu.build-id", &note));
    assert_int_equal(pwrite(fixture.file->fd, "another!", 8, note.sh_offset + 16), 8);
    assert_named(&fixture, offset_of(symbolizer_name), NULL);
    assert_note(&fixture, "overwritten");
}

TEST(jit_code_follows_its_map)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, true);
    fixture.source = (struct object_files){-1, -1, .is_jit = true};
    assert_named(&fixture, 0x1004, JIT_NAME);
    CLEANUP(profile_destroy_at_exit) struct profile *unnamed = name_one(&fixture, 0x1004);
    symbol_advise(unnamed, fixture.notes);
    assert_note(&fixture, "/tmp/perf-PID.map");

    CLEANUP(close_fd) int map = fixture.source.fd = memfd_create("map", 0);
    dprintf(map, "1000 10 first\n");
    assert_named(&fixture, 0x1004, "first");
    dprintf(map, "1000 10 second\n");
    assert_named(&fixture, 0x1004, "second");
    CLEANUP(profile_destroy_at_exit) struct profile *named = name_one(&fixture, 0x1004);
    symbol_advise(named, fixture.notes);
}

int main(void)
{
    unsetenv("DEBUGINFOD_URLS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwind_entries_bound_their_function),
        cmocka_unit_test(variables_are_found_with_their_offset),
        cmocka_unit_test(answers_outlive_a_file_that_is_emptied),
        cmocka_unit_test(a_kept_process_survives_requests_but_not_a_truncated_file),
        cmocka_unit_test(a_file_overwritten_by_another_build_gives_no_names),
        cmocka_unit_test(jit_code_follows_its_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
