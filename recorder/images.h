/* Reads the plain cubins that a job loads where CUPTI may miss them, such as Triton's and XLA's. A
 * library's fatbin is left to library_code.h. */
#pragma once

/* Each is for what the driver has just loaded with success. */
void images_read(const void *image);
void images_read_file(const char *path);
