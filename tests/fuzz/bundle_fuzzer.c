/* An input is a zip, whose structure the fuzzer can then damage, or else it spells the traces for
 * a sound one, which gets them past the checksums. */
#include <string.h>

#include "tests/fuzz/harness.h"

void fuzz(const uint8_t *data, size_t bytes)
{
    if (bytes > 2 && memcmp(data, "PK", 2) == 0) {
        write_file("bundle.zip", data, bytes);
    } else {
        struct archive traces = spelled_traces(data, bytes);
        if (!archive_zip(&traces))
            write_file("bundle.zip", traces.zip, traces.zip_bytes);
        archive_clear(&traces);
    }
    struct report report;
    if (show_traces("bundle.zip", &report) && one_in(5, data, bytes))
        run_words(&pack_command, "-o again.zip bundle.zip");
}
