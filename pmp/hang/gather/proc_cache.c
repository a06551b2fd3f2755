#include "pmp/hang/gather/proc_cache.h"

#include "pmp/hang/gather/guard.h"

const struct maps *proc_cache_maps(struct proc_cache *cache, pid_t pid, pid_t tid)
{
    vec_each(known, &cache->maps)
        if (known->pid == pid)
            return &known->maps;
    struct cached_maps entry = {.pid = pid};
    guard_read_maps(pid, tid, &entry.maps);
    vec_push(&cache->maps, entry);
    return &vec_last(&cache->maps)->maps;
}

void proc_cache_clear(struct proc_cache *cache)
{
    vec_each(known, &cache->maps)
        maps_deinit(&known->maps);
    vec_deinit(&cache->maps);
    process_list_deinit(&cache->processes);
    open_files_deinit(&cache->files);
    socket_table_deinit(&cache->sockets);
    int_map_deinit(&cache->tid_by_inner);
    *cache = (struct proc_cache){.recorder = cache->recorder};
}
