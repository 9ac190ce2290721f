#include "common/places.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/map.h"
#include "common/vocabulary.h"

#define NAME_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"

/* A path that does not fit is left empty, so that using it fails. */
static void join(char path[PATH_MAX], const char *dir, const char *name)
{
    const char *slash = *dir && dir[strlen(dir) - 1] != '/' ? "/" : "";
    if (snprintf(path, PATH_MAX, "%s%s%s", dir, slash, name) >= PATH_MAX)
        path[0] = '\0';
}

void vt_places_init(struct vt_places *places, const char *wanted, const char *temporary)
{
    if (!wanted || !*wanted)
        wanted = VT_DEFAULT_DIR;
    char *current = *wanted == '/' ? NULL : getcwd(NULL, 0);
    join(places->dir[0], current ? current : "", wanted);
    free(current);

    char own[64];
    snprintf(own, sizeof own, VT_DEFAULT_DIR "-%u", (unsigned)geteuid());
    join(places->dir[1], temporary && *temporary == '/' ? temporary : "/tmp", own);
    join(places->dir[2], "/dev/shm", own);
    places->mode = VT_PRIVATE_MODE;
}

bool vt_places_set_mode(struct vt_places *places, const char *setting)
{
    if (!setting || !*setting)
        return true;
    char *end;
    long mode = strtol(setting, &end, 8);
    bool valid = !*end && (mode == VT_PRIVATE_MODE || mode == 0640 || mode == 0644);
    if (valid)
        places->mode = (unsigned)mode;
    return valid;
}

/* Whoever may read the traces may enter their folder, whatever the umask. A set-group-ID bit that
 * the folder inherited has to stay: it gives the traces their group. */
static void open_to_readers(const char *folder, unsigned mode)
{
    struct stat status;
    if (mode != VT_PRIVATE_MODE && stat(folder, &status) == 0)
        chmod(folder, (status.st_mode & S_ISGID) | mode | (mode & 0444) >> 2);
}

bool vt_place_is_usable(const struct vt_places *places, int place)
{
    struct stat status;
    if ((place == 0 ? stat : lstat)(places->dir[place], &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EACCES : ENOTDIR;
    return S_ISDIR(status.st_mode) && (place == 0 || status.st_uid == geteuid());
}

bool vt_place_make_run(const struct vt_places *places, int place, const char *run,
                       char folder[PATH_MAX])
{
    memcpy(folder, places->dir[place], PATH_MAX);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
    if (mkdir(folder, place == 0 ? 0777 : 0700) != 0 && errno != EEXIST)
        return false;
    if (!vt_place_is_usable(places, place))
        return false;
    join(folder, places->dir[place], run);
    if (mkdir(folder, 0700) != 0)
        return errno == EEXIST;
    open_to_readers(folder, places->mode);
    return true;
}

/* gmtime_r would load the time zone in a process that has not asked for it. */
static void name_from_time(char name[VT_RUN_NAME_BYTES])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long days = now.tv_sec / 86400, second = now.tv_sec % 86400, year = 1970, month = 1;
    for (;;) {
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        long length = month == 2 ? 28 + leap : 30 + (month + month / 8) % 2;
        if (days < length)
            break;
        days -= length;
        year += month / 12;
        month = month % 12 + 1;
    }
    char tag[5] = "";
    uint64_t noise = vt_hash(vt_hash(1, (uint64_t)now.tv_nsec), (uint64_t)getpid());
    for (int i = 0; i < 4; i++, noise /= 36)
        tag[i] = NAME_CHARACTERS[noise % 36];
    snprintf(name, VT_RUN_NAME_BYTES, "%04ld%02ld%02ld-%02ld%02ld%02ld-%s", year, month, days + 1,
             second / 3600, second / 60 % 60, second % 60, tag);
}

void vt_run_name(char name[VT_RUN_NAME_BYTES], const char *wanted)
{
    if (!wanted || !*wanted) {
        name_from_time(name);
        return;
    }
    snprintf(name, VT_RUN_NAME_BYTES, "%s", wanted);
    for (char *c = name; *c; c++)
        if (!strchr(NAME_CHARACTERS, *c) || (c == name && *c == '.'))
            *c = '_';
}

bool vt_is_trace_name(const char *file_name)
{
    const char *suffix = strrchr(file_name, '.');
    return suffix && strcmp(suffix, VT_TRACE_SUFFIX) == 0;
}

bool vt_folder_has_trace(const char *folder)
{
    DIR *dir = opendir(folder);
    if (!dir)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(dir)) && !vt_is_trace_name(entry->d_name))
        continue;
    bool found = entry != NULL;
    closedir(dir);
    return found;
}

uint64_t vt_max_file_bytes(const char *setting)
{
    if (!setting || !*setting)
        return VT_DEFAULT_MAX_MB * VT_MIB;
    char *end;
    long long megabytes = strtoll(setting, &end, 10);
    return *end || megabytes < 1 || megabytes > 1 << 20 ? 0 : (uint64_t)megabytes * VT_MIB;
}
