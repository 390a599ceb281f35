#include "tools/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/vocabulary.h"
#include "tools/cli.h"

enum { FIRST_SPARE_DESCRIPTOR = 100, EXIT_BY_SIGNAL = 128 };

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};

static int inheritable_copy(int descriptor)
{
    return fcntl(descriptor, F_DUPFD, FIRST_SPARE_DESCRIPTOR);
}

struct supervisor supervisor_prepare(void)
{
    struct supervisor supervisor = {.job_stdout = inheritable_copy(STDOUT_FILENO)};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        fail(EXIT_FAILURE, "cannot make a pipe: %s", strerror(errno));
    supervisor.pid_pipe[0] = ends[0];
    supervisor.pid_pipe[1] = inheritable_copy(ends[1]);
    close(ends[1]);
    supervisor.token = formatted("%d,%d", supervisor.job_stdout, supervisor.pid_pipe[1]);
    return supervisor;
}

void supervisor_join(const char *token)
{
    char *comma;
    int job_stdout = (int)strtol(token, &comma, 10);
    int pid_pipe = *comma == ',' ? (int)strtol(comma + 1, NULL, 10) : -1;
    pid_t self = getpid();

    /* A profiler that closed them, as sudo does, leaves the job as the profiler alone would. */
    if (dup2(job_stdout, STDOUT_FILENO) >= 0)
        close(job_stdout);
    if (write(pid_pipe, &self, sizeof self) >= 0)
        close(pid_pipe);
}

static noreturn void become_profiler(char *const *argv, const sigset_t *mask)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, mask, NULL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv(argv[0], argv);
    fail(EXIT_CANNOT_RUN, "cannot run %s: %s", argv[0], strerror(errno));
}

/* Before the job starts and after it ends, a signal is for the profiler. */
static void pass_signal_on(const siginfo_t *signal, pid_t job, pid_t profiler)
{
    bool from_terminal = signal->si_code == SI_KERNEL; /* which signals a whole process group */

    if (job > 0 &&
        ((from_terminal && kill(-job, signal->si_signo) == 0) || kill(job, signal->si_signo) == 0))
        return;
    if (signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2) /* these would lose the trace */
        kill(profiler, signal->si_signo);
}

int supervisor_run(struct supervisor *supervisor, char *const *profiler_argv)
{
    sigset_t awaited, original;
    siginfo_t received;
    pid_t job = 0;
    int status = 0;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&awaited, passed_on[i]);
    signal(SIGCHLD, SIG_DFL); /* where it is ignored, there is no status to wait for */
    sigprocmask(SIG_BLOCK, &awaited, &original);

    pid_t profiler = fork();
    if (profiler < 0)
        fail(EXIT_FAILURE, "cannot start %s: %s", profiler_argv[0], strerror(errno));
    if (profiler == 0)
        become_profiler(profiler_argv, &original);
    close(supervisor->job_stdout);
    close(supervisor->pid_pipe[1]);

    while (waitpid(profiler, &status, WNOHANG) == 0) {
        if (sigwaitinfo(&awaited, &received) < 0 || received.si_signo == SIGCHLD)
            continue;
        if (job == 0 && read(supervisor->pid_pipe[0], &job, sizeof job) != sizeof job)
            job = 0;
        pass_signal_on(&received, job, profiler);
    }
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
