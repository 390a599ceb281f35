/* Keeps the driver's functions in global pointers of the same names, as cuew does. */
#include <dlfcn.h>
#include <stddef.h>

int (*cuInit)(unsigned);
int (*cuGraphLaunch)(void *, void *);
int plugin_launch(void);

static void load_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    cuInit = dlsym(driver, "cuInit");
    cuGraphLaunch = dlsym(driver, "cuGraphLaunch");
}

int plugin_launch(void)
{
    load_driver();
    return cuGraphLaunch(NULL, NULL);
}
