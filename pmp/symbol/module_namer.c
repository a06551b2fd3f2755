#include "pmp/symbol/module_namer.h"

#include "pmp/runtime/runtimes.h"
#include "pmp/symbol/debug_info.h"
#include "pmp/symbol/debuginfod.h"
#include "pmp/symbol/dwarf_file.h"
#include "pmp/symbol/elf_contents.h"
#include "pmp/symbol/module_symbols.h"
#include "pmp/symbol/owned_elf.h"

#include <stdio.h>

struct module_namer {
    struct module_source source;
    struct notes *general_notes;
    struct elf_file *code, *debug, *shared_debug; // any may be NULL
    uint64_t base_vaddr;
    struct module_symbols symbols;
    struct function_table functions;
    struct debug_info *dwarf;
};

// The addresses that are left for DWARF.
struct dwarf_request {
    VEC(uint64_t) elf_vaddrs;
    VEC(char *) functions;
    uint64_t base_vaddr;
    struct name_sink sink;
};

static struct elf_file *download(const struct module_namer *namer, const char *build_id)
{
    return owned_elf_open(
        debuginfod_fetch(build_id, namer->source.download_deadline_ns, namer->general_notes));
}

static struct elf_file *open_code(struct module_source source)
{
    struct module_ref module = source.module;
    if (source.fd < 0)
        return owned_elf_open(module_file_open(module.build_id, module.path, source.search));

    struct elf_file *file = NULL;
    CLEANUP(error_destroy_at_exit) struct error *err = elf_file_open(source.fd, &file);
    if (err) {
        notes_add(source.search.notes, "cannot name its code: %s", err->message);
    } else if (*module.build_id && strcmp(module.build_id, file->build_id) != 0) {
        notes_add(source.search.notes, "it was overwritten during the recording");
        elf_file_close(file);
        file = NULL;
    } else if (file_lost_sections(file)) {
        notes_add(source.search.notes, "it is truncated or damaged, so some names are missing");
    }
    return file;
}

static struct elf_file *open_debug(const struct module_namer *namer)
{
    struct module_source source = namer->source;
    const struct elf_file *code = namer->code;
    if (code && file_has_dwarf(code))
        return NULL;
    const char *build_id = code ? code->build_id : source.module.build_id;
    struct elf_file *local =
        owned_elf_open(code ? debug_file_open(code, source.module.path, source.search)
                            : debug_file_open_by_id(build_id, source.module.path, source.search));
    struct elf_file *fetched = local && file_has_dwarf(local) ? NULL : download(namer, build_id);
    if (!fetched)
        return local;
    owned_elf_close(local);
    return fetched;
}

struct module_namer *module_namer_create(struct module_source source, struct notes *general_notes)
{
    struct module_namer *namer = mem_zeroed(1, sizeof(*namer));
    *namer = (struct module_namer){source, general_notes, .code = open_code(source)};
    namer->debug = open_debug(namer);
    namer->symbols = (struct module_symbols){.code = namer->code, .debug = namer->debug};
    if (namer->code || namer->debug)
        namer->base_vaddr = (namer->code ?: namer->debug)->base_vaddr;
    if (!namer->code)
        return namer;
    namer->functions = function_table_open(namer->code);
    if (namer->functions.trouble && !file_has_section(namer->code, ".symtab"))
        notes_add(source.search.notes, "%s", namer->functions.trouble);
    return namer;
}

static struct elf_file *open_shared_debug(const struct module_namer *namer,
                                          const struct elf_file *debug)
{
    if (file_has_section(debug, ".debug_sup"))
        notes_add(namer->source.search.notes,
                  "part of its debug information is in a supplementary file of `dwz --dwarf-5`, "
                  "which pmp cannot read, so some inlined calls are not shown");
    struct cursor in = cursor_at(elf_file_section_bytes(debug, ".gnu_debugaltlink"), 0);
    const char *link = cursor_string(&in);
    if (in.failed)
        return NULL;
    char build_id[sizeof(debug->build_id)] = "";
    for (size_t at = 0; cursor_remaining(&in) && at + 2 < sizeof(build_id); at += 2)
        snprintf(build_id + at, 3, "%02x", (uint8_t)cursor_uint(&in, 1));

    struct module_source source = namer->source;
    struct elf_file *shared =
        owned_elf_open(shared_debug_file_open(link, build_id, source.module.path, source.search))
            ?: download(namer, build_id);
    if (!shared)
        notes_add(source.search.notes,
                  "part of its debug information is in %s (build id %s), which is missing, so some "
                  "inlined calls are not shown; --debug-dir says where else to look",
                  link, build_id);
    return shared;
}

static void put_dwarf_resolution(void *context, size_t index, struct resolution found)
{
    const struct dwarf_request *request = context;
    request->sink.put(request->sink.context, request->elf_vaddrs.data[index] - request->base_vaddr,
                      found);
}

static void ask_dwarf(struct module_namer *namer, struct dwarf_request *request)
{
    const struct elf_file *file = namer->debug ?: namer->code;
    if (!request->elf_vaddrs.len || !file_has_dwarf(file))
        return;
    request->sink.flush(request->sink.context);
    if (!namer->dwarf) {
        namer->shared_debug = open_shared_debug(namer, file);
        namer->dwarf = debug_info_create(file, namer->shared_debug, namer->source.module.path,
                                         namer->source.search);
    }
    debug_info_resolve(namer->dwarf,
                       (struct addresses){request->elf_vaddrs.data, request->elf_vaddrs.len},
                       request->functions.data, put_dwarf_resolution, request);
}

static struct addresses own_share(const struct module_namer *namer, struct addresses all)
{
    size_t share = namer->source.share, count = namer->source.share_count;
    if (dwarf_is_compressed(namer->debug ?: namer->code))
        return (struct addresses){all.data, share ? 0 : all.len};
    size_t first = all.len * share / count;
    return (struct addresses){all.data + first, all.len * (share + 1) / count - first};
}

void module_namer_name(struct module_namer *namer, enum symbol_kind kind,
                       struct addresses addresses, struct name_sink sink)
{
    if (!namer->code && !namer->debug)
        return;
    addresses = own_share(namer, addresses);
    if (!addresses.len)
        return;
    CLEANUP(free_ptr) uint64_t *elf_vaddrs = mem_zeroed(addresses.len, sizeof(*elf_vaddrs));
    for (size_t i = 0; i < addresses.len; i++)
        elf_vaddrs[i] = addresses.data[i] + namer->base_vaddr;
    CLEANUP(free_ptr) struct symbol_name *names = mem_zeroed(addresses.len, sizeof(*names));
    module_symbols_find(&namer->symbols, kind, (struct addresses){elf_vaddrs, addresses.len}, names,
                        namer->source.search.notes);

    struct dwarf_request request = {.base_vaddr = namer->base_vaddr, .sink = sink};
    for (size_t i = 0; i < addresses.len; i++) {
        struct resolution from_table =
            kind == SYMBOL_CODE ? function_table_resolve(&namer->functions, elf_vaddrs[i])
                                : (struct resolution){0};
        struct resolution from_symbol = {&(struct source_frame){.function = names[i].name},
                                         names[i].name != NULL, names[i].start_vaddr != 0,
                                         names[i].start_vaddr - namer->base_vaddr};
        sink.put(sink.context, addresses.data[i], from_table.count ? from_table : from_symbol);
        if (kind == SYMBOL_CODE && !from_table.count && !names[i].is_stub) {
            vec_push(&request.elf_vaddrs, elf_vaddrs[i]);
            vec_push(&request.functions, names[i].name);
        }
    }
    ask_dwarf(namer, &request);

    vec_deinit(&request.elf_vaddrs);
    vec_deinit(&request.functions);
    for (size_t i = 0; i < addresses.len; i++)
        free(names[i].name);
}
