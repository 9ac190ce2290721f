#include "analyzer/pack/archive.h"

#include <stdbool.h>
#include <stdlib.h>
#include <zip.h>

#define FILE_MODE 0100644U

static bool add_member(zip_t *zip, const struct archive_member *member)
{
    zip_source_t *source = zip_source_buffer(zip, member->contents, member->bytes, 0);
    zip_int64_t index = source ? zip_file_add(zip, member->name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_file_set_external_attributes(zip, (zip_uint64_t)index, 0,
                                                          ZIP_OPSYS_UNIX, FILE_MODE << 16) == 0;
}

static bool read_back(struct archive *archive, zip_source_t *buffer)
{
    zip_stat_t status;
    if (zip_source_stat(buffer, &status) != 0 || zip_source_open(buffer) != 0)
        return false;
    archive->zip_bytes = status.size;
    archive->zip = malloc(status.size);
    bool whole = archive->zip &&
                 zip_source_read(buffer, archive->zip, status.size) == (zip_int64_t)status.size;
    zip_source_close(buffer);
    return whole;
}

const char *archive_zip(struct archive *archive)
{
    zip_source_t *buffer = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = buffer ? zip_open_from_source(buffer, ZIP_TRUNCATE, NULL) : NULL;
    if (!zip)
        out_of_memory();
    zip_source_keep(buffer);
    bool added = true;
    LIST_EACH (archive->members, member)
        added = added && add_member(zip, member);
    const char *problem = NULL;
    if (!added || zip_close(zip) != 0) {
        problem = arena_format("cannot make the zip: %s", zip_strerror(zip));
        zip_discard(zip);
    } else if (!read_back(archive, buffer)) {
        out_of_memory();
    }
    zip_source_free(buffer);
    return problem;
}

void archive_clear(struct archive *archive)
{
    LIST_EACH (archive->members, member)
        free(member->contents);
    free(archive->zip);
    *archive = (struct archive){0};
}
