#include "pmp/symbol/dwarf_library.h"

#include "collapse/base/text.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
#define IS_OLD_LIBRARY false
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Section_a section_header;
typedef Dwarf_Small byte_order;
#define LITTLE_ENDIAN_ORDER DW_END_little
#define SECTION_FIELD(name) .as_##name
#define METHOD(name) .om_##name
#if DW_LIBDWARF_VERSION_MAJOR == 0 && DW_LIBDWARF_VERSION_MINOR < 8
typedef Dwarf_Half section_index;
#else
typedef Dwarf_Unsigned section_index;
#endif
#else
#define IS_OLD_LIBRARY true
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Section section_header;
typedef Dwarf_Endianness byte_order;
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#define SECTION_FIELD(name) .name
#define METHOD(name) .name
typedef Dwarf_Half section_index;
#endif

// As in ELF, section 0 is none.
static int get_section_info(void *object, section_index index, section_header *header,
                            __attribute__((unused)) int *error)
{
    const struct dwarf_handle *handle = object;
    size_t size = index ? handle->sections[index - 1].size : 0;
    *header = (section_header){
        SECTION_FIELD(name) = size ? dwarf_section_name(index - 1, handle->is_split) : "",
        SECTION_FIELD(type) = size ? SHT_PROGBITS : SHT_NULL,
        SECTION_FIELD(size) = size,
    };
    return DW_DLV_OK;
}

static int load_section(void *object, section_index index, Dwarf_Small **data,
                        __attribute__((unused)) int *error)
{
    const struct dwarf_handle *handle = object;
    *data = index ? (Dwarf_Small *)handle->sections[index - 1].data : NULL;
    return *data ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

static byte_order get_byte_order(__attribute__((unused)) void *object)
{
    return LITTLE_ENDIAN_ORDER;
}

static Dwarf_Small get_word_size(__attribute__((unused)) void *object)
{
    return 8;
}

static Dwarf_Unsigned get_section_count(__attribute__((unused)) void *object)
{
    return 1 + SECTION_RNGLISTS;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
// Only a bound for the library's sanity checks.
static Dwarf_Unsigned get_file_size(__attribute__((unused)) void *object)
{
    return INT64_MAX;
}
#endif

bool dwarf_handle_init(struct dwarf_handle *handle)
{
    static const access_methods methods = {
        METHOD(get_section_info) = get_section_info,   METHOD(get_byte_order) = get_byte_order,
        METHOD(get_length_size) = get_word_size,       METHOD(get_pointer_size) = get_word_size,
        METHOD(get_section_count) = get_section_count, METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
        METHOD(get_filesize) = get_file_size,
#endif
    };
    // Tracking every object takes libdwarf a third of its time, so each is released by hand.
    dwarf_set_de_alloc_flag(0);
    handle->access = mem_copy(&(access_interface){handle, &methods}, sizeof(access_interface));
    return dwarf_handle_ok(handle,
                           dwarf_object_init_b(handle->access, NULL, NULL, DW_GROUPNUMBER_ANY,
                                               &handle->debug, &handle->error));
}

void dwarf_handle_deinit(struct dwarf_handle *handle)
{
    if (handle->debug)
#ifdef DW_LIBDWARF_VERSION_MAJOR
        dwarf_object_finish(handle->debug);
#else
        dwarf_object_finish(handle->debug, &handle->error);
#endif
    free(handle->access);
}

bool dwarf_handle_ok(struct dwarf_handle *handle, int result)
{
    if (result == DW_DLV_ERROR) {
        handle->has_failed = true;
        if (handle->debug && handle->error)
            dwarf_dealloc_error(handle->debug, handle->error);
        handle->error = NULL;
    }
    return result == DW_DLV_OK;
}

void release_die(Dwarf_Die *die)
{
    if (*die)
        dwarf_dealloc_die(*die);
    *die = NULL;
}

static void release_attribute(Dwarf_Attribute *attribute)
{
    if (*attribute)
        dwarf_dealloc_attribute(*attribute);
}

bool form_is_address_index(Dwarf_Half form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static int read_value(Dwarf_Attribute attribute, Dwarf_Half form, Dwarf_Unsigned *value,
                      Dwarf_Error *error)
{
    if (form_is_address_index(form))
        return dwarf_get_debug_addr_index(attribute, value, error);
    switch (form) {
    case DW_FORM_addr:
        return dwarf_formaddr(attribute, value, error);
    case DW_FORM_sdata:
    case DW_FORM_implicit_const: // which the old library's dwarf_formudata rejects
        return dwarf_formsdata(attribute, (Dwarf_Signed *)value, error);
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
    case DW_FORM_ref_addr:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_sec_offset:
        return dwarf_global_formref(attribute, value, error);
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
    case DW_FORM_rnglistx:
        return dwarf_formudata(attribute, value, error);
    default:
        return DW_DLV_NO_ENTRY;
    }
}

struct attribute die_attribute(struct dwarf_handle *handle, Dwarf_Die die, Dwarf_Half name)
{
    CLEANUP(release_attribute) Dwarf_Attribute attribute = NULL;
    Dwarf_Half form;
    Dwarf_Unsigned value;
    if (dwarf_handle_ok(handle, dwarf_attr(die, name, &attribute, &handle->error)) &&
        dwarf_handle_ok(handle, dwarf_whatform(attribute, &form, &handle->error)) &&
        dwarf_handle_ok(handle, read_value(attribute, form, &value, &handle->error)))
        return (struct attribute){form, value};
    return (struct attribute){0};
}

const char *die_string(struct dwarf_handle *handle, Dwarf_Die die, Dwarf_Half name)
{
    CLEANUP(release_attribute) Dwarf_Attribute attribute = NULL;
    char *text;
    // For a string in a missing file, libdwarf gives a placeholder.
    if (dwarf_handle_ok(handle, dwarf_attr(die, name, &attribute, &handle->error)) &&
        dwarf_handle_ok(handle, dwarf_formstring(attribute, &text, &handle->error)) && *text &&
        !text_starts_with(text, "<DW_FORM_"))
        return text;
    return NULL;
}

// Every version also calls most rows that begin an epilogue the end of a sequence.
bool line_ends_sequence(struct dwarf_handle *handle, Dwarf_Line row)
{
    Dwarf_Bool is_end, ends_prologue, begins_epilogue;
    Dwarf_Unsigned isa, discriminator;
    return dwarf_handle_ok(handle, dwarf_lineendsequence(row, &is_end, &handle->error)) && is_end &&
           dwarf_handle_ok(handle, dwarf_prologue_end_etc(row, &ends_prologue, &begins_epilogue,
                                                          &isa, &discriminator, &handle->error)) &&
           !begins_epilogue;
}

bool lines_start_in_file_zero(unsigned table_version)
{
    return IS_OLD_LIBRARY && table_version >= 5;
}
