/* A mock guest makes any hypercalls, under any policy, in a folder of the fuzzer's own. Beside the
 * folder is a file that the guest must never reach, by a path or by the host's descriptor. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host-runtime/hypercall.h"
#include "mock_vm.h"

#define NAME(what) "virtine-fuzz-" what
#define MOST_HYPERCALLS 80

static char top[] = "/tmp/" NAME("XXXXXX"), inside[sizeof top + sizeof NAME("inside")];
static int given, forbidden;
static struct stat forbidden_status;
static struct vt_mould mould;
static struct vt_vm vm;

/* Paths are made only of these, so that even an escape could touch no file but the fuzzer's. */
static const char *const steps[] = {
    NAME("file"),
    NAME("new"),
    NAME("folder"),
    NAME("fifo"),
    NAME("link"),
    NAME("loop"),
    NAME("root"),
    NAME("inside"),
    NAME("forbidden"),
    inside,
    top,
    "..",
    ".",
    "",
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return (void)status, (void)kind, (void)place, remove(path);
}

static void remove_files(void)
{
    nftw(top, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void make_files(void)
{
    int outer, inner;

    require(mkdtemp(top) != NULL && atexit(remove_files) == 0);
    snprintf(inside, sizeof inside, "%s/" NAME("inside"), top);
    require(mkdir(inside, 0700) == 0);
    require((outer = open(top, O_PATH)) >= 0 && (inner = open(inside, O_PATH)) >= 0);
    require((forbidden = openat(outer, NAME("forbidden"), O_RDWR | O_CREAT, 0600)) >= 0);
    require(write(forbidden, "secret", 6) == 6 && lseek(forbidden, 1, SEEK_SET) == 1);
    require(fstat(forbidden, &forbidden_status) == 0);
    require((given = openat(inner, NAME("file"), O_RDWR | O_CREAT, 0600)) >= 0);
    require(mkdirat(inner, NAME("folder"), 0700) == 0 && mkfifoat(inner, NAME("fifo"), 0600) == 0);
    require(symlinkat("../" NAME("forbidden"), inner, NAME("link")) == 0);
    require(symlinkat(NAME("loop"), inner, NAME("loop")) == 0);
    require(symlinkat(top, inner, NAME("root")) == 0);
    close(inner);
    close(outer);
}

static size_t write_path(struct input *input, char *path)
{
    size_t repeats = take_below(input, 16) == 15 ? PATH_MAX / 16 : 1;
    char *end = path;

    for (size_t count = 1 + take_below(input, 5); count > 0; count--, repeats = 1) {
        const char *step = steps[take_below(input, COUNT(steps))];

        while (repeats-- > 0)
            end = stpcpy(stpcpy(end, step), "/");
    }
    return (size_t)(end - path) - 1;
}

static int64_t handle(struct virtine_hypercall *call, void *user)
{
    require(call->number >= VIRTINE_HC_USER && call->number < VIRTINE_HC_LIMIT);
    require((mould.config.hypercalls & VIRTINE_ALLOW(call->number)) != 0);
    memset(call->data, 1, call->size > call->capacity ? call->size : call->capacity);
    call->reply_size = take_claim(user, call->capacity);
    return 0;
}

static void write_request(struct input *input, int64_t last_result)
{
    struct virtine_hypercall_request *request = &vm.window->hypercall;
    char *data = (char *)vm.memory.areas[VT_AREA_HYPERCALL].bytes;
    const int64_t firsts[] = {last_result, given, forbidden, O_RDONLY, O_RDWR | O_CREAT | O_TRUNC};

    request->number = take_claim(input, take_below(input, VIRTINE_HC_TIME + 2));
    request->args[0] = (int64_t)take_claim(input, (uint64_t)firsts[take_below(input, 5)]);
    request->args[1] = (int64_t)take_claim(input, 0);
    request->args[2] = (int64_t)take_claim(input, 0);
    request->capacity = take_claim(input, take_flag(input) ? VIRTINE_HYPERCALL_DATA_MAX : 144);
    request->caller = take_claim(input, mould.image.entry_point + 1024);
    if (request->number == VIRTINE_HC_OPEN || request->number == VIRTINE_HC_STAT) {
        request->size = write_path(input, data);
    } else {
        request->size = take_claim(input, take_flag(input) ? VIRTINE_HYPERCALL_DATA_MAX : 0);
        memset(data, (int)take(input, 1), 256);
    }
}

static void check_answer(const struct virtine_hypercall_request *request)
{
    const void *reply = vm.memory.areas[VT_AREA_HYPERCALL].bytes;
    int64_t result = vm.window->hypercall_result;
    struct stat status;

    require((mould.config.hypercalls & VIRTINE_ALLOW(request->number)) != 0);
    require(vm.window->hypercall_reply_size <= request->capacity);
    if (result < 0)
        return;
    if (request->number == VIRTINE_HC_OPEN) {
        require(fstat((int)result, &status) == 0 && S_ISREG(status.st_mode));
        require(status.st_ino != forbidden_status.st_ino);
        require(mould.config.write_files || (fcntl((int)result, F_GETFL) & O_ACCMODE) == O_RDONLY);
    } else if (request->number == VIRTINE_HC_STAT || request->number == VIRTINE_HC_FSTAT) {
        require(((const struct stat *)reply)->st_ino != forbidden_status.st_ino);
    }
}

static int lowest_free_descriptor(void)
{
    int fd = dup(given);

    require(fd >= 0 && close(fd) == 0);
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct virtine_arg arg = {VIRTINE_ARG_FD, &given, sizeof given};
    struct vt_hypercalls hypercalls = {.args = &arg, .count = take_flag(&input)};
    struct virtine_error error;
    int free_before;

    if (vm.mould == NULL) {
        make_mock_vm(&vm, &mould);
        make_files();
    }
    free_before = lowest_free_descriptor();
    mould.config = (struct virtine_config){.user = &input, .directory = inside};
    mould.config.hypercalls = take_claim(&input, UINT64_MAX);
    mould.config.handler = take_flag(&input) ? NULL : handle;
    mould.config.write_files = take_flag(&input);

    for (int count = 0; count < MOST_HYPERCALLS && input.left > 0; count++) {
        size_t kind = take_below(&input, 32);

        write_request(&input, vm.window->hypercall_result);
        if (!vt_hypercall_serve(&hypercalls, &vm, kind < 30 ? VIRTINE_REPLY_HYPERCALL : kind % 4,
                                &error)) {
            require_message(&error);
            break;
        }
        check_answer(&vm.window->hypercall);
    }
    vt_hypercalls_end(&hypercalls, &vm);

    require(lowest_free_descriptor() == free_before);
    require(lseek(forbidden, 0, SEEK_CUR) == 1);
    require(lseek(given, 0, SEEK_SET) == 0 && ftruncate(given, 100) == 0);
    return 0;
}
