/* The part of the engine that is the same for every op: counting memory, and the call path.
 *
 * As in CPython, a function that returns an object returns a new reference, or NULL with an
 * exception set. So does one that returns false. All need the GIL, unless they say otherwise. */
#ifndef NDBRIDGE_ENGINE_H
#define NDBRIDGE_ENGINE_H

#include "org_ndbridge_host_Protocol.h"
#include "python_api.h"

/* A constant of Protocol.java. */
#define PROTOCOL(name) org_ndbridge_host_Protocol_##name

/* table.c. A table holds its values, and lasts for good. Finding and taking set no exception. */
typedef struct Table Table;
Table *table_new(PyObject *module, const char *name);
PyObject *table_find(const Table *table, int64_t key); /* The result is borrowed. */
bool table_put(Table *table, int64_t key, PyObject *value);
PyObject *table_take(Table *table, int64_t key);

/* allocator.c */
bool allocator_init(PyObject *module);
void allocator_trim(void); /* Frees the blocks that it keeps. */

/* dispatcher.c */
bool dispatcher_init(PyObject *module);

/* method.c */
bool method_init(PyObject *module);

/* storage.c */
extern PyObject *ndarray_type;
bool storage_init(PyObject *module);
Py_ssize_t array_nbytes(const NumpyArray *array);

/* handles.c. A handle is a key of the table of arrays, or of that of exports. */
bool handles_init(PyObject *module);
int64_t handle_new(PyObject *array); /* Returns 0 with an exception set. */
PyObject *handle_find(int64_t handle);
bool handle_rebind(int64_t handle, PyObject *array);
void handle_release_later(int64_t handle); /* Needs no GIL. */
bool handle_releases_wait(void);           /* Needs no GIL. */
void handle_apply_releases(void);

/* A buffer that holds one message at a time. */
struct message {
  int64_t *words;
  int64_t capacity, at; /* In words. */
  PyObject *slot;       /* A Java array of one object. */
};

/* What ndbridge.jvm.calls.channel hands over, once. */
extern struct python_side {
  PyObject *functions;        /* A list of (function, whether it writes its first argument). */
  PyObject *dtypes;           /* A tuple, by the ordinal of DJL's DataType. */
  PyObject *equip;            /* Takes a channel's address, and returns its slot and context. */
  PyObject *describe_array;   /* Takes a value, and returns its dtype, format and shape. */
  PyObject *describe_failure; /* Takes an exception, and returns the value of the reply. */
  PyObject *closed_error;
} python_side;

/* decode.c. Returns a tuple of the request's arguments. */
PyObject *decode_request(struct message *request, int64_t *function);

/* encode.c. Each array in the reply gets a handle, which Java owns. */
bool encode_reply(struct message *reply, int64_t status, PyObject *value);
bool message_resize(struct message *message, int64_t words); /* Needs no GIL. */

/* call.c */
bool call_init(PyObject *module);

/* gil.c. None of these needs the GIL. */
extern bool is_forked;
bool gil_is_held(void);
int gil_take(int64_t caller);
void gil_give_back(int state);

#endif
