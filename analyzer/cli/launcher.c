#include "analyzer/cli/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STREAMS 2
/* After the program ends, how long its children get to finish writing before we report. */
#define LINGER_S 2

struct stream {
    int target;       /* our own standard output or error */
    int ours, theirs; /* the two ends between us and the program, or -1 */
};

struct relay {
    struct stream streams[STREAMS];
    struct run_log *log;
};

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void copy_window_size(const struct stream *stream)
{
    struct winsize size;
    if (stream->ours >= 0 && ioctl(stream->target, TIOCGWINSZ, &size) == 0)
        ioctl(stream->ours, TIOCSWINSZ, &size);
}

/* A program that writes to a terminal still sees one, and so keeps its colours and buffering. */
static void connect_stream(struct stream *stream)
{
    int ends[2];
    struct termios mode;
    if (tcgetattr(stream->target, &mode) == 0) {
        mode.c_oflag &= ~(tcflag_t)OPOST;
        if (openpty(&ends[0], &ends[1], NULL, &mode, NULL) != 0)
            return;
    } else if (errno == EBADF || pipe(ends) != 0) {
        return;
    }
    fcntl(stream->ours = ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(stream->theirs = ends[1], F_SETFD, FD_CLOEXEC);
    copy_window_size(stream);
}

static bool write_all(int fd, const char *data, size_t bytes)
{
    while (bytes) {
        ssize_t written = write(fd, data, bytes);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (written < 0)
            return false;
        data += written > 0 ? written : 0;
        bytes -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* Waits for output or for `also` to be readable, and copies the output. */
static void pump(struct relay *relay, int also, int timeout_ms)
{
    struct pollfd waits[STREAMS + 1] = {[STREAMS] = {.fd = also, .events = POLLIN}};
    for (int i = 0; i < STREAMS; i++)
        waits[i] = (struct pollfd){.fd = relay->streams[i].ours, .events = POLLIN};
    poll(waits, STREAMS + 1, timeout_ms);
    for (int i = 0; i < STREAMS; i++) {
        char data[1 << 16];
        struct stream *stream = &relay->streams[i];
        if (!waits[i].revents)
            continue;
        ssize_t bytes = read(stream->ours, data, sizeof data);
        if (bytes > 0)
            run_log_add(relay->log, data, (size_t)bytes);
        /* If our reader has gone, the program should find out just as it would have without us. */
        if (bytes <= 0 || !write_all(stream->target, data, (size_t)bytes))
            close_end(&stream->ours);
    }
}

static bool is_open(const struct relay *relay)
{
    return relay->streams[0].ours >= 0 || relay->streams[1].ours >= 0;
}

static int supervise(struct relay *relay, pid_t child, int signals)
{
    for (;;) {
        pump(relay, signals, -1);
        struct signalfd_siginfo signal;
        while (read(signals, &signal, sizeof signal) == sizeof signal) {
            if (signal.ssi_signo == SIGWINCH)
                for (int i = 0; i < STREAMS; i++)
                    copy_window_size(&relay->streams[i]);
            /* What the terminal sends goes to the whole group, so the program has it already. */
            if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL)
                kill(child, (int)signal.ssi_signo);
        }
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) /* as pid 1, orphans too */
            if (ended == child)
                return status;
    }
}

static void drain(struct relay *relay, const sigset_t *usual)
{
    for (time_t start = time(NULL); is_open(relay) && time(NULL) - start <= LINGER_S;)
        pump(relay, -1, 100);
    /* Processes left behind must not die of a broken pipe because we are done. */
    if (is_open(relay) && fork() == 0) {
        signal(SIGXFSZ, SIG_IGN);
        sigprocmask(SIG_SETMASK, usual, NULL);
        while (is_open(relay))
            pump(relay, -1, -1);
        _exit(0);
    }
}

static _Noreturn void become(char **command, const struct relay *relay)
{
    for (int i = 0; i < STREAMS; i++)
        if (relay->streams[i].theirs >= 0)
            dup2(relay->streams[i].theirs, relay->streams[i].target);
    execvp(command[0], command);
    int error = errno;
    fprintf(stderr, "vramtrace: cannot run %s: %s\n", command[0], strerror(error));
    _exit(error == ENOENT ? 127 : 126);
}

int launch(char **command, struct run_log *log)
{
    struct relay relay = {{{STDOUT_FILENO, -1, -1}, {STDERR_FILENO, -1, -1}}, log};
    for (int i = 0; log && i < STREAMS; i++)
        connect_stream(&relay.streams[i]);

    static const int handled[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
    sigset_t set, usual;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
        sigaddset(&set, handled[i]);
    int signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &usual);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* if ignored, there would be no status */

    pid_t child = signals < 0 ? -1 : fork();
    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &usual, NULL);
        become(command, &relay);
    }
    if (child < 0)
        return -1;
    for (int i = 0; i < STREAMS; i++)
        close_end(&relay.streams[i].theirs);
    int status = supervise(&relay, child, signals);
    drain(&relay, &usual);
    return status;
}

int mirror_status(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the program's core is the one that matters */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status); /* pid 1 survives its own signals */
}
