#include "pmp/core/core_notes.h"

#include "collapse/base/hash.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/procfs.h>

#define CUT_OFF "this core is cut off before the end of its list of threads, so nothing can be told"

// A thread takes up to 12 KB.
enum { MAX_NOTES_SIZE = 1 << 30 };

struct reading {
    struct core_notes *notes;
    struct int_map tids;
    size_t statuses;
    bool has_taken_status; // the last one made a thread
    uint64_t size;
};

static bool dumps_core(int signal)
{
    static const int signals[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                  SIGFPE,  SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
    for (size_t i = 0; i < ARRAY_LEN(signals); i++)
        if (signals[i] == signal)
            return true;
    return false;
}

static void read_status(struct reading *reading, struct bytes content)
{
    struct elf_prstatus status;
    kernel_registers set;
    _Static_assert(sizeof(set) == sizeof(status.pr_reg), "a core holds the kernel's register set");
    reading->has_taken_status = false;
    if (content.size != sizeof(status))
        return;
    memcpy(&status, content.data, sizeof(status));
    memcpy(&set, status.pr_reg, sizeof(set));
    reading->statuses++;
    if (status.pr_pid <= 0 || int_map_get(&reading->tids, status.pr_pid))
        return;
    int_map_set(&reading->tids, status.pr_pid, true);
    if (reading->statuses == 1 && dumps_core(status.pr_cursig))
        reading->notes->signal.number = status.pr_cursig;
    vec_push(&reading->notes->threads, (struct core_thread){.tid = status.pr_pid, .set = set});
    reading->has_taken_status = true;
}

// It follows the status of its thread.
static void read_thread_pointer(struct reading *reading, struct bytes content)
{
    struct cursor in = cursor_at(content, 0);
    if (reading->has_taken_status)
        vec_last(&reading->notes->threads)->thread_pointer = cursor_uint(&in, sizeof(uint64_t));
}

static void read_process(struct core_notes *notes, struct bytes content)
{
    struct elf_prpsinfo process;
    if (content.size != sizeof(process))
        return;
    memcpy(&process, content.data, sizeof(process));
    notes->pid = process.pr_pid;
    memcpy(notes->name, process.pr_fname, sizeof(notes->name) - 1);
    memcpy(notes->command, process.pr_psargs, sizeof(notes->command) - 1);
}

// gcore writes one for each thread.
static void read_signal(struct core_signal *signal, struct bytes content)
{
    siginfo_t info;
    if (content.size != sizeof(info) || signal->has_details)
        return;
    memcpy(&info, content.data, sizeof(info));
    if (!signal->number || info.si_signo != signal->number)
        return;
    signal->has_details = true;
    signal->code = info.si_code;
    if (info.si_code == SI_USER || info.si_code == SI_TKILL || info.si_code == SI_QUEUE)
        signal->sender = info.si_pid;
    else
        signal->addr = (uintptr_t)info.si_addr;
}

static void read_file_ranges(struct core_notes *notes, struct bytes content)
{
    enum { WORD = 8, ROW_SIZE = 3 * WORD, SMALLEST_PAGE = 4096, LARGEST_PAGE = 65536 };
    struct cursor rows = cursor_at(content, 0);
    uint64_t count = cursor_uint(&rows, WORD), unit = cursor_uint(&rows, WORD);
    if (count > cursor_remaining(&rows) / ROW_SIZE || notes->file_ranges.len)
        return;
    // gcore counts offsets in bytes.
    notes->is_by_kernel = unit > 1;
    if (unit >= SMALLEST_PAGE && unit <= LARGEST_PAGE && powerof2(unit))
        notes->page_size = unit;
    struct cursor paths = cursor_at(content, rows.offset + count * ROW_SIZE);
    for (uint64_t i = 0; i < count; i++) {
        struct core_file_range range = {.path = cursor_string(&paths)};
        range.start = cursor_uint(&rows, WORD);
        range.end = cursor_uint(&rows, WORD);
        range.file_offset = cursor_uint(&rows, WORD) * unit;
        if (!paths.failed && range.start < range.end)
            vec_push(&notes->file_ranges, range);
    }
}

static void read_note(struct reading *reading, uint32_t type, struct bytes content)
{
    switch (type) {
    case NT_PRSTATUS:
        return read_status(reading, content);
    case NT_PRPSINFO:
        return read_process(reading->notes, content);
    case NT_SIGINFO:
        return read_signal(&reading->notes->signal, content);
    case NT_FILE:
        return read_file_ranges(reading->notes, content);
    case NT_AUXV:
        reading->notes->auxiliary_vector = content;
        return;
    default:
        return;
    }
}

static struct error *read_segment(struct reading *reading, const struct elf_file *file,
                                  const GElf_Phdr *segment)
{
    static const char owner[] = "CORE";
    // With some of the threads missing, the locks that they own would seem to be abandoned.
    uint64_t size = segment->p_filesz;
    if (segment->p_offset > file->size || size > file->size - segment->p_offset)
        return error_new(CUT_OFF);
    reading->size += size;
    if (reading->size > MAX_NOTES_SIZE)
        return error_new("its notes are over the limit of %d MiB", MAX_NOTES_SIZE >> 20);
    Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)segment->p_offset, size, ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name_at, content_at;
         data && (at = gelf_getnote(data, at, &note, &name_at, &content_at));) {
        const uint8_t *bytes = data->d_buf;
        struct bytes content = {bytes + content_at, note.n_descsz};
        if (note.n_namesz == sizeof(owner) && memcmp(bytes + name_at, owner, sizeof(owner)) == 0)
            read_note(reading, note.n_type, content);
        else if (THREAD_POINTER_NOTE > 0 && note.n_type == THREAD_POINTER_NOTE)
            read_thread_pointer(reading, content);
    }
    return NULL;
}

struct error *core_notes_read(const struct elf_file *file, struct core_notes *notes)
{
    struct reading reading = {.notes = notes};
    struct error *err = NULL;
    vec_each(segment, &file->segments)
        if (segment->p_type == PT_NOTE && !err)
            err = read_segment(&reading, file, segment);
    int_map_deinit(&reading.tids);
    TRY(err);
    if (!notes->threads.len)
        return error_new(file->segments.len ? "this core lists no thread of a Linux process"
                                            : CUT_OFF);
    notes->pid = notes->pid > 0 ? notes->pid : notes->threads.data[0].tid;
    return NULL;
}

void core_notes_deinit(struct core_notes *notes)
{
    vec_deinit(&notes->threads);
    vec_deinit(&notes->file_ranges);
}
