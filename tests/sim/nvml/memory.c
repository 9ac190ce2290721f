/* Who holds how much of a card. */
#include "nvml/nvml.h"

#include <stdlib.h>

struct memory_v1 {
    uint64_t total, free, used;
};

struct memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};

struct process_v1 {
    unsigned pid;
    uint64_t bytes;
};

struct process_v2 {
    unsigned pid;
    uint64_t bytes;
    unsigned gpu_instance, compute_instance;
};

struct process_list {
    void *entries;
    bool version_2;
    unsigned capacity, count;
};

nvml_result nvmlDeviceGetMemoryInfo(nvml_device device, struct memory_v1 *memory)
{
    int card;
    nvml_result result = find_card(device, &card);
    if (result)
        return result;
    state_lock(&nvml_state);
    state_notice_deaths(&nvml_state);
    uint64_t available = state_free_bytes(&nvml_state, card);
    state_unlock(&nvml_state);
    *memory = (struct memory_v1){device->total_bytes, available, device->total_bytes - available};
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetMemoryInfo_v2(nvml_device device, struct memory_v2 *memory)
{
    if (memory->version != (2U << 24 | sizeof *memory))
        return NVML_VERSION_MISMATCH;
    struct memory_v1 plain;
    nvml_result result = nvmlDeviceGetMemoryInfo(device, &plain);
    if (result)
        return result;
    memory->total = plain.total;
    memory->reserved = CARD_RESERVED_BYTES;
    memory->free = plain.free;
    memory->used = plain.used - CARD_RESERVED_BYTES;
    return NVML_SUCCESS;
}

static void add_process(struct process_list *list, unsigned pid, uint64_t bytes)
{
    if (bytes == 0)
        return;
    unsigned index = list->count++;
    if (index >= list->capacity)
        return;
    if (list->version_2)
        ((struct process_v2 *)list->entries)[index] = (struct process_v2){pid, bytes, ~0U, ~0U};
    else
        ((struct process_v1 *)list->entries)[index] = (struct process_v1){pid, bytes};
}

static nvml_result list_processes(nvml_device device, unsigned *count, void *entries, bool v2)
{
    int card;
    nvml_result result = find_card(device, &card);
    if (result)
        return result;
    struct process_list list = {entries, v2, entries ? *count : 0, 0};
    if (!getenv(HIDE_PROCESSES_VARIABLE)) {
        add_process(&list, FIRST_NEIGHBOUR_PID + card, device->neighbour_bytes);
        state_lock(&nvml_state);
        state_notice_deaths(&nvml_state);
        for (int i = 0; i < nvml_state.machine->row_count; i++) {
            const struct row *row = &nvml_state.machine->rows[i];
            if (row->alive && row->card == card)
                add_process(&list, row->pid, usage_device_bytes(&row->usage));
        }
        state_unlock(&nvml_state);
    }
    *count = list.count;
    return list.count > list.capacity ? NVML_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

static nvml_result list_nothing(nvml_device device, unsigned *count)
{
    int card;
    *count = 0;
    return find_card(device, &card);
}

#define PROCESS_LISTS(suffix, v2)                                                                  \
    nvml_result nvmlDeviceGetComputeRunningProcesses##suffix(nvml_device device, unsigned *count,  \
                                                             void *entries)                        \
    {                                                                                              \
        return list_processes(device, count, entries, v2);                                         \
    }                                                                                              \
    nvml_result nvmlDeviceGetGraphicsRunningProcesses##suffix(nvml_device device, unsigned *count) \
    {                                                                                              \
        return list_nothing(device, count);                                                        \
    }                                                                                              \
    nvml_result nvmlDeviceGetMPSComputeRunningProcesses##suffix(nvml_device device,                \
                                                                unsigned *count)                   \
    {                                                                                              \
        return list_nothing(device, count);                                                        \
    }

PROCESS_LISTS(, false)
PROCESS_LISTS(_v2, true)
PROCESS_LISTS(_v3, true)
