#include "pmp/symbol/module_symbols.h"

#include "collapse/format/demangle.h"
#include "pmp/symbol/elf_contents.h"
#include "pmp/symbol/mini_debug.h"
#include "pmp/symbol/owned_elf.h"
#include "pmp/symbol/plt.h"

void module_symbols_deinit(struct module_symbols *symbols)
{
    owned_elf_close(symbols->mini_debug);
    frame_table_destroy(symbols->frames);
}

static struct symbol_match *match_all(struct module_symbols *symbols, enum symbol_kind kind,
                                      struct addresses wanted, struct notes *notes)
{
    const struct elf_file *code = symbols->code;
    if (code && !symbols->debug && !symbols->mini_debug &&
        file_has_section(code, ".gnu_debugdata") &&
        !(symbols->mini_debug = owned_elf_open(mini_debug_open(code))))
        notes_add(notes, "its MiniDebugInfo is damaged");

    struct symbol_match *matches = mem_zeroed(wanted.len, sizeof(*matches));
    const struct elf_file *files[] = {code, symbols->debug, symbols->mini_debug};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        CLEANUP(error_destroy_at_exit)
        struct error *err = files[i] ? symbol_table_match(files[i], kind, wanted, matches) : NULL;
        if (err)
            notes_add(notes, "%s", err->message);
    }
    return matches;
}

// Where the unwind tables say that the function at an address starts, or 0.
static uint64_t function_start(struct module_symbols *symbols, uint64_t elf_vaddr)
{
    if (!symbols->code)
        return 0;
    if (!symbols->frames)
        symbols->frames = frame_table_create(symbols->code);
    struct frame_entry entry;
    return frame_table_find(symbols->frames, elf_vaddr, &entry) ? entry.start : 0;
}

// Assembly often leaves a symbol without a size. It is taken to reach an address only if no other
// function can lie between the two.
static struct symbol_name name_uncovered(struct module_symbols *symbols, struct symbol before,
                                         uint64_t elf_vaddr)
{
    uint64_t start = function_start(symbols, elf_vaddr);
    bool reaches = before.name && !before.size &&
                   (start ? start <= before.elf_vaddr
                          : elf_vaddr == before.elf_vaddr || elf_vaddr < before.section_end);
    return reaches ? (struct symbol_name){.name = demangle(before.name)}
                   : (struct symbol_name){.start_vaddr = start};
}

static char *name_stub(struct module_symbols *symbols, struct plt_target target)
{
    if (target.resolver_vaddr) {
        CLEANUP(free_ptr)
        struct symbol_match *match =
            match_all(symbols, SYMBOL_IFUNC, (struct addresses){&target.resolver_vaddr, 1}, NULL);
        target.name = match->before.elf_vaddr == target.resolver_vaddr ? match->before.name : NULL;
    }
    CLEANUP(free_ptr) char *name = target.name ? demangle(target.name) : NULL;
    return name ? mem_printf("%s@plt", name) : NULL;
}

void module_symbols_find(struct module_symbols *symbols, enum symbol_kind kind,
                         struct addresses elf_vaddrs, struct symbol_name *names,
                         struct notes *notes)
{
    CLEANUP(free_ptr) struct symbol_match *matches = match_all(symbols, kind, elf_vaddrs, notes);
    CLEANUP(free_ptr) struct plt_target *stubs = mem_zeroed(elf_vaddrs.len, sizeof(*stubs));
    if (symbols->code && kind == SYMBOL_CODE)
        plt_match(symbols->code, elf_vaddrs, stubs);

    for (size_t i = 0; i < elf_vaddrs.len; i++) {
        const struct symbol *covering = &matches[i].covering;
        if (stubs[i].is_stub)
            names[i] = (struct symbol_name){name_stub(symbols, stubs[i]), .is_stub = true};
        else if (covering->name)
            names[i] = (struct symbol_name){demangle(covering->name), covering->elf_vaddr, false};
        else if (kind == SYMBOL_CODE)
            names[i] = name_uncovered(symbols, matches[i].before, elf_vaddrs.data[i]);
        else
            names[i] = (struct symbol_name){0};
    }
}
