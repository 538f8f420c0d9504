/* A parallel loop on the calling thread's OpenMP team, which stops at the first error. */
#pragma once

#include "base/error.h"

/* Calls `work` for each index below `count`, on as many threads as the calling one may use. */
bool parallel_for(guint count, bool (*work)(void *context, guint index, GError **error),
                  void *context, GError **error);

/* Sets that number, for a thread that does not use LibTorch. */
void parallel_set_thread_count(int count);

/* Makes idle OpenMP threads sleep after 1 ms, unless KMP_BLOCKTIME is set. Call it first. */
void parallel_limit_spin_wait(void);
