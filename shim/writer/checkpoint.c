#include "shim/writer/checkpoint.h"

#include <string.h>

#include "shim/writer/trace_file.h"

static bool restate(struct vt_locked locked, struct vt_definitions *written,
                    const struct vt_stacks *stacks, enum vt_record kind, const struct vt_map *map)
{
    const void *entry;
    VT_MAP_EACH (map, entry) {
        struct vt_event event = {.kind = kind};
        memcpy(event.field, entry, map->entry_bytes);
        if (!vt_definitions_write(locked, written, stacks, &event))
            return false;
        vt_trace_file_append(locked, &event);
    }
    return true;
}

static void write_peaks(struct vt_locked locked, const struct vt_ledger *ledger)
{
    for (uint64_t device = 0; device < VT_MAX_DEVICES; device++) {
        for (uint64_t phase = 0; phase < VT_PHASES; phase++) {
            const struct vt_usage *peak = &ledger->peaks[device][phase];
            if (peak->driver_bytes || peak->tensor_bytes)
                vt_trace_file_append(
                    locked, &(struct vt_event){VT_PEAK, .peak = {device, phase, peak->driver_bytes,
                                                                 peak->tensor_bytes}});
        }
    }
}

bool vt_checkpoint_write(struct vt_locked locked, struct vt_definitions *written,
                         const struct vt_checkpoint *checkpoint)
{
    const struct vt_ledger *ledger = checkpoint->ledger;
    vt_definitions_forget(written);
    vt_trace_file_append(
        locked, &(struct vt_event){VT_CHECKPOINT, .checkpoint = {ledger->events,
                                                                 vt_trace_file_is_in_gap(locked)}});
    vt_trace_file_append(locked, &(struct vt_event){VT_TIME, .time_us = checkpoint->time_us});
    for (size_t i = 0; i < checkpoint->fact_count; i++)
        vt_trace_file_append(locked, &checkpoint->facts[i]);
    if (!restate(locked, written, ledger->stacks, VT_BLOCK, &ledger->blocks) ||
        !restate(locked, written, ledger->stacks, VT_MAP, &ledger->mappings) ||
        !restate(locked, written, ledger->stacks, VT_TENSOR, &ledger->tensors))
        return false;
    write_peaks(locked, ledger);
    vt_history_add(checkpoint->history, checkpoint->ledger, checkpoint->time_us);
    if (!vt_history_write(locked, written, ledger->stacks, checkpoint->history))
        return false;
    vt_trace_file_append(locked, &(struct vt_event){.kind = VT_CHECKPOINT_END});
    vt_trace_file_close_gap(locked);
    return true;
}
