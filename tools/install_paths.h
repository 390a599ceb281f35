/* Finds the files that came with this command, installed or in the build folder. */
#pragma once

#define LIBRARY_NAME "libnvtxauto.so"

const char *command_path(void);

/* These end the command when the file is missing. */
const char *library_path(void);
const char *learning_tool_path(void);
const char *recorder_path(void);
const char *data_path(const char *name);

/* `name` itself, unless it is no file but names a shipped rules file. */
const char *rules_path(const char *name);
