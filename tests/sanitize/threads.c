/*
 * GLib, OpenMP and libmicrohttpd synchronise in ways that ThreadSanitizer cannot see. Linked into
 * the program, these stand before their functions and tell it what each one orders.
 */
#include <dlfcn.h>
#include <glib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the sanitizer's */
void __tsan_acquire(void *address);
void __tsan_release(void *address);

const char *__tsan_default_options(void)
{
    return "ignore_noninstrumented_modules=1:report_signal_unsafe=0:report_thread_leaks=0";
}

/* Jansson counts references atomically, after a plain read to see whether a value is a constant. */
const char *__tsan_default_suppressions(void)
{
    return "race_top:json_incref\nrace_top:json_decref\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

#define REAL(name)                                                                                 \
    ({                                                                                             \
        static _Atomic(__typeof__(&name)) real;                                                    \
        if (!__atomic_load_n((void **)&real, __ATOMIC_RELAXED))                                    \
            __atomic_store_n((void **)&real, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);           \
        (__typeof__(&name))__atomic_load_n((void **)&real, __ATOMIC_RELAXED);                      \
    })

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    __tsan_release(mutex);
    gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    __tsan_acquire(mutex);
    return signalled;
}

void g_async_queue_push(GAsyncQueue *queue, void *data)
{
    __tsan_release(data);
    REAL(g_async_queue_push)(queue, data);
}

void g_async_queue_push_front(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    REAL(g_async_queue_push_front)(queue, item);
}

static void *acquired(void *item)
{
    if (item)
        __tsan_acquire(item);
    return item;
}

void *g_async_queue_pop(GAsyncQueue *queue)
{
    return acquired(REAL(g_async_queue_pop)(queue));
}

void *g_async_queue_try_pop(GAsyncQueue *queue)
{
    return acquired(REAL(g_async_queue_try_pop)(queue));
}

/* Our pools have no user data, so it can carry their function. */
static void run_pooled(void *data, void *function)
{
    ((GFunc)function)(acquired(data), NULL);
}

GThreadPool *g_thread_pool_new(GFunc func, G_GNUC_UNUSED void *user_data, int max_threads,
                               gboolean exclusive, GError **error)
{
    return REAL(g_thread_pool_new)(run_pooled, (void *)func, max_threads, exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, void *data, GError **error)
{
    __tsan_release(data);
    return REAL(g_thread_pool_push)(pool, data, error);
}

static _Thread_local GDestroyNotify clearing;

static void clear_acquired(void *block)
{
    clearing(acquired(block));
}

void g_atomic_rc_box_release_full(void *mem_block, GDestroyNotify clear_func)
{
    __tsan_release(mem_block);
    clearing = clear_func;
    REAL(g_atomic_rc_box_release_full)(mem_block, clear_func ? clear_acquired : NULL);
}

struct region {
    void (*body)(void *data);
    void *data;
};

__attribute__((no_sanitize("thread"))) static void run_region(void *pointer)
{
    struct region *region = acquired(pointer);
    region->body(region->data);
    __tsan_release(&region->data);
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    struct region region = {body, data};
    __tsan_release(&region);
    REAL(GOMP_parallel)(run_region, &region, threads, flags);
    __tsan_acquire(&region.data);
}
