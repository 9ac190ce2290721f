/* One line for each assumption, from the findings of its checks. */
#include <stdio.h>

#include "tests/gpu/checks.h"

static struct assumption {
    const char *subject;
    const char *findings, *gaps;
    int held, differed, unfinished;
} assumptions[ASSUMPTIONS + 1] = {
    [1] = {"The runtime allocates through looked-up functions"},
    [2] = {"The runtime's entry points are the wrapped ones"},
    [3] = {"The runtime accepts wrappers"},
    [4] = {"Lookups match exports, with no re-entry"},
    [5] = {"The runtime's contexts and modules are visible"},
    [6] = {"Libraries take little memory unseen"},
    [7] = {"Granules, unmapping and handles"},
    [8] = {"Overheads and their exhaustion"},
    [9] = {"Queries have no side effects"},
    [10] = {"Pools and graph memory"},
    [11] = {"Reading the card works after an OOM, at a cost"},
    [12] = {"Fork and exit"},
    [13] = {"NVML's processes and imported memory"},
    [14] = {"WSL2 and integrated GPUs"},
    [15] = {"Stacks cross NVIDIA's libraries"},
};
static struct assumption *current;

void findings_begin(int assumption)
{
    current = &assumptions[assumption];
    current->unfinished++;
}

void findings_end(void)
{
    current->unfinished--;
}

static void append(const char **list, const char *item)
{
    *list = *list ? format_text("%s; %s", *list, item) : item;
}

void found(bool as_assumed, const char *format, ...)
{
    FORMATTED(text);
    append(&current->findings, as_assumed ? text : format_text("%s (UNEXPECTED)", text));
    current->held += as_assumed;
    current->differed += !as_assumed;
}

void measured(const char *format, ...)
{
    FORMATTED(text);
    append(&current->findings, text);
}

void not_tested(const char *format, ...)
{
    FORMATTED(text);
    append(&current->gaps, text);
}

static const char *verdict(const struct assumption *assumption)
{
    if (assumption->unfinished)
        return "its check failed";
    if (assumption->differed)
        return "differs";
    if (assumption->held)
        return "holds";
    return assumption->gaps ? "not testable here" : "not run";
}

void findings_print(void)
{
    for (int number = 1; number <= ASSUMPTIONS; number++) {
        const struct assumption *assumption = &assumptions[number];
        printf("assumption %d: %s. %s", number, verdict(assumption), assumption->subject);
        if (assumption->findings)
            printf(": %s", assumption->findings);
        if (assumption->gaps)
            printf(". Not tested: %s", assumption->gaps);
        puts(".");
    }
}
