/* How to behave inside someone else's process. */
#pragma once

#include <stdbool.h>

struct guest {
    int saved_errno, cancel_state;
};

struct guest guest_arrive(void);
void guest_leave(const struct guest *guest);

/* Until the function returns, the thread is not cancelled. It keeps its errno. */
#define UNNOTICED __attribute__((cleanup(guest_leave), unused)) struct guest guest = guest_arrive()

/* A detached thread that takes none of the job's signals. */
bool guest_start_thread(const char *name, void *(*run)(void *), void *argument);

/* For such a thread to return. */
void *guest_end_thread(void);

/* How many of those are running. */
unsigned guest_thread_count(void);
