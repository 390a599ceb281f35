/* Numbers cubins by what they hold, so that each is read once however often CUPTI attaches, and
 * whatever ids it then gives their modules. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Gives their number, from 1. Bytes that are new go to kernel_bodies.h first. */
uint32_t known_cubins_read(const void *bytes, size_t size);

/* A module's id holds until CUPTI next attaches. The second gives 0 for one that is not known, and
 * is cheap enough for every launch. */
void known_cubins_note_module(uint32_t module, uint32_t number);
uint32_t known_cubins_number_of(uint32_t module);
void known_cubins_forget_modules(void);
