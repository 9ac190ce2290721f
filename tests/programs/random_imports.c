/* The routes to memory that somebody else owns, for random_calls.c. */
#include <stdint.h>

#include "tests/programs/random_calls.h"

static bool take_loan(struct held *held, struct loan wanted)
{
    held->loan = wanted;
    held->loan.device = (int)pick(SHARED_DEVICES);
    return borrow(&held->loan);
}

/* Opens the handle up to three times, each of which has to be closed. */
static bool ipc(struct held *held)
{
    if (!take_loan(held, (struct loan){LOAN_IPC, .bytes = any_size()}))
        return false;
    held->variant = 1 + pick(3);
    for (unsigned i = 0; i < held->variant; i++)
        OK(EITHER(cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2)(&held->address, held->loan.ipc, 0));
    if (held->variant > 1 && held->variant--)
        OK(ANY(cuIpcCloseMemHandle)(held->address));
    return true;
}

static void free_ipc(struct held *held)
{
    while (held->variant--)
        OK(ANY(cuIpcCloseMemHandle)(held->address));
    give_back(&held->loan);
}

const struct route ipc_route = {ipc, free_ipc, false};

static bool virtual_import(struct held *held)
{
    held->bytes = PAGE * (1 + pick(64));
    if (!take_loan(held, (struct loan){LOAN_VIRTUAL, .bytes = held->bytes}))
        return false;
    OK(ANY(cuMemImportFromShareableHandle)(&held->handle, (void *)(intptr_t)held->loan.descriptor,
                                           DESCRIPTOR));
    OK(ANY(cuMemAddressReserve)(&held->address, held->bytes, 0, 0, 0));
    OK(ANY(cuMemMap)(held->address, held->bytes, 0, held->handle, 0));
    if ((held->variant = pick(2)))
        OK(ANY(cuMemRelease)(held->handle));
    return true;
}

static void free_virtual_import(struct held *held)
{
    OK(ANY(cuMemUnmap)(held->address, held->bytes));
    if (!held->variant)
        OK(ANY(cuMemRelease)(held->handle));
    OK(cuMemAddressFree(held->address, held->bytes));
    give_back(&held->loan);
}

const struct route virtual_import_route = {virtual_import, free_virtual_import, false};

static bool pool_import(struct held *held)
{
    if (!take_loan(held, (struct loan){LOAN_POOL, .bytes = any_size()}))
        return false;
    OK(cuMemPoolImportFromShareableHandle((CUmemoryPool *)&held->object,
                                          (void *)(intptr_t)held->loan.descriptor, DESCRIPTOR, 0));
    return OK(ANY(cuMemPoolImportPointer)(&held->address, held->object, &held->loan.pointer));
}

static void free_pool_import(struct held *held)
{
    OK(pick(2) ? ANY_STREAM(cuMemFreeAsync)(held->address, NULL)
               : ANY(cuMemFree_v2)(held->address));
    OK(ANY(cuMemPoolDestroy)(held->object));
    give_back(&held->loan);
}

const struct route pool_import_route = {pool_import, free_pool_import, false};

static bool external(struct held *held)
{
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = {CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                                               .size = any_size()};
    return OK(ANY(cuImportExternalMemory)((CUexternalMemory *)&held->object, &memory));
}

static void free_external(struct held *held)
{
    OK(ANY(cuDestroyExternalMemory)(held->object));
}

const struct route external_route = {external, free_external, false};
