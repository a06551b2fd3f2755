#include "pmp/hang/gather/proc_cache.h"

void proc_cache_clear(struct proc_cache *cache)
{
    process_list_deinit(&cache->processes);
    open_files_deinit(&cache->files);
    socket_table_deinit(&cache->sockets);
    int_map_deinit(&cache->tid_by_inner);
    *cache = (struct proc_cache){0};
}
