#pragma once

#define SLICEGATE_VERSION "0.1.0"
