#include "analyzer/model/cards.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/memory.h"
#include "common/rules.h"
#include "common/vocabulary.h"

const struct known_card known_cards[] = {
    {"RTX 4060", 8188, 272, 16},      {"RTX 4070", 12282, 504, 32},
    {"RTX 3060", 12288, 360, 32},     {"T4", 15360, 320, 16},
    {"RTX 5080", 16303, 960, 64},     {"RTX 4080", 16376, 717, 32},
    {"A10", 23028, 600, 32},          {"A10G", 23028, 600, 32},
    {"L4", 23034, 300, 32},           {"RTX 4090", 24564, 1008, 32},
    {"RTX 3090", 24576, 936, 32},     {"RTX 5090", 32607, 1792, 64},
    {"A100 40GB", 40960, 1555, 32},   {"A40", 46068, 696, 32},
    {"L40S", 46068, 864, 32},         {"RTX A6000", 49140, 768, 32},
    {"RTX 6000 Ada", 49140, 960, 32}, {"H100", 81559, 3350, 64},
    {"H100 PCIe", 81559, 2000, 64},   {"A100", 81920, 2039, 32},
    {"H100 NVL", 95830, 3900, 64},    {"RTX PRO 6000", 97887, 1792, 64},
    {"H200", 143771, 4800, 64},       {"B200", 183359, 8000, 64},
};
const size_t known_card_count = VT_COUNT(known_cards);

/* In lower case, without separators or the words that tell no two of these cards apart. */
static const char *essence(const char *name)
{
    char *words = arena_copy(name), *rest = NULL;
    const char *kept = "";
    for (char *c = words; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    for (char *word = words; (word = strtok_r(word, " -_", &rest)); word = NULL)
        if (!vt_glob("nvidia|geforce|tesla|generation|sxm*|hbm*|80gb", word))
            kept = arena_format("%s%s", kept, word);
    return vt_glob("rtx*", kept) ? kept + strlen("rtx") : kept;
}

const struct known_card *known_card_named(const char *name)
{
    const char *wanted = essence(name);
    for (size_t i = 0; i < known_card_count; i++)
        if (strcmp(essence(known_cards[i].name), wanted) == 0)
            return &known_cards[i];
    return NULL;
}
