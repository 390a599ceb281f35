#include "tools/recorder/guest.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

static _Atomic unsigned thread_count;

struct guest guest_arrive(void)
{
    struct guest guest = {.saved_errno = errno};

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guest.cancel_state);
    return guest;
}

void guest_leave(const struct guest *guest)
{
    pthread_setcancelstate(guest->cancel_state, NULL);
    errno = guest->saved_errno;
}

bool guest_start_thread(const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, previous;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool has_started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (has_started) {
        thread_count++;
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return has_started;
}

void *guest_end_thread(void)
{
    thread_count--;
    return NULL;
}

unsigned guest_thread_count(void)
{
    return thread_count;
}
