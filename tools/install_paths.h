/* Finds the files that came with this command, installed or in the build folder. */
#pragma once

#define LIBRARY_NAME "libnvtxauto.so"

const char *command_path(void);

/* Ends the command when the library is missing. */
const char *library_path(void);

/* `name` itself, unless it is no file but names a shipped rules file. */
const char *rules_path(const char *name);
