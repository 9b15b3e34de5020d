/* Turns a Python value into a reply. Protocol.java describes it. */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

/* Up to this many bytes of the engine's own may outlive their close by a moment. */
enum { PATIENT_BYTES = 64 << 10 };

struct encoder {
  struct message *out;
  PyObject *handles; /* Those given out inside lists and maps, to take back if the rest fails. */
};

static bool encode(struct encoder *encoder, PyObject *value, int depth);

bool message_resize(struct message *message, int64_t words) {
  int64_t *moved = realloc(message->words, words * sizeof *moved);
  if (moved == NULL) return false;
  message->words = moved;
  message->capacity = words;
  return true;
}

/* Returns room for `count` more words, which is valid until the next call. */
static int64_t *reserve(struct message *out, int64_t count) {
  int64_t needed = out->at + count;
  if (needed > PROTOCOL(MAX_BYTES) / 8) {
    return (int64_t *)py_raise(*py.ValueError, "the result of one call passes 1 GiB");
  }
  if (needed > out->capacity && !message_resize(out, needed + needed / 2)) {
    return (int64_t *)py.PyErr_NoMemory();
  }
  out->at = needed;
  return out->words + needed - count;
}

static bool put_word(struct message *out, int64_t word) {
  int64_t *room = out->at < out->capacity ? &out->words[out->at++] : reserve(out, 1);
  if (room != NULL) *room = word;
  return room != NULL;
}

static bool put_pair(struct message *out, int64_t tag, int64_t word) {
  return put_word(out, tag) && put_word(out, word);
}

static bool put_bytes(struct message *out, int64_t tag, PyObject *bytes, int skipped) {
  char *data;
  Py_ssize_t size;
  if (bytes == NULL || py.PyBytes_AsStringAndSize(bytes, &data, &size) != 0) return false;
  size -= skipped;
  int64_t *room = put_pair(out, tag, size) ? reserve(out, (size + 7) / 8) : NULL;
  if (room != NULL) memcpy(room, data + skipped, size);
  return room != NULL;
}

static bool put_text(struct message *out, PyObject *text) {
  /* This codec is found without a look-up. It writes native byte order, after a two-byte mark. */
  PyObject *bytes = py.PyUnicode_AsEncodedString(text, "utf-16", "surrogatepass");
  bool done = put_bytes(out, PROTOCOL(STRING), bytes, 2);
  py.Py_DecRef(bytes);
  return done;
}

static bool put_long(struct message *out, PyObject *number) {
  int64_t word = py.PyLong_AsLongLong(number);
  return (word != -1 || py.PyErr_Occurred() == NULL) && put_word(out, word);
}

static bool put_double(struct message *out, PyObject *number) {
  double real = py.PyFloat_AsDouble(number);
  int64_t word;
  memcpy(&word, &real, sizeof word);
  return put_pair(out, PROTOCOL(DOUBLE), word);
}

/* Returns the place of a plain array's dtype in the table, or -1 if Python must look. */
static int64_t ordinal_of(PyObject *value) {
  if (value->type != ndarray_type) return -1;
  PyObject *dtype = &((NumpyArray *)value)->dtype->head;
  for (Py_ssize_t i = 0, count = py.PyTuple_Size(python_side.dtypes); i < count; i++) {
    if (py.PyTuple_GetItem(python_side.dtypes, i) == dtype) return i;
  }
  return -1;
}

static bool is_urgent(PyObject *value) {
  while (value->type == ndarray_type && ((NumpyArray *)value)->base != NULL) {
    value = ((NumpyArray *)value)->base;
  }
  return value->type != ndarray_type || array_nbytes((NumpyArray *)value) > PATIENT_BYTES;
}

/* Writes all that follows an array's handle. */
static bool put_description(struct message *out, PyObject *value) {
  long long ordinal = ordinal_of(value), format = 0;
  if (ordinal >= 0) {
    NumpyArray *array = (NumpyArray *)value;
    bool done = put_pair(out, ordinal, format) && put_pair(out, is_urgent(value), array->ndim);
    for (int axis = 0; done && axis < array->ndim; axis++) done = put_word(out, array->shape[axis]);
    return done;
  }
  PyObject *shape;
  PyObject *description = py.PyObject_CallFunctionObjArgs(python_side.describe_array, value, NULL);
  bool done = description != NULL &&
              py.PyArg_ParseTuple(description, "LLO", &ordinal, &format, &shape) &&
              put_pair(out, ordinal, format) &&
              put_pair(out, is_urgent(value), py.PyTuple_Size(shape));
  for (Py_ssize_t axis = 0; done && axis < py.PyTuple_Size(shape); axis++) {
    done = put_long(out, py.PyTuple_GetItem(shape, axis));
  }
  py.Py_DecRef(description);
  return done;
}

static bool put_array(struct encoder *encoder, PyObject *value) {
  struct message *out = encoder->out;
  int64_t handle_at = out->at + 1;
  if (!put_pair(out, PROTOCOL(ARRAY), 0) || !put_description(out, value)) return false;
  int64_t handle = out->words[handle_at] = handle_new(value);
  if (handle == 0 || encoder->handles == NULL) return handle != 0;
  PyObject *number = py.PyLong_FromLongLong(handle);
  bool done = number != NULL && py.PyList_Append(encoder->handles, number) == 0;
  if (!done) handle_release_later(handle);
  py.Py_DecRef(number);
  return done;
}

/* Writes the items of a list, or the pairs of a map, as they are at this moment. */
static bool put_items(struct encoder *encoder, PyObject *sequence, bool is_map, int depth) {
  if (depth >= PROTOCOL(MAX_DEPTH)) return py_raise(*py.ValueError, "a value nests too deeply");
  if (encoder->handles == NULL && (encoder->handles = py.PyList_New(0)) == NULL) return false;
  PyObject *items = py.PySequence_Tuple(sequence);
  if (items == NULL) return false;
  Py_ssize_t count = py.PyTuple_Size(items);
  bool done = put_pair(encoder->out, is_map ? PROTOCOL(MAP) : PROTOCOL(LIST), count);
  for (Py_ssize_t i = 0; done && i < count; i++) {
    PyObject *item = py.PyTuple_GetItem(items, i);
    done = is_map ? encode(encoder, py.PyTuple_GetItem(item, 0), depth + 1) &&
                        encode(encoder, py.PyTuple_GetItem(item, 1), depth + 1)
                  : encode(encoder, item, depth + 1);
  }
  py.Py_DecRef(items);
  return done;
}

static bool put_map(struct encoder *encoder, PyObject *map, int depth) {
  PyObject *pairs = py.PyDict_Items(map);
  bool done = pairs != NULL && put_items(encoder, pairs, true, depth);
  py.Py_DecRef(pairs);
  return done;
}

static bool encode(struct encoder *encoder, PyObject *value, int depth) {
  struct message *out = encoder->out;
  if (value->type == ndarray_type) return put_array(encoder, value);
  if (value == py.None) return put_word(out, PROTOCOL(NULL));
  if (value == py.True) return put_word(out, PROTOCOL(TRUE));
  if (value == py.False) return put_word(out, PROTOCOL(FALSE));
  unsigned long flags = py.PyType_GetFlags(value->type);
  if (flags & Py_TPFLAGS_BYTES_SUBCLASS) return put_bytes(out, PROTOCOL(BYTES), value, 0);
  if (flags & Py_TPFLAGS_UNICODE_SUBCLASS) return put_text(out, value);
  if (flags & Py_TPFLAGS_LONG_SUBCLASS) return put_word(out, PROTOCOL(LONG)) && put_long(out, value);
  if (flags & Py_TPFLAGS_DICT_SUBCLASS) return put_map(encoder, value, depth);
  if (flags & (Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS)) {
    return put_items(encoder, value, false, depth);
  }
  if (py.PyType_IsSubtype(value->type, py.Float)) return put_double(out, value);
  return put_array(encoder, value);
}

bool encode_reply(struct message *reply, int64_t status, PyObject *value) {
  struct encoder encoder = {reply, NULL};
  reply->at = 0;
  bool done = put_word(reply, status) && encode(&encoder, value, 0);
  if (encoder.handles != NULL) {
    for (Py_ssize_t i = 0; !done && i < py.PyList_Size(encoder.handles); i++) {
      handle_release_later(py.PyLong_AsLongLong(py.PyList_GetItem(encoder.handles, i)));
    }
    py.Py_DecRef(encoder.handles);
  }
  return done;
}
