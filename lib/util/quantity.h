#pragma once

#include <stdint.h>

/* Reads a Kubernetes quantity ("250m", "1.5Gi", "1e3") in thousandths, rounded up. One that is too large
 * (above 9 peta) becomes INT64_MAX. Returns 0, or -EINVAL for bad syntax or a negative amount. */
int quantity_parse_milli(const char *text, int64_t *milli);
