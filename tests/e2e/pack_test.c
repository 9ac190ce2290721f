/* vramtrace pack: what a bundle holds, what it must not, and what a reader makes of bad ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"
#include "vramtrace/format.h"

#define PACK "vramtrace-sanitized pack -o b.zip"
#define FAILURE "script13 weights=100 alloc=64 tensor=40 kv=30000 exit=1"
#define FIRST_FRAME_AT (VT_HEADER_BYTES + (256 << 10))

static json_t *report_on(const char *path)
{
    return sh_json("vramtrace report --format json %s", path);
}

static void drop_keys(json_t *json, const char *const *keys)
{
    const char *key;
    json_t *value;
    size_t i;
    for (i = 0; keys[i]; i++)
        json_object_del(json, keys[i]);
    json_object_foreach (json, key, value)
        drop_keys(value, keys);
    json_array_foreach (json, i, value)
        drop_keys(value, keys);
}

/* Everything but the names that are replaced. Returns the bundle's report. */
static json_t *assert_same_report(bool thinned)
{
    const char *const keys[] = {"run",  "trace",  "host",    "uuid",
                                "file", "module", "command", thinned ? "limits" : NULL,
                                NULL};
    json_t *run = report(), *packed = report_on("b.zip"), *bare = json_deep_copy(packed);
    drop_keys(run, keys);
    drop_keys(bare, keys);
    if (!json_equal(run, bare)) {
        json_dump_file(run, "run.json", JSON_INDENT(1));
        json_dump_file(bare, "bundle.json", JSON_INDENT(1));
        fail_msg("%s", sh("diff run.json bundle.json").out);
    }
    return packed;
}

/* Leaves in the folder "open" each member, and each of a trace's frames decompressed. */
static void open_bundle(void)
{
    char *names = (char *)sh_ok("unzip -q b.zip -d open; ls open/traces/*").out;
    for (const char *name; *(name = strsep(&names, "\n"));) {
        FILE *file = fopen(name, "rb");
        struct vt_frame_header frame;
        long at = FIRST_FRAME_AT;
        for (; fseek(file, at, SEEK_SET) == 0 && fread(&frame, sizeof frame, 1, file);
             at += frame.bytes) {
            assert_int_equal(frame.magic, VT_FRAME_MAGIC);
            at += sizeof frame;
            sh_ok("tail -c +%ld %s | head -c %u | zstd -d >>open/records", at + 1, name,
                  frame.bytes);
        }
        assert_int_equal(at, atol(sh_ok("stat -c %%s %s", name).out));
        fclose(file);
    }
}

static void a_bundle_reads_as_its_run_does(void **state)
{
    (void)state;
    sh("cp $BUILD/programs/script13 .; $TRACE simgpu run --gpus 2 --desktop 300 -- ./script13 fork "
       "device=1 weights=500 join weights=100 alloc=64 tensor=40 kv=30000 exit=1");
    struct result result = sh_ok(PACK);
    assert_string_equal(result.err, "");
    assert_contains(result.out, format_text("host %s -> host1", text_at(report(), "verdict.host")));
    json_t *json = assert_same_report(false);
    assert_string_equal(text_at(json, "devices.1.uuid"), "GPU-uuid2");
    assert_string_equal(sh_ok("unzip -p b.zip report.md").out,
                        sh_ok("vramtrace report --format markdown b.zip").out);
    assert_contains(sh_ok("unzip -p b.zip report.html").out, text_at(json, "verdict.summary"));
    assert_string_equal(sh_ok("vramtrace export --format folded b.zip | sort").out,
                        sh_ok("vramtrace export --format folded | sort").out);
    const char *counters = "vramtrace export %s | grep '\"ph\": *\"C\"'";
    assert_string_equal(sh_ok(counters, "b.zip").out, sh_ok(counters, "").out);
    sh("VRAMTRACE_DIR=later $TRACE $GPU ./script13 weights=700");
    sh_ok("vramtrace pack later -o later.zip");
    const char *stages = "vramtrace diff %s | grep weights";
    assert_string_equal(sh_ok(stages, "b.zip later.zip").out,
                        sh_ok(stages, "vramtrace-runs later").out);

    /* Only the program's symbol table names the function that gives this stage. */
    sh_ok("rm -r script13 vramtrace-runs; mv b.zip download");
    assert_verdict(report_on("download"), "oom", "kv_cache", "kv_init");
    assert_verdict(report_on("$(unzip -q download && echo traces)"), "oom", "kv_cache", "kv_init");
}

static void no_canary_gets_into_a_bundle(void **state)
{
    (void)state;
    bool names_host = sh("unshare -r -u true").status == 0;
    sh("mkdir -p 'canary dir/llama' home/canaryuser/canary-project; "
       "cp $ROOT/tests/programs/{private,python}_host.py home/canaryuser/canary-project; "
       "sed 's/\"llama\"/&, \"canaryuser\": 1/' "
       "$ROOT/tests/engines/models/llama-3.2-1b/config.json "
       ">'canary dir/llama/config.json'\n"
       "cat >job <<'E'\n"
       "%s\n"
       "export CANARY_TOKEN=canary-value OTHER=canary-other VRAMTRACE_RUN=canary-run\n"
       "export CUDA_VISIBLE_DEVICES=GPU-516e8ba8 RANK=canaryuser\n"
       "simgpu run --driver-only -- vramtrace run -- python3 -B "
       "$PWD/home/canaryuser/canary-project/private_host.py \"$PWD/canary dir/llama\" "
       "--api-key canary-flag --hf-token=canary-flag --dtype sk-canary0123456789\n"
       "vramtrace-sanitized pack -o b.zip >said\n"
       "E\n"
       "%s bash job",
       names_host ? "hostname canaryhost" : "", names_host ? "unshare -r -u" : "");
    assert_contains(sh_ok("cat vramtrace-runs/*/*.log").out, "canary prompt");
    open_bundle();
    assert_string_equal(
        sh("grep -rioaE '.{0,40}(canary|203.0.113|2001:db8|516e8ba8|/tmp/).{0,20}' open b.zip").out,
        "");
    assert_contains(sh_ok("tr -d '\\0' <open/records").out, "private_host.py");

    const char *log = sh_ok("cat open/log.txt").out, *said = sh_ok("cat said").out;
    assert_contains(log, "api_key=... chat_template=... seed=7\n");
    assert_contains(log, "Model loading took 1.00 GiB and 0.1 seconds\n");
    assert_contains(log, "File \"/.../private_host.py\", line 23, in serve\n");
    assert_contains(log, "ValueError: ...\n");
    assert_int_equal(count_of(log, "Received"), 0);
    json_t *json = report_on("b.zip");
    assert_contains(log, text_at(json, "verdict.message"));
    assert_contains(text_at(json, "verdict.message"),
                    "CUDA error: out of memory for '...' of user");
    assert_string_equal(text_at(json, "model.name"), "/.../llama");
    assert_int_equal(number_at(json, "model.weight_bytes"),
                     number_at(report(), "model.weight_bytes"));
    sh_ok("mv vramtrace-runs/*/*.log given; " PACK " vramtrace-runs given");
    assert_int_equal(count_of(sh_ok("unzip -p b.zip log.txt").out, "\n"), count_of(log, "\n"));
    assert_int_equal(
        count_of(sh_ok(PACK " --no-log vramtrace-runs given; unzip -l b.zip").out, "log"), 0);
    assert_contains(said, "user canaryuser -> user");
    assert_contains(said, "address 203.0.113.77 -> address");
    assert_contains(said, "4 secrets");
    assert_int_equal(sh("grep -E 'canary(key|-value|0123|-flag)' said").status, 1);
}

/* The user is called what the rules, the settings and the config all say. */
static void a_name_that_is_a_common_word_breaks_nothing(void **state)
{
    (void)state;
    sh("mkdir -p home/max/vllm/v1/worker; cd home/max/vllm/v1/worker; "
       "echo 'def initialize_from_config(): import fake_vllm\ninitialize_from_config()' "
       ">gpu_worker.py; cd - >/dev/null; PYTHONPATH=$ROOT/tests/programs $TRACE simgpu run "
       "--driver-only -- python3 -B home/max/vllm/v1/worker/gpu_worker.py 0.10.2 "
       "$ROOT/tests/engines/models/llama-3-8b");
    assert_string_equal(sh_ok("USER=hidden LOGNAME=vllm " PACK).err, "");
    json_t *run = report(), *packed = report_on("b.zip");
    assert_true(number_at(packed, "fixes.0.settings.max_model_len") > 0);
    assert_true(json_equal(at(run, "fixes"), at(packed, "fixes")));
    assert_true(json_equal(at(run, "devices.0.peaks"), at(packed, "devices.0.peaks")));
    assert_non_null(at(packed, "devices.0.peaks.kv_init"));
    assert_contains(text_at(packed, "processes.0.command"), " .../vllm/v1/worker/gpu_worker.py ");
}

static void a_large_run_is_thinned_and_keeps_its_leak(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 weights=1000 alloc=64 $(yes 'alloc=1000 free' | head -3) "
       "$(yes 'alloc=100 churn=1000 alloc=1 free' | head -228) alloc=100 exit=1");
    assert_true(atol(sh_ok("vramtrace pack -o b.zip >said; stat -c %%s b.zip").out) > 1000000);
    assert_same_report(false);
    struct result result = sh_ok(PACK " --max-mb 0.15");
    assert_string_equal(result.err, "");
    assert_contains(result.out, "thinned");
    assert_true(atol(sh_ok("stat -c %%s b.zip").out) <= 150000);
    json_t *json = assert_same_report(true);
    assert_string_equal(text_at(json, "verdict.cause"), "leak");
    assert_true(has_limit(json, "thinned"));
    assert_contains(sh("vramtrace pack -o c.zip --max-mb 0.001").err, "does not fit in 0.001 MB");
    assert_int_equal(sh("ls c.zip").status, 2);
}

/* The other rank is at work when this one fails, and its ledger is that of the same instant. */
static void thinning_keeps_every_rank_exact(void **state)
{
    (void)state;
    sh("$TRACE simgpu run --gpus 2 -- bash -c \"script13 device=1 weights=500 alloc=64 churn=30000 "
       "tensor=9 touch=up await=down tensor=20 churn=30000 kill & script13 weights=100 alloc=64 "
       "churn=30000 await=up sleep=20 kv=30000 exit=1; sleep 0.02; touch down; wait\"");
    assert_contains(sh_ok("vramtrace pack -o b.zip --max-mb 0.15").out, "thinned");
    json_t *json = assert_same_report(true);
    assert_int_equal(number_at(json, "devices.1.stages.kv_cache"), 9 * MIB);
}

static void gaps_and_unfinished_runs_survive(void **state)
{
    (void)state;
    sh("VRAMTRACE_MAX_MB=1 $TRACE $GPU script13 weights=1000 alloc=64 kv=30000 "
       "$(yes 'alloc=100 churn=1500' | head -228) alloc=100 exit=1");
    sh_ok("vramtrace pack -o b.zip");
    json_t *json = assert_same_report(false);
    assert_true(has_limit(json, "VRAMTRACE_MAX_MB"));
    assert_string_equal(text_at(json, "verdict.cause"), "leak");
    sh_ok("vramtrace pack -o b.zip --max-mb 0.15");
    assert_same_report(true);

    assert_contains(sh_ok("truncate -s 100000 vramtrace-runs/*/*.vrt; " PACK).err, "truncated");
    assert_outcome(report_on("b.zip"), "null");

    sh_ok("rm -r vramtrace-runs; $TRACE $GPU script13 weights=100 touch=up await=down & await up; "
          "vramtrace pack -o b.zip; touch down; wait");
    assert_outcome(report_on("b.zip"), "running");
}

static void assert_refused(const char *arguments, const char *cause)
{
    assert_refusal(sh("vramtrace-sanitized %s", arguments), cause);
}

/* Zips a packed trace whose frames are `count` copies of what the shell command prints. */
static void zip_frames(const char *name, const char *records, uint32_t count)
{
    static char frame[1 << 18], start[FIRST_FRAME_AT];
    sh_ok("%s | zstd >frame; unzip -p b.zip 'traces/*' >made.vrt", records);
    FILE *source = fopen("frame", "rb"), *file = fopen("made.vrt", "r+b");
    uint32_t bytes = (uint32_t)fread(frame, 1, sizeof frame, source);
    assert_int_equal(fread(start, sizeof start, 1, file), 1);
    struct vt_header *header = (struct vt_header *)start;
    header->tail_state = (uint64_t)count << 32;
    header->slot_bytes = GIB;
    rewind(file);
    fwrite(start, sizeof start, 1, file);
    for (uint32_t i = 0; i < count; i++) {
        fwrite(&(struct vt_frame_header){VT_FRAME_MAGIC, i, 0, bytes}, 16, 1, file);
        fwrite(frame, bytes, 1, file);
    }
    fclose(source);
    fclose(file);
    sh_ok("zip -q %s made.vrt", name);
}

static void bad_bundles_get_one_line(void **state)
{
    (void)state;
    sh("$TRACE $GPU " FAILURE);
    sh_ok("vramtrace pack -o b.zip; head -c -30 b.zip >cut.zip; touch empty.zip; "
          "zip -q foreign.zip empty.zip; echo junk >x.vrt; zip -q junk.zip x.vrt; "
          "zip -q -P word locked.zip vramtrace-runs/*/*; truncate -s 300M huge.zip; "
          "mkdir many; touch many/{1..600}; zip -qr many.zip many; "
          "cp b.zip flipped.zip; printf damage | dd of=flipped.zip bs=1 seek=600 conv=notrunc");
    sh_ok("unzip -p b.zip 'traces/*' >new.vrt; printf c | dd of=new.vrt bs=1 seek=8 conv=notrunc; "
          "zip -q newer.zip new.vrt");
    assert_refused("report newer.zip", "format version 99");
    assert_refused("report cut.zip", "cut.zip: not a whole zip");
    assert_refused("report empty.zip", "empty.zip: ");
    assert_refused("report foreign.zip", "not a vramtrace bundle");
    assert_refused("report junk.zip", "x.vrt: not a vramtrace trace");
    assert_refused("report locked.zip", "password");
    assert_refused("report flipped.zip", "the member is damaged");
    assert_refused("report huge.zip", "larger than 256 MiB");
    assert_refused("report many.zip", "more than 512 members");

    /* The directory's entry for the first member claims 1 GiB, and then 16 bytes. */
    const char *claim = "cp b.zip %s; printf '%s' | dd of=%s bs=1 conv=notrunc "
                        "seek=$(($(tail -c 6 b.zip | od -An -tu4 -N4) + 24))";
    sh_ok(claim, "vast.zip", "\\0\\0\\0\\100", "vast.zip");
    sh_ok(claim, "modest.zip", "\\20\\0\\0\\0", "modest.zip");
    assert_refused("report vast.zip", "unzip to more than 256 MiB");
    assert_refused("report modest.zip", "the member is damaged");

    zip_frames("ticks.zip", "head -c 262144 /dev/zero | tr '\\0' '\\3'", 100000);
    assert_refused("report ticks.zip", "expand to more than 512 MiB");
    /* A string, a frame, a node and a site, each with the highest id there is. */
    zip_frames("ids.zip", "printf '%b\\4\\1\\377\\377\\77' '\\020' '\\021' '\\022' '\\023'", 1);
    assert_refused("report ids.zip", "more than 4000000 allocations, frames and facts");

    assert_refused("pack -o b.txt", "must end in .zip");
    assert_refused("pack -o no/b.zip", "cannot write no/b.zip");
    assert_refused("pack missing", "missing: No such file");
    assert_refused("pack --max-mb lots", "--max-mb takes a number");
    assert_refused("report b.zip -o b.zip", "over its input");
}

static void a_bundle_names_no_file_that_is_opened(void **state)
{
    (void)state;
    /* An unpacked trace has the program's true path, and no name for its static function. */
    sh("$TRACE $GPU " FAILURE);
    assert_verdict(report(), "oom", "kv_cache", "kv_init");
    sh_ok("cp vramtrace-runs/*/*.vrt escaped.vrt; mkdir -p a/b; cd a; zip -q ../b.zip "
          "../escaped.vrt; rm ../escaped.vrt");
    const char *before = sh_ok("find").out;
    assert_verdict(sh_json("cd a/b; vramtrace-sanitized report --format json ../../b.zip"), "oom",
                   "unknown", "unknown");
    assert_string_equal(sh_ok("find").out, before);
}

static void the_first_bundle_still_opens(void **state)
{
    (void)state;
    json_t *json = report_on("$ROOT/tests/fixtures/bundle-1.zip");
    assert_verdict(json, "oom", "kv_cache", "kv_init");
    assert_true(has_limit(json, "thinned"));
    assert_false(has_limit(json, "damaged") || has_limit(json, "truncated"));
    assert_int_equal(number_at(json, "verdict.requested_bytes"), 30000 * MIB);
    assert_int_equal(number_at(json, "devices.0.stages.weights"), 100 * MIB);
    assert_int_equal(number_at(json, "devices.0.stages.kv_cache"), 40 * MIB);
    assert_int_equal(number_at(json, "devices.0.other_processes_bytes"), 500 * MIB);
    /* The tensors; a context and 2 allocations; the failure. */
    assert_int_equal(number_at(json, "events"), 2 * 50000 + 1 + 3 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_bundle_reads_as_its_run_does),
        TEST(no_canary_gets_into_a_bundle),
        TEST(a_name_that_is_a_common_word_breaks_nothing),
        TEST(a_large_run_is_thinned_and_keeps_its_leak),
        TEST(thinning_keeps_every_rank_exact),
        TEST(gaps_and_unfinished_runs_survive),
        TEST(bad_bundles_get_one_line),
        TEST(a_bundle_names_no_file_that_is_opened),
        TEST(the_first_bundle_still_opens),
    };
    return cmocka_run_group_tests_name("pack", tests, NULL, NULL);
}
