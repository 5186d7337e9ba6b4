#include <stdio.h>

#include "api/version.h"

int main(void)
{
    puts("kubectl-tpu " SLICEGATE_VERSION);
    return 0;
}
