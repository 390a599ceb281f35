/* A major of cuBLAS or cuDNN that is not served. Its FUNCTION has a hook's name and another
 * signature, and launches one kernel. */
#include "standin.h"

#define QUOTED(name) #name
#define NAME_OF(function) QUOTED(function)

double FUNCTION(double value);

double FUNCTION(double value)
{
    standin_launch("in_" NAME_OF(FUNCTION));
    return value + 1;
}
