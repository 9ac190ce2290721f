/* Well-known GPUs. */
#ifndef VT_KNOWN_CARDS_H
#define VT_KNOWN_CARDS_H

#include <stddef.h>
#include <stdint.h>

struct known_card {
    const char *name;
    uint64_t mib;       /* as nvidia-smi shows it, which is often less than the nominal size */
    unsigned bandwidth; /* of its memory, in GB/s */
    unsigned link;      /* of its PCIe link to the host, in GB/s */
};

/* Smallest first. */
extern const struct known_card known_cards[];
extern const size_t known_card_count;

/* Takes "4090", "rtx-4090" or the driver's "NVIDIA GeForce RTX 4090". NULL if it is unknown. */
const struct known_card *known_card_named(const char *name);

#endif
