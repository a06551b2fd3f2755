#include "pmp/runtime/hotspot/structs.h"

#include "pmp/runtime/patterns.h"

#include <stdio.h>

// Each with the names that it has had.
static const char *const *const names[JAVA_FIELD_COUNT] = {
    [JAVA_VERSION] = PATTERNS("Abstract_VM_Version::_vm_major_version"),
    [JAVA_CALL_STUB_RETURN] = PATTERNS("StubRoutines::_call_stub_return_address"),
    [JAVA_CODE_HEAPS] = PATTERNS("CodeCache::_heaps"),
    [JAVA_ARRAY_LENGTH] = PATTERNS("GrowableArrayBase::_len", "GenericGrowableArray::_len"),
    [JAVA_ARRAY_DATA] = PATTERNS("GrowableArray<int>::_data"),
    [JAVA_HEAP_MEMORY] = PATTERNS("CodeHeap::_memory"),
    [JAVA_HEAP_SEGMENT_MAP] = PATTERNS("CodeHeap::_segmap"),
    [JAVA_HEAP_SEGMENT_SHIFT] = PATTERNS("CodeHeap::_log2_segment_size"),
    [JAVA_SPACE_START] = PATTERNS("VirtualSpace::_low_boundary"),
    [JAVA_SPACE_END] = PATTERNS("VirtualSpace::_high_boundary"),
    [JAVA_BLOCK_IS_USED] = PATTERNS("HeapBlock::Header::_used"),
    [JAVA_BLOB_NAME] = PATTERNS("CodeBlob::_name"),
    [JAVA_BLOB_SIZE] = PATTERNS("CodeBlob::_size"),
    [JAVA_BLOB_FRAME_WORDS] = PATTERNS("CodeBlob::_frame_size"),
    [JAVA_BLOB_FRAME_COMPLETE] = PATTERNS("CodeBlob::_frame_complete_offset"),
    [JAVA_BLOB_CODE] = PATTERNS("CodeBlob::_code_offset", "CodeBlob::_code_begin"),
    [JAVA_BLOB_DATA] = PATTERNS("CodeBlob::_data_offset"),
    [JAVA_COMPILED_METHOD] = PATTERNS("nmethod::_method", "CompiledMethod::_method"),
    [JAVA_COMPILED_ID] = PATTERNS("nmethod::_compile_id"),
    [JAVA_COMPILED_ENTRY] =
        PATTERNS("nmethod::_verified_entry_offset", "nmethod::_verified_entry_point"),
    [JAVA_COMPILED_STUBS] = PATTERNS("nmethod::_stub_offset"),
    [JAVA_COMPILED_DEOPT_HANDLER] =
        PATTERNS("nmethod::_deopt_handler_offset", "CompiledMethod::_deopt_handler_begin"),
    [JAVA_COMPILED_DEOPT_MH_HANDLER] =
        PATTERNS("nmethod::_deopt_mh_handler_offset", "CompiledMethod::_deopt_mh_handler_begin"),
    [JAVA_COMPILED_ORIGINAL_PC] = PATTERNS("nmethod::_orig_pc_offset"),
    [JAVA_COMPILED_PCS] = PATTERNS("nmethod::_scopes_pcs_offset"),
    [JAVA_COMPILED_SCOPES] =
        PATTERNS("nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin"),
    [JAVA_PC_OFFSET] = PATTERNS("PcDesc::_pc_offset"),
    [JAVA_PC_SCOPE] = PATTERNS("PcDesc::_scope_decode_offset"),
    [JAVA_METHOD_CONST] = PATTERNS("Method::_constMethod"),
    [JAVA_CONST_POOL] = PATTERNS("ConstMethod::_constants"),
    [JAVA_CONST_FLAGS] = PATTERNS("ConstMethod::_flags._flags", "ConstMethod::_flags"),
    [JAVA_CONST_CODE_SIZE] = PATTERNS("ConstMethod::_code_size"),
    [JAVA_CONST_NAME] = PATTERNS("ConstMethod::_name_index"),
    [JAVA_POOL_HOLDER] = PATTERNS("ConstantPool::_pool_holder"),
    [JAVA_POOL_LENGTH] = PATTERNS("ConstantPool::_length"),
    [JAVA_CLASS_NAME] = PATTERNS("Klass::_name"),
    [JAVA_SYMBOL_LENGTH] = PATTERNS("Symbol::_length"),
    [JAVA_SYMBOL_BODY] = PATTERNS("Symbol::_body"),
    [JAVA_SIZEOF_BLOCK] = PATTERNS("HeapBlock"),
    [JAVA_SIZEOF_PC] = PATTERNS("PcDesc"),
    [JAVA_SIZEOF_CONST] = PATTERNS("ConstMethod"),
    [JAVA_SIZEOF_POOL] = PATTERNS("ConstantPool"),
    [JAVA_POOL_SOURCE_FILE] = PATTERNS("ConstantPool::_source_file_name_index"),
    [JAVA_CLASS_SOURCE_FILE] = PATTERNS("InstanceKlass::_source_file_name_index"),
    [JAVA_COMPILED_PCS_END] = PATTERNS("nmethod::_dependencies_offset"),
    [JAVA_COMPILED_METADATA] = PATTERNS("nmethod::_metadata_offset"),
    [JAVA_COMPILED_IMMUTABLE] = PATTERNS("nmethod::_immutable_data"),
    [JAVA_BLOB_MUTABLE] = PATTERNS("CodeBlob::_mutable_data"),
    [JAVA_BLOB_RELOCATIONS_SIZE] = PATTERNS("CodeBlob::_relocation_size"),
    [JAVA_THREAD_ARRAY] = PATTERNS("ThreadsSMRSupport::_java_thread_list"),
    [JAVA_FIRST_THREAD] = PATTERNS("Threads::_thread_list"),
    [JAVA_LIST_LENGTH] = PATTERNS("ThreadsList::_length"),
    [JAVA_LIST_THREADS] = PATTERNS("ThreadsList::_threads"),
    [JAVA_THREAD_NEXT] = PATTERNS("JavaThread::_next"),
    [JAVA_THREAD_OS] = PATTERNS("JavaThread::_osthread", "Thread::_osthread"),
    [JAVA_OS_THREAD_ID] = PATTERNS("OSThread::_thread_id"),
    [JAVA_THREAD_MONITOR] =
        PATTERNS("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"),
    [JAVA_THREAD_STACK_BASE] = PATTERNS("JavaThread::_stack_base", "Thread::_stack_base"),
    [JAVA_THREAD_STACK_SIZE] = PATTERNS("JavaThread::_stack_size", "Thread::_stack_size"),
    [JAVA_THREAD_NUMBER] = PATTERNS("JavaThread::_monitor_owner_id"),
    [JAVA_THREAD_LOCKS] = PATTERNS("JavaThread::_lock_stack"),
    [JAVA_LOCKS_END] = PATTERNS("LockStack::_top"),
    [JAVA_LOCKS_FIRST] = PATTERNS("LockStack::_base[0]"),
    [JAVA_MONITOR_OWNER] = PATTERNS("ObjectMonitor::_owner"),
    [JAVA_MONITOR_OBJECT] = PATTERNS("ObjectMonitor::_object"),
    [JAVA_MONITOR_LOCKER] = PATTERNS("ObjectMonitor::_stack_locker"),
};

// A type that is not listed is a structure, of which only the offset is used.
static struct java_place place_of(uint64_t at, const char *type)
{
    static const struct {
        const char *name;
        uint8_t size;
        bool is_signed;
    } numbers[] = {{"bool", 1, false},     {"u2", 2, false},     {"unsigned short", 2, false},
                   {"uint16_t", 2, false}, {"int16_t", 2, true}, {"u4", 4, false},
                   {"int", 4, true}};
    struct java_place place = {at, sizeof(uint64_t), .is_known = true,
                               .is_pointer = text_ends_with(type, "*") || !strcmp(type, "address")};
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        if (strcmp(type, numbers[i].name) == 0) {
            place.size = numbers[i].size;
            place.is_signed = numbers[i].is_signed;
        }
    }
    return place;
}

static enum java_field field_named(const char *name)
{
    for (enum java_field field = 0; field < JAVA_FIELD_COUNT; field++)
        for (const char *const *known = names[field]; *known; known++)
            if (strcmp(name, *known) == 0)
                return field;
    return JAVA_FIELD_COUNT;
}

static const char *text_at(struct peek *memory, uint64_t pointer_addr, char *buffer, size_t size)
{
    uint64_t addr = peek_word(memory, pointer_addr);
    return addr ? peek_string(memory, addr, buffer, size) : "";
}

static void read_table(struct java_structs *structs, struct java_table table, bool has_fields)
{
    enum { MOST_ROWS = 4096, LONGEST_NAME = 64 };
    struct peek *memory = structs->memory;
    for (uint64_t i = 0, row = table.rows; i < MOST_ROWS && !memory->failed;
         i++, row += table.stride) {
        char buffer[LONGEST_NAME], name[2 * LONGEST_NAME + 2];
        int len = snprintf(name, sizeof(name), "%s",
                           text_at(memory, row + table.owner, buffer, sizeof(buffer)));
        if (!len)
            return;
        if (has_fields)
            snprintf(name + len, sizeof(name) - len, "::%s",
                     text_at(memory, row + table.name, buffer, sizeof(buffer)));
        enum java_field field = field_named(name);
        if (field == JAVA_FIELD_COUNT)
            continue;
        bool is_static =
            field <= JAVA_CODE_HEAPS || field == JAVA_THREAD_ARRAY || field == JAVA_FIRST_THREAD;
        uint64_t at = peek_word(memory, row + (is_static ? table.address : table.offset));
        structs->places[field] = place_of(
            at, has_fields ? text_at(memory, row + table.type, buffer, sizeof(buffer)) : "");
    }
}

bool java_structs_read(struct java_structs *structs, struct java_table fields,
                       struct java_table types, struct text *trouble)
{
    read_table(structs, fields, true);
    read_table(structs, types, false);
    // The tables are complete long before that stub is made.
    if (!java_has(structs, JAVA_CALL_STUB_RETURN) || !java_get(structs, 0, JAVA_CALL_STUB_RETURN) ||
        structs->memory->failed)
        return false;
    // How numbers are packed and frames are laid out is in no table.
    structs->version = (int)java_get(structs, 0, JAVA_VERSION);
    if (structs->version < OLDEST_JAVA || structs->version > NEWEST_JAVA) {
        text_printf(trouble, "pmp knows HotSpot %d to %d, and this is %d", OLDEST_JAVA, NEWEST_JAVA,
                    structs->version);
        return false;
    }
    // That of Java 8 calls itself 25, and ends here.
    for (enum java_field field = 0; field < JAVA_FIRST_OPTIONAL; field++) {
        if (!java_has(structs, field)) {
            text_printf(trouble, "pmp knows HotSpot %d to %d, and this JVM lacks their %s",
                        OLDEST_JAVA, NEWEST_JAVA, names[field][0]);
            return false;
        }
    }
    return true;
}

int64_t java_get(const struct java_structs *structs, uint64_t object, enum java_field field)
{
    struct java_place place = structs->places[field];
    if (!place.is_known) {
        structs->memory->failed = true;
        return 0;
    }
    uint64_t value = peek_uint(structs->memory, object + place.at, place.size);
    unsigned unused_bits = 64 - 8 * place.size;
    return place.is_signed ? (int64_t)(value << unused_bits) >> unused_bits : (int64_t)value;
}

uint64_t java_get_address(const struct java_structs *structs, uint64_t object,
                          enum java_field field, uint64_t base)
{
    return (structs->places[field].is_pointer ? 0 : base) + java_get(structs, object, field);
}

uint32_t java_get_packed(const struct java_structs *structs, uint64_t *addr)
{
    enum { MOST_BYTES = 5, FIRST_THAT_GOES_ON = 192, BITS = 6 };
    uint32_t sum = 0, unused_values = structs->version >= 20; // so that no byte is 0
    for (int i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = peek_uint(structs->memory, (*addr)++, 1);
        sum += (byte - unused_values) << (BITS * i);
        if (byte < FIRST_THAT_GOES_ON)
            break;
    }
    return sum;
}
